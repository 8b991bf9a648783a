package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
)

// Fetch is [Store.Read] for work that gives a result.
func Fetch[T any](ctx context.Context, s *Store, read func(*Query) T) (result T, err error) {
	err = s.Read(ctx, func(q *Query) { result = read(q) })
	return result, err
}

// GatherAt is Gather for the shards where some ids live. It gives read the ids of its shard.
func GatherAt[T any](ctx context.Context, s *Store, ids []string, read func(q *Query, some []string) []T) (found []T, err error) {
	err = Split(ctx, s, ids, func(id string) string { return id }, func(shard *Store, some []string) error {
		part, err := Fetch(ctx, shard, func(q *Query) []T { return read(q, some) })
		if err == nil {
			found = append(found, part...)
		}
		return err
	})
	return found, err
}

// GatherPage is Gather for a page: of each shard's first rows, it gives the first limit in the order of compare.
func GatherPage[T any](ctx context.Context, s *Store, limit int, compare func(a, b T) int, read func(*Query) []T) ([]T, error) {
	found, err := Gather(ctx, s, read)
	slices.SortStableFunc(found, compare)
	return found[:min(limit, len(found))], err
}

// Sum adds up what count gives on every shard.
func Sum(ctx context.Context, s *Store, count func(*Query) int) (total int, err error) {
	counts, err := Gather(ctx, s, func(q *Query) []int { return []int{count(q)} })
	for _, n := range counts {
		total += n
	}
	return total, err
}

// ManyRows is Rows for a result of any size, which Vitess would otherwise have to hold whole. It is not for a transaction.
func (q *Query) ManyRows(statement string) iter.Seq[Row] {
	if !q.Store.Sharded() {
		return q.Rows(statement)
	}
	return func(yield func(Row) bool) {
		q.Exec("SET workload = 'olap'")
		q.Rows(statement)(yield)
		_, err := q.Conn.ExecContext(q.ctx, "SET workload = 'oltp'") // also after an error, as the pool keeps the connection
		q.Fail(err)
	}
}

// Gather reads every shard, and gives all that was found, shard by shard. Calls of read may overlap.
// If some shards fail, it gives what the others hold along with the error.
func Gather[T any](ctx context.Context, s *Store, read func(*Query) []T) ([]T, error) {
	if !s.routes() {
		return Fetch(ctx, s, read)
	}
	shards, err := s.Shards(ctx)
	if err != nil {
		return nil, err
	}
	parts, failures := make([][]T, len(shards)), make([]error, len(shards))
	var reads sync.WaitGroup
	for i, shard := range shards {
		reads.Go(func() {
			part, err := Gather(ctx, shard, read)
			if err == nil {
				parts[i] = part
			}
			failures[i] = err
		})
	}
	reads.Wait()
	err = errors.Join(failures...)
	if errors.Is(err, ErrMoved) {
		return Gather(ctx, s, read)
	}
	return slices.Concat(parts...), err
}

// Split calls work for one shard after another, with the items that live there, in their order.
// It goes on after a failure, and returns all the errors. A single shard takes it that all the items
// live on it. Those of a shard that turns out to be replaced are split again.
func Split[T any](ctx context.Context, s *Store, items []T, id func(T) string, work func(shard *Store, some []T) error) error {
	if len(items) == 0 {
		return nil
	}
	if !s.routes() {
		err := work(s, items)
		if errors.Is(err, ErrMoved) {
			return Split(ctx, s.Whole(), items, id, work)
		}
		return err
	}
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = id(item)
	}
	homes, err := s.keyspace.place(ctx, ids...)
	var shards []*Store
	groups := map[*Store][]T{}
	for i, home := range homes {
		if groups[home] == nil {
			shards = append(shards, home)
		}
		groups[home] = append(groups[home], items[i])
	}
	for _, shard := range shards {
		err = errors.Join(err, Split(ctx, shard, groups[shard], id, work))
	}
	return err
}
