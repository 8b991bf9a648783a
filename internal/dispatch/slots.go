package dispatch

import (
	"context"
	"sync/atomic"
	"time"
)

// slotTime is how long a turn keeps its slot while no other has outstayed its own.
const slotTime = 50 * time.Millisecond

// slots bound how many turns run at once, without letting slow ones hold up the
// rest: a turn that outstays its slot runs on, and the slot goes to the next. Slots
// last longer as such turns pile up, so a flood of slow turns is let in ever more slowly.
type slots struct {
	free chan struct{}
	slow atomic.Int64 // turns that run on without their slot
}

func newSlots(n int) *slots {
	s := &slots{free: make(chan struct{}, n)}
	for range n {
		s.free <- struct{}{}
	}
	return s
}

type slot struct {
	of    *slots
	timer *time.Timer
}

// take waits for a slot. It gives nil if ctx ends first.
func (s *slots) take(ctx context.Context) *slot {
	select {
	case <-s.free:
	case <-ctx.Done():
		return nil
	}
	lasts := slotTime + slotTime*time.Duration(s.slow.Load())/time.Duration(4*cap(s.free))
	return &slot{of: s, timer: time.AfterFunc(lasts, func() {
		s.slow.Add(1)
		s.free <- struct{}{}
	})}
}

// give returns the slot. It does nothing for nil.
func (s *slot) give() {
	switch {
	case s == nil:
	case s.timer.Stop():
		s.of.free <- struct{}{}
	default:
		s.of.slow.Add(-1)
	}
}
