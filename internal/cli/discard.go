package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(discardCommand) }

func discardCommand(a *app) *cobra.Command {
	var seen model.Seen
	cmd := &cobra.Command{
		Use:   "discard ID",
		Short: "Drop a process's failed triggers, and free their locks",
		Long: `Drop a process's failed triggers, and free their locks.

Discarding a start cancels the process. Discarding a timer, a result or a resume
throws DiscardEx in the subprocess that waited for it. With no incident open, it
removes the triggers for that id that failed alone.`,
		GroupID: groupOperate,
		Example: "  bose discard odr_1",
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			r, err := o.Discard(ctx, args[0], seen, a.operator())
			if err != nil {
				return err
			}
			line := fmt.Sprintf("%s: %s discarded", r.ID, counted(r.Triggers, "failed trigger", "failed triggers"))
			if r.Cancelled {
				line += "; that was its start, so the process is cancelled"
			} else if len(r.Thrown) > 0 {
				line += "; DiscardEx is thrown in " + clip(strings.Join(r.Thrown, ", "), 200) + ", and is an incident unless it is caught"
			}
			return a.result(r, line)
		}),
	}
	failureFlags(cmd, &seen)
	return cmd
}
