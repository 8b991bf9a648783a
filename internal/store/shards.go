package store

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
)

// Main is the id whose shard holds the tables that belong to no process or other name.
const Main = ""

// At gives the store whose statements go to the shard where an id lives.
func (s *Store) At(id string) *Store { return s }

// AtKey is At for a process whose id is not known. It asks every shard, so no step of a flow may use it.
func (s *Store) AtKey(ctx context.Context, key model.ProcessKey) (*Store, error) { return s, nil }

// Each calls work for one shard after another. It goes on after a failure, and returns all the errors.
func (s *Store) Each(ctx context.Context, work func(shard *Store) error) error { return work(s) }

// Gather reads every shard, and gives all that was found, shard by shard. Calls of read may overlap.
func Gather[T any](ctx context.Context, s *Store, read func(*Query) []T) (found []T, err error) {
	err = s.Read(ctx, func(q *Query) { found = read(q) })
	return found, err
}

// Split calls work for one shard after another, with the items that live there, in their order.
// It goes on after a failure, and returns all the errors.
func Split[T any](ctx context.Context, s *Store, items []T, id func(T) string, work func(shard *Store, some []T) error) error {
	if len(items) == 0 {
		return nil
	}
	return work(s, items)
}
