package upkeep

import (
	"context"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
)

// ScriptLoads counts the live processes, due triggers and open incidents of every script, by its name.
func ScriptLoads(ctx context.Context, o *ops.Ops) (map[string]views.Load, error) {
	scripts, err := registry.Names(ctx, o.Store)
	if err != nil {
		return nil, err
	}
	return views.Loads(ctx, o.Store, scripts)
}
