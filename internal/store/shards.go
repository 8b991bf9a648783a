package store

import (
	"context"
	"errors"
	"slices"
)

// A statement or a transaction sees one shard, and the Store that runs it says which:
//
//   - The store that Open gives stands for all shards. Its own Read and Write go to the main one.
//   - One from At goes to wherever its id lives, also after a Reshard.
//   - One from Each, Split or Shards, and the Store of a Query, is a single shard. Once Vitess
//     has replaced that shard, its calls do nothing and fail with ErrMoved.
//
// On one database they are all the same Store, and these functions cost nothing.

// Main is the id whose shard holds the tables that belong to no process or other name.
const Main = ""

// ErrMoved says that a shard was replaced, and that nothing was done.
var ErrMoved = errors.New("Vitess has replaced the shard") //nolint:staticcheck // it starts with a name

// Sharded says that the store is on Vitess.
func (s *Store) Sharded() bool { return s.keyspace != nil }

// ShardName is that of a single shard, and else "".
func (s *Store) ShardName() string {
	if s.shard == nil {
		return ""
	}
	return s.shard.name
}

// Whole gives the store that stands for all shards.
func (s *Store) Whole() *Store {
	if !s.Sharded() {
		return s
	}
	return s.keyspace.whole
}

// At gives the store whose statements go to the shard where an id lives.
func (s *Store) At(id string) *Store {
	if !s.Sharded() {
		return s
	}
	at := *s.Whole()
	at.id = id
	return &at
}

// Shards gives each shard that the store stands for, in the order of their key ranges.
func (s *Store) Shards(ctx context.Context) ([]*Store, error) {
	switch {
	case !s.routes():
		return []*Store{s}, nil
	case s != s.Whole():
		return s.keyspace.place(ctx, s.id)
	}
	return s.keyspace.list(ctx)
}

// Each calls work for one shard after another. It goes on after a failure, and returns all the errors.
// If a shard turns out to be replaced, work is called for those that replace it.
func (s *Store) Each(ctx context.Context, work func(shard *Store) error) error {
	if !s.routes() {
		return work(s)
	}
	left, err := s.Shards(ctx)
	for seen := slices.Clone(left); len(left) > 0; left = left[1:] {
		failure := work(left[0])
		if errors.Is(failure, ErrMoved) {
			var now []*Store
			now, failure = s.Shards(ctx)
			now = slices.DeleteFunc(now, func(next *Store) bool { return slices.Contains(seen, next) || !next.shard.overlaps(left[0].shard) })
			left, seen = append(left, now...), append(seen, now...)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// ReadAny is Read for what every shard knows. The store that stands for all shards takes the first that is up.
func (s *Store) ReadAny(ctx context.Context, work func(*Query)) error {
	if s != s.Whole() || !s.Sharded() {
		return s.Read(ctx, work)
	}
	return s.Retry(ctx, func() error {
		shards, err := s.Shards(ctx)
		for _, shard := range shards {
			err = shard.Read(WithoutPatience(ctx), work)
			if err == nil || errors.As(err, new(*Refusal)) {
				break
			}
		}
		if errors.Is(err, ErrMoved) {
			return ErrStartOver
		}
		return err
	})
}

// NewID gives one of generate's random ids that lives on the store's single shard.
func (s *Store) NewID(ctx context.Context, generate func() string) (string, error) {
	if s.shard == nil {
		return generate(), nil
	}
	for ids := make([]string, 8); ; ids = make([]string, min(2*len(ids), 1024)) {
		for i := range ids {
			ids[i] = generate()
		}
		homes, err := s.keyspace.place(ctx, ids...)
		if err != nil {
			return "", err
		}
		if i := slices.Index(homes, s); i >= 0 {
			return ids[i], nil
		}
		if s.keyspace.replaced(ctx, s) {
			return "", ErrMoved
		}
	}
}

// routes says that the store has to find a shard for each call.
func (s *Store) routes() bool { return s.Sharded() && s.shard == nil }

// route runs a call on the shard where the store's id lives.
func (s *Store) route(ctx context.Context, call func(shard *Store) error) error {
	for {
		homes, err := s.keyspace.place(ctx, s.id)
		if err == nil {
			err = call(homes[0])
		}
		if !errors.Is(err, ErrMoved) {
			return err
		}
	}
}

// Elsewhere runs a call to another shard in the middle of a query, which fails if the call does.
// The call may read, or write with WriteEach.
func (q *Query) Elsewhere(call func(context.Context) error) {
	if q.Err != nil {
		return
	}
	err := call(WithoutPatience(q.ctx))
	if err != nil && !errors.As(err, new(*Refusal)) {
		err = &otherShardError{err}
	}
	q.Fail(err)
}

// An otherShardError does not unwrap, so that its cause is not taken for a fault of the query's own shard.
type otherShardError struct{ error }

type withoutPatience struct{}

// WithoutPatience makes calls on Vitess fail when their shard is down, so that they can go on with
// the others. On one database it changes nothing.
func WithoutPatience(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutPatience{}, true)
}
