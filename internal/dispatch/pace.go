package dispatch

import (
	"sync"
	"time"
)

// claimAhead is how much work a dispatcher takes at once. Much more would keep
// work from other dispatchers; much less would make commits small.
const claimAhead = 40 * time.Millisecond

// pace sizes claims by how long turns have lately taken.
type pace struct {
	mu      sync.Mutex
	typical time.Duration
	turns   int // since the last reset; a claim is at most a few times that
}

func (p *pace) record(took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turns = min(p.turns+1, maxBatch)
	p.typical += (min(took, claimAhead) - p.typical) / time.Duration(min(p.turns, 32))
}

// reset starts small again, after a claim that turned out too large.
func (p *pace) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turns = 0
}

// batch is how many processes to claim.
func (p *pace) batch(workers int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	perWorker := int(claimAhead / max(p.typical, time.Microsecond))
	return min(maxBatch, max(workers, min(workers*perWorker, 8*p.turns)))
}
