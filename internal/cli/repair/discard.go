package repair

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

func discardCommand(a *command.App) *cobra.Command {
	var seen model.Seen
	cmd := &cobra.Command{
		Use:   "discard ID",
		Short: "Drop a process's failed triggers, and free their locks",
		Long: `Drop a process's failed triggers, and free their locks.

Discarding a start cancels the process. Discarding a timer, a result or a resume
throws DiscardEx in the subprocess that waited for it. With no incident open, it
removes the triggers for that id that failed alone.`,
		GroupID: command.GroupOperate,
		Example: "  bose discard odr_1",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			r, err := repairs.Discard(ctx, o, args[0], seen, a.Operator())
			if err != nil {
				return err
			}
			line := fmt.Sprintf("%s: %s discarded", r.ID, screen.Counted(r.Triggers, "failed trigger", "failed triggers"))
			if r.Cancelled {
				line += "; that was its start, so the process is cancelled"
			} else if len(r.Thrown) > 0 {
				line += "; DiscardEx is thrown in " + screen.Clip(strings.Join(r.Thrown, ", "), 200) + ", and is an incident unless it is caught"
			}
			return a.Result(r, nil, line)
		}),
	}
	command.FailureFlags(cmd, &seen)
	return cmd
}
