// Package queue keeps the triggers, in the public table bose_event, from when they are ready
// until they are applied, dropped or failed.
package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/locks"
)

// Statements here spell out the values of bose_event.ACTIVATE_FG, which the
// schema lists: N new, R ready, P parked, K kept, H held, E failed.

// A Row is a trigger with the process that it is for.
type Row struct {
	model.Trigger
	Process   model.ProcessKey
	ProcessID string
	Script    string // of a start
}

var table = &store.Numbered{Table: "bose_event", Key: "event_id", Columns: []string{
	"ACTIVATE_FG", "due_at", "process_key", "grant_key", "kind", "process_id", "script", "version", "subprocess_id", "lock_id", "slots", "name", "wait_id", "token", "code", "data",
}}

// Expect says that so many triggers may be inserted. See [store.Tx.ReserveKeys].
func Expect(t *store.Tx, triggers int) { t.ReserveKeys(table, triggers) }

// prepare gives a trigger its due time, and adds it to the arguments of an INSERT.
func prepare(t *store.Tx, args []any, e *Row) []any {
	if e.Due.IsZero() {
		e.Due = t.Now()
	}
	// Asking now, and not at the claim, keeps the order of waiters that are on different shards.
	if e.Lock != "" && e.Grant == 0 && t.Store.Sharded() && !e.Due.After(t.Now()) {
		locks.Touch(t, e.Lock)
	}
	var token string
	if e.Token != (model.Token{}) {
		token = e.Token.String()
	}
	return append(args, "R", e.Due, int64(e.Process), int64(e.Grant), string(e.Kind), e.ProcessID, store.OrNull(e.Script), int64(e.Version),
		store.OrNull(e.Subprocess), store.OrNull(e.Lock), int64(e.Slots), store.OrNull(e.Name), int64(e.Wait), store.OrNull(token), t.RawText(e.Code), t.RawText(e.Data))
}

// Insert inserts ready triggers, in order. It may change them.
func Insert(t *store.Tx, triggers ...Row) {
	args := make([]any, 0, len(table.Columns)*len(triggers))
	for i := range triggers {
		args = prepare(t, args, &triggers[i])
	}
	ids := t.InsertNumbered(table, args)
	for i := range triggers {
		e := &triggers[i]
		e.ID = 0
		if ids != nil {
			e.ID = model.TriggerID(ids[i])
		}
		t.Queued(e.Process, &e.Trigger)
	}
}

// InsertOne inserts a ready trigger, and gives its id.
func InsertOne(t *store.Tx, e Row) model.TriggerID {
	e.ID = model.TriggerID(t.InsertOne(table, prepare(t, nil, &e)...))
	t.Queued(e.Process, &e.Trigger)
	return e.ID
}

const (
	triggerColumns = "event_id, process_key, kind, subprocess_id, name, due_at, lock_id, slots, grant_key, wait_id, version, token, mark, deaths"
	WithPayload    = triggerColumns + ", code, data"
	withoutPayload = triggerColumns + ", NULL, NULL"
)

// A Scanner reads the columns of WithPayload or withoutPayload. One serves all the rows of a statement, which then need no memory of their own.
type Scanner struct {
	row                    Row
	token                  string
	slots, version, deaths int64
}

// Scan reads one row.
func (s *Scanner) Scan(r store.Row) Row {
	*s = Scanner{}
	e := &s.row
	r.Scan((*int64)(&e.ID), (*int64)(&e.Process), (*string)(&e.Kind), &e.Subprocess, &e.Name, &e.Due, &e.Lock, &s.slots,
		(*int64)(&e.Grant), (*int64)(&e.Wait), &s.version, &s.token, (*string)(&e.Mark), &s.deaths, &e.Code, &e.Data)
	e.Slots, e.Version, e.Deaths = int(s.slots), int(s.version), int(s.deaths)
	if s.token != "" {
		e.Token, _ = model.ParseToken(s.token) // we wrote it
	}
	return *e
}

// Select reads triggers without their code and data.
func Select(q *store.Query, where string, args ...any) []Row {
	var scanner Scanner
	return store.Collect(q.Rows("SELECT "+withoutPayload+" FROM bose_event"+where, args...), func(r store.Row, e *Row) { *e = scanner.Scan(r) })
}

// OfProcess starts the WHERE of a statement on the triggers of one process.
const OfProcess = " /*+ INDEX bose_event_process */ WHERE process_key = ?"

// OfProcesses starts the WHERE of a statement on the triggers of a list of processes.
const OfProcesses = " /*+ INDEX bose_event_process */ WHERE process_key IN (?)"

// isMessage is a condition that lets a statement use the index bose_event_wait. Messages have no index of their own,
// because MySQL has no partial indexes, and each further one costs it a twentieth of its speed.
const isMessage = "wait_id = 0 AND name IS NOT NULL AND kind = 'message'"

// messagesOf starts the WHERE of a statement on the messages for one process.
const messagesOf = " /*+ INDEX bose_event_wait */ WHERE process_key = ? AND " + isMessage

// IDs gives the ids of triggers.
func IDs(triggers []Row) []model.TriggerID {
	ids := make([]model.TriggerID, len(triggers))
	for i, e := range triggers {
		ids[i] = e.ID
	}
	return ids
}

// Delete removes triggers, and leaves their locks as they are.
func Delete(t *store.Tx, ids []model.TriggerID) {
	t.Exec("DELETE FROM bose_event /*+ BY KEY */ WHERE event_id IN (?)", store.Ints(ids))
}

// Drop removes triggers that were not applied, and passes on their locks.
func Drop(t *store.Tx, triggers []Row) {
	LeaveLocks(t, triggers)
	Delete(t, IDs(triggers))
}

// setAside puts triggers in a state where they are not polled, and passes on their locks.
func setAside(t *store.Tx, state string, triggers []Row) {
	LeaveLocks(t, triggers)
	t.Exec("UPDATE bose_event /*+ BY KEY */ SET ACTIVATE_FG = ?, deaths = 0 WHERE event_id IN (?)", state, store.Ints(IDs(triggers)))
}

// FailAlone marks triggers as failed without an incident. They must have left their locks.
func FailAlone(t *store.Tx, ids []model.TriggerID, cause string) {
	t.Exec("UPDATE bose_event /*+ BY KEY */ SET ACTIVATE_FG = 'E', incident = 0, failed_at = ?, cause = ? WHERE event_id IN (?)",
		t.Now(), store.OrNull(cause), store.Ints(ids))
}

// UnreadMessages counts the messages in the mailboxes of processes, by their ids. The map is filled by the next [store.Query.Flush].
func UnreadMessages(q *store.Query, ids []string) map[string]int {
	counts := map[string]int{}
	q.Later(func(r store.Row) bool {
		var id string
		var count int64
		r.Scan(&id, &count)
		counts[id] = int(count)
		return true
	}, "SELECT p.process_id, (SELECT COUNT(*) FROM bose_event e /*+ INDEX bose_event_wait */ WHERE e.process_key = p.process_key AND "+isMessage+" AND ACTIVATE_FG <> 'E')"+
		" FROM bose_process p /*+ INDEX bose_process_id */ WHERE p.process_id IN (?)", store.Texts(ids))
	return counts
}

// FirstDue gives the due time of the first trigger of each process that has one ready or parked. The map is filled by the next [store.Query.Flush].
func FirstDue(q *store.Query, keys []model.ProcessKey) map[model.ProcessKey]time.Time {
	first := map[model.ProcessKey]time.Time{}
	q.Later(func(r store.Row) bool {
		var key model.ProcessKey
		var due time.Time
		r.Scan(&key, &due)
		first[key] = due
		return true
	}, "SELECT process_key, MIN(due_at) FROM bose_event"+OfProcesses+" AND ACTIVATE_FG IN ('R', 'P') GROUP BY process_key", store.Ints(keys))
	return first
}

// Describe names a trigger in a note.
func Describe(e model.Trigger) string {
	switch {
	case e.Kind == model.KindMessage:
		return fmt.Sprintf("the message %q", e.Name)
	case e.Kind == model.KindStart || e.Subprocess == "":
		return "the " + string(e.Kind)
	}
	return fmt.Sprintf("the %s for %q", e.Kind, e.Subprocess)
}

// For ties one of an outcome's triggers to its process.
func For(p *model.Process, trigger model.Trigger) Row {
	return Row{Trigger: trigger, Process: p.Key, ProcessID: p.ID}
}

// LeaveLocks takes triggers out of their locks' queues and frees their grants. The
// caller then removes them or changes their state. A resume's lock is its process's.
func LeaveLocks(t *store.Tx, triggers []Row) {
	FreeLocks(t, slices.DeleteFunc(slices.Clone(triggers), func(e Row) bool { return e.Kind == model.KindResume }))
}

// FreeLocks is LeaveLocks for triggers of every kind, resumes too.
func FreeLocks(t *store.Tx, triggers []Row) {
	var names []string
	var ids []model.TriggerID
	for _, e := range triggers {
		if e.Lock != "" {
			names, ids = append(names, e.Lock), append(ids, e.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	locks.Touch(t, names...)
	locks.Withdraw(t, ids)
	// A grant may have come since the caller looked; none can now.
	locks.DeleteGrants(t, store.Column[model.GrantKey](t.Query, "SELECT grant_key FROM bose_event /*+ BY KEY */ WHERE event_id IN (?) AND grant_key <> 0", store.Ints(ids)))
	t.Exec("UPDATE bose_event /*+ BY KEY */ SET grant_key = 0, parked_at = NULL WHERE event_id IN (?)", store.Ints(ids))
}

// HoldBack holds the triggers of a paused process that are parked, or due by a time, except its repairs.
// They pass on their locks, so that the pause stops no other process. No turn of the process may be running.
func HoldBack(t *store.Tx, key model.ProcessKey, until time.Time) {
	waiting := Select(t.Query, OfProcess+" AND ACTIVATE_FG IN ('R', 'P') AND due_at <= ?", key, until)
	setAside(t, "H", slices.DeleteFunc(waiting, func(e Row) bool { return e.Repairs() }))
}
