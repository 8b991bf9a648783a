package store

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// An EventView is a row of the queue as people see it. In a row that failed for
// being malformed, the texts are whatever the application inserted.
type EventView struct {
	ID                              model.EventID
	Kind                            model.Kind
	State                           string // new, ready, parked, kept, held or failed
	Process, Subprocess, Name, Lock string
	Code, Data                      string
	Due, Failed                     time.Time
	Cause, Dump                     string
}

var eventStates = map[string]string{"N": "new", "R": "ready", "P": "parked", "K": "kept", "H": "held", "E": "failed"}

// The two kinds of failed trigger.
const (
	withIncident = "ACTIVATE_FG = 'E' AND incident = 1"
	loneFailure  = "ACTIVATE_FG = 'E' AND incident = 0"
)

func (q *query) eventViews(where string, args ...any) (views []EventView) {
	for r := range q.rows("SELECT event_id, kind, ACTIVATE_FG, process_id, subprocess_id, name, lock_id, code, data, due_at, failed_at, cause, dump"+
		" FROM bose_event"+where, args...) {
		var v EventView
		var flag, due string
		r.scan((*int64)(&v.ID), (*string)(&v.Kind), &flag, &v.Process, &v.Subprocess, &v.Name, &v.Lock, &v.Code, &v.Data, &due, &v.Failed, &v.Cause, &v.Dump)
		v.State = eventStates[flag]
		v.Due, _ = time.Parse(time.DateTime, due) // a time that cannot be read is why the row failed
		views = append(views, v)
	}
	return views
}
