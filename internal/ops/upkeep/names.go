package upkeep

import (
	"context"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A NameKind is a sort of thing that people name on a command line.
type NameKind = views.NameKind

// The kinds.
const (
	ProcessNames     = views.ProcessNames
	LiveProcessNames = views.LiveProcessNames
	ScriptNames      = views.ScriptNames
	LockNames        = views.LockNames
	TaskNames        = views.TaskNames
	ScheduleNames    = views.ScheduleNames
	TokenNames       = views.TokenNames
	UserNames        = views.UserNames
	GroupNames       = views.GroupNames
)

// Names gives the first few hundred names of a kind that start with prefix, in order.
func Names(ctx context.Context, o *ops.Ops, kind NameKind, prefix string) ([]string, error) {
	return views.Names(ctx, o.Store, kind, prefix)
}
