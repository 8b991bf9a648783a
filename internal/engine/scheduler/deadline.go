package scheduler

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/internal/engine/state"
)

// Stopwatch holds a step to the process's time limit.
type Stopwatch struct {
	parent context.Context
	state  *state.State
	// started is when the step began, and spent is the time that it inherited from before a commit.
	started  time.Time
	spent    time.Duration
	stopped  time.Time
	deadline *deadline
}

func (w *Stopwatch) start() { w.started, w.spent = time.Now(), 0 }

// Context gives a context that ends when the script's time is up.
func (w *Stopwatch) Context() context.Context { return w.current() }

func (w *Stopwatch) current() *deadline {
	if w.deadline == nil || w.deadline.limit != w.state.TimeLimit {
		w.release()
		w.deadline = &deadline{parent: w.parent, limit: w.state.TimeLimit}
		w.deadline.at.Store(w.end())
	}
	return w.deadline
}

func (w *Stopwatch) end() *time.Time { return new(w.started.Add(w.deadline.limit - w.spent)) }

func (w *Stopwatch) release() {
	if d := w.deadline; d != nil && d.armed.Load() {
		d.moveTo(nil)
		d.cancel(nil)
	}
	w.deadline = nil
}

// Stop makes the script's time stand still.
func (w *Stopwatch) Stop() {
	w.stopped = time.Now()
	if w.deadline != nil {
		w.deadline.moveTo(nil)
	}
}

// Resume lets the script's time run on after Stop.
func (w *Stopwatch) Resume() {
	w.started = w.started.Add(time.Since(w.stopped))
	if w.deadline != nil {
		w.deadline.moveTo(w.end())
	}
}

// deadline is a context that ends when a script's time is up. It sets no timer
// until somebody asks for Done, which only a built-in that blocks has to.
type deadline struct {
	parent context.Context
	limit  time.Duration
	at     atomic.Pointer[time.Time] // nil while the script's time stands still

	mu     sync.Mutex // guards timer
	timer  *time.Timer
	armed  atomic.Bool
	timed  context.Context
	cancel context.CancelCauseFunc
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
		// A built-in that woke at the deadline by its own timer must find that it has passed.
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
