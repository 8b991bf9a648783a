package dispatch

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// offers is a dispatcher's part in the transactions of its own program that make processes ready.
type offers struct {
	taken   atomic.Bool  // one was taken since the last poll
	waiting atomic.Int64 // processes whose turns have yet to start

	mu     sync.Mutex
	closed bool
	open   sync.WaitGroup
}

// takeOffers claims in those transactions until stop is called, which waits for their turns to start.
// With a replaced clock it takes none, so that a test's turns come in the same order each time.
func (d *dispatcher) takeOffers(ctx context.Context) (stop func()) {
	if d.store.ClockReplaced() || d.Process != "" {
		return func() {}
	}
	d.claimer = &claimer{d, ctx}
	stopOffers := d.store.TakeOffers(d.claimer)
	return func() {
		stopOffers()
		d.offers.close(d.storeCtx)
	}
}

// A claimer is a dispatcher as a [store.Claimer], until ctx ends.
type claimer struct {
	*dispatcher
	ctx context.Context
}

func (d claimer) Owner(processes int) int64 {
	if !d.offers.fits(processes, d.room()) {
		return 0
	}
	return d.session.Lease.Key()
}

func (d claimer) Claim(t *store.Tx, keys []model.ProcessKey) (bool, func(bool)) {
	if !d.offers.admit(len(keys), d.room()) {
		return false, nil
	}
	all, ended := d.session.ClaimOffered(t, keys, maxTriggers)
	return all, func(landed bool) {
		batch := ended(landed)
		go func() {
			defer d.offers.done(len(keys))
			if err := d.startTurns(d.ctx, batch); err != nil && d.storeCtx.Err() == nil {
				d.Log.Error("cannot give up a claim", "error", err)
			}
			if !landed || !all {
				d.noteClaimsFreed()
			}
		}()
	}
}

// room is how many more turns the dispatcher could start now, if no offer were open.
func (d claimer) room() int {
	if d.ctx.Err() != nil || d.backlog.exists.Load() || d.alone.Load() > 0 || d.commits.full() {
		return 0
	}
	return d.batchSize() - d.turns.count() + int(d.workers.overstaying.Load())
}

func (o *offers) fits(processes, room int) bool { return processes+int(o.waiting.Load()) <= room }

// admit opens an offer if it fits. If so, done must follow.
func (o *offers) admit(processes, room int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || !o.fits(processes, room) {
		return false
	}
	o.waiting.Add(int64(processes))
	o.taken.Store(true)
	o.open.Add(1)
	return true
}

func (o *offers) done(processes int) {
	o.waiting.Add(-int64(processes))
	o.open.Done()
}

func (o *offers) close(ctx context.Context) {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	ctx, allEnded := context.WithCancel(ctx)
	go func() { o.open.Wait(); allEnded() }()
	<-ctx.Done()
}
