package dispatch

import (
	"context"
	"math"
	"runtime/debug"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

// heapFloor is counted as live while a dispatcher runs. Its real heap is a few
// MiB, at which size the collector would run every few hundred turns and take a
// fifth of their time. A higher GOGC would also multiply the heap of large turns.
const heapFloor = 16 << 20

// limitHeap has the collector keep the program within the budget, where by itself it would
// let garbage double the heap. A limit from GOMEMLIMIT stays as it is.
func limitHeap(budget int) {
	// Under this, a dispatcher's own caches and queues would keep the collector running.
	const leastLimit = 256 << 20
	if debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(int64(max(budget/16*15, leastLimit)))
	}
}

// publishMemoryWaits writes down which turns wait for memory, if that is no longer
// what was last published. It gives what the store now says.
func (d *dispatcher) publishMemoryWaits(ctx context.Context, published []model.ProcessKey) []model.ProcessKey {
	waiting := d.turns.waitingForMemory()
	if slices.Equal(waiting, published) || d.session.Lease.SetMemoryWaits(ctx, d.store, waiting) != nil {
		return published // after an error, the next call tries again
	}
	if len(published) == 0 {
		d.Log.Warn("turns wait for memory that others hold; if that is common, raise [dispatcher] memory_budget", "turns", len(waiting))
	}
	return waiting
}
