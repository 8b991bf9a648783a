// Package memory divides a dispatcher's memory budget among its turns.
//
// Three rules keep one turn's appetite from harming the others:
//
//   - Memory is given out only while the largest holder could still grow to the most
//     that one turn may have. So some turn always gets to its end, and frees its share.
//   - A turn that cannot have more waits. The largest turn that can safely start again
//     is asked to give way to it.
//   - A turn that gave way starts again once the most that it may need is set aside for
//     it. So no turn's work is thrown away twice.
package memory

import (
	"cmp"
	"slices"
	"sync"
)

// maxPassedOver is how many shares may be freed while a restart waits, before it goes first.
const maxPassedOver = 16

// A Budget is the memory that turns share. It is safe for concurrent use.
type Budget struct {
	total, perTurn int

	mu         sync.Mutex
	free       int
	holders    []*Share
	growing    []*Share // they wait for more than they hold
	restarting []*Share // they gave way, and wait in this order
	passedOver int      // shares freed since a restart was last let in
}

// NewBudget makes a budget of total bytes, of which one turn may have perTurn.
// total must be at least perTurn.
func NewBudget(total, perTurn int) *Budget {
	return &Budget{total: total, perTurn: perTurn, free: total}
}

// set changes what s holds.
func (b *Budget) set(s *Share, bytes int) {
	switch {
	case s.held == 0 && bytes > 0:
		b.holders = append(b.holders, s)
	case s.held > 0 && bytes == 0:
		b.holders = without(b.holders, s)
		if len(b.restarting) > 0 {
			b.passedOver++
		}
	}
	b.free -= bytes - s.held
	s.held = bytes
}

func without(shares []*Share, s *Share) []*Share {
	return slices.DeleteFunc(shares, func(other *Share) bool { return other == s })
}

// shortfall is how many more bytes must be free for s to have what it wants.
func (b *Budget) shortfall(s *Share) int {
	largest := s.wanted
	for _, holder := range b.holders {
		largest = max(largest, holder.held)
	}
	roomToFinish := b.perTurn - largest
	return s.wanted - s.held + roomToFinish - b.free
}

// serve gives the waiters what can be given. It runs after every change.
func (b *Budget) serve() {
	if len(b.restarting) > 0 && b.passedOver >= maxPassedOver && b.free >= b.perTurn {
		b.admitRestart()
	}
	slices.SortStableFunc(b.growing, func(x, y *Share) int { return cmp.Compare(x.wanted, y.wanted) })
	b.growing = slices.DeleteFunc(b.growing, func(s *Share) bool {
		if b.shortfall(s) > 0 {
			return false
		}
		b.set(s, s.wanted)
		s.answer <- nil
		return true
	})
	for len(b.restarting) > 0 && b.free >= b.roomForRestart() {
		b.admitRestart()
	}
	if len(b.growing) > 0 {
		b.makeRoomFor(b.growing[0])
	}
}

// roomForRestart is how much must be free to let a restart in. It leaves some for
// ordinary turns, and more once a restart is running.
func (b *Budget) roomForRestart() int {
	if slices.ContainsFunc(b.holders, func(s *Share) bool { return s.setAside }) {
		return 2 * b.perTurn
	}
	return min(b.perTurn+b.perTurn/4, b.total)
}

func (b *Budget) admitRestart() {
	s := b.restarting[0]
	b.restarting, b.passedOver = without(b.restarting, s), 0
	b.set(s, b.perTurn)
	s.setAside = true
	s.answer <- nil
}

// makeRoomFor asks turns that are at least as large as s to give way, the largest
// first, until their memory covers what s lacks.
func (b *Budget) makeRoomFor(s *Share) {
	lacking := b.shortfall(s)
	var candidates []*Share
	for _, holder := range b.holders {
		switch {
		case holder.mustGiveWay.Load():
			lacking -= holder.held
		case holder != s && !holder.pinned && !holder.restarted && holder.held >= s.held:
			candidates = append(candidates, holder)
		}
	}
	slices.SortStableFunc(candidates, func(x, y *Share) int { return cmp.Compare(y.held, x.held) })
	for _, largest := range candidates {
		if lacking <= 0 {
			return
		}
		lacking -= largest.held
		largest.mustGiveWay.Store(true)
		if slices.Contains(b.growing, largest) {
			b.growing = without(b.growing, largest)
			largest.answer <- ErrGiveWay
		}
	}
}
