package develop

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/scripts"
)

func scriptsCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "scripts",
		Short:   "List each version of each script, with its count of live processes",
		GroupID: command.GroupWatch,
		Example: "  bose scripts",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			versions, err := scripts.List(ctx, o)
			return command.PrintTable(a, versions, err, []string{"SCRIPT", "VERSION", "LIVE", "COMPILED"}, func(t *screen.Table, v scripts.Version) {
				version := strconv.Itoa(v.Version)
				if v.Draft {
					version += " (draft)"
				}
				t.Row(v.Script, version, strconv.Itoa(v.Live), screen.Stamp(v.Created))
			})
		}),
	}
}
