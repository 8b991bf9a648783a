package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(psCommand) }

func psCommand(a *app) *cobra.Command {
	var filter ops.Filter
	var limit int
	cmd := &cobra.Command{
		Use:     "ps",
		Short:   "List the live processes, newest first, and what each waits for",
		GroupID: groupWatch,
		Example: `  bose ps --status error
  bose ps --all --script order.spl --limit 20`,
		PreRunE: func(*cobra.Command, []string) error {
			if err := filter.Check(); err != nil {
				return asUsage(err)
			}
			return nil
		},
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			processes, err := o.AllProcesses(ctx, filter, limit)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(processes)
			}
			t := a.table("ID", "SCRIPT", "VERSION", "STATUS", "UPDATED", "WAITS FOR")
			for _, p := range processes {
				t.row(p.ID, p.Script, strconv.Itoa(p.Version), string(p.Status), stamp(p.Updated), clip(cmp.Or(p.Cause, p.Waiting), 120))
				t.paint(3, statusColour(p.Status))
			}
			t.flush()
			if len(processes) == 0 && !filter.Ended && filter.Status == "" {
				fmt.Fprintln(a.Stderr, "No live process; --all also lists those that have ended.")
			}
			return nil
		}),
	}
	cmd.Flags().StringVar((*string)(&filter.Status), "status", "", "only this `STATUS`: pending, running, sleeping, error, done or cancelled")
	cmd.Flags().StringVar(&filter.Script, "script", "", "only processes of the script `NAME`")
	cmd.Flags().BoolVarP(&filter.Ended, "all", "a", false, "list ended processes too")
	countFlag(cmd, &limit, "limit", "only the newest `N`")
	return cmd
}

func statusColour(status model.Status) colour {
	switch status {
	case model.Errored:
		return red
	case model.Running, model.Done:
		return green
	case model.Pending:
		return yellow
	case model.Cancelled:
		return dim
	default:
		return plain
	}
}
