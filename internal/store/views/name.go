package views

import (
	"context"
	"slices"
	"time"
	"unicode"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

var nameSources = map[model.NameKind]struct{ column, table, condition string }{
	model.ProcessNames:     {"process_id", "bose_process", ""},
	model.LiveProcessNames: {"process_id", "bose_process", " AND status IN ('pending', 'sleeping', 'error')"},
	model.ScriptNames:      {"script", "bose_script", ""},
	model.LockNames:        {"lock_id", "bose_grant", ""},
	model.TaskNames:        {"task_id", "bose_task", " AND state = 'open'"},
	model.ScheduleNames:    {"name", "bose_schedule", ""},
	model.TokenNames:       {"name", "bose_token", ""},
	model.UserNames:        {"name", "bose_user", ""},
	model.GroupNames:       {"name", "bose_group", ""},
}

// Names gives the first 500 names of a kind that start with prefix, in order.
func Names(ctx context.Context, s *store.Store, kind model.NameKind, prefix string) (names []string, err error) {
	from := nameSources[kind]
	const most = 500
	names, err = store.Gather(ctx, s, func(q *store.Query) []string {
		return store.Column[string](q, "SELECT DISTINCT "+from.column+" FROM "+from.table+" WHERE "+from.column+" BETWEEN ? AND ?"+from.condition+
			" ORDER BY 1 LIMIT ?", prefix, prefix+string(unicode.MaxRune), most)
	})
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(most, len(names))], err
}

// A Version is one version of a script.
type Version struct {
	Script  string    `json:"script"`
	Version int       `json:"version"`
	Live    int       `json:"live"`            // how many processes on it have not ended
	Draft   bool      `json:"draft,omitempty"` // only bose run has registered it
	Created time.Time `json:"created"`
}

// Versions lists every version of every script, in order.
func Versions(ctx context.Context, s *store.Store) ([]Version, error) {
	counts, err := store.Gather(ctx, s, func(q *store.Query) []Version {
		rows := q.Rows("SELECT script, version, COUNT(*) FROM bose_process /*+ INDEX bose_process_status */" +
			" WHERE status IN ('pending', 'sleeping', 'error') GROUP BY script, version")
		return store.Collect(rows, func(r store.Row, v *Version) {
			r.Scan(&v.Script, &v.Version, &v.Live)
		})
	})
	if err != nil {
		return nil, err
	}
	live := map[Version]int{}
	for _, v := range counts {
		live[Version{Script: v.Script, Version: v.Version}] += v.Live
	}
	return store.Fetch(ctx, s, func(q *store.Query) []Version {
		rows := q.Rows("SELECT script, version, created_at, draft FROM bose_script WHERE version > 0 /*+ SCOPE script */ ORDER BY script, version")
		return store.Collect(rows, func(r store.Row, v *Version) {
			r.Scan(&v.Script, &v.Version, &v.Created, &v.Draft)
			v.Live = live[Version{Script: v.Script, Version: v.Version}]
		})
	})
}
