package store

import (
	"context"
	"slices"
)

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
