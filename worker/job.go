package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// The causes with which a handler's context ends.
var (
	ErrCancelled = errors.New("the job was cancelled")
	ErrLeaseLost = errors.New("the job has lost its lease")
	ErrTimeout   = errors.New("the job timed out")
	ErrStopped   = errors.New("the worker is stopping")
)

// A Job is one try of a flow_job.
type Job struct {
	ID      string          `json:"id"`      // names this try
	Input   json.RawMessage `json:"input"`   // what the script passed
	Key     string          `json:"key"`     // the same in every try, so that a repeat can be recognised
	Try     int             `json:"try"`     // from 1
	Process string          `json:"process"` // the id of the process that waits
	Timeout float64         `json:"timeout"` // the seconds that this try may take, or 0

	progress atomic.Pointer[string]
}

// Progress says how far the job has come. It goes with the next heartbeat, and "bose show" prints it.
// Only its first 1,000 characters are sent, since the server keeps no more, and refuses a heartbeat that is too large.
func (j *Job) Progress(text string) { j.progress.Store(new(fmt.Sprintf("%.1000s", text))) }

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks a handler's error as one that another try would meet too, so that the job gets none.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

type laterError struct {
	error
	wait time.Duration
}

func (e laterError) Unwrap() error { return e.error }

// RetryAfter marks a handler's error as a service's request to wait. No job of the queue begins for that long.
func RetryAfter(wait time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return laterError{err, wait}
}

// do runs a job and reports on it, while heartbeats keep its lease.
func (w *worker) do(job *Job) {
	ctx, end := context.WithCancelCause(w.working)
	defer end(nil)
	if job.Timeout > 0 {
		defer time.AfterFunc(time.Duration(job.Timeout*float64(time.Second)), func() { end(ErrTimeout) }).Stop()
	}
	beating, stopBeating := context.WithCancel(w.reporting)
	defer stopBeating()
	go w.beat(beating, job, end)

	result, err := w.call(ctx, job)
	if err == nil {
		err = w.complete(job, result)
	}
	cause := context.Cause(ctx)
	switch {
	case err == nil:
	case errors.Is(cause, ErrStopped) || errors.Is(cause, ErrLeaseLost):
		// That is no failure of the job's, which goes to another worker.
		w.Log.Warn("a job was given up", "process", job.Process, "key", job.Key, "cause", cause)
	case errors.Is(cause, ErrTimeout) || errors.Is(cause, ErrCancelled):
		w.fail(job, cause)
	default:
		w.fail(job, err)
	}
}

// call runs the handler, and gives its result as JSON.
func (w *worker) call(ctx context.Context, job *Job) (text json.RawMessage, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the handler panicked: %v", cause)
			w.Log.Error("a handler panicked", "process", job.Process, "stack", string(debug.Stack()))
		}
	}()
	result, err := w.handle(ctx, job)
	if err != nil {
		return nil, err
	}
	text, err = encode(result)
	if err != nil {
		return nil, Final(fmt.Errorf("the job was done, but its result cannot be written as JSON: %w", err))
	}
	return text, nil
}

// beat renews a job's lease until ctx ends, and ends the job if it is no longer wanted.
func (w *worker) beat(ctx context.Context, job *Job, end context.CancelCauseFunc) {
	tick := time.NewTicker(min(w.Lease/3, 5*time.Second))
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		var reply struct{ Cancelled bool }
		limited, cancel := context.WithTimeout(ctx, w.Lease/2) // so that a dead connection does not cost the lease
		err := w.post(limited, "/jobs/"+job.ID+"/heartbeat", struct {
			Progress *string `json:"progress,omitempty"`
		}{job.progress.Load()}, &reply)
		cancel()
		if statusOf(err) == http.StatusConflict {
			end(ErrLeaseLost)
			return
		}
		if reply.Cancelled {
			end(ErrCancelled)
		}
	}
}

func (w *worker) fail(job *Job, cause error) {
	w.Log.Warn("a job failed", "process", job.Process, "key", job.Key, "try", job.Try, "error", cause)
	_, final := errors.AsType[finalError](cause)
	later, _ := errors.AsType[laterError](cause)
	w.logUnreported(job, w.insist(w.reporting, "/jobs/"+job.ID+"/fail", struct {
		Error      string  `json:"error"`
		Retry      bool    `json:"retry"`
		RetryAfter float64 `json:"retry_after,omitempty"`
	}{fmt.Sprintf("%.4000s", cause), !final, max(later.wait, 0).Seconds()}, new(struct{})))
}

func (w *worker) logUnreported(job *Job, err error) {
	if err != nil {
		w.Log.Warn("the end of a job was not recorded", "process", job.Process, "key", job.Key, "error", err)
	}
}
