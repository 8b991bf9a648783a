package watch

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
)

func incidentsCommand(a *command.App) *cobra.Command {
	var script string
	cmd := &cobra.Command{
		Use:     "incidents",
		Short:   "List the open incidents, grouped by cause and line",
		GroupID: command.GroupWatch,
		Example: `  bose incidents
  bose incidents --script order.spl`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			groups, err := processes.Groups(ctx, o, script)
			return a.Print(groups, err, func() {
				t := a.Table("GROUP", "PROCESSES", "LAST", "AT", "CAUSE")
				for _, g := range groups {
					at := cmp.Or(g.At.String(), strings.Join(g.Scripts, ", "))
					t.Row(g.Group, strconv.Itoa(g.Processes), screen.Stamp(g.Last), at, screen.Clip(g.Cause, 200))
				}
				t.Flush()
				if len(groups) == 0 {
					fmt.Fprintln(a.Stderr, "No incident is open.")
				} else {
					fmt.Fprintln(a.Stderr, "ps, retry, upgrade and cancel take a group, as in:", command.Line("retry", "--group", groups[0].Group))
				}
			})
		}),
	}
	cmd.Flags().StringVar(&script, "script", "", "only incidents of the script `NAME`")
	return cmd
}

func linesCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "lines SCRIPT",
		Short:   "Count the processes that wait, or have failed, at each line of a script",
		GroupID: command.GroupWatch,
		Example: "  bose lines order.spl",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			lines, err := processes.CountByLine(ctx, o, args[0])
			return a.Print(lines, err, func() {
				t := a.Table("LINE", "WAITING", "FAILED")
				for _, count := range lines.Lines {
					t.Row(count.String(), strconv.Itoa(count.Waiting), strconv.Itoa(count.Failed))
				}
				t.Flush()
				if lines.Unplaced > 0 {
					a.Warnf("left out %s whose last turn was in an earlier release", screen.Counted(lines.Unplaced, "waiting process", "waiting processes"))
				}
			})
		}),
	}
}
