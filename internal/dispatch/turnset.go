package dispatch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/turns"
)

// A turnSet is the turns that are running.
type turnSet struct {
	mu       sync.Mutex
	running  map[*turns.Claim]*turn
	expected int           // claims that are about to start
	emptied  chan struct{} // closed when none is left, for the one who waits for that
}

// expect counts claims that will start soon, or with a negative n will not after all.
func (s *turnSet) expect(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected += n
}

func (s *turnSet) add(t *turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = map[*turns.Claim]*turn{}
	}
	s.running[t.claim] = t
	s.expected--
}

// remove gives the number of turns that still run or are about to.
func (s *turnSet) remove(t *turn) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, t.claim)
	if len(s.running) == 0 && s.emptied != nil {
		close(s.emptied)
		s.emptied = nil
	}
	return len(s.running) + s.expected
}

// olderThan gives the claims of the turns that have run that long.
func (s *turnSet) olderThan(age time.Duration) (claims []*turns.Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for claim, t := range s.running {
		if time.Since(t.began) > age {
			claims = append(claims, claim)
		}
	}
	return claims
}

// waitingForMemory gives the processes of the turns that do, in order.
func (s *turnSet) waitingForMemory() (keys []model.ProcessKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for claim, t := range s.running {
		if t.waitsForMemory.Load() {
			keys = append(keys, claim.Process.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (s *turnSet) interrupt(claims []*turns.Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, claim := range claims {
		if t := s.running[claim]; t != nil {
			t.interrupt()
		}
	}
}

// wait returns when no turn runs, or when ctx ends.
func (s *turnSet) wait(ctx context.Context) {
	emptied := make(chan struct{})
	s.mu.Lock()
	if len(s.running) == 0 {
		s.mu.Unlock()
		return
	}
	s.emptied = emptied
	s.mu.Unlock()
	select {
	case <-emptied:
	case <-ctx.Done():
	}
}
