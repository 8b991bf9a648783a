package setup

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

func purgeCommand(a *command.App) *cobra.Command {
	plan := upkeep.PurgePlan{OlderThan: 60 * 24 * time.Hour}
	cmd := &cobra.Command{
		Use:   "purge",
		Short: "Remove the processes that ended long ago",
		Long: `Remove the processes that ended long ago, with their logs, keys and files.

It works in small commits beside live work, and may be interrupted and run again.
A process stays while a command of its own is queued or running, and a lock that
it left stays held. The ids of those that are removed may be used again.`,
		GroupID: command.GroupSetUp,
		Example: `  bose purge --older-than 30d --dry-run
  bose purge --script order.spl`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			bar := a.Progress("Purging")
			purged, err := upkeep.Purge(ctx, o, plan, bar.Update)
			bar.Finish()
			processes := screen.Counted(purged.Removed, "process", "processes")
			if err != nil && purged.Removed > 0 {
				return fmt.Errorf("the purge stopped after %s, and may be run again: %w", processes, err)
			}
			if err != nil {
				return err
			}
			verb := "removed"
			if plan.DryRun {
				verb = "would remove"
			}
			return a.Result(purged, nil, verb+" "+processes)
		}),
	}
	command.AgeFlag(cmd, &plan.OlderThan, "older-than", "remove those that ended more than this long ago")
	cmd.Flags().StringVar(&plan.Script, "script", "", "remove only processes of the script `NAME`")
	cmd.Flags().BoolVar(&plan.DryRun, "dry-run", false, "count them, and remove nothing")
	return cmd
}
