package callqueues

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// A line reads the calls, or the jobs, that wait in one queue. Each read is a short range of the index
// bose_command_queue, so its cost does not grow with the backlog. The first error sticks.
type line struct {
	ctx   context.Context
	store *store.Store
	queue string
	state string
	only  model.ProcessKey // 0 is every process
	err   error
	// missed is why a shard could not be read. What waits on the others may still go.
	missed error
}

// A waiter is a command in a line.
type waiter struct {
	token     model.Token // without its launch
	processID string
	key       string
	due       time.Time
}

const byQueue = " FROM bose_command c /*+ INDEX bose_command_queue */"

// gather runs a SELECT on every shard, unless the line has failed.
func gather[T any](l *line, scan func(store.Row, *T), statement string, args ...any) []T {
	if l.err != nil {
		return nil
	}
	found, err := store.Gather(store.WithoutPatience(l.ctx), l.store, func(q *store.Query) []T {
		return store.Collect(q.Rows(statement, slices.Clone(args)...), scan)
	})
	if l.store.Sharded() {
		l.missed = cmp.Or(l.missed, err)
	} else {
		l.err = err
	}
	return found
}

// where takes the state and the queue as its arguments.
func (l *line) where() string {
	where := byQueue + " WHERE state = ? AND queue = ? /*+ SCOPE OF c.process_key */"
	if l.only != 0 {
		where += fmt.Sprint(" AND process_key = ", l.only)
	}
	return where
}

// highest gives the highest priority below another at which something waits.
func (l *line) highest(below int) (priority int, found bool) {
	scan := func(r store.Row, priority *int) { r.Scan(priority) }
	priorities := gather(l, scan, "SELECT priority"+l.where()+" AND priority < ? ORDER BY priority DESC LIMIT 1", l.state, l.queue, below)
	if len(priorities) == 0 {
		return 0, false
	}
	return slices.Max(priorities), true
}

// waiters gives the first at a priority whose keys compare so to a key, by key and then oldest first.
func (l *line) waiters(priority int, operator, key string, limit int) []waiter {
	scan := func(r store.Row, w *waiter) { r.Scan(&w.token.Process, &w.token.Wait, &w.processID, &w.key, &w.due) }
	found := gather(l, scan, "SELECT process_key, wait_id, process_id, queue_key, due_at"+l.where()+" AND priority = ? AND queue_key "+operator+" ?"+
		" ORDER BY queue_key, due_at, process_key, wait_id LIMIT ?", l.state, l.queue, priority, key, limit)
	slices.SortStableFunc(found, func(a, b waiter) int { return cmp.Or(cmp.Compare(a.key, b.key), a.due.Compare(b.due)) })
	return found[:min(len(found), limit)]
}

// running counts the tries in progress, by key. Calls and jobs of one queue count together.
func (l *line) running() map[string]int {
	type count struct {
		key   string
		tries int
	}
	scan := func(r store.Row, c *count) { r.Scan(&c.key, &c.tries) }
	byKey := map[string]int{}
	for _, c := range gather(l, scan, "SELECT queue_key, COUNT(*)"+byQueue+" WHERE state = 'R' AND queue = ? GROUP BY queue_key", l.queue) {
		byKey[c.key] += c.tries
	}
	l.err = cmp.Or(l.err, l.missed) // the tries of a shard that is down may still be running
	return byKey
}

// A lane is the oldest waiters of one key.
type lane struct {
	key     string
	waiters []waiter
	more    bool // there may be later ones
	dealt   int
	// late says that the lane belongs to the round after the one in progress.
	late bool
}

// page is how many waiters one step from key to key reads.
const page = 32

// lanes steps through the keys of a priority, from those that compare so to a key.
func (l *line) lanes(priority int, operator, key string) iter.Seq[*lane] {
	return func(yield func(*lane) bool) {
		for full := true; full; operator = ">" {
			rest := l.waiters(priority, operator, key, page)
			full = len(rest) == page
			for len(rest) > 0 {
				key = rest[0].key
				n := slices.IndexFunc(rest, func(w waiter) bool { return w.key != key })
				if n < 0 {
					n = len(rest)
				}
				if !yield(&lane{key: key, waiters: rest[:n], more: full && n == len(rest)}) {
					return
				}
				rest = rest[n:]
			}
		}
	}
}
