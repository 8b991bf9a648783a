package store

import (
	"context"
	"unicode"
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
func (s *Store) Names(ctx context.Context, kind NameKind, prefix string) (names []string, err error) {
	from := nameSources[kind]
	err = s.read(ctx, func(q *query) {
		names = column[string](q, "SELECT DISTINCT "+from.column+" FROM "+from.table+" WHERE "+from.column+" BETWEEN ? AND ?"+from.condition+
			" ORDER BY 1 LIMIT 500", prefix, prefix+string(unicode.MaxRune))
	})
	return names, err
}
