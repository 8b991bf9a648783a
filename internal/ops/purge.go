package ops

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store"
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

// Purge removes ended processes with their rows and files, beside live work.
// After an error, the result counts those that are gone.
func (o *Ops) Purge(ctx context.Context, plan PurgePlan, progress Progress) (Purged, error) {
	v, err := o.look(ctx)
	if err != nil {
		return Purged{}, err
	}
	now, err := o.store.Now(ctx)
	if err != nil {
		return Purged{}, err
	}
	purge := store.Purge{Before: now.Add(-plan.OlderThan)}
	if plan.Script != "" {
		if purge.Script, _, err = o.store.ResolveScript(ctx, plan.Script); err != nil {
			return Purged{}, o.explain(ctx, err)
		}
	}
	result := Purged{Before: v.local(purge.Before), DryRun: plan.DryRun}
	total, err := o.store.Purgeable(ctx, purge)
	if err != nil || plan.DryRun {
		result.Removed = total
		return result, err
	}
	result.Removed, err = o.store.Purge(ctx, purge, func(removed int) { progress.report(removed, total) })
	return result, err
}
