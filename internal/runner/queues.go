package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/callqueues"
)

// PokeQueues tells the runner that calls have come to wait in a queue.
func (r *Runner) PokeQueues() {
	r.queuesPoked.Store(true)
	bell.Poke(r.poked)
}

// takeQueued launches at most limit of the calls that wait in queues. It gives the time until a rate or a
// hold lets more go, or 0. While no call waits, it looks once in a poll, so that other calls pay nothing for it.
// On Vitess it then waits to be told of one.
func (p *poller) takeQueued(ctx context.Context, limit int) (launched int, opensIn time.Duration, err error) {
	if !p.queuesPoked.Swap(false) && len(p.queues) == 0 && (p.store.Sharded() || time.Since(p.queuesSeen) < p.cfg.Dispatcher.Poll/2) {
		return 0, 0, nil
	}
	p.queuesSeen = time.Now()
	p.queues, err = callqueues.WithCalls(store.WithoutPatience(ctx), p.store)
	if err != nil && len(p.queues) == 0 { // or else the shards that are up have calls
		return 0, 0, err
	}
	p.queues = slices.Compact(slices.Sorted(slices.Values(append(p.queues, p.taker.Unsettled()...))))
	// The queues take turns too, from the one after the last that was served.
	first, found := slices.BinarySearch(p.queues, p.lastQueue)
	if found {
		first++
	}
	for _, name := range slices.Concat(p.queues[first:], p.queues[:first]) {
		if launched == limit {
			break
		}
		taken, failure := p.taker.Take(store.WithoutPatience(p.recording), name, slices.Repeat([]time.Duration{p.cfg.Dispatcher.Lease}, limit-launched))
		err = errors.Join(err, failure)
		for _, l := range taken.Launches {
			p.work.Go(func() { p.try(p.trying, p.recording, l, taken.Permit) })
			launched, p.lastQueue = launched+1, name
		}
		if taken.OpensIn > 0 && (opensIn == 0 || taken.OpensIn < opensIn) {
			opensIn = taken.OpensIn
		}
	}
	return launched, opensIn, err
}

// settleQueues tells the queues when the last tries began. They would otherwise count against the rate for a lease.
func (r *Runner) settleQueues(ctx context.Context) {
	for _, name := range r.taker.Unsettled() {
		if _, err := r.taker.Take(ctx, name, nil); err != nil {
			r.options.Log.Warn("cannot record when the last tries began, so their queue is slower for a lease", "queue", name, "error", err)
		}
	}
}

// countAgainstRate gives the functions by which a try says that it has been sent, and that it has ended.
// It has reached its service by its end, or else by the permit's margin after it was sent.
func (r *Runner) countAgainstRate(permit callqueues.Permit) (sent, ended func()) {
	if permit == (callqueues.Permit{}) {
		return func() {}, func() {}
	}
	var once sync.Once
	begun := func() { r.taker.Begun(permit, time.Now()) }
	sent = func() {
		time.AfterFunc(permit.Margin, func() { once.Do(func() { begun(); r.PokeQueues() }) })
	}
	return sent, func() { once.Do(begun) }
}
