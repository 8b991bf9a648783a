package dispatch

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/internal/store/turns"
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

// batch is how many processes give the workers something to do for a time.
func (p *pace) batch(workers int, ahead time.Duration) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	perWorker := int(ahead / max(p.typical, time.Microsecond))
	return min(maxBatch, max(workers, min(workers*perWorker, 8*p.turns)))
}

// batchSize is how many processes to claim.
func (d *dispatcher) batchSize() int {
	return d.pace.batch(d.cfg.Dispatcher.Workers, d.backlog.stretch(claimAhead))
}

// A backlog is what a dispatcher knows of triggers that it has had to leave. While there is one, a slow server
// gets fewer and fuller batches: a claim is to take no more than a quarter of the time that its turns are given.
type backlog struct {
	exists atomic.Bool  // so an offer must not overtake it
	least  atomic.Int64 // the time for a claim's turns
}

// note takes in a claim, and how long the server took for it.
func (b *backlog) note(batch turns.Batch, took time.Duration) {
	b.exists.Store(batch.Behind)
	switch {
	case !batch.Behind:
		b.least.Store(0)
	case len(batch.Claims) > 0:
		b.least.Store(int64(min(4*took, time.Second)))
	}
}

// stretch gives what stands for a usual time of a batch: how far it is claimed ahead, or how long it waits for workers or for its commit.
func (b *backlog) stretch(usual time.Duration) time.Duration {
	return max(usual, time.Duration(b.least.Load()))
}
