package outbox

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// This file is the workers' side of the outbox. A job's try is a launch like any other, whose
// heartbeats and end arrive through the API. A dispatcher takes it back when its lease has run out.

// A JobID names one try of a job. It holds the process's id, by which its shard is found.
type JobID struct {
	Token     model.Token
	ProcessID string
}

// String gives the id that a worker sees, which needs no escaping in a URL.
func (id JobID) String() string {
	return base64.RawURLEncoding.EncodeToString([]byte(id.ProcessID)) + "." + id.Token.String()
}

// ParseJobID reads what JobID.String wrote.
func ParseJobID(text string) (id JobID, ok bool) {
	encoded, rest, _ := strings.Cut(text, ".")
	process, badProcess := base64.RawURLEncoding.DecodeString(encoded)
	token, badToken := model.ParseToken(rest)
	id = JobID{token, string(process)}
	return id, cmp.Or(badProcess, badToken, model.CheckID("process id", id.ProcessID)) == nil && id.String() == text
}

// A jobTry is the column job_try.
type jobTry struct {
	Lease    time.Duration `json:"lease,omitempty"`
	Due      time.Time     `json:"due,omitzero"`      // its place in the queue, which it gets back if its worker dies
	Deadline time.Time     `json:"deadline,omitzero"` // where its timeout: ends, on the clock of leases
	Progress string        `json:"progress,omitempty"`
	Report   string        `json:"report,omitempty"` // the digest of the last report that was accepted
}

func parseJobTry(text string) (try jobTry) {
	if text != "" {
		_ = json.Unmarshal([]byte(text), &try) // if it is damaged, the try only loses its lease
	}
	return try
}

// JobProgress gives what a worker last said of its try, from the column job_try.
func JobProgress(column string) string { return parseJobTry(column).Progress }

// leaseEnd is when a lease that begins now is over.
func (try jobTry) leaseEnd(now time.Time) time.Time {
	end := now.Add(try.Lease)
	if !try.Deadline.IsZero() && try.Deadline.Before(end) {
		return try.Deadline
	}
	return end
}

// timedOut says that a job's lease has ended at its deadline.
func (c *commandRow) timedOut() bool {
	return !c.jobTry.Deadline.IsZero() && !c.due.Before(c.jobTry.Deadline)
}

// job gives the job that an id names, whatever its try, or nil. No other kind of command can be reached by a worker.
func (b *batch) job(id JobID) *commandRow {
	c := b.find(id.Token)
	if c == nil || c.Kind != model.Job || c.ProcessID != id.ProcessID {
		return nil
	}
	return c
}

// A Report is how a worker says that a try has ended.
type Report struct {
	ID     JobID
	Result string // JSON, unless there is an Error
	Error  string
	// Final says that another try would fail in the same way.
	Final bool
}

// EndJobs records reports, and gives the queue of each that was accepted, and "" for the others. One is
// refused if its try has lost its lease, unless it repeats the report that was accepted.
func EndJobs(ctx context.Context, s *store.Store, reports []Report) (queues []string, err error) {
	queues = make([]string, len(reports))
	indexes := make([]int, len(reports))
	for i := range indexes {
		indexes[i] = i
	}
	processOf := func(i int) string { return reports[i].ID.ProcessID }
	return queues, store.Split(ctx, s, indexes, processOf, func(shard *store.Store, some []int) error {
		tokens := make([]model.Token, len(some))
		for n, i := range some {
			tokens[n] = reports[i].ID.Token
		}
		return shard.Write(ctx, func(t *store.Tx) {
			b := lock(t, tokens, false)
			for _, i := range some {
				queues[i] = ""
				if b.report(reports[i]) {
					queues[i] = b.find(reports[i].ID.Token).Place.Queue
				}
			}
			b.save()
		})
	})
}

func (b *batch) report(r Report) (accepted bool) {
	c, digest := b.job(r.ID), store.Digest(r.ID.Token.Launch, r.Result, r.Error)
	switch {
	case c == nil:
		return false
	case c.jobTry.Report == digest:
		return true
	case b.running(r.ID.Token) == nil:
		return false
	}
	c.jobTry.Report = digest
	if r.Error != "" {
		b.failJob(c, model.CallResult{Error: "its worker failed; it said: " + r.Error, Stderr: []byte(r.Error)}, r.Final)
		return true
	}
	end := Ending{Result: model.CallResult{Output: []byte(r.Result)}}
	if c.closed || c.stopped {
		end.Note = "a worker has done a job of " + c.Place.Queue + " whose result is no longer wanted"
	}
	b.end(c, end)
	return true
}

// failJob ends a job's try, and gives it another if it has one left.
func (b *batch) failJob(c *commandRow, result model.CallResult, final bool) {
	if !b.readSpec(c) {
		return
	}
	subject := cmp.Or(c.Spec.Label, c.Place.Queue)
	if c.Spec.Retries > 0 {
		subject += fmt.Sprintf(" (try %d of %d)", c.Tries+1, c.Spec.Retries+1)
	}
	end := Ending{Result: result, Note: subject + ": " + result.Error}
	end.Again, end.Delay = !final && c.Tries < c.Spec.Retries, Backoff(&c.Spec, c.Tries)
	if !b.Store.ClockReplaced() {
		end.Delay = Jitter(end.Delay)
	}
	b.end(c, end)
}

// A Standing is what a heartbeat learns of its try.
type Standing struct {
	Leased    bool // the try still has its lease
	Cancelled bool // nobody wants its result
}

// RenewJob extends a try's lease, and keeps its progress unless that is "". A try that nobody wants
// keeps only what is left of its lease, so that no worker can hold up a cancel for longer.
func RenewJob(ctx context.Context, s *store.Store, id JobID, progress string) (standing Standing, err error) {
	err = s.At(id.ProcessID).Write(ctx, func(t *store.Tx) {
		b := lock(t, []model.Token{id.Token}, false)
		c := b.running(id.Token)
		standing = Standing{}
		if c == nil || b.job(id) == nil {
			return
		}
		standing = Standing{Leased: true, Cancelled: c.closed || c.stopped}
		if !standing.Cancelled {
			c.jobTry.Progress = cmp.Or(progress, c.jobTry.Progress)
			b.set(c, running, c.jobTry.leaseEnd(t.Clock().Real()))
			b.save()
		}
	})
	return standing, err
}

// QueueOfJob names the queue of a try that still has its lease, or gives "".
func QueueOfJob(ctx context.Context, s *store.Store, id JobID) (name string, err error) {
	err = s.At(id.ProcessID).Read(ctx, func(q *store.Query) {
		name = ""
		q.First("SELECT queue FROM bose_command c"+ofCommand+" AND launches = ? AND kind = 'job' AND process_id = ? /*+ SCOPE OF c.process_key */ AND "+isRunning,
			id.Token.Process, id.Token.Wait, id.Token.Launch, id.ProcessID).Scan(&name)
	})
	return name, err
}
