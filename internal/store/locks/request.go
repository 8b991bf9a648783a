package locks

import (
	"cmp"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// On Vitess a lock has a home, which alone decides who holds it (home.go). This file is the process's side.
//
// Parked triggers and grants mean what they do on one database, and live with their process. Each also has a
// request, whose key names it in the letters to and from the home. A request is never used twice, so an answer
// to one that was given up changes nothing. Both sides first write the lock's row on their own shard.

// The states of a request.
const (
	asked   = "A" // the home has yet to answer
	waiting = "W"
	held    = "H"
)

// Answered is the condition that the process in a column has had an answer to each of its requests.
// Until then it gets no turn, since a free lock must not let later triggers pass the one that asked for it.
func Answered(q *store.Query, processKey string) string {
	if !q.Store.Sharded() {
		return ""
	}
	return " AND NOT EXISTS (SELECT 1 FROM bose_lock_request r /*+ INDEX bose_lock_request_process */ WHERE r.process_key = " + processKey + " AND r.state = 'A')"
}

// A request is a row of bose_lock_request, with what its letter says.
type request struct {
	Taker
	lock  string
	grant model.GrantKey
	order
}

// send stores a request in a state, and sends it to its lock's home.
func (r request) send(t *store.Tx, state string) {
	if r.Subprocess == "" {
		r.Subprocess = model.RequestSubprocess(r.Trigger)
	}
	r.Slots = max(1, r.Slots)
	r.Request = t.Insert("request_key", "INSERT INTO bose_lock_request (state, lock_id, slots, process_key, process_id, subprocess_id, event_id, grant_key)"+
		" VALUES (?, ?, ?, ?, ?, ?, ?, ?)", state, r.lock, r.Slots, r.Process, r.ProcessID, r.Subprocess, r.Trigger, r.grant)
	orders.Send(t, relay.Letter[order]{From: r.ProcessID, To: r.lock, Body: r.order})
}

// requestsOf reads triggers as requests that wait. One that is not parked yet is taken to be so now.
func requestsOf(t *store.Tx, from string, args ...any) []request {
	now := t.Now()
	rows := t.Rows("SELECT event_id, process_key, process_id, subprocess_id, lock_id, slots, parked_at, due_at FROM bose_event e"+from, args...)
	return store.Collect(rows, func(row store.Row, r *request) {
		row.Scan(&r.Trigger, &r.Process, &r.ProcessID, &r.Subprocess, &r.lock, &r.Slots, &r.Parked, &r.Due)
		r.Parked = cmp.Or(r.Parked, now)
	})
}

// ask parks every due trigger of this shard that names the lock, and asks the home for each.
func ask(t *store.Tx, name string) {
	var parked []model.TriggerID
	for _, r := range requestsOf(t, " /*+ INDEX bose_event_lock */ WHERE lock_id = ? AND ACTIVATE_FG = 'R' AND parked_at IS NULL AND due_at <= ? AND grant_key = 0"+
		" ORDER BY due_at, event_id FOR UPDATE", name, t.Now()) {
		r.send(t, asked)
		parked = append(parked, r.Trigger)
	}
	t.Exec("UPDATE bose_event /*+ BY KEY */ SET ACTIVATE_FG = 'P', parked_at = ? WHERE event_id IN (?)", t.Now(), store.Ints(parked))
}

// AskIfFree is TakeIfFree on Vitess. The taker's trigger is its resume, which is given the grant if there is one.
func AskIfFree(t *store.Tx, name string, to Taker) {
	Touch(t, name)
	ask(t, name)
	request{Taker: to, lock: name, order: order{IfFree: true, Parked: t.Now(), Due: t.Now()}}.send(t, asked)
}

// Withdraw takes triggers out of their locks' queues at the locks' homes. The caller has touched the locks.
func Withdraw(t *store.Tx, triggers []model.TriggerID) {
	giveUp(t, " /*+ INDEX bose_lock_request_event */ WHERE event_id IN (?) AND state <> 'H'", store.Ints(triggers))
}

// giveUp deletes requests, and tells their locks' homes.
func giveUp(t *store.Tx, where string, args ...any) {
	if !t.Store.Sharded() {
		return
	}
	var letters []relay.Letter[release]
	var keys []int64
	for r := range t.Rows("SELECT request_key, process_id, lock_id FROM bose_lock_request"+where, args...) {
		var l relay.Letter[release]
		r.Scan(&l.Body.Request, &l.From, &l.To)
		letters, keys = append(letters, l), append(keys, l.Body.Request)
	}
	t.Exec("DELETE FROM bose_lock_request WHERE request_key IN (?)", store.Ints(keys))
	releases.Send(t, letters...)
}

// takeAnswers applies what homes have said.
func takeAnswers(t *store.Tx, letters []relay.Letter[answer]) {
	names := make([]string, len(letters))
	for i, l := range letters {
		names[i] = l.From
	}
	Touch(t, names...)
	t.Wake = true
	for _, l := range letters {
		a, r := l.Body, request{lock: l.From}
		const ofRequest = " WHERE request_key = ?"
		if !t.First("SELECT event_id, process_key, process_id, subprocess_id, slots, grant_key FROM bose_lock_request"+ofRequest, a.Request).
			Scan(&r.Trigger, &r.Process, &r.ProcessID, &r.Subprocess, &r.Slots, &r.grant) {
			continue // its release is on the way
		}
		switch a.Verdict {
		case queued:
			t.Exec("UPDATE bose_lock_request SET state = ?"+ofRequest, waiting, a.Request)
		case refused, revoked:
			t.Exec("DELETE FROM bose_lock_request"+ofRequest, a.Request)
			t.Exec("DELETE FROM bose_grant WHERE grant_key = ?", r.grant)
		case granted:
			key := grant(t, r.lock, r.Slots, r.Taker)
			t.Exec("UPDATE bose_lock_request SET state = ?, grant_key = ?"+ofRequest, held, key, a.Request)
			if !giveToTrigger(t, r.Trigger, key, a.IfFree) {
				DeleteGrants(t, []model.GrantKey{key})
			}
		}
	}
}

// giveToTrigger gives a grant to the trigger that asked for it, and says whether that is still there.
func giveToTrigger(t *store.Tx, id model.TriggerID, key model.GrantKey, isResume bool) bool {
	if isResume {
		return t.Change("UPDATE bose_event SET data = ? WHERE event_id = ?", t.RawText(t.Json(model.Answer{Grant: key})), id) > 0
	}
	return t.Change("UPDATE bose_event SET ACTIVATE_FG = 'R', parked_at = NULL, grant_key = ? WHERE event_id = ? AND ACTIVATE_FG = 'P'", key, id) > 0
}

// RequestHeld tells the homes of up to limit grants that were copied to this shard, and counts them.
func RequestHeld(t *store.Tx, limit int) int {
	rows := t.Rows("SELECT grant_key, lock_id, slots, process_key, process_id, subprocess_id, taken_at FROM bose_grant g"+
		" WHERE NOT EXISTS (SELECT 1 FROM bose_lock_request r WHERE r.grant_key = g.grant_key) LIMIT ?", limit)
	requests := store.Collect(rows, func(row store.Row, r *request) {
		row.Scan(&r.grant, &r.lock, &r.Slots, &r.Process, &r.ProcessID, &r.Subprocess, &r.Parked)
		r.Held, r.Due = true, r.Parked
	})
	for _, r := range requests {
		r.send(t, held)
	}
	return len(requests)
}

// RequestParked is RequestHeld for parked triggers. The homes must have heard of every holder.
func RequestParked(t *store.Tx, limit int) int {
	requests := requestsOf(t, " /*+ INDEX bose_event_due */ WHERE ACTIVATE_FG = 'P'"+
		" AND NOT EXISTS (SELECT 1 FROM bose_lock_request r WHERE r.event_id = e.event_id) ORDER BY due_at, event_id LIMIT ?", limit)
	for _, r := range requests {
		r.send(t, waiting)
	}
	return len(requests)
}
