package upkeep

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/purge"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/webhooks"
)

// A PurgePlan picks the ended processes to remove.
type PurgePlan struct {
	OlderThan time.Duration // since they ended
	Script    string        // "" is every script
	DryRun    bool
}

// Purged is what a purge did, or under DryRun would do.
type Purged struct {
	Removed int       `json:"removed"`
	Before  time.Time `json:"before"`
	DryRun  bool      `json:"dry_run"`
}

// Purge removes ended processes with their rows and files, beside live work, and the ids of old deliveries.
// After an error, the result counts those that are gone.
func Purge(ctx context.Context, o *ops.Ops, plan PurgePlan, progress ops.Progress) (Purged, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Purged{}, err
	}
	now, err := o.Store.Now(ctx)
	if err != nil {
		return Purged{}, err
	}
	filter := purge.Filter{Before: now.Add(-plan.OlderThan)}
	if plan.Script != "" {
		filter.Script, _, err = registry.Resolve(ctx, o.Store, plan.Script)
		if err != nil {
			return Purged{}, o.Explain(ctx, err)
		}
	}
	result := Purged{Before: v.Local(filter.Before), DryRun: plan.DryRun}
	total, err := purge.Count(ctx, o.Store, filter)
	if err != nil || plan.DryRun {
		result.Removed = total
		return result, err
	}
	result.Removed, err = purge.Run(ctx, o.Store, filter, func(removed int) { progress.Report(removed, total) })
	if err == nil && plan.Script == "" {
		err = webhooks.Forget(ctx, o.Store, filter.Before)
	}
	return result, err
}
