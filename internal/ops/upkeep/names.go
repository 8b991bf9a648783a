package upkeep

import (
	"context"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store"
)

// A NameKind is a sort of thing that people name on a command line.
type NameKind = store.NameKind

// The kinds.
const (
	ProcessNames     = store.ProcessNames
	LiveProcessNames = store.LiveProcessNames
	ScriptNames      = store.ScriptNames
	LockNames        = store.LockNames
	TaskNames        = store.TaskNames
	ScheduleNames    = store.ScheduleNames
	TokenNames       = store.TokenNames
)

// Names gives the first few hundred names of a kind that start with prefix, in order.
func Names(ctx context.Context, o *ops.Ops, kind NameKind, prefix string) ([]string, error) {
	return o.Store.Names(ctx, kind, prefix)
}
