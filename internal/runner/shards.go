package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/store"
)

// On Vitess each shard has a poller of its own, so that one that is down holds up no other. Run's own serves only the call queues.

// shardPoll is the longest pause between two polls of a shard. The dispatcher's own polls tell of the commands that
// are due, so these are for heartbeats that have stopped.
const shardPoll = time.Second

// pollShards keeps a poller like first on each shard, until ctx ends.
func (r *Runner) pollShards(ctx context.Context, first poller) {
	var pollers sync.WaitGroup
	defer pollers.Wait()
	for ctx.Err() == nil {
		shards, _ := r.store.Shards(ctx) // it waits for vtgate, and the loop ends with ctx
		for _, shard := range shards {
			p := first
			p.shard, p.poked = shard, make(chan struct{}, 1)
			if _, known := r.pokes.LoadOrStore(shard, p.poked); !known {
				pollers.Go(func() { p.run(ctx) })
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(shardPoll / 4):
		}
	}
}

// PokeShard tells the runner that commands of a single shard are due.
func (r *Runner) PokeShard(shard *store.Store) {
	if poked, found := r.pokes.Load(shard); found {
		bell.Poke(poked.(chan struct{}))
	} else {
		bell.Poke(r.poked)
	}
}

// pollShard is poll on a single shard.
func (p *poller) pollShard(ctx context.Context, limit int) (pause time.Duration, poked <-chan struct{}) {
	launched, more, err := p.takeDue(ctx, limit)
	p.launches.spend(launched)
	p.setBehind(more)
	p.moved = errors.Is(err, store.ErrMoved)
	switch {
	case p.moved:
		return 0, nil
	case p.failed(ctx, err):
		return p.cfg.Dispatcher.Poll, nil
	case more && (p.options.OthersServe == nil || !p.options.OthersServe(p.shard)):
		return 0, nil
	}
	return shardPoll, p.poked
}
