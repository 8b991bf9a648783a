package memory

import (
	"context"
	"errors"
	"sync/atomic"
)

// ErrGiveWay tells a turn to drop its data and call [Share.Restart].
var ErrGiveWay = errors.New("the turn gives its memory to a smaller one, and starts again")

// A Share is one turn's part of a budget. Only that turn's goroutine may use it.
type Share struct {
	budget      *Budget
	onWait      func(waiting bool)
	mustGiveWay atomic.Bool
	answer      chan error // ends a wait

	// The budget's mutex guards these.
	held, wanted int
	pinned       bool // the turn has acted outside, so starting again would repeat that
	restarted    bool // it has given way once
	setAside     bool // it holds the most that a turn may, however little it uses
}

// NewShare makes an empty share. onWait is called as each wait begins and ends.
func (b *Budget) NewShare(onWait func(waiting bool)) *Share {
	return &Share{budget: b, onWait: onWait}
}

// Resize makes the share so many bytes. Growing may wait, and fails with
// [ErrGiveWay] or the error of ctx. Shrinking does neither.
func (s *Share) Resize(ctx context.Context, bytes int) error {
	b := s.budget
	b.mu.Lock()
	s.wanted = min(bytes, b.perTurn)
	switch {
	case s.wanted <= s.held:
		defer b.mu.Unlock()
		if !s.setAside {
			b.set(s, s.wanted)
			b.serve()
		}
		return nil
	case s.mustGiveWay.Load():
		b.mu.Unlock()
		return ErrGiveWay
	}
	return s.queue(ctx, &b.growing)
}

// Check gives [ErrGiveWay] if the turn has been asked to give way.
func (s *Share) Check() error {
	if s.mustGiveWay.Load() {
		return ErrGiveWay
	}
	return nil
}

// Pin is called before the turn acts on the outside world, and keeps it from being asked
// to give way. If it has been asked already, the error is [ErrGiveWay], and it must not act.
//
// The action may take long, so what was set aside for the turn and is unused goes back.
func (s *Share) Pin() error {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.mustGiveWay.Load() {
		return ErrGiveWay
	}
	s.pinned = true
	if s.setAside {
		s.setAside = false
		b.set(s, s.wanted)
		b.serve()
	}
	return nil
}

// Restart frees the share of a turn that gave way, and waits until the turn may start again.
func (s *Share) Restart(ctx context.Context) error {
	b := s.budget
	b.mu.Lock()
	b.set(s, 0)
	s.wanted, s.restarted = 0, true
	s.mustGiveWay.Store(false)
	return s.queue(ctx, &b.restarting)
}

// Close frees the share.
func (s *Share) Close() {
	if s.answer == nil { // most turns are too small to have asked for anything
		return
	}
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.set(s, 0)
	b.serve()
}

// queue joins a line of waiters, unlocks the budget, and waits for the answer.
func (s *Share) queue(ctx context.Context, line *[]*Share) error {
	b := s.budget
	if s.answer == nil {
		s.answer = make(chan error, 1)
	}
	*line = append(*line, s)
	b.serve()
	b.mu.Unlock()
	if len(s.answer) > 0 {
		return <-s.answer
	}

	s.onWait(true)
	defer s.onWait(false)
	select {
	case err := <-s.answer:
		return err
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	*line = without(*line, s)
	if len(s.answer) > 0 {
		<-s.answer
	}
	b.serve()
	return ctx.Err()
}
