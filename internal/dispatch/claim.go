package dispatch

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/runner"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/turns"
)

const (
	// maxBatch is the most turns in one claim, and in one commit.
	maxBatch = 512
	// maxTriggers is the most triggers in one claim.
	maxTriggers = 1024
	// startPatience is how long claims may wait for a worker before they go back to the other dispatchers.
	startPatience = 250 * time.Millisecond
	// pollGap follows a poll that has found nothing because offers had taken all the work. Without it, each commit would be followed by such a poll.
	pollGap = 10 * time.Millisecond
	// aloneTime is the longest that other turns are held up for a suspect trigger.
	aloneTime = time.Second
)

// claimLoop claims processes and starts their turns, until ctx ends or the work is done.
func (d *dispatcher) claimLoop(ctx context.Context) error {
	for ctx.Err() == nil {
		more, err := d.claimOnce(ctx)
		if err == nil && !more {
			var done bool
			done, err = d.isDone(ctx)
			if done {
				return nil
			}
		}
		switch {
		case ctx.Err() != nil:
		case err != nil:
			return err
		case d.leaveToOthers(ctx):
		case !more:
			d.idle(ctx)
		}
	}
	return nil
}

// idle waits for a reason to claim.
func (d *dispatcher) idle(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-d.claimsFreed:
	case <-d.newWork:
	case <-time.After(runner.UntilPoll(d.cfg.Dispatcher.Poll)):
	}
}

// claimOnce starts the turns of one claim, and says whether another may find more at once.
func (d *dispatcher) claimOnce(ctx context.Context) (more bool, err error) {
	batch, err := d.claim(ctx)
	if err != nil {
		return false, err
	}
	if d.offers.taken.Swap(false) && len(batch.Claims) == 0 && !batch.More {
		select {
		case <-d.newWork:
			d.noteClaimsFreed()
		case <-time.After(pollGap):
		}
	}
	if batch.Suspect {
		return true, d.tryAlone(ctx)
	}
	return batch.More, d.startTurns(ctx, batch)
}

func (d *dispatcher) claim(ctx context.Context) (turns.Batch, error) {
	if d.commits.full() || d.alone.Load() > 0 {
		return turns.Batch{}, nil
	}
	for _, c := range []<-chan struct{}{d.claimsFreed, d.newWork} { // this claim finds whatever they announced
		select {
		case <-c:
		default:
		}
	}
	if err := d.serveSchedules(ctx); err != nil {
		return turns.Batch{}, err
	}
	want := turns.Want{Processes: d.batchSize(), Triggers: maxTriggers, Round: &d.round, Chores: d.wantsChores()}
	began := time.Now()
	batch, err := d.session.Claim(d.storeCtx, want)
	var slowness time.Duration
	if !d.store.Dialect.OneWriter { // on SQLite a claim waits for commits, and those had better go on beside the turns
		slowness = time.Since(began)
	}
	d.backlog.note(batch, slowness)
	d.handOut(batch.Chores)
	return batch, err
}

// tryAlone runs a trigger under which dispatchers have died with no other turn
// beside it, so that another death is its own.
func (d *dispatcher) tryAlone(ctx context.Context) error {
	d.alone.Add(1)
	defer d.alone.Add(-1)
	d.awaitCommits(ctx)
	if ctx.Err() != nil {
		return nil
	}
	batch, err := d.session.Claim(d.storeCtx, turns.Want{Processes: 1, Triggers: maxTriggers, Suspect: true})
	if err == nil {
		err = d.startTurns(ctx, batch)
	}
	d.awaitCommits(ctx)
	return err
}

// awaitCommits waits a while for every turn to be committed.
func (d *dispatcher) awaitCommits(ctx context.Context) {
	patience := time.After(aloneTime)
	for d.session.Held() > len(d.turns.olderThan(aloneTime)) { // a turn that has already run that long may never end
		select {
		case <-d.claimsFreed:
		case <-patience:
			return
		case <-ctx.Done():
			return
		}
	}
}

// startTurns starts each claim's turn as a worker comes free.
func (d *dispatcher) startTurns(ctx context.Context, batch turns.Batch) error {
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
		var worker *slot
		if ctx.Err() == nil && (i == 0 || time.Since(began) < d.backlog.stretch(startPatience)) {
			worker = d.workers.take(ctx)
		}
		if worker == nil {
			d.turns.expect(i - len(batch.Claims))
			d.pace.reset()
			return d.session.Release(d.storeCtx, batch.Claims[i:]...)
		}
		batch.Claims[i] = nil // or the batch would keep its snapshot after its commit
		t := d.begin(d.turnsCtx, claim, now)
		d.crew.start(func() { t.play(worker, t.finish) })
	}
	return nil
}

// isDone says whether a run that was asked to end by itself has done its work.
func (d *dispatcher) isDone(ctx context.Context) (bool, error) {
	if !d.UntilIdle && d.Process == "" || d.session.Held() > 0 {
		return false, nil
	}
	if !d.UntilIdle {
		peer, err := intake.Peer(ctx, d.store, d.Process)
		if err != nil || peer.Status == model.Pending || peer.Status == model.Sleeping {
			return false, err
		}
	}
	idle, err := d.session.Idle(ctx)
	if err != nil || !idle || d.Watch == nil {
		return idle, err
	}
	d.watch(ctx, true, "")
	return d.session.Idle(ctx)
}
