package views

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/waits"
)

// A Group is the open incidents that have one cause at one line.
type Group struct {
	Group string `json:"group"` // picks its processes in a filter
	// Cause is that of one of the incidents. When it is shown, its line moves to At, and "..." stands for the values in which they differ.
	Cause     string     `json:"cause"`
	Alike     bool       `json:"-"` // all the incidents have that very cause
	At        model.Line `json:"at,omitzero"`
	Scripts   []string   `json:"scripts"`
	Processes int        `json:"processes"`
	Incidents int        `json:"incidents"`
	Example   string     `json:"example"` // one of the processes
	First     time.Time  `json:"first"`
	Last      time.Time  `json:"last"`
}

const openIncidents = " FROM bose_event e /*+ INDEX bose_event_due */ CROSS JOIN bose_process p ON p.process_key = e.process_key WHERE " + queue.WithIncident

// Groups lists the groups of incidents, of one script or with "" of all. Those with the most processes come first.
func Groups(ctx context.Context, s *store.Store, script string) ([]Group, error) {
	parts, err := store.Gather(ctx, s, func(q *store.Query) []Group {
		rows := q.Rows("SELECT e.cause_group, p.script, COUNT(*), COUNT(DISTINCT e.process_key), MIN(e.failed_at), MAX(e.failed_at),"+
			" MIN(e.cause), MAX(e.cause), MAX(p.process_id)"+openIncidents+" AND (? OR p.script = ?) /*+ SCOPE p.script */ GROUP BY e.cause_group, p.script", script == "", script)
		return store.Collect(rows, func(r store.Row, g *Group) {
			g.Scripts = []string{""}
			var other string
			r.Scan(&g.Group, &g.Scripts[0], &g.Incidents, &g.Processes, &g.First, &g.Last, &g.Cause, &other, &g.Example)
			g.Alike = g.Cause == other
		})
	})
	byID := map[string]Group{}
	for _, part := range parts {
		if g, known := byID[part.Group]; known {
			part = g.with(part)
		}
		byID[part.Group] = part
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b Group) int {
		return cmp.Or(b.Processes-a.Processes, cmp.Compare(a.Group, b.Group))
	}), err
}

// with adds the group's part in another script, or on another shard.
func (g Group) with(part Group) Group {
	g.Scripts = slices.Compact(slices.Sorted(slices.Values(append(g.Scripts, part.Scripts...))))
	g.Incidents, g.Processes = g.Incidents+part.Incidents, g.Processes+part.Processes
	g.Alike = g.Alike && part.Alike && g.Cause == part.Cause
	if part.First.Before(g.First) {
		g.First = part.First
	}
	if part.Last.After(g.Last) {
		g.Last = part.Last
	}
	return g
}

// A LineCount says how many processes wait at a line, and how many have an open incident there.
type LineCount struct {
	model.Line
	Waiting int `json:"waiting"`
	Failed  int `json:"failed"`
}

// LineCounts counts the live processes of a script by line. Under the zero Line it counts
// those whose last turn was in format 1, which did not record where they wait.
func LineCounts(ctx context.Context, s *store.Store, script string) ([]LineCount, error) {
	parts, err := store.Gather(ctx, s, func(q *store.Query) []LineCount { return append(countWaiting(q, script), countFailed(q, script)...) })
	slices.SortFunc(parts, func(a, b LineCount) int { return a.Compare(b.Line) })
	var counts []LineCount
	for _, part := range parts {
		if len(counts) == 0 || counts[len(counts)-1].Line != part.Line {
			counts = append(counts, LineCount{Line: part.Line})
		}
		sum := &counts[len(counts)-1]
		sum.Waiting, sum.Failed = sum.Waiting+part.Waiting, sum.Failed+part.Failed
	}
	return counts, err
}

func countWaiting(q *store.Query, script string) (counts []LineCount) {
	for r := range q.Rows("SELECT waits_at, COUNT(*) FROM bose_process /*+ INDEX bose_process_status */"+
		" WHERE status IN ('sleeping', 'error') AND script = ? AND waiting IS NOT NULL /*+ SCOPE script */ GROUP BY waits_at", script) {
		var lines string
		var n int
		r.Scan(&lines, &n)
		if lines == "" {
			counts = append(counts, LineCount{Waiting: n})
		}
		for _, text := range store.SplitNames(lines) {
			counts = append(counts, LineCount{Line: waits.DecodeLine(script, text), Waiting: n})
		}
	}
	return counts
}

func countFailed(q *store.Query, script string) (counts []LineCount) {
	type failure struct {
		process int64
		line    model.Line
	}
	seen := map[failure]bool{}
	for r := range q.Rows("SELECT e.process_key, COALESCE(e.failed_version, 0), SUBSTR(e.cause, 1, 300)"+openIncidents+" AND p.script = ? /*+ SCOPE p.script */", script) {
		var f failure
		var version int
		var cause string
		r.Scan(&f.process, &version, &cause)
		f.line, _ = model.SplitCause(cause)
		f.line.Version = cmp.Or(f.line.Version, version)
		if !f.line.IsZero() && !seen[f] {
			seen[f] = true
			counts = append(counts, LineCount{Line: f.line, Failed: 1})
		}
	}
	return counts
}
