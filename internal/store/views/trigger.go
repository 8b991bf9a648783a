package views

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// An Trigger is a row of the queue as people see it. In a row that failed for
// being malformed, the texts are whatever the application inserted.
type Trigger struct {
	ID                              model.EventID
	Kind                            model.Kind
	State                           string // new, ready, parked, kept, held or failed
	Process, Subprocess, Name, Lock string
	Code, Data                      string
	Due, Failed                     time.Time
	FailedVersion                   int // the version whose lines Cause and Dump quote, or 0
	Cause, Dump                     string
}

var triggerStates = map[string]string{"N": "new", "R": "ready", "P": "parked", "K": "kept", "H": "held", "E": "failed"}

func triggerViews(q *store.Query, where string, args ...any) (views []Trigger) {
	for r := range q.Rows("SELECT event_id, kind, ACTIVATE_FG, process_id, subprocess_id, name, lock_id, code, data, due_at, failed_at, cause, dump, COALESCE(failed_version, 0)"+
		" FROM bose_event"+where, args...) {
		var v Trigger
		var flag, due string
		r.Scan((*int64)(&v.ID), (*string)(&v.Kind), &flag, &v.Process, &v.Subprocess, &v.Name, &v.Lock, &v.Code, &v.Data, &due, &v.Failed, &v.Cause, &v.Dump, &v.FailedVersion)
		v.State = triggerStates[flag]
		v.Due, _ = time.Parse(time.DateTime, due) // a time that cannot be read is why the row failed
		views = append(views, v)
	}
	return views
}
