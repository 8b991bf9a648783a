package memory

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// holding makes a share that holds so much.
func holding(t *testing.T, b *Budget, bytes int) *Share {
	t.Helper()
	s := b.NewShare(func(bool) {})
	if err := s.Resize(t.Context(), bytes); err != nil {
		t.Fatal(err)
	}
	return s
}

// begin runs a call that may wait, and gives its error once it has returned.
func begin(call func() error) chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	synctest.Wait()
	return done
}

func TestTheLargestThatCanStartAgainGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(100, 40)
		acted, large, middling, small := holding(t, b, 35), holding(t, b, 30), holding(t, b, 25), holding(t, b, 5)
		if err := acted.Pin(); err != nil {
			t.Fatal(err)
		}
		grown := begin(func() error { return small.Resize(t.Context(), 10) })
		if len(grown) > 0 {
			t.Fatal("it took the room that the largest needs to finish")
		}
		if acted.Check() != nil || middling.Check() != nil || !errors.Is(large.Pin(), ErrGiveWay) {
			t.Fatalf("asked to give way: %v, %v, %v", acted.Check(), large.Check(), middling.Check())
		}
		restarted := begin(func() error { return large.Restart(t.Context()) })
		if len(grown) == 0 || len(restarted) > 0 {
			t.Fatal("the small one must go on, and the large one wait")
		}
		acted.Close()
		if err := errors.Join(<-grown, <-restarted, large.Resize(t.Context(), 40)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(40, 40)
		first := holding(t, b, 30)
		if err := first.Pin(); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		second := b.NewShare(func(bool) {})
		waited := begin(func() error { return second.Resize(ctx, 5) })
		cancel()
		if err := <-waited; !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		second.Close()
		first.Close()
		if b.free != 40 {
			t.Errorf("%d are free", b.free)
		}
	})
}

// A deadlock fails this test too, since synctest reports one.
func TestEveryTurnEndsWithinTheBudgetAndStartsAgainAtMostOnce(t *testing.T) {
	const perTurn, turns = 100, 30
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			b := NewBudget(perTurn+int(seed)*3, perTurn)
			var all sync.WaitGroup
			for i := range uint64(turns) {
				all.Go(func() {
					random := rand.New(rand.NewPCG(seed, i))
					s := b.NewShare(func(bool) {})
					defer s.Close()
					if playTurn(t, s, random) == nil {
						return
					}
					if err := errors.Join(s.Restart(t.Context()), playTurn(t, s, random)); err != nil {
						t.Errorf("seed %d: after a restart: %v", seed, err)
					}
				})
			}
			all.Wait()
			if b.free != b.total || len(b.holders) > 0 {
				t.Errorf("seed %d: %d of %d are free at the end", seed, b.free, b.total)
			}
		})
	}
}

// playTurn grows and shrinks a share at random, and now and then acts outside.
func playTurn(t *testing.T, s *Share, random *rand.Rand) error {
	acted, size := false, 0
	for range random.IntN(30) {
		time.Sleep(time.Duration(random.IntN(1000)) * time.Microsecond)
		size = max(0, size+random.IntN(25)-5)
		err := s.Resize(t.Context(), size)
		if err == nil && random.IntN(20) == 0 {
			err = s.Pin()
			acted = acted || err == nil
		}
		s.budget.mu.Lock()
		free := s.budget.free
		s.budget.mu.Unlock()
		if free < 0 || err != nil && acted {
			t.Errorf("%d are free; having acted: %t; got %v", free, acted, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
