package dispatch

import (
	"context"
	"sync/atomic"
	"time"
)

// slotTime is how long a turn keeps its slot while no other turn overstays.
const slotTime = 50 * time.Millisecond

// slots bound how many turns run at once, without letting slow ones hold up the rest.
// When a turn's time is up, its slot passes to the next turn, and it runs on without one.
// The more turns overstay like that, the longer each new slot lasts, so that a flood of
// slow turns is let in ever more slowly.
type slots struct {
	taken       chan struct{}
	overstaying atomic.Int64
}

func newSlots(n int) *slots { return &slots{taken: make(chan struct{}, n)} }

type slot struct {
	of    *slots
	timer *time.Timer
}

// take waits for a slot. It gives nil if ctx ends first.
func (s *slots) take(ctx context.Context) *slot {
	select {
	case s.taken <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	lasts := slotTime + slotTime*time.Duration(s.overstaying.Load())/time.Duration(4*cap(s.taken))
	return &slot{of: s, timer: time.AfterFunc(lasts, func() {
		s.overstaying.Add(1)
		<-s.taken
	})}
}

// release ends a turn's use of its slot, whether or not that has passed on. It does nothing for nil.
func (s *slot) release() {
	switch {
	case s == nil:
	case s.timer.Stop():
		<-s.of.taken
	default:
		s.of.overstaying.Add(-1)
	}
}
