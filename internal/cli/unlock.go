package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(unlockCommand) }

func unlockCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "unlock LOCK_ID",
		Short:   "Free a lock, which passes to its oldest waiter",
		GroupID: groupOperate,
		Example: "  bose unlock stock:A-100",
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			freed, err := o.Unlock(ctx, args[0], a.operator())
			if err != nil {
				return err
			}
			return a.result(freed, freed.ID+": freed")
		}),
	}
}
