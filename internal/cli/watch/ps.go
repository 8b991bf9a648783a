package watch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
)

func psCommand(a *command.App) *cobra.Command {
	var filter processes.Filter
	var typed processes.TypedNarrowing
	var live bool
	var limit int
	cmd := &cobra.Command{
		Use:   "ps",
		Short: "List the live processes, newest first, and what each waits for",
		Long: `List the live processes, newest first, and what each waits for.

With --search, --tag, --since, --until or --schedule it lists ended ones too, unless --live is given.`,
		GroupID: command.GroupWatch,
		Example: `  bose ps --status error
  bose ps --all --script order.spl --limit 20
  bose ps --search A-1042
  bose ps --tag customer=acme --since 7d`,
		PreRunE: func(*cobra.Command, []string) error {
			return command.AsUsage(filter.Check())
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) (err error) {
			filter.Narrowing, err = typed.Read(ctx, o)
			if err != nil {
				return err
			}
			// Whoever looks for an order, or for a schedule's runs, does not know which have ended.
			filter.Ended = filter.Ended || !live && (filter.Search != "" || !filter.IsZero())
			skipped := false
			listed, err := ops.AllPages(limit, func(cursor string, limit int) ([]processes.Process, string, error) {
				page, err := processes.List(ctx, o, filter, cursor, limit)
				skipped = skipped || page.OlderIDsSkipped
				return page.Processes, page.Next, err
			})
			if skipped {
				a.Warnf("a part of an id was looked for only among the %d newest processes; --all-ids reads every id", processes.SearchedIDs)
			}
			return a.Print(listed, err, func() {
				printProcesses(a, listed)
				if len(listed) == 0 && !filter.Ended && !filter.Paused && !live && filter.Status == "" && filter.Cause == "" {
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
	cmd.Flags().BoolVar(&live, "live", false, "leave out the ended processes that a search would list")
	cmd.MarkFlagsMutuallyExclusive("all", "live")
	command.NarrowingFlags(cmd, &filter.Search, &typed, "only processes")
	cmd.Flags().BoolVar(&filter.AllIDs, "all-ids", false, "with --search, read every id however many there are")
	command.CountFlag(cmd, &limit, "limit", "only the newest `N`")
	return cmd
}

// printProcesses has a column for tags only if a process has some.
func printProcesses(a *command.App, listed []processes.Process) {
	tagged := slices.ContainsFunc(listed, func(p processes.Process) bool { return len(p.Tags) > 0 })
	cells := func(all ...string) []string {
		if tagged {
			return all
		}
		return slices.Delete(all, 5, 6)
	}
	t := a.Table(cells("ID", "SCRIPT", "VERSION", "STATUS", "UPDATED", "TAGS", "WAITS FOR")...)
	for _, p := range listed {
		t.Row(cells(p.ID, p.Script, strconv.Itoa(p.Version), statusText(p), screen.Stamp(p.Updated), screen.Clip(tagsText(p), 80), screen.Clip(cmp.Or(p.Cause, p.Waiting), 120))...)
		t.Paint(3, statusColours[p.Status])
	}
	t.Flush()
}

func tagsText(p processes.Process) string {
	return strings.Join(ops.Mapped(slices.Sorted(maps.Keys(p.Tags)), func(name string) string { return name + "=" + p.Tags[name] }), ", ")
}

func statusText(p processes.Process) string {
	text := string(p.Status)
	if p.Cancelling {
		text += ", being cancelled"
	}
	if p.Paused {
		text += ", paused"
	}
	return text
}

var statusColours = map[model.Status]screen.Colour{
	model.Errored: screen.Red, model.Running: screen.Green, model.Done: screen.Green, model.Pending: screen.Yellow, model.Cancelled: screen.Dim,
}
