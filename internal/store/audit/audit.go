// Package audit keeps the audit log, in bose_audit: who did what, what they saw and what they sent.
//
// An entry is written in the commit of its action, so there is one exactly if the action happened.
// It refers to no other row, and outlives whatever it is about.
package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// An Act is an action as its transaction reports it.
type Act struct {
	Action  string       // a kind of thing and a verb, as in task.answer
	Who     model.Signer // with no By, it is the actor of the transaction's context
	Script  string       // which decides who may read the entry; with "", those who are limited to some scripts may not
	Subject string       // the id of the process, or the name of the thing
	// Saw is the thing as it stood, and Sent what was asked for. Each is a record for JSON, or nil. Neither may hold a secret.
	Saw, Sent any
}

// An Entry is an act as it is stored. Its JSON is public, and that of a letter.
type Entry struct {
	Serial int64     `json:"serial"`
	At     time.Time `json:"at"`
	Action string    `json:"action"`
	model.Signer
	Script  string          `json:"script,omitempty"`
	Subject string          `json:"subject"`
	Saw     json.RawMessage `json:"saw,omitempty"`
	Sent    json.RawMessage `json:"sent,omitempty"`
}

func entryOf(t *store.Tx, a Act) Entry {
	e := Entry{At: t.Now(), Action: a.Action, Signer: a.Who, Script: a.Script, Subject: a.Subject}
	e.By = cmp.Or(e.By, caller.ActorOf(t.Context()))
	if a.Saw != nil {
		e.Saw = json.RawMessage(t.Json(a.Saw))
	}
	if a.Sent != nil {
		e.Sent = json.RawMessage(t.Json(a.Sent))
	}
	return e
}

// Record adds an entry, in a transaction on the main shard.
func Record(t *store.Tx, a Act) { insert(t, []relay.Letter[Entry]{{Body: entryOf(t, a)}}) }

// RecordAtHome adds entries, in a transaction on the shard where their subjects live.
func RecordAtHome(t *store.Tx, acts ...Act) {
	letters := make([]relay.Letter[Entry], len(acts))
	for i, a := range acts {
		letters[i] = relay.Letter[Entry]{From: a.Subject, To: store.Main, Body: entryOf(t, a)}
	}
	recorded.Send(t, letters...)
}

var recorded = relay.NewKind("audit", insert)

const columns = "acted_at, action, actor, on_behalf_of, entered_by, script, subject, saw, sent"

func insert(t *store.Tx, letters []relay.Letter[Entry]) {
	var args []any
	for _, l := range letters {
		e := l.Body
		args = append(args, e.At, e.Action, store.OrNull(e.By), store.OrNull(e.OnBehalfOf), store.OrNull(e.EnteredBy), store.OrNull(e.Script), e.Subject,
			store.OrNull(string(e.Saw)), store.OrNull(string(e.Sent)))
	}
	t.InsertRows("INSERT INTO bose_audit ("+columns+")", 9, args, "")
}

// A Filter picks entries. Each part that is given narrows it.
type Filter struct {
	Action       string // or the kind of thing alone, as in task
	By           string // any of those who had a hand in it
	Scripts      []string
	Subject      string
	Since, Until time.Time
}

// pageBytes is where a page is cut short, since an entry may hold a task's whole details.
const pageBytes = 8 << 20

// List lists entries, newest first, and says whether there are more. With before, it lists those with a lower serial.
func List(ctx context.Context, s *store.Store, f Filter, before int64, limit int) (entries []Entry, more bool, err error) {
	index, where, args := " /*+ BY KEY */", "audit_key < ? /*+ SCOPE script */", []any{cmp.Or(before, math.MaxInt64)}
	and := func(given bool, condition string, itsArgs ...any) {
		if given {
			where, args = where+" AND "+condition, append(args, itsArgs...)
		}
	}
	and(f.Action != "", "(action = ? OR INSTR(action, ?) = 1)", f.Action, f.Action+".")
	and(f.By != "", "? IN (actor, on_behalf_of, entered_by)", f.By)
	and(f.Scripts != nil, "script IN (?)", store.Texts(f.Scripts))
	and(f.Subject != "", "subject = ?", f.Subject)
	and(!f.Since.IsZero(), "acted_at >= ?", f.Since)
	and(!f.Until.IsZero(), "acted_at < ?", f.Until)
	if f.Subject != "" {
		index = " /*+ INDEX bose_audit_subject */"
	}
	err = s.Read(ctx, func(q *store.Query) {
		entries, more = nil, false
		size := 0
		for r := range q.Rows("SELECT audit_key, "+columns+" FROM bose_audit"+index+" WHERE "+where+" ORDER BY audit_key DESC LIMIT ?", append(args, limit+1)...) {
			more = len(entries) == limit || size > pageBytes
			if more {
				break
			}
			var e Entry
			var saw, sent string
			r.Scan(&e.Serial, &e.At, &e.Action, &e.By, &e.OnBehalfOf, &e.EnteredBy, &e.Script, &e.Subject, &saw, &sent)
			e.Saw, e.Sent = json.RawMessage(saw), json.RawMessage(sent)
			entries, size = append(entries, e), size+len(saw)+len(sent)
		}
	})
	return entries, more, err
}

// A Purged tells what a purge of the log removed.
type Purged struct {
	Removed int       `json:"removed"`
	Before  time.Time `json:"before"`
}

// Count counts the entries from before a time.
func Count(ctx context.Context, s *store.Store, before time.Time) (int, error) {
	return store.Fetch(ctx, s, func(q *store.Query) int { return q.Count("bose_audit WHERE acted_at < ?", before) })
}

// Purge removes the entries from before a time, in small commits. The first leaves an entry of its own.
func Purge(ctx context.Context, s *store.Store, before time.Time) (Purged, error) {
	const atOnce = 1000
	total, err := Count(ctx, s, before)
	p := Purged{Before: before}
	for more := total > 0; more && err == nil; {
		var n int
		err = s.WriteAside(ctx, func(t *store.Tx) {
			keys := store.Column[int64](t.Query, "SELECT audit_key FROM bose_audit WHERE acted_at < ? ORDER BY audit_key LIMIT ?", before, atOnce)
			n = t.Change("DELETE FROM bose_audit /*+ BY KEY */ WHERE audit_key IN (?)", store.Ints(keys))
			if p.Removed == 0 {
				Record(t, Act{Action: "audit.purge", Sent: Purged{total, before}})
			}
		})
		if err == nil {
			p.Removed, more = p.Removed+n, n == atOnce
		}
	}
	return p, err
}
