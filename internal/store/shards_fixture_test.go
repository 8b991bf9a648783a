package store_test

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/relay"
	"github.com/bose-workflow/bose/internal/testkit"
)

// deliver stands in for the dispatchers' couriers, and says whether there were any letters.
func (r *rig) deliver() bool {
	r.t.Helper()
	if !r.Sharded() {
		return false
	}
	letters, err := store.Sum(r.t.Context(), r.Store, func(q *store.Query) int { return q.Count("bose_letter") })
	r.ok(err)
	if letters > 0 {
		r.ok(relay.Drain(r.t.Context(), r.Store))
	}
	return letters > 0
}

// byEachShard gives each shard's rows, with "|" between their columns.
func (r *rig) byEachShard(statement string) [][]string {
	r.t.Helper()
	parts, err := store.Gather(r.t.Context(), r.Store, func(q *store.Query) [][]string {
		var rows []string
		for row := range q.Rows(statement) {
			_, values := row.Texts()
			rows = append(rows, strings.Join(values, "|"))
		}
		return [][]string{rows}
	})
	r.ok(err)
	return parts
}

var combinesRows = regexp.MustCompile(`COUNT\(|MIN\(|MAX\(|DISTINCT `)

// rowsOf gives a query's rows from the whole store. Keys say nothing of the order between
// shards, so each shard's rows keep their own order, and are dealt out as near to want as they allow.
func (r *rig) rowsOf(statement string, want []string) (rows []string) {
	r.t.Helper()
	if r.Sharded() && combinesRows.MatchString(statement) {
		table, err := testkit.Rows(testkit.Connect(r.t, r.Config.DB), statement)
		r.ok(err)
		for _, row := range table {
			rows = append(rows, strings.Join(row, "|"))
		}
		return rows
	}
	parts := r.byEachShard(statement)
	for _, next := range want {
		i := slices.IndexFunc(parts, func(part []string) bool { return len(part) > 0 && part[0] == next })
		if i >= 0 {
			rows, parts[i] = append(rows, next), parts[i][1:]
		}
	}
	return append(rows, slices.Concat(parts...)...)
}
