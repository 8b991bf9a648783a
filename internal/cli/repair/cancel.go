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
	var seen model.Seen
	cmd := &cobra.Command{
		Use:   "cancel ID",
		Short: "Cancel a process",
		Long: `Cancel a process: throw CancelEx in every subprocess, so that handlers can undo
their work. Once they have ended, the process is cancelled and its locks are free.`,
		GroupID: command.GroupOperate,
		Example: `  bose cancel odr_1
  bose cancel odr_1 --force`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			c, err := repairs.Cancel(ctx, o, args[0], seen, force, a.Operator())
			if err != nil {
				return err
			}
			if c.Ended {
				return a.Result(c, c.ID+": cancelled")
			}
			return a.Result(c, c.ID+": cancel queued; the process ends once its handlers have run")
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "end it at once, and run none of its code")
	command.SerialFlag(cmd, &seen)
	return cmd
}
