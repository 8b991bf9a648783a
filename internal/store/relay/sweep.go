package relay

import (
	"context"
	"errors"
	"slices"

	"github.com/bose-workflow/bose/internal/store"
)

// Sweep removes a single shard's records of letters that have since been deleted.
func Sweep(ctx context.Context, target *store.Store) (err error) {
	ctx = store.WithoutPatience(ctx)
	for after, more := int64(0), true; more; {
		page, failure := store.Fetch(ctx, target, func(q *store.Query) []stored {
			rows := q.Rows("SELECT letter_key, sender FROM bose_arrival WHERE letter_key > ? ORDER BY letter_key LIMIT ?", after, pageLetters)
			return store.Collect(rows, func(r store.Row, l *stored) { r.Scan(&l.key, &l.from) })
		})
		if failure != nil || len(page) == 0 {
			return errors.Join(err, failure)
		}
		after, more = page[len(page)-1].key, len(page) == pageLetters
		err = errors.Join(err, store.Split(ctx, target.Whole(), page, func(l stored) string { return l.from }, func(source *store.Store, some []stored) error {
			kept, err := store.Fetch(ctx, source, func(q *store.Query) []int64 {
				return store.Column[int64](q, "SELECT letter_key FROM bose_letter WHERE letter_key IN (?)", store.Ints(keysOf(some)))
			})
			if err != nil {
				return err
			}
			gone := slices.DeleteFunc(keysOf(some), func(key int64) bool { return slices.Contains(kept, key) })
			err = target.WriteEach(ctx, func(q *store.Query) {
				q.Exec("DELETE FROM bose_arrival /*+ BY KEY */ WHERE letter_key IN (?)", store.Ints(gone))
			})
			if errors.Is(err, store.ErrMoved) { // not the source, which Split would take it for
				return nil
			}
			return err
		}))
	}
	return err
}
