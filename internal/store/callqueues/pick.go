package callqueues

import (
	"slices"
	"time"
)

// A picker chooses the waiters that go next: the highest priority first, and within a priority
// one of each key in turn, oldest first.
//
// The keys take their turns in rounds, in sorted order. A key whose oldest waiter came after a round
// began joins the next one. Without that, keys that keep rising, as order numbers do, would keep a round from ending.
type picker struct {
	*line
	queue   *Queue
	now     time.Time
	running map[string]int // by key, with those that were picked
	room    int            // how many more may be picked
	picked  []waiter
}

// pick fills the room, from a priority down.
func (p *picker) pick(priority int) {
	for found := true; found; priority, found = p.highest(priority) {
		turn := p.queue.ledger.turn(p.state, priority)
		last := p.deal(priority, p.nextLanes(priority, *turn))
		if last != nil {
			turn.Key = last.key
			if last.late {
				turn.Began = p.now
			}
		}
		if p.room == 0 {
			return
		}
	}
}

func (p *picker) full(key string) bool { return p.queue.PerKey > 0 && p.running[key] >= p.queue.PerKey }

// nextLanes gives the lanes whose turns come next, but no more than there is room for.
func (p *picker) nextLanes(priority int, from turn) (lanes []*lane) {
	chosen := map[string]bool{}
	choose := func(l *lane) (enough bool) {
		if !chosen[l.key] && !p.full(l.key) {
			chosen[l.key], lanes = true, append(lanes, l)
		}
		return len(lanes) == p.room
	}
	if !from.Began.IsZero() {
		for l := range p.lanes(priority, ">", from.Key) {
			if !l.waiters[0].due.After(from.Began) && choose(l) {
				return lanes
			}
		}
	}
	for l := range p.lanes(priority, ">=", "") {
		l.late = true
		if choose(l) {
			break
		}
	}
	return lanes
}

// deal picks one waiter from each lane, again and again, and gives the lane that was served last.
func (p *picker) deal(priority int, lanes []*lane) (last *lane) {
	for len(lanes) > 0 && p.room > 0 {
		for _, l := range lanes {
			if p.room > 0 && l.dealt == len(l.waiters) {
				limit := l.dealt + p.room/len(lanes) + 1
				l.waiters = p.waiters(priority, "=", l.key, limit)
				l.more = len(l.waiters) == limit
			}
			if p.room == 0 || l.dealt >= len(l.waiters) {
				continue
			}
			p.picked, last = append(p.picked, l.waiters[l.dealt]), l
			l.dealt++
			p.running[l.key]++
			p.room--
		}
		lanes = slices.DeleteFunc(lanes, func(l *lane) bool { return p.full(l.key) || l.dealt >= len(l.waiters) && !l.more })
	}
	return last
}
