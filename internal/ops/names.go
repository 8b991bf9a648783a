package ops

import (
	"context"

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
func (o *Ops) Names(ctx context.Context, kind NameKind, prefix string) ([]string, error) {
	return o.store.Names(ctx, kind, prefix)
}
