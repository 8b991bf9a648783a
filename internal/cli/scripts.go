package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(scriptsCommand) }

func scriptsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "scripts",
		Short:   "List each version of each script, with its count of live processes",
		GroupID: groupWatch,
		Example: "  bose scripts",
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			versions, err := o.Scripts(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(versions)
			}
			t := a.table("SCRIPT", "VERSION", "LIVE", "COMPILED")
			for _, v := range versions {
				version := strconv.Itoa(v.Version)
				if v.Draft {
					version += " (draft)"
				}
				t.row(v.Script, version, strconv.Itoa(v.Live), stamp(v.Created))
			}
			t.flush()
			return nil
		}),
	}
}
