package views

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

const liveProcesses = " FROM bose_process /*+ INDEX bose_process_status */ WHERE status IN ('pending', 'sleeping', 'error') /*+ SCOPE script */"

// A Load is what the store holds of one script.
type Load struct {
	Live           map[model.Status]int
	Due, Incidents int
}

// Loads gives the load of each of the scripts.
func Loads(ctx context.Context, s *store.Store, scripts []string) (map[string]Load, error) {
	type count struct {
		script, of string // a status, or the state of triggers
		n          int
	}
	scan := func(r store.Row, c *count) { r.Scan(&c.script, &c.of, &c.n) }
	counts, err := store.Gather(ctx, s, func(q *store.Query) (counts []count) {
		read := func(statement string, args ...any) {
			counts = append(counts, store.Collect(q.Rows(statement, args...), scan)...)
		}
		const due = " FROM bose_event e /*+ INDEX bose_event_due */ CROSS JOIN bose_process p ON p.process_key = e.process_key WHERE ACTIVATE_FG = 'R' AND due_at <= ?"
		read("SELECT script, status, COUNT(*)" + liveProcesses + " GROUP BY script, status")
		read("SELECT p.script, 'R', COUNT(*)"+due+" /*+ SCOPE p.script */ GROUP BY p.script", q.Now())
		read("SELECT p.script, 'E', COUNT(*)" + openIncidents + " /*+ SCOPE p.script */ GROUP BY p.script")
		return counts
	})
	loads := map[string]Load{}
	for _, script := range scripts {
		loads[script] = Load{Live: map[model.Status]int{}}
	}
	for _, c := range counts {
		load, listed := loads[c.script]
		switch {
		case !listed: // it was compiled a moment ago
			continue
		case c.of == "R":
			load.Due += c.n
		case c.of == "E":
			load.Incidents += c.n
		default:
			load.Live[model.Status(c.of)] += c.n
		}
		loads[c.script] = load
	}
	return loads, err
}

// Old counts processes of one script.
type Old struct {
	Script, Example string
	Count           int
}

// OlderThan counts the live processes that were started longer ago than age. A script comes once for each shard.
func OlderThan(ctx context.Context, s *store.Store, age time.Duration) ([]Old, error) {
	return store.Gather(ctx, s, func(q *store.Query) []Old {
		rows := q.Rows("SELECT script, MIN(process_id), COUNT(*)"+liveProcesses+" AND created_at < ? GROUP BY script", q.Now().Add(-age))
		return store.Collect(rows, func(r store.Row, old *Old) {
			r.Scan(&old.Script, &old.Example, &old.Count)
		})
	})
}

// Lag is how long the oldest due trigger has waited.
func Lag(ctx context.Context, s *store.Store) (longest time.Duration, err error) {
	lags, err := store.Gather(ctx, s, func(q *store.Query) []time.Duration { return []time.Duration{lag(q)} })
	for _, l := range lags {
		longest = max(longest, l)
	}
	return longest, err
}
