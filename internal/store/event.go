package store

import (
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
)

// Statements here spell out the values of bose_event.ACTIVATE_FG, which the
// schema lists: N new, R ready, P parked, K kept, H held, E failed.

// An eventRow is a trigger with the process that it is for.
type eventRow struct {
	model.Trigger
	process   model.ProcessKey
	processID string
	script    string // of a start
}

const (
	insertEvent = "INSERT INTO bose_event (ACTIVATE_FG, due_at, process_key, grant_key, kind, process_id, script, version," +
		" subprocess_id, lock_id, slots, name, wait_id, token, code, data)"
	insertEventWidth = 16
)

func (t *tx) eventArgs(args []any, e *eventRow) []any {
	due, token := e.Due, ""
	if due.IsZero() {
		due = t.now()
	}
	if e.Token != (model.Token{}) {
		token = e.Token.String()
	}
	return append(args, "R", due, int64(e.process), int64(e.Grant), string(e.Kind), e.processID, orNull(e.script), int64(e.Version),
		orNull(e.Subprocess), orNull(e.Lock), int64(e.Slots), orNull(e.Name), int64(e.Wait), orNull(token), rawText(e.Code), rawText(e.Data))
}

// queue inserts ready triggers, in order.
func (t *tx) queue(events ...eventRow) {
	args := make([]any, 0, insertEventWidth*len(events))
	for i := range events {
		args = t.eventArgs(args, &events[i])
	}
	t.insertRows(insertEvent, insertEventWidth, args, "")
	t.ring = t.ring || len(events) > 0
}

// queueOne inserts a ready trigger, and gives its id.
func (t *tx) queueOne(e eventRow) model.EventID {
	t.ring = true
	return model.EventID(t.insert(insertEvent+" VALUES ("+placeholders(insertEventWidth)+")", t.eventArgs(nil, &e)...))
}

const (
	triggerColumns = "event_id, process_key, kind, subprocess_id, name, due_at, lock_id, slots, grant_key, wait_id, version, token, mark, deaths"
	withPayload    = triggerColumns + ", code, data"
	withoutPayload = triggerColumns + ", NULL, NULL"
)

// scanEvent reads the columns of withPayload or withoutPayload.
func (r row) scanEvent() (e eventRow) {
	var token string
	var slots, version, deaths int64
	r.scan((*int64)(&e.ID), (*int64)(&e.process), (*string)(&e.Kind), &e.Subprocess, &e.Name, &e.Due, &e.Lock, &slots,
		(*int64)(&e.Grant), (*int64)(&e.Wait), &version, &token, (*string)(&e.Mark), &deaths, &e.Code, &e.Data)
	e.Slots, e.Version, e.Deaths = int(slots), int(version), int(deaths)
	if token != "" {
		e.Token, _ = model.ParseToken(token) // we wrote it
	}
	return e
}

// events reads triggers without their code and data.
func (q *query) events(where string, args ...any) (events []eventRow) {
	for r := range q.rows("SELECT "+withoutPayload+" FROM bose_event"+where, args...) {
		events = append(events, r.scanEvent())
	}
	return events
}

// ofProcess starts the WHERE of a statement on the triggers of one process.
func (q *query) ofProcess() string { return q.index("bose_event_process") + " WHERE process_key = ?" }

// ofProcesses starts the WHERE of a statement on the triggers of a list of processes.
func (q *query) ofProcesses() string {
	return q.index("bose_event_process") + " WHERE process_key IN (?)"
}

func idsOf(events []eventRow) []model.EventID {
	ids := make([]model.EventID, len(events))
	for i, e := range events {
		ids[i] = e.ID
	}
	return ids
}

// deleteEvents removes triggers, and leaves their locks as they are.
func (t *tx) deleteEvents(ids []model.EventID) {
	if t.store.dialect.remote { // only this form of DELETE takes an index
		t.exec("DELETE e FROM bose_event e"+t.byKey()+" WHERE event_id IN (?)", ints(ids))
		return
	}
	t.exec("DELETE FROM bose_event WHERE event_id IN (?)", ints(ids))
}

// dropEvents removes triggers that were not applied, and passes on their locks.
func (t *tx) dropEvents(events []eventRow) {
	t.leaveLocks(events)
	t.deleteEvents(idsOf(events))
}

// setAside puts triggers in a state where they are not polled, and passes on their locks.
func (t *tx) setAside(state string, events []eventRow) {
	t.leaveLocks(events)
	t.exec("UPDATE bose_event"+t.byKey()+" SET ACTIVATE_FG = ?, deaths = 0 WHERE event_id IN (?)", state, ints(idsOf(events)))
}

// failAlone marks triggers as failed without an incident. They must have left their locks.
func (t *tx) failAlone(ids []model.EventID, cause string) {
	t.exec("UPDATE bose_event"+t.byKey()+" SET ACTIVATE_FG = 'E', incident = 0, failed_at = ?, cause = ? WHERE event_id IN (?)",
		t.now(), orNull(cause), ints(ids))
}

func (q *query) unreadMessages(key model.ProcessKey) (n int) {
	q.first("SELECT COUNT(*) FROM bose_event"+q.ofProcess()+" AND kind = 'message' AND ACTIVATE_FG <> 'E'", key).scan(&n)
	return n
}

// describe names a trigger in a note.
func describe(e model.Trigger) string {
	switch {
	case e.Kind == model.KindMessage:
		return fmt.Sprintf("the message %q", e.Name)
	case e.Kind == model.KindStart || e.Subprocess == "":
		return "the " + string(e.Kind)
	}
	return fmt.Sprintf("the %s for %q", e.Kind, e.Subprocess)
}
