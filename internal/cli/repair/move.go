package repair

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// editFlags are the flags that move and set share.
type editFlags struct {
	subprocess string
	seen       model.Seen
}

func (f *editFlags) add(cmd *cobra.Command, subprocessUsage string) {
	cmd.Flags().StringVar(&f.subprocess, "subprocess", "", subprocessUsage)
	command.FailureFlags(cmd, &f.seen)
	command.CountFlag(cmd, &f.seen.Wait, "wait-serial", "refuse unless the subprocess is still in the wait `N` that show --json gave")
}

func moveCommand(a *command.App) *cobra.Command {
	var flags editFlags
	var pairs []string
	var line int
	cmd := &cobra.Command{
		Use:   "move ID LINE",
		Short: "Make a process go on from another line, to redo or skip steps",
		Long: `Make a process go on from another line, to redo or skip steps.

It withdraws the subprocess's wait or incident. LINE is where a statement starts,
in a function that is in progress, in the version that the process is on. Variables
keep their values. One whose declaration is passed over needs a --value, unless it
is a constant.`,
		GroupID: command.GroupOperate,
		Example: `  bose move odr_1 14
  bose move odr_1 22 --subprocess payment --value receipt='"r-77"'`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			line, _ = strconv.Atoi(args[1])
			if line < 1 {
				return command.Usagef("LINE is a line number of the script, not %q", screen.Clip(args[1], 60))
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			values, err := namedValues(a, "--value", pairs, o.Settings.Limits.Trigger)
			if err != nil {
				return err
			}
			moved, err := repairs.MoveTo(ctx, o, args[0], flags.subprocess, line, values, flags.seen, a.Operator())
			return a.Print(moved, err, func() { printMoved(a, moved) })
		}),
	}
	flags.add(cmd, "move the subprocess `S`, not main")
	cmd.Flags().StringArrayVar(&pairs, "value", nil, "give a variable that is passed over a value, as `NAME=JSON`")
	return cmd
}

func printMoved(a *command.App, m repairs.Edited) {
	fmt.Fprintln(a.Stdout, screen.Printable(fmt.Sprintf("%s: %s was moved from line %d to line %d", m.ID, m.Subprocess, m.From, m.To)))
	details := a.Table()
	details.Indent = "  "
	details.Fact("no longer waits:", m.Withdrawn)
	if len(m.Closed) > 0 {
		details.Row("dropped:", "the failed "+strings.Join(m.Closed, ", "))
	}
	details.Flush()
	a.Warn(m.Warnings...)
}
