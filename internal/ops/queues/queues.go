// Package queues sets and lists the call queues, and hands their jobs to workers.
package queues

import (
	"context"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/callqueues"
)

// A Status says whether a queue lets tries begin.
type Status string

// The statuses.
const (
	Open   Status = "open"
	Paused Status = "paused" // by an operator
	Held   Status = "held"   // by a Retry-After
)

// StatusOf gives the status of a stored queue.
func StatusOf(c callqueues.Queue) Status {
	switch {
	case c.Paused:
		return Paused
	case !c.HeldUntil.IsZero():
		return Held
	}
	return Open
}

// A Queue is a call queue, with its limits and what it holds. A limit that it lacks is left out.
type Queue struct {
	Name        string               `json:"name"`
	Status      Status               `json:"status"`
	HeldUntil   time.Time            `json:"held_until,omitzero"`
	Concurrency int                  `json:"concurrency,omitempty"`
	Rate        string               `json:"rate,omitempty"`
	PerKey      int                  `json:"per_key,omitempty"`
	Waiting     int                  `json:"waiting"`      // calls and jobs that are due
	Jobs        int                  `json:"waiting_jobs"` // the jobs among those
	Running     int                  `json:"running"`
	Later       int                  `json:"later"`       // they wait for their next try, or for their process to be resumed
	Lag         float64              `json:"lag_seconds"` // how long the oldest has waited
	Keys        []callqueues.KeyLoad `json:"keys"`        // the few with the most that wait
}

// List lists the queues that are set or in use, by name. A caller with a scope sees only those that its scripts use.
func List(ctx context.Context, o *ops.Ops) ([]Queue, error) {
	return ops.List(ctx, o, callqueues.Survey, describe)
}

func describe(v *ops.View, l callqueues.Load) Queue {
	q := Queue{
		Name: l.Name, Status: StatusOf(l.Queue), HeldUntil: v.Local(l.HeldUntil), Concurrency: l.Concurrency, Rate: spellRate(l.Rate), PerKey: l.PerKey,
		Waiting: l.Calls + l.Jobs, Jobs: l.Jobs, Running: l.Running, Later: l.Later, Lag: l.Lag.Seconds(), Keys: []callqueues.KeyLoad{},
	}
	if !v.Withholds { // a key is a value of a script's, such as a customer
		q.Keys = append(q.Keys, l.Keys...)
	}
	return q
}

// Limits are changes to a queue's limits. One that is nil stays as it is, and 0 or "" lifts one.
type Limits struct {
	Concurrency, PerKey *int
	Rate                *string
}

// mostTries bounds every limit.
const mostTries = 1_000_000

// Set changes a queue's limits, from its next try on.
func Set(ctx context.Context, o *ops.Ops, name string, limits Limits) (Queue, error) {
	for _, n := range []*int{limits.Concurrency, limits.PerKey} {
		if n != nil && (*n < 0 || *n > mostTries) {
			return Queue{}, ops.Refuse(ops.Invalid, "a limit is %d: give a whole number from 1 to %d", *n, mostTries)
		}
	}
	var rate callqueues.Rate
	if limits.Rate != nil && *limits.Rate != "" {
		var err error
		rate, err = parseRate(*limits.Rate)
		if err != nil {
			return Queue{}, err
		}
	}
	if err := checkChange(ctx, name); err != nil {
		return Queue{}, err
	}
	return change(ctx, o, name, func(c *callqueues.Queue) {
		c.Set = true
		if limits.Concurrency != nil {
			c.Concurrency = *limits.Concurrency
		}
		if limits.PerKey != nil {
			c.PerKey = *limits.PerKey
		}
		if limits.Rate != nil {
			c.Rate = rate
		}
	})
}

// Pause lets no more tries of a queue begin. A queue that is not in use yet can be paused too, unless its name looks like a slip.
func Pause(ctx context.Context, o *ops.Ops, name string) (Queue, error) {
	others, found, err := lookUp(ctx, o, name)
	if err != nil {
		return Queue{}, err
	}
	if !found && spell.Nearest(name, others) != "" {
		return Queue{}, notFound(name, others).Offer("or make it first", "queue", "set", name)
	}
	return change(ctx, o, name, func(c *callqueues.Queue) { c.Set, c.Paused = true, true })
}

// Resume ends a queue's pause, and the hold of a Retry-After.
func Resume(ctx context.Context, o *ops.Ops, name string) (Queue, error) {
	return changeKnown(ctx, o, name, func(c *callqueues.Queue) { c.Paused, c.HeldUntil = false, time.Time{} })
}

// Remove forgets a queue's limits and its pause. What waits in it goes on with none.
func Remove(ctx context.Context, o *ops.Ops, name string) (Queue, error) {
	return changeKnown(ctx, o, name, func(c *callqueues.Queue) { c.Set, c.Paused, c.Limits = false, false, callqueues.Limits{} })
}

func changeKnown(ctx context.Context, o *ops.Ops, name string, edit func(*callqueues.Queue)) (Queue, error) {
	others, found, err := lookUp(ctx, o, name)
	if err != nil {
		return Queue{}, err
	}
	if !found {
		return Queue{}, notFound(name, others)
	}
	return change(ctx, o, name, edit)
}

func checkChange(ctx context.Context, name string) error {
	if caller.ScopeOf(ctx) != nil {
		return ops.Refuse(ops.Forbidden, "any script may use a call queue, so only an operator of every script may change one")
	}
	return ops.CheckID("queue", name)
}

// lookUp checks that the caller may change a queue, and says whether it is among those that List names.
func lookUp(ctx context.Context, o *ops.Ops, name string) (names []string, found bool, err error) {
	if err := checkChange(ctx, name); err != nil {
		return nil, false, err
	}
	all, err := List(ctx, o)
	names = ops.Mapped(all, func(q Queue) string { return q.Name })
	return names, slices.Contains(names, name), err
}

func notFound(name string, others []string) *ops.Error {
	return ops.Refuse(ops.NotFound, "there is no call queue %q", name).Suggest(name, others).Offer("list the queues", "queue", "list")
}

// change edits a queue, and gives it as it then stands.
func change(ctx context.Context, o *ops.Ops, name string, edit func(*callqueues.Queue)) (Queue, error) {
	if err := callqueues.Change(ctx, o.Store, name, func(c *callqueues.Queue, _ time.Time) { edit(c) }); err != nil {
		return Queue{}, err
	}
	o.Desk.Nudge(name)
	all, err := List(ctx, o)
	i := slices.IndexFunc(all, func(q Queue) bool { return q.Name == name })
	if i < 0 {
		return Queue{Name: name, Status: Open, Keys: []callqueues.KeyLoad{}}, err
	}
	return all[i], nil
}
