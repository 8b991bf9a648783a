package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/relay"
	"github.com/bose-workflow/bose/internal/store/turns"
)

// On Vitess a run has a dispatcher for each shard, with its own claims, commits, lease and courier. So a
// shard that is down holds up no other. The shards are shared out among the runs. One that is another's
// still gets a look each second, in case that one has just died.

const (
	// shardTick is how often a run looks for new shards, and at those of others.
	shardTick = time.Second
	// maintainEvery is how often a shard's era and copies are checked.
	maintainEvery = 15 * time.Second
)

// serveShards serves each shard for as long as Vitess has it, until ctx ends or one of them ends the run.
func (r *run) serveShards(ctx context.Context) error {
	var all sync.WaitGroup
	var failure error
	var failOnce sync.Once
	serving := map[*store.Store]*dispatcher{}
	tick := time.NewTicker(shardTick / 4)
	defer tick.Stop()
	for ctx.Err() == nil {
		shards, _ := r.store.Shards(ctx) // it waits for vtgate, and the loop ends with ctx
		for _, shard := range shards {
			if serving[shard] != nil {
				continue
			}
			d := r.dispatcherOf(shard)
			serving[shard], d.newWork = d, d.claimsFreed
			all.Go(func() {
				err := d.serveShard(ctx)
				if errors.Is(err, store.ErrMoved) {
					r.Log.Info("Vitess has replaced a shard", "shard", shard.ShardName())
					return
				}
				if err != nil {
					failOnce.Do(func() { failure = err })
				}
			})
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		case <-r.session.NewWork():
			for _, d := range serving {
				d.noteClaimsFreed()
			}
		}
	}
	all.Wait()
	return failure
}

// serveShard is serve with the work that only Vitess needs.
func (d *dispatcher) serveShard(ctx context.Context) error {
	var others sync.WaitGroup
	defer others.Wait()
	othersCtx, stop := context.WithCancel(d.storeCtx)
	defer stop()
	courier := relay.NewCourier(d.store)
	others.Go(func() { d.carryLetters(othersCtx, courier) })
	others.Go(func() { d.tendShard(othersCtx) })
	err := d.serve(ctx)
	stop()
	others.Wait()
	lastCtx, stopLast := context.WithTimeout(d.storeCtx, shardTick)
	defer stopLast()
	_, _ = courier.Deliver(lastCtx) // the letters of its last commits; any that are left wait for another dispatcher
	return err
}

// wantsChores says whether the next claim should ask for them, which it does once in half a poll at most.
func (d *dispatcher) wantsChores() bool {
	if !d.store.Sharded() || time.Since(d.choresSeen) < d.cfg.Dispatcher.Poll/2 {
		return false
	}
	d.choresSeen = time.Now()
	return true
}

// handOut wakes those who do the chores.
func (d *dispatcher) handOut(chores turns.Chores) {
	if chores.Letters {
		d.store.TellCourier()
	}
	if chores.Commands {
		d.runner.PokeShard(d.store)
	}
	if chores.Calls {
		d.runner.PokeQueues()
	}
	if chores.Schedules {
		d.timetable.hasDue = true
		d.noteClaimsFreed()
	}
}

// carryLetters delivers the shard's letters: at once those that this run has sent, and others when a poll has seen them.
func (d *dispatcher) carryLetters(ctx context.Context, courier *relay.Courier) {
	var reported time.Time
	for ctx.Err() == nil {
		_, err := courier.Deliver(ctx)
		if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrMoved) && time.Since(reported) > time.Minute {
			d.Log.Warn("some letters to other shards have to wait", "shard", d.store.ShardName(), "error", err)
			reported = time.Now()
		}
		select {
		case <-ctx.Done():
		case <-d.store.LettersSent():
		}
	}
}

// tendShard learns whose the shard is, and does its upkeep. What fails is done at the next tick.
func (d *dispatcher) tendShard(ctx context.Context) {
	ctx = store.WithoutPatience(ctx)
	tick := time.NewTicker(shardTick)
	defer tick.Stop()
	maintained := time.Now()
	for ctx.Err() == nil {
		if !d.UntilIdle && d.Process == "" { // a run that ends by itself serves every shard, and takes none from others
			mine, err := d.session.Lease.Share(ctx, d.store)
			d.others.Store(d.store, err == nil && !mine)
		}
		if !d.othersServe(d.store) {
			_ = relay.Sweep(ctx, d.store)
			if (time.Since(maintained) > maintainEvery || d.store.Outage.Since(maintained)) && store.Maintain(ctx, d.store) == nil {
				maintained = time.Now()
			}
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
	}
}

// leaveToOthers waits for a tick if the shard is another's.
func (d *dispatcher) leaveToOthers(ctx context.Context) (waited bool) {
	if !d.othersServe(d.store) {
		return false
	}
	select {
	case <-ctx.Done():
	case <-time.After(shardTick):
	}
	return true
}

func (r *run) othersServe(shard *store.Store) bool {
	others, _ := r.others.Load(shard)
	return others == true
}
