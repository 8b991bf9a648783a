package views

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// A Call describes one that has a call queue, or that has failed and has tries left.
type Call struct {
	Tries     int // how many have failed
	LastError string
	Next      time.Time // zero unless it waits for the time of its next try
	Queue     string
	Queued    bool   // it is due, and waits for its queue or for a worker
	Running   bool   // a try is in progress
	Progress  string // what the worker of that try last said
}

// calls gives such calls of a process, by their waits.
func calls(q *store.Query, key model.ProcessKey) map[model.WaitID]Call {
	found := map[model.WaitID]Call{}
	for r := range q.Rows("SELECT wait_id, state, tries, last_error, due_at, queue, job_try FROM bose_command"+
		" WHERE process_key = ? AND /*+ NO INDEX */ state <> 'D' AND (tries > 0 OR queue IS NOT NULL)", key) {
		var wait model.WaitID
		var state, try string
		var call Call
		r.Scan(&wait, &state, &call.Tries, &call.LastError, &call.Next, &call.Queue, &try)
		call.Queued, call.Running = state == outbox.WaitingCall || state == outbox.WaitingJob, state == "R"
		if state != "Q" {
			call.Next = time.Time{}
		}
		if call.Running {
			call.Progress = outbox.JobProgress(try)
		}
		found[wait] = call
	}
	return found
}
