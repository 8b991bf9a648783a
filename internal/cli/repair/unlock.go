package repair

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
)

func unlockCommand(a *command.App) *cobra.Command {
	var which model.Holding
	cmd := &cobra.Command{
		Use:     "unlock LOCK_ID",
		Short:   "Free a lock, which passes to its oldest waiter",
		GroupID: command.GroupOperate,
		Example: `  bose unlock stock:A-100
  bose unlock printers --holder odr_1`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			freed, err := locks.Unlock(ctx, o, args[0], which, a.Operator())
			return a.Result(freed, err, freed.ID+": freed")
		}),
	}
	cmd.Flags().StringVar(&which.Process, "holder", "", "free it only from the process `ID`, and refuse if that does not hold it")
	command.CountFlag(cmd, &which.Serial, "serial", "free it only from the holder with the serial `N` that locks --json gave")
	cmd.Flags().BoolVar(&which.All, "all", false, "free it from every holder, if it has several")
	return cmd
}
