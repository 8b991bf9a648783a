package locks

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// This file is a lock's home on Vitess. It has a ticket for each request, which waits or is held.
// A ticket stays until a letter releases it, so a shard that is down for any time costs no lock.

// An order asks for a lock.
type order struct {
	Request int64 `json:"request"`
	Slots   int64 `json:"slots"`
	// Parked and Due are its place in the queue.
	Parked time.Time `json:"parked"`
	Due    time.Time `json:"due"`
	IfFree bool      `json:"if_free,omitempty"` // it does not wait
	Held   bool      `json:"held,omitempty"`    // it was granted before the store was copied here
}

// A release ends a request. Without one, it frees whoever holds the lock alone.
type release struct {
	Request int64 `json:"request"`
}

// An answer tells a process what has become of its request.
type answer struct {
	Request int64   `json:"request"`
	Verdict verdict `json:"verdict"`
	IfFree  bool    `json:"if_free,omitempty"`
}

type verdict string

const (
	granted verdict = "granted"
	queued  verdict = "queued"
	refused verdict = "refused" // the lock was not free
	revoked verdict = "revoked" // another process has unlocked it
)

var (
	orders   *relay.Kind[order]
	releases *relay.Kind[release]
	answers  *relay.Kind[answer]
)

// Each kind's function sends the others, which Go allows in no variable's initialiser.
func init() {
	orders = relay.NewKind("lock_order", takeOrders)
	releases = relay.NewKind("lock_release", takeReleases).Urgent()
	answers = relay.NewKind("lock_answer", takeAnswers)
}

// A home is one transaction's work on the locks that live on its shard.
type home struct {
	*store.Tx
	names   []string
	answers []relay.Letter[answer]
	// unanswered are the new tickets that have not been granted, with the letters that would say so.
	unanswered map[int64]relay.Letter[answer]
}

func openHome[T any](t *store.Tx, letters []relay.Letter[T]) *home {
	h := &home{Tx: t, unanswered: map[int64]relay.Letter[answer]{}}
	for _, l := range letters {
		h.names = append(h.names, l.To)
	}
	slices.Sort(h.names)
	h.names = slices.Compact(h.names)
	Touch(t, h.names...)
	return h
}

func (h *home) tell(lock, asker string, a answer) {
	h.answers = append(h.answers, relay.Letter[answer]{From: lock, To: asker, Body: a})
	delete(h.unanswered, a.Request)
}

// close hands the locks over, and sends every answer.
func (h *home) close() {
	for _, name := range h.names {
		h.serve(name)
	}
	answers.Send(h.Tx, slices.AppendSeq(h.answers, maps.Values(h.unanswered))...)
}

func takeOrders(t *store.Tx, letters []relay.Letter[order]) {
	h := openHome(t, letters)
	for _, l := range letters {
		o := l.Body
		switch {
		case o.Held:
		case !o.IfFree:
			h.unanswered[o.Request] = relay.Letter[answer]{From: l.To, To: l.From, Body: answer{Request: o.Request, Verdict: queued}}
		case h.serve(l.To) > 0:
			h.tell(l.To, l.From, answer{Request: o.Request, Verdict: refused})
			continue
		default:
			h.tell(l.To, l.From, answer{Request: o.Request, Verdict: granted, IfFree: true})
		}
		t.Exec("INSERT INTO bose_lock_ticket (request_key, lock_id, held, slots, asker, parked_at, due_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
			o.Request, l.To, o.Held || o.IfFree, o.Slots, l.From, o.Parked, o.Due)
	}
	h.close()
}

func takeReleases(t *store.Tx, letters []relay.Letter[release]) {
	h := openHome(t, letters)
	for _, l := range letters {
		key := l.Body.Request
		var holder string
		if key == 0 && t.First("SELECT request_key, asker FROM bose_lock_ticket WHERE lock_id = ? AND held = 1 AND slots = 1", l.To).Scan(&key, &holder) {
			h.tell(l.To, holder, answer{Request: key, Verdict: revoked})
		}
		t.Exec("DELETE FROM bose_lock_ticket WHERE request_key = ?", key)
	}
	h.close()
}

// serve grants the lock to its oldest tickets for as long as it has room, and gives the number of holders.
func (h *home) serve(name string) int64 {
	const ofLock = " FROM bose_lock_ticket /*+ INDEX bose_lock_ticket_queue */ WHERE lock_id = ? AND held = "
	var holders, room int64 // the holder that allows the fewest slots decides
	h.First("SELECT COUNT(*), MIN(slots)"+ofLock+"1", name).Scan(&holders, &room)
	for holders == 0 || holders < room {
		var key, slots int64
		var asker string
		found := h.First("SELECT request_key, slots, asker"+ofLock+"0 ORDER BY parked_at, due_at, request_key LIMIT 1", name).Scan(&key, &slots, &asker)
		if !found || holders >= slots {
			break
		}
		h.Exec("UPDATE bose_lock_ticket SET held = 1 WHERE request_key = ?", key)
		h.tell(name, asker, answer{Request: key, Verdict: granted})
		holders, room = holders+1, min(cmp.Or(room, slots), slots)
	}
	return holders
}
