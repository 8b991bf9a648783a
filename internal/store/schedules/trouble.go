package schedules

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store"
)

// A Trouble is that of a schedule which cannot be served, or has ever skipped a time.
type Trouble struct {
	Name, Error string
	Skipped     int       // how often, since it last started a process
	SkippedAt   time.Time // when it last did
}

// Troubles lists those of the schedules that are not paused.
func Troubles(ctx context.Context, s *store.Store) ([]Trouble, error) {
	return store.Gather(ctx, s, func(q *store.Query) []Trouble {
		rows := q.Rows("SELECT name, error, skipped, skipped_at FROM bose_schedule WHERE paused = 0 AND (error IS NOT NULL OR skipped_at IS NOT NULL) /*+ SCOPE script */")
		return store.Collect(rows, func(r store.Row, t *Trouble) {
			r.Scan(&t.Name, &t.Error, &t.Skipped, &t.SkippedAt)
		})
	})
}
