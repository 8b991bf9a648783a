package watch

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
)

func psCommand(a *command.App) *cobra.Command {
	var filter processes.Filter
	var limit int
	cmd := &cobra.Command{
		Use:     "ps",
		Short:   "List the live processes, newest first, and what each waits for",
		GroupID: command.GroupWatch,
		Example: `  bose ps --status error
  bose ps --all --script order.spl --limit 20`,
		PreRunE: func(*cobra.Command, []string) error {
			if err := filter.Check(); err != nil {
				return command.AsUsage(err)
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			listed, err := processes.All(ctx, o, filter, limit)
			return a.Print(listed, err, func() {
				t := a.Table("ID", "SCRIPT", "VERSION", "STATUS", "UPDATED", "WAITS FOR")
				for _, p := range listed {
					t.Row(p.ID, p.Script, strconv.Itoa(p.Version), statusText(p), screen.Stamp(p.Updated), screen.Clip(cmp.Or(p.Cause, p.Waiting), 120))
					t.Paint(3, statusColour(p.Status))
				}
				t.Flush()
				if len(listed) == 0 && filter == (processes.Filter{Script: filter.Script}) {
					fmt.Fprintln(a.Stderr, "No live process; --all also lists those that have ended.")
				}
			})
		}),
	}
	cmd.Flags().StringVar((*string)(&filter.Status), "status", "", "only this `STATUS`: pending, running, sleeping, error, done or cancelled")
	cmd.Flags().StringVar(&filter.Script, "script", "", "only processes of the script `NAME`")
	cmd.Flags().StringVar(&filter.Cause, "cause", "", "only processes with an incident whose cause holds `TEXT`")
	cmd.Flags().BoolVar(&filter.Paused, "paused", false, "only paused processes")
	cmd.Flags().BoolVarP(&filter.Ended, "all", "a", false, "list ended processes too")
	command.CountFlag(cmd, &limit, "limit", "only the newest `N`")
	return cmd
}

func statusText(p processes.Process) string {
	if p.Paused {
		return string(p.Status) + ", paused"
	}
	return string(p.Status)
}

func statusColour(status model.Status) screen.Colour {
	switch status {
	case model.Errored:
		return screen.Red
	case model.Running, model.Done:
		return screen.Green
	case model.Pending:
		return screen.Yellow
	case model.Cancelled:
		return screen.Dim
	default:
		return screen.Plain
	}
}
