package views

import (
	"context"
	"time"
	"unicode"

	"github.com/bose-workflow/bose/internal/store"
)

// A NameKind is a sort of thing that people name.
type NameKind int

// The kinds. Locks are those that are held, and tasks those that are open.
const (
	ProcessNames NameKind = iota
	LiveProcessNames
	ScriptNames
	LockNames
	TaskNames
	ScheduleNames
	TokenNames
)

var nameSources = map[NameKind]struct{ column, table, condition string }{
	ProcessNames:     {"process_id", "bose_process", ""},
	LiveProcessNames: {"process_id", "bose_process", " AND status IN ('pending', 'sleeping', 'error')"},
	ScriptNames:      {"script", "bose_script", ""},
	LockNames:        {"lock_id", "bose_grant", ""},
	TaskNames:        {"task_id", "bose_task", " AND state = 'open'"},
	ScheduleNames:    {"name", "bose_schedule", ""},
	TokenNames:       {"name", "bose_token", ""},
}

// Names gives the first 500 names of a kind that start with prefix, in order.
func Names(ctx context.Context, s *store.Store, kind NameKind, prefix string) (names []string, err error) {
	from := nameSources[kind]
	err = s.Read(ctx, func(q *store.Query) {
		names = store.Column[string](q, "SELECT DISTINCT "+from.column+" FROM "+from.table+" WHERE "+from.column+" BETWEEN ? AND ?"+from.condition+
			" ORDER BY 1 LIMIT 500", prefix, prefix+string(unicode.MaxRune))
	})
	return names, err
}

// A Version is one version of a script.
type Version struct {
	Script  string
	Version int
	Created time.Time
	Draft   bool // only bose run has registered it
	Live    int  // processes on it that have not ended
}

// Versions lists every version of every script, in order.
func Versions(ctx context.Context, s *store.Store) (views []Version, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		views = nil
		for r := range q.Rows("SELECT s.script, s.version, s.created_at, s.draft, COALESCE(live.n, 0) FROM bose_script s LEFT JOIN" +
			" (SELECT script, version, COUNT(*) n FROM bose_process /*+ INDEX bose_process_status */" +
			" WHERE status IN ('pending', 'sleeping', 'error') GROUP BY script, version) live" +
			" ON live.script = s.script AND live.version = s.version WHERE s.version > 0 /*+ SCOPE s.script */ ORDER BY s.script, s.version") {
			var v Version
			var draft int
			r.Scan(&v.Script, &v.Version, &v.Created, &draft, &v.Live)
			v.Draft = draft != 0
			views = append(views, v)
		}
	})
	return views, err
}
