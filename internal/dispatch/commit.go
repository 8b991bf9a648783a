package dispatch

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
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
	arrived, flushNow, closed chan struct{}

	mu      sync.Mutex
	waiting []*store.Commit
	bytes   int
}

func newCommitter(d *dispatcher) *committer {
	return &committer{dispatcher: d, arrived: make(chan struct{}, 1), flushNow: make(chan struct{}, 1), closed: make(chan struct{})}
}

func sizeOf(c *store.Commit) int {
	size := len(c.Outcome.Snapshot) + len(c.Outcome.Result)
	for i := range c.Outcome.Log {
		size += 32 + len(c.Outcome.Log[i].Text)
	}
	return size
}

func (c *committer) add(commit *store.Commit) {
	if commit.HasStatements() { // they may be slow, so nothing waits behind them, and a stop ends them as it ends turns
		c.transactions.Go(func() { c.commit(c.turnsCtx, []*store.Commit{commit}) })
		return
	}
	size := sizeOf(commit)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting, c.bytes = append(c.waiting, commit), c.bytes+size
	signal(c.arrived)
}

// stopLingering says that no other turn is about to finish.
func (c *committer) stopLingering() { signal(c.flushNow) }

// close makes run return once it has committed what is waiting.
func (c *committer) close() { close(c.closed) }

// full says that the database is behind, so that more turns would only wait in memory.
func (c *committer) full() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting) >= maxBatch || c.bytes >= backlogBytes
}

func (c *committer) take() []*store.Commit {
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
		signal(c.arrived)
	}
	return batch
}

func (c *committer) run() {
	lingering := time.NewTimer(linger)
	defer lingering.Stop()
	for {
		select {
		case <-c.arrived:
			lingering.Reset(linger)
			select {
			case <-c.flushNow:
			case <-lingering.C:
			}
			c.commit(c.storeCtx, c.take())
		case <-c.closed:
			for batch := c.take(); len(batch) > 0; batch = c.take() {
				c.commit(c.storeCtx, batch)
			}
			return
		}
	}
}

// commit writes a batch. If the database rejects it, the turn that is the cause is
// found by halves, and becomes an incident; the others are committed as they ran.
func (c *committer) commit(ctx context.Context, batch []*store.Commit) {
	if len(batch) == 0 {
		return
	}
	began := time.Now()
	err := c.session.Commit(ctx, batch)
	if errors.Is(err, store.ErrRejected) {
		if len(batch) > 1 {
			c.commit(ctx, batch[:len(batch)/2])
			c.commit(ctx, batch[len(batch)/2:])
			return
		}
		err = c.commitRejection(batch[0], err)
	}
	if err != nil {
		c.Log.Error("turns were not committed, and will run again", "turns", len(batch), "error", err)
		return
	}
	c.report(batch, time.Since(began))
	c.noteClaimsFreed()
}

func (c *committer) commitRejection(commit *store.Commit, rejection error) error {
	now, err := c.store.Now(c.storeCtx)
	if err != nil {
		return err
	}
	*commit = store.Commit{Claim: commit.Claim, Outcome: engine.Abort(&commit.Claim.Turn, now, "the turn could not be committed: "+rejection.Error())}
	return c.session.Commit(c.storeCtx, []*store.Commit{commit})
}

// report tells the world what has been committed.
func (c *committer) report(batch []*store.Commit, took time.Duration) {
	sum := Committed{Took: took}
	var output strings.Builder
	for _, commit := range batch {
		id, o := commit.Claim.Process.ID, commit.Outcome
		if !commit.Landed {
			c.Log.Warn("a turn was dropped: its process was cancelled, or taken over by another dispatcher", "process", id)
			continue
		}
		sum.Turns++
		for _, s := range o.Settled {
			switch s.Fate {
			case model.Applied:
				sum.Triggers++
			case model.Incident:
				sum.Incidents++
				c.Log.Warn("incident", "process", id, "script", commit.Claim.Process.Script, "cause", s.Cause)
			}
		}
		for i := range o.Log {
			if c.Output != nil && o.Log[i].Kind == model.Output {
				output.WriteString(o.Log[i].Text)
			}
		}
		if len(o.Commands)+len(o.Relaunched)+len(o.Stopped) > 0 {
			c.runner.Poke()
		}
	}
	if output.Len() > 0 {
		c.output.Lock()
		_, _ = io.WriteString(c.Output, output.String()) // the log keeps it
		c.output.Unlock()
	}
	if c.Observe != nil {
		c.Observe(sum)
	}
}
