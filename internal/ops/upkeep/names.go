package upkeep

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/views"
)

// Names gives the first few hundred names of a kind that start with prefix, in order.
func Names(ctx context.Context, o *ops.Ops, kind model.NameKind, prefix string) ([]string, error) {
	return views.Names(ctx, o.Store, kind, prefix)
}
