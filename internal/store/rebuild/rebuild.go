// Package rebuild fills the tables that only Vitess has, from rows that were copied into a store.
package rebuild

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/endings"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/relay"
	"github.com/bose-workflow/bose/internal/store/tasks"
)

// perCommit is how many rows one transaction deals with.
const perCommit = 500

// Run tells the homes of locks, start keys and task ids, and the processes that are waited for, of what was copied.
// No dispatcher may be running. It may be run again after a crash, and does nothing on one database.
func Run(ctx context.Context, s *store.Store) error {
	if !s.Sharded() {
		return nil
	}
	if err := store.Spread(ctx, s); err != nil {
		return err
	}
	steps := []func(context.Context, *store.Store) error{untilNone(locks.RequestHeld), untilNone(locks.RequestParked), houseProcesses}
	for _, step := range steps {
		if err := s.Each(ctx, func(shard *store.Store) error { return step(ctx, shard) }); err != nil {
			return err
		}
		if err := relay.Drain(ctx, s); err != nil { // a home must know every holder before it hears of a waiter
			return err
		}
	}
	return nil
}

func untilNone(some func(t *store.Tx, limit int) int) func(context.Context, *store.Store) error {
	return func(ctx context.Context, shard *store.Store) (err error) {
		for n := perCommit; n == perCommit && err == nil; {
			err = shard.Write(ctx, func(t *store.Tx) { n = some(t, perCommit) })
		}
		return err
	}
}

func houseProcesses(ctx context.Context, shard *store.Store) error {
	for after := model.ProcessKey(0); ; {
		var keys []model.ProcessKey
		err := shard.Write(ctx, func(t *store.Tx) {
			keys = store.Column[model.ProcessKey](t.Query, "SELECT process_key FROM bose_process WHERE process_key > ? ORDER BY process_key LIMIT ?", after, perCommit)
			intake.HouseKeys(t, keys)
			tasks.House(t, keys)
			endings.Rewatch(t, keys)
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		after = keys[len(keys)-1]
	}
}
