// Package callqueues keeps the call queues, in bose_call_queue, and decides which of the commands that
// wait in one go next. The commands themselves stay in the outbox, with their processes.
//
// Limits hold across all programs because every take changes its queue's row, on condition that nobody
// else has since the taker read it. What is running is counted from the outbox, so the end of a try
// touches no queue, and no crash can leak a slot.
package callqueues

import (
	"context"
	"encoding/json"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// Limits bound the tries of a queue's commands. 0 is no limit.
type Limits struct {
	Concurrency int // how many run at once
	PerKey      int // how many of one key run at once
	Rate        Rate
}

// A Rate lets at most Tries begin in any span of the length Per.
type Rate struct {
	Tries int
	Per   time.Duration
}

// A Queue is a row of bose_call_queue. A queue that has no row is the zero Queue with a name.
type Queue struct {
	Name string
	Limits
	Set, Paused bool
	HeldUntil   time.Time // because of a Retry-After; it may have passed

	revision int64 // 0 if there is no row
	ledger   ledger
}

const columns = "name, revision, is_set, paused, concurrency, per_key, rate, rate_per, opens_at, ledger"

func scan(r store.Row, c *Queue) {
	var per int64
	var stored string
	r.Scan(&c.Name, &c.revision, &c.Set, &c.Paused, &c.Concurrency, &c.PerKey, &c.Rate.Tries, &per, &c.HeldUntil, &stored)
	c.Rate.Per = time.Duration(per) * time.Microsecond
	_ = json.Unmarshal([]byte(stored), &c.ledger) // a queue that has had no try has none
}

func byName(q *store.Query, name string) Queue {
	c := Queue{Name: name}
	for r := range q.Rows("SELECT "+columns+" FROM bose_call_queue WHERE name = ?", name) {
		scan(r, &c)
	}
	return c
}

// read gives a queue, and the time at its home just after.
func read(ctx context.Context, s *store.Store, name string) (c Queue, now time.Time, err error) {
	err = s.At(name).Read(ctx, func(q *store.Query) { c, now = byName(q, name), q.Now() })
	return c, now, err
}

// Find gives a queue, whether or not anybody has set it.
func Find(ctx context.Context, s *store.Store, name string) (Queue, error) {
	c, now, err := read(ctx, s, name)
	c.forgetHoldBefore(now)
	return c, err
}

func (c *Queue) forgetHoldBefore(now time.Time) {
	if !c.HeldUntil.After(now) {
		c.HeldUntil = time.Time{}
	}
}

// Change changes a queue's limits, its pause or its hold. The function may be called more than once.
func Change(ctx context.Context, s *store.Store, name string, change func(c *Queue, now time.Time)) error {
	return s.At(name).Write(ctx, func(t *store.Tx) {
		t.Exec("INSERT INTO bose_call_queue (name, revision) VALUES (?, 1)"+t.OrUpdate("name", "revision = bose_call_queue.revision + 1"), name)
		c := byName(t.Query, name)
		was := c
		change(&c, t.Now())
		record(t, was, c)
		t.Exec("UPDATE bose_call_queue SET is_set = ?, paused = ?, concurrency = ?, per_key = ?, rate = ?, rate_per = ?, opens_at = ? WHERE name = ?",
			c.Set, c.Paused, c.Concurrency, c.PerKey, c.Rate.Tries, c.Rate.Per.Microseconds(), c.HeldUntil, name)
	})
}

// record puts an operator's change into the audit log. A hold is none.
func record(t *store.Tx, was, is Queue) {
	type facts struct {
		Concurrency int     `json:"concurrency,omitempty"`
		PerKey      int     `json:"per_key,omitempty"`
		Tries       int     `json:"tries,omitempty"`
		PerSeconds  float64 `json:"per_seconds,omitempty"`
	}
	factsOf := func(c Queue) facts { return facts{c.Concurrency, c.PerKey, c.Rate.Tries, c.Rate.Per.Seconds()} }
	var verb string
	switch {
	case was.Set && !is.Set:
		verb = "remove"
	case !was.Paused && is.Paused:
		verb = "pause"
	case was.Paused && !is.Paused:
		verb = "resume"
	case was.Limits != is.Limits:
		verb = "edit"
	default:
		return
	}
	audit.RecordAtHome(t, audit.Act{Action: "queue." + verb, Subject: is.Name, Saw: factsOf(was), Sent: factsOf(is)})
}

// Hold lets no try of a queue begin for some time, as a Retry-After asks. It never shortens an earlier hold.
func Hold(ctx context.Context, s *store.Store, name string, wait time.Duration) error {
	return Change(ctx, s, name, func(c *Queue, now time.Time) {
		until := now.Add(min(wait, outbox.LongestDelay))
		if until.After(c.HeldUntil) {
			c.HeldUntil = until
		}
	})
}

// commit stores the queue's ledger, and says false if the row has changed since it was read.
func (c *Queue) commit(t *store.Tx) bool {
	if c.revision != 0 {
		return t.Change("UPDATE bose_call_queue SET revision = revision + 1, ledger = ? WHERE name = ? AND revision = ?", t.Json(c.ledger), c.Name, c.revision) > 0
	}
	if t.Exists("SELECT 1 FROM bose_call_queue WHERE name = ?", c.Name) {
		return false
	}
	t.Exec("INSERT INTO bose_call_queue (name, revision, ledger) VALUES (?, 1, ?)", c.Name, t.Json(c.ledger))
	return true
}

// opens gives the time from which the queue's hold and rate let the next try begin. It may have passed.
func (c *Queue) opens(now time.Time) time.Time {
	opens := c.ledger.opens(c.Rate, now)
	if c.HeldUntil.After(opens) {
		return c.HeldUntil
	}
	return opens
}

// Purge removes the rows of queues that were only used. They say no more than whose turn it is.
func Purge(ctx context.Context, s *store.Store) error {
	return s.Each(ctx, func(shard *store.Store) error {
		return shard.Write(ctx, func(t *store.Tx) {
			t.Exec("DELETE FROM bose_call_queue WHERE is_set = 0 AND (opens_at IS NULL OR opens_at < ?)", t.Now())
		})
	})
}
