package store

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// Retrying describes a call that has failed, and has tries left.
type Retrying struct {
	Tries     int // how many have failed
	LastError string
	Next      time.Time // zero while a try runs
}

// retrying gives a process's calls that are being tried again, by their waits.
func (q *query) retrying(key model.ProcessKey) map[model.WaitID]Retrying {
	calls := map[model.WaitID]Retrying{}
	for r := range q.rows("SELECT wait_id, state, tries, last_error, due_at FROM bose_command WHERE process_key = ? AND +state <> 'D' AND tries > 0", key) {
		var wait model.WaitID
		var state string
		var call Retrying
		if r.scan(&wait, &state, &call.Tries, &call.LastError, &call.Next); state != "Q" {
			call.Next = time.Time{}
		}
		calls[wait] = call
	}
	return calls
}
