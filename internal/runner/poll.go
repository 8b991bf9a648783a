package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// A poller is the state of Run's loop.
type poller struct {
	*Runner
	shard             *store.Store // whose commands it takes
	moved             bool         // Vitess has replaced that shard
	poked             chan struct{}
	trying, recording context.Context

	// The store has answered every poll from steadySince until answered. Both are wall-clock times, so that a time in
	// which the host was suspended counts as a gap.
	steadySince, answered time.Time
	lastFailure           string

	round    queue.Round
	isBehind bool

	queues     []string // those in which calls were last seen to wait
	queuesSeen time.Time
	lastQueue  string
	// queuesFirst alternates, so that neither calls in queues nor the others can use up all launches.
	queuesFirst bool
}

func (p *poller) setBehind(behind bool) {
	switch {
	case behind && !p.isBehind:
		p.behind.Add(1)
	case !behind && p.isBehind:
		p.behind.Add(-1)
	}
	p.isBehind = behind
}

func (p *poller) run(ctx context.Context) {
	defer p.setBehind(false)
	for ctx.Err() == nil && !p.moved {
		pause, poked := p.poll(ctx)
		select {
		case <-ctx.Done():
		case <-poked:
		case <-time.After(pause):
		}
	}
}

// poll launches the commands that are due. It gives the pause until the next poll, and a channel that ends the pause
// early.
func (p *poller) poll(ctx context.Context) (pause time.Duration, poked <-chan struct{}) {
	limit := p.launches.left()
	p.setBehind(limit < 1 || p.isBehind)
	if limit < 1 && p.launches.fixed {
		return p.launches.refill(), nil
	}
	if limit < 1 {
		return p.launches.refill(), p.poked // the end of a try may earn launches
	}

	if p.shard != p.store {
		return p.pollShard(ctx, limit)
	}

	var queued, others int
	var opensIn time.Duration
	var more bool
	var queuesErr, othersErr error
	p.queuesFirst = !p.queuesFirst
	if p.queuesFirst {
		queued, opensIn, queuesErr = p.takeQueued(ctx, limit)
	}
	if queued < limit && !p.store.Sharded() {
		others, more, othersErr = p.takeDue(ctx, limit-queued)
	}
	if !p.queuesFirst && others < limit {
		queued, opensIn, queuesErr = p.takeQueued(ctx, limit-others)
	}
	p.launches.spend(queued + others)
	if p.failed(ctx, cmp.Or(othersErr, queuesErr)) {
		return p.cfg.Dispatcher.Poll, nil
	}
	p.setBehind(more || queued+others == limit)
	if p.isBehind {
		return 0, nil
	}
	pause = UntilPoll(p.cfg.Dispatcher.Poll)
	return min(pause, cmp.Or(opensIn, pause)), p.poked
}

// failed says whether there is an error, and logs it unless it was the last one too.
func (p *poller) failed(ctx context.Context, err error) bool {
	if err == nil {
		p.lastFailure = ""
		return false
	}
	if ctx.Err() == nil && err.Error() != p.lastFailure {
		p.options.Log.Error("cannot take commands from the outbox", "error", err)
	}
	p.lastFailure = err.Error()
	return true
}

// takeDue launches at most limit of the commands that are due, and says whether there may be more.
func (p *poller) takeDue(ctx context.Context, limit int) (launched int, more bool, err error) {
	narrowed := p.round.Narrowed()
	due, err := p.due(ctx, limit)
	if len(due) == 0 || err != nil {
		return 0, narrowed && err == nil, err
	}
	launches, err := outbox.Take(p.recording, p.shard, due)
	if err != nil {
		return 0, false, err
	}
	p.start(launches)
	if len(launches) < len(due) { // the rest may now wait in their queues
		p.PokeQueues()
	}
	return len(launches), narrowed || len(due) == limit, nil
}

// start launches commands that are in no queue.
func (p *poller) start(launches []outbox.Launch) {
	for _, l := range launches {
		if l.Kind == model.Call || l.Kind == model.Callback {
			p.work.Go(func() { p.handOver(p.recording, l) })
		} else {
			p.work.Go(func() { p.try(p.trying, p.recording, l, callqueues.Permit{}) })
		}
	}
}

var born = time.Now()

// UntilPoll is the time until the next poll. All of a program's polls fall on the
// same instants, since waking up costs an idle dispatcher more than its queries do.
func UntilPoll(every time.Duration) time.Duration { return every - time.Since(born)%every }

// due lists commands to launch. Missed heartbeats count only once the store has
// been seen to work for a while: this dispatcher may have just started, after
// an outage that it knows nothing of, and live wrappers need time to get through.
func (p *poller) due(ctx context.Context, limit int) ([]model.Token, error) {
	settle := min(p.cfg.Dispatcher.Lease, 4*retryPause)
	longestPause := p.cfg.Dispatcher.Poll
	if p.store.Sharded() {
		longestPause = max(longestPause, shardPoll)
	}
	steady := func() bool {
		now := time.Now().Round(0)
		if gap := now.Sub(p.answered); gap < 0 || gap > settle+longestPause { // less than 0: the clock was set back
			p.steadySince = now
		}
		return now.Sub(p.steadySince) >= settle && p.options.MayTakeOver(p.shard)
	}
	overdue := steady()
	due, err := outbox.Due(ctx, p.shard, p.options.Process, overdue, limit, &p.round)
	if err != nil {
		return nil, err
	}
	if !steady() && overdue { // the call itself has sat out an outage
		due = nil
	}
	p.answered = time.Now().Round(0)
	return due, nil
}
