package store

import (
	"context"
	"time"
)

// A VersionView is one version of a script.
type VersionView struct {
	Script  string
	Version int
	Created time.Time
	Draft   bool // only bose run has registered it
	Live    int  // processes on it that have not ended
}

// Versions lists every version of every script, in order.
func (s *Store) Versions(ctx context.Context) (views []VersionView, err error) {
	err = s.read(ctx, func(q *query) {
		views = nil
		for r := range q.rows("SELECT s.script, s.version, s.created_at, s.draft, COALESCE(live.n, 0) FROM bose_script s LEFT JOIN" +
			" (SELECT script, version, COUNT(*) n FROM bose_process" + q.index("bose_process_status") +
			" WHERE status IN ('pending', 'sleeping', 'error') GROUP BY script, version) live" +
			" ON live.script = s.script AND live.version = s.version ORDER BY s.script, s.version") {
			var v VersionView
			var draft int
			r.scan(&v.Script, &v.Version, &v.Created, &draft, &v.Live)
			v.Draft = draft != 0
			views = append(views, v)
		}
	})
	return views, err
}

// ScriptNames lists the names of the scripts.
func (s *Store) ScriptNames(ctx context.Context) (names []string, err error) {
	err = s.read(ctx, func(q *query) { names = column[string](q, "SELECT DISTINCT script FROM bose_script ORDER BY script") })
	return names, err
}
