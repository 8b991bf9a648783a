package queues

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// MaxJobs is the most jobs that one call takes or completes.
const MaxJobs = callqueues.MaxJobs

// An Ask is what a worker asks for.
type Ask = callqueues.Ask

// A Job is one try of a flow_job, as its worker sees it.
type Job struct {
	ID      string          `json:"id"`
	Input   json.RawMessage `json:"input"`
	Key     string          `json:"key"` // the same in every try
	Try     int             `json:"try"`
	Process string          `json:"process"`
	Timeout float64         `json:"timeout,omitempty"` // in seconds
}

// Take gives a worker jobs of a queue, as soon as there are any, or none once its wait is over.
func Take(ctx context.Context, o *ops.Ops, queue string, ask Ask) ([]Job, error) {
	if err := ops.CheckID("queue", queue); err != nil {
		return nil, err
	}
	launches, err := o.Desk.Take(ctx, queue, ask)
	return ops.Mapped(launches, func(l outbox.Launch) Job {
		id := outbox.JobID{Token: l.Token, ProcessID: l.ProcessID}
		return Job{ID: id.String(), Input: l.Spec.Input, Key: l.Key, Try: l.Token.Launch, Process: l.ProcessID, Timeout: l.Spec.Timeout.Seconds()}
	}), err
}

// A Completion is a try that has succeeded.
type Completion struct {
	ID     string          `json:"id"`
	Result json.RawMessage `json:"result"`
}

// Complete ends a job with its result.
func Complete(ctx context.Context, o *ops.Ops, done Completion) error {
	lost, err := CompleteAll(ctx, o, []Completion{done})
	if len(lost) > 0 {
		return errLost()
	}
	return err
}

// CompleteAll ends jobs with their results, and gives the ids of those whose tries had lost their leases.
// If one is malformed, none is completed.
func CompleteAll(ctx context.Context, o *ops.Ops, done []Completion) (lost []string, err error) {
	if len(done) > MaxJobs {
		return nil, ops.Refuse(ops.TooLarge, "there are %d jobs: complete at most %d in one call", len(done), MaxJobs)
	}
	reports := make([]outbox.Report, len(done))
	for i, d := range done {
		reports[i].ID, err = parseID(d.ID)
		if err != nil {
			return nil, err
		}
		reports[i].Result = cmp.Or(compact(d.Result), "null")
		if refusal := o.Store.CheckSize("result", len(reports[i].Result)); refusal != nil {
			return nil, ops.Refuse(ops.TooLarge, "job %s: %v", d.ID, refusal)
		}
	}
	return report(ctx, o, reports)
}

// compact drops the spaces from JSON that has been decoded, so that a repeat is the same however it is laid out.
func compact(text json.RawMessage) string {
	var out bytes.Buffer
	_ = json.Compact(&out, text) // it fails only for no text at all
	return out.String()
}

func report(ctx context.Context, o *ops.Ops, reports []outbox.Report) (lost []string, err error) {
	queues, err := outbox.EndJobs(ctx, o.Store, reports)
	if err != nil {
		return nil, err
	}
	lost = []string{}
	for i, queue := range queues {
		if queue == "" {
			lost = append(lost, reports[i].ID.String())
		}
	}
	o.Desk.Nudge(queues...)
	return lost, nil
}

// A Failure is a try that has failed.
type Failure struct {
	Error string
	Final bool // another try would fail in the same way
	// RetryAfter holds the whole queue, as that header does.
	RetryAfter time.Duration
}

// The most characters of an error, and of a progress, that are kept.
const (
	longestError    = 4000
	longestProgress = 1000
)

// Fail ends a job's try. The job gets another if its retries: allow one.
func Fail(ctx context.Context, o *ops.Ops, id string, f Failure) error {
	job, err := parseID(id)
	if err != nil {
		return err
	}
	if f.RetryAfter > 0 { // before the try's end frees its slot
		queue, err := outbox.QueueOfJob(ctx, o.Store, job)
		if err == nil && queue != "" {
			err = callqueues.Hold(ctx, o.Store, queue, f.RetryAfter)
		}
		if err != nil {
			return err
		}
	}
	cause := cmp.Or(fmt.Sprintf("%.*s", longestError, strings.TrimSpace(f.Error)), "no cause was given")
	lost, err := report(ctx, o, []outbox.Report{{ID: job, Error: cause, Final: f.Final}})
	if len(lost) > 0 {
		return errLost()
	}
	return err
}

// Heartbeat renews a try's lease, and says whether its result is no longer wanted. The progress is any JSON, or nil.
func Heartbeat(ctx context.Context, o *ops.Ops, id string, progress json.RawMessage) (cancelled bool, err error) {
	job, err := parseID(id)
	if err != nil {
		return false, err
	}
	var text string
	if json.Unmarshal(progress, &text) != nil {
		text = compact(progress)
	}
	standing, err := outbox.RenewJob(ctx, o.Store, job, fmt.Sprintf("%.*s", longestProgress, text))
	if err == nil && !standing.Leased {
		return false, errLost()
	}
	return standing.Cancelled, err
}

func parseID(text string) (outbox.JobID, error) {
	id, ok := outbox.ParseJobID(text)
	if !ok {
		return id, ops.Refuse(ops.NotFound, "there is no job %.60q: pass the id that take gave", text)
	}
	return id, nil
}

func errLost() error {
	return ops.Refuse(ops.Conflict, "this try of the job has lost its lease, or has ended in another way: drop it, and take another job")
}
