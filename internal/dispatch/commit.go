package dispatch

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/turns"
)

const (
	// commitBytes is the size at which a commit takes no more turns.
	commitBytes = 4 << 20
	// backlogBytes is the size of finished turns at which no more are claimed.
	backlogBytes = 64 << 20
	// linger is how long a finished turn waits for those that began with it.
	linger = 2 * time.Millisecond
)

// A committer writes finished turns. Those that finish while one commit is under way share the next.
type committer struct {
	*dispatcher
	write                     func([]*turns.Commit)
	arrived, flushNow, closed chan struct{}

	mu      sync.Mutex
	waiting []*turns.Commit
	bytes   int
}

func newCommitter(d *dispatcher, write func([]*turns.Commit)) *committer {
	return &committer{dispatcher: d, write: write, arrived: make(chan struct{}, 1), flushNow: make(chan struct{}, 1), closed: make(chan struct{})}
}

func sizeOf(c *turns.Commit) int {
	size := len(c.Outcome.Snapshot) + len(c.Outcome.Result)
	if parts := c.Outcome.Parts; parts != nil {
		for _, part := range parts.Written {
			size += len(part)
		}
	}
	for i := range c.Outcome.Log {
		size += 32 + len(c.Outcome.Log[i].Text)
	}
	return size
}

func (c *committer) add(commit *turns.Commit) {
	size := sizeOf(commit)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting, c.bytes = append(c.waiting, commit), c.bytes+size
	bell.Poke(c.arrived)
	if len(c.waiting) >= maxBatch || c.bytes >= commitBytes {
		c.stopLingering()
	}
}

// stopLingering says that no other turn is about to finish.
func (c *committer) stopLingering() { bell.Poke(c.flushNow) }

// close makes run return once it has committed what is waiting.
func (c *committer) close() { close(c.closed) }

// full says that the database is behind, so that more turns would only wait in memory.
func (c *committer) full() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting) >= maxBatch || c.bytes >= backlogBytes
}

func (c *committer) take() []*turns.Commit {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, size := 0, 0
	for ; n < min(len(c.waiting), maxBatch) && size < commitBytes; n++ {
		size += sizeOf(c.waiting[n])
	}
	batch := slices.Clone(c.waiting[:n])
	c.waiting, c.bytes = slices.Delete(c.waiting, 0, n), c.bytes-size
	if len(c.waiting) > 0 {
		c.stopLingering()
		bell.Poke(c.arrived)
	}
	return batch
}

func (c *committer) run() {
	lingering := time.NewTimer(linger)
	defer lingering.Stop()
	for {
		select {
		case <-c.arrived:
			lingering.Reset(c.backlog.stretch(linger))
			select {
			case <-c.flushNow:
			case <-lingering.C:
			}
			c.write(c.take())
		case <-c.closed:
			for batch := c.take(); len(batch) > 0; batch = c.take() {
				c.write(batch)
			}
			return
		}
	}
}

func (d *dispatcher) commitTurns(batch []*turns.Commit) {
	d.commit(d.storeCtx, batch)
	for _, commit := range batch {
		if commit.Tell != nil {
			commit.Tell <- commit.Landed
		}
	}
}

// commitTransactions writes turns that end in a flow_transaction. If they cannot share a commit,
// each goes on by itself, so that none waits for another. A stop ends them as it ends turns.
func (d *dispatcher) commitTransactions(batch []*turns.Commit) {
	for len(batch) > 0 {
		began := time.Now()
		n, err := d.session.CommitQuick(d.turnsCtx, batch)
		if err != nil {
			d.reportUncommitted(batch, err)
			return
		}
		if n == 0 {
			break
		}
		d.report(batch[:n], time.Since(began))
		d.noteClaimsFreed()
		batch = batch[n:]
	}
	for _, commit := range batch {
		d.slowTransactions.Go(func() { d.commit(d.turnsCtx, []*turns.Commit{commit}) })
	}
}

func (d *dispatcher) reportUncommitted(batch []*turns.Commit, err error) {
	for _, commit := range batch {
		commit.Landed = false // it may be that of a try which was undone
	}
	d.Log.Error("turns were not committed, and will run again", "turns", len(batch), "error", err)
}

// commit writes a batch. If the database rejects it, the turn that is the cause is
// found by halves, and becomes an incident; the others are committed as they ran.
func (d *dispatcher) commit(ctx context.Context, batch []*turns.Commit) {
	if len(batch) == 0 {
		return
	}
	began := time.Now()
	followers, err := d.commitAndLaunch(ctx, batch)
	if errors.Is(err, store.ErrRejected) {
		if len(batch) > 1 {
			d.commit(ctx, batch[:len(batch)/2])
			d.commit(ctx, batch[len(batch)/2:])
			return
		}
		err = d.commitRejection(batch[0], err)
	}
	if err != nil {
		d.reportUncommitted(batch, err)
		return
	}
	d.report(slices.Concat(batch, followers), time.Since(began))
	d.noteClaimsFreed()
}

// commitAndLaunch has the commit take as many of its calls as the runner has room for, so that they need no commit of their own.
func (d *dispatcher) commitAndLaunch(ctx context.Context, batch []*turns.Commit) (followers []*turns.Commit, err error) {
	room, launch := d.runner.Reserve()
	for _, commit := range batch {
		calls := outbox.Launchable(commit.Outcome)
		commit.Launch = calls > 0 && calls <= room
		room -= calls
	}
	// A follower that kills its dispatcher leaves no claim, so the death is counted against the batch.
	hasDeaths := func(c *turns.Commit) bool { return c.Claim.Triggers[0].Deaths > 0 }
	var follow turns.Follow
	if d.claimer != nil && !slices.ContainsFunc(batch, hasDeaths) {
		follow = d.claimer.follow
	}
	followers, err = d.session.CommitAndFollow(ctx, batch, follow)
	var launches []outbox.Launch
	for _, commit := range batch {
		if err != nil || !commit.Landed {
			continue
		}
		if d.claimer != nil {
			d.claimer.offerEarlyTurn(commit)
		}
		launches = append(launches, commit.Launches...)
	}
	launch(launches)
	return followers, err
}

func (d *dispatcher) commitRejection(commit *turns.Commit, rejection error) error {
	if commit.Claim.Early() { // it runs again on a stored trigger, which can be the incident
		return rejection
	}
	now, err := d.store.Whole().Now(d.storeCtx)
	if err != nil {
		return err
	}
	*commit = turns.Commit{Claim: commit.Claim, Outcome: engine.Abort(&commit.Claim.Turn, now, "the turn could not be committed: "+rejection.Error())}
	return d.session.Commit(d.storeCtx, []*turns.Commit{commit})
}

// report tells the world what has been committed.
func (d *dispatcher) report(batch []*turns.Commit, took time.Duration) {
	sum := Committed{Took: took}
	var output strings.Builder
	for _, commit := range batch {
		id, o := commit.Claim.Process.ID, commit.Outcome
		if !commit.Landed {
			if !commit.Claim.Early() {
				d.Log.Warn("a turn was dropped: its process was cancelled, or taken over by another dispatcher", "process", id)
			}
			continue
		}
		sum.Turns++
		earlier := sum.Incidents
		for _, s := range o.Settled {
			switch s.Fate {
			case model.Applied:
				sum.Triggers++
			case model.Incident:
				sum.Incidents++
				d.Log.Warn("incident", "process", id, "script", commit.Claim.Process.Script, "cause", s.Cause)
			}
		}
		for i := range o.Log {
			if d.Output != nil && o.Log[i].Kind == model.Output {
				output.WriteString(o.Log[i].Text)
			}
		}
		if d.Observe != nil {
			sum.addMilestone(commit, sum.Incidents-earlier)
		}
		d.runner.Committed(d.store, o, len(commit.Launches) > 0)
	}
	if output.Len() > 0 {
		d.output.Lock()
		_, _ = io.WriteString(d.Output, output.String()) // the log keeps it
		d.output.Unlock()
	}
	if d.Observe != nil {
		d.Observe(sum)
	}
}
