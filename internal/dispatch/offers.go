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
	behind atomic.Bool // the last poll left due triggers, which an offer must not overtake

	mu      sync.Mutex
	closed  bool
	waiting int // processes whose turns have yet to start
	open    sync.WaitGroup
}

// takeOffers claims in those transactions until stop is called, which waits for their turns to start.
// With a replaced clock it takes none, so that a test's turns come in the same order each time.
func (d *dispatcher) takeOffers(ctx context.Context) (stop func()) {
	if d.store.ClockReplaced() || d.Process != "" {
		return func() {}
	}
	o := &d.offers
	stopOffers := d.store.TakeOffers(func(t *store.Tx, keys []model.ProcessKey) (bool, func(bool)) {
		if ctx.Err() != nil || !d.makeRoom(len(keys)) {
			return false, nil
		}
		all, ended := d.session.ClaimOffered(t, keys, maxTriggers)
		return all, func(landed bool) {
			batch := ended(landed)
			go func() {
				defer o.done(len(keys))
				if err := d.startTurns(ctx, batch); err != nil && d.storeCtx.Err() == nil {
					d.Log.Error("cannot give up a claim", "error", err)
				}
				if !landed || !all {
					d.noteClaimsFreed()
				}
			}()
		}
	})
	return func() {
		stopOffers()
		o.close(d.storeCtx)
	}
}

// makeRoom says whether the dispatcher can start that many turns now. If so, done must follow.
func (d *dispatcher) makeRoom(processes int) bool {
	o := &d.offers
	if o.behind.Load() || d.alone.Load() > 0 || d.commits.full() {
		return false
	}
	room := d.pace.batch(d.cfg.Dispatcher.Workers) - d.turns.count() + int(d.workers.overstaying.Load())
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || o.waiting+processes > room {
		return false
	}
	o.waiting += processes
	o.open.Add(1)
	return true
}

func (o *offers) done(processes int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting -= processes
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
