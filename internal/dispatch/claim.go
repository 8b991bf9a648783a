package dispatch

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/runner"
	"github.com/bose-workflow/bose/internal/store"
)

const (
	// maxBatch is the most turns in one claim, and in one commit.
	maxBatch = 512
	// maxTriggers is the most triggers in one claim.
	maxTriggers = 1024
	// feedTime is how long claims may wait for the pool before they go back to the other dispatchers.
	feedTime = 250 * time.Millisecond
	// aloneTime is the longest that other turns are held up for a suspect trigger.
	aloneTime = time.Second
)

// claimLoop feeds the pool until ctx ends or the work is done.
func (d *dispatcher) claimLoop(ctx context.Context) error {
	var offer *store.SharedTx
	for ctx.Err() == nil || offer != nil {
		more, err := d.claimOnce(ctx, offer)
		offer = nil
		if err == nil && !more {
			var done bool
			if done, err = d.isDone(ctx); done {
				return nil
			}
		}
		switch {
		case ctx.Err() != nil:
		case err != nil:
			return err
		case !more:
			offer = d.idle(ctx)
		}
	}
	return nil
}

// idle waits for a reason to claim. If that is an open transaction, it must be claimed in.
func (d *dispatcher) idle(ctx context.Context) (offer *store.SharedTx) {
	offers := d.session.Offers()
	if d.commits.full() {
		offers = nil
	}
	select {
	case offer = <-offers:
	case <-ctx.Done():
	case <-d.woken:
	case <-d.session.Rung():
	case <-time.After(runner.UntilPoll(d.cfg.Dispatcher.Poll)):
	}
	return offer
}

// claimOnce starts the turns of one claim, and says whether another may find more at once.
func (d *dispatcher) claimOnce(ctx context.Context, offer *store.SharedTx) (more bool, err error) {
	batch, err := d.claim(ctx, offer)
	if err != nil {
		return false, err
	}
	if batch.Suspect {
		return true, d.tryAlone(ctx)
	}
	return batch.More, d.feed(ctx, batch)
}

func (d *dispatcher) claim(ctx context.Context, offer *store.SharedTx) (store.Batch, error) {
	want := store.Want{Processes: d.pace.batch(d.cfg.Dispatcher.Workers), Triggers: maxTriggers}
	if offer != nil {
		return d.session.ClaimIn(d.storeCtx, offer, want)
	}
	if d.commits.full() {
		return store.Batch{}, nil
	}
	for _, c := range []<-chan struct{}{d.woken, d.session.Rung()} { // this claim answers them
		select {
		case <-c:
		default:
		}
	}
	if err := d.serveSchedules(ctx); err != nil {
		return store.Batch{}, err
	}
	return d.session.Claim(d.storeCtx, want)
}

// tryAlone runs a trigger under which dispatchers have died with no other turn
// beside it, so that another death is its own.
func (d *dispatcher) tryAlone(ctx context.Context) error {
	d.drain(ctx)
	if ctx.Err() != nil {
		return nil
	}
	batch, err := d.session.Claim(d.storeCtx, store.Want{Processes: 1, Triggers: maxTriggers, Suspect: true})
	if err == nil {
		err = d.feed(ctx, batch)
	}
	d.drain(ctx)
	return err
}

// drain waits a while for every turn to be committed.
func (d *dispatcher) drain(ctx context.Context) {
	patience := time.After(aloneTime)
	for d.session.Held() > len(d.turns.olderThan(aloneTime)) { // those that ran so long will not be waited for again
		select {
		case <-d.woken:
		case <-patience:
			return
		case <-ctx.Done():
			return
		}
	}
}

// feed starts each claim's turn as the pool has room for it.
func (d *dispatcher) feed(ctx context.Context, batch store.Batch) error {
	if len(batch.Claims) == 0 {
		return nil
	}
	began := time.Now()
	now := func() time.Time { return batch.Now.Add(time.Since(began)) }
	if d.Now != nil {
		now = d.Now
	}
	d.turns.expect(len(batch.Claims))
	for i, claim := range batch.Claims {
		var place *slot
		if ctx.Err() == nil && (i == 0 || time.Since(began) < feedTime) {
			place = d.pool.take(ctx)
		}
		if place == nil {
			d.turns.expect(i - len(batch.Claims))
			d.pace.reset()
			return d.session.Release(d.storeCtx, batch.Claims[i:]...)
		}
		d.start(claim, place, now)
	}
	return nil
}

// isDone says whether a run that was asked to end by itself has done its work.
func (d *dispatcher) isDone(ctx context.Context) (bool, error) {
	if !d.UntilIdle && d.Process == "" || d.session.Held() > 0 {
		return false, nil
	}
	if !d.UntilIdle {
		peer, err := d.store.Peer(ctx, d.Process)
		if err != nil || peer.Status == model.Pending || peer.Status == model.Sleeping {
			return false, err
		}
	}
	return d.session.Idle(ctx)
}
