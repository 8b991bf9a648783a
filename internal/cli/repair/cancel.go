package repair

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

func cancelCommand(a *command.App) *cobra.Command {
	var force bool
	var bulk bulkFlags
	var seen model.Seen
	cmd := &cobra.Command{
		Use:   "cancel [ID]",
		Short: "Cancel a process",
		Long: `Cancel a process: throw CancelEx in every subprocess, so that handlers can undo
their work. Once they have ended, the process is cancelled and its locks are free.`,
		GroupID: command.GroupOperate,
		Example: `  bose cancel odr_1
  bose cancel odr_1 --force
  bose cancel --script order.spl --cause "no such item" --dry-run`,
		PreRunE: func(cmd *cobra.Command, ids []string) error { return bulk.check(cmd, ids, seen) },
		RunE: bulk.withOps(a, func(ctx context.Context, o *ops.Ops, args []string) error {
			if !bulk.single() {
				v := verb{"cancel", "cancelling", "queued the cancel of"}
				if force {
					v.done = "cancelled"
				}
				return runBulk(a, &bulk, args, v, func(b repairs.Bulk, emit func(repairs.Cancellation)) (repairs.Tally, error) {
					return repairs.CancelAll(ctx, o, b, force, emit)
				})
			}
			c, err := repairs.Cancel(ctx, o, args[0], seen, force, a.Operator())
			if err != nil {
				return err
			}
			if c.Ended {
				return a.Result(c, nil, c.ID+": cancelled")
			}
			return a.Result(c, nil, c.ID+": cancel queued; the process ends once its handlers have run")
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "end it at once, and run none of its code")
	bulk.add(cmd)
	command.SerialFlag(cmd, &seen)
	return cmd
}
