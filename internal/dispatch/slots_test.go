package dispatch

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlotPassesOnWhenItIsReleasedOrOutstayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newSlots(1), time.Now()
		s.take(t.Context()).release()
		slow := s.take(t.Context())
		if waited := time.Since(began); waited != 0 {
			t.Errorf("a released slot came after %v", waited)
		}
		next := s.take(t.Context())
		if waited := time.Since(began); waited != slotTime || s.overstaying.Load() != 1 {
			t.Errorf("an outstayed slot came after %v, with %d turns overstaying", waited, s.overstaying.Load())
		}

		// The slow turn has no slot left to free, and the next slot lasts longer because of it.
		slow.release()
		ctx, cancel := context.WithTimeout(t.Context(), slotTime+time.Millisecond)
		defer cancel()
		if s.take(ctx) != nil || s.overstaying.Load() != 0 {
			t.Errorf("the slot was taken twice, or %d turns still overstay", s.overstaying.Load())
		}
		next.release()
	})
}
