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
	limit  time.Duration
	at     atomic.Pointer[time.Time] // nil while the script's time stands still
	// suspendedAt is the value of at before that.
	suspendedAt time.Time

	mu     sync.Mutex // guards timer
	timer  *time.Timer
	armed  atomic.Bool
	timed  context.Context
	cancel context.CancelCauseFunc
}

func (t *turn) currentDeadline() *deadline {
	if t.deadline == nil || t.deadline.limit != t.timeLimit {
		t.releaseDeadline()
		t.deadline = &deadline{parent: t.ctx, limit: t.timeLimit}
		t.deadline.at.Store(new(t.started.Add(t.timeLimit - t.spent)))
	}
	return t.deadline
}

func (t *turn) releaseDeadline() {
	if d := t.deadline; d != nil && d.armed.Load() {
		d.moveTo(nil)
		d.cancel(nil)
	}
	t.deadline = nil
}

// suspend stops the script's time. It does nothing for nil.
func (d *deadline) suspend() {
	if d != nil {
		d.suspendedAt = *d.at.Load()
		d.moveTo(nil)
	}
}

// resume lets the script's time run on after it stood still for so long. It does nothing for nil.
func (d *deadline) resume(stood time.Duration) {
	if d != nil {
		d.moveTo(new(d.suspendedAt.Add(stood)))
	}
}

func (d *deadline) moveTo(at *time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.at.Store(at)
	if d.armed.Load() {
		d.setTimer()
	}
}

// setTimer makes the timer agree with at. The caller holds mu.
func (d *deadline) setTimer() {
	if d.timer != nil {
		d.timer.Stop()
	}
	if at := d.at.Load(); at != nil {
		d.timer = time.AfterFunc(time.Until(*at), d.expire)
	}
}

func (d *deadline) expire() {
	d.cancel(fmt.Errorf("timeout: the script ran for more than %v without waiting: "+
		"look for an endless loop, or raise the time limit with flow_set_max_execution_time", d.limit))
}

func (d *deadline) arm() context.Context {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.armed.Load() {
		d.timed, d.cancel = context.WithCancelCause(d.parent)
		d.setTimer()
		d.armed.Store(true)
	}
	return d.timed
}

func (d *deadline) cause() error { return context.Cause(d.arm()) }

func (d *deadline) Deadline() (time.Time, bool) {
	at := d.at.Load()
	outer, ok := d.parent.Deadline()
	if at == nil || ok && outer.Before(*at) {
		return outer, ok
	}
	return *at, true
}

func (d *deadline) Done() <-chan struct{} { return d.arm().Done() }

func (d *deadline) Err() error {
	at := d.at.Load()
	switch {
	case d.parent.Err() != nil:
		<-d.Done()
	case at != nil && time.Until(*at) <= 0:
		// Whoever woke at the deadline by a timer of their own must find it passed.
		d.arm()
		d.expire()
	case !d.armed.Load():
		return nil
	}
	return d.timed.Err()
}

func (d *deadline) Value(key any) any {
	if d.armed.Load() {
		return d.timed.Value(key)
	}
	return d.parent.Value(key)
}
