package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(discardCommand) }

func discardCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "discard ID",
		Short: "Drop a process's failed triggers, and free their locks",
		Long: `Drop a process's failed triggers, and free their locks.

Discarding a start cancels the process. Discarding a timer, a result or a resume
throws DiscardEx in the subprocess that waited for it. With no incident open, it
removes the triggers for that id that failed alone.`,
		GroupID: groupOperate,
		Example: "  bose discard odr_1",
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			r, err := o.Discard(ctx, args[0], a.operator())
			if err != nil {
				return err
			}
			return a.result(r, fmt.Sprintf("%s: %s discarded", r.ID, counted(r.Triggers, "failed trigger", "failed triggers")))
		}),
	}
}
