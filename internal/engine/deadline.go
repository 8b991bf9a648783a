package engine

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// deadline is a context that ends when a script's time is up. It sets no timer
// until somebody asks for Done, which only a built-in that blocks has to.
type deadline struct {
	parent context.Context
	at     time.Time
	limit  time.Duration

	once   sync.Once
	armed  atomic.Bool
	timed  context.Context
	cancel context.CancelFunc
}

func (t *turn) currentDeadline() *deadline {
	if t.deadline == nil || t.deadline.limit != t.timeLimit {
		t.releaseDeadline()
		t.deadline = &deadline{parent: t.ctx, at: t.started.Add(t.timeLimit - t.spent), limit: t.timeLimit}
	}
	return t.deadline
}

func (t *turn) releaseDeadline() {
	if d := t.deadline; d != nil && d.armed.Load() {
		d.cancel()
	}
	t.deadline = nil
}

func (d *deadline) arm() context.Context {
	d.once.Do(func() {
		timeout := fmt.Errorf("timeout: the script ran for more than %v without waiting: "+
			"look for an endless loop, or raise the time limit with flow_set_max_execution_time", d.limit)
		d.timed, d.cancel = context.WithDeadlineCause(d.parent, d.at, timeout)
		d.armed.Store(true)
	})
	return d.timed
}

func (d *deadline) cause() error { return context.Cause(d.arm()) }

func (d *deadline) Deadline() (time.Time, bool) {
	if outer, ok := d.parent.Deadline(); ok && outer.Before(d.at) {
		return outer, true
	}
	return d.at, true
}

func (d *deadline) Done() <-chan struct{} { return d.arm().Done() }

func (d *deadline) Err() error {
	if d.parent.Err() == nil && time.Until(d.at) > 0 {
		if !d.armed.Load() {
			return nil
		}
		return d.timed.Err()
	}
	// Whoever woke at the deadline by a timer of their own must find it passed.
	<-d.Done()
	return d.timed.Err()
}

func (d *deadline) Value(key any) any {
	if d.armed.Load() {
		return d.timed.Value(key)
	}
	return d.parent.Value(key)
}
