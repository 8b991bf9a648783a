package times

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/schedules"
)

func scheduleEditCommand(a *command.App) *cobra.Command {
	var n schedules.Definition
	var revision string
	var noCalendar, noData bool
	cmd := &cobra.Command{
		Use:   "edit NAME [WHEN]",
		Short: "Change a schedule, which keeps its last process",
		Long: `Change the parts of a schedule that are given. It keeps its pause and its last
process, so --overlap skip still waits for that. New times count from now.`,
		Example: `  bose schedule edit nightly "0 3 * * *"
  bose schedule edit nightly --calendar jp --overlap allow`,
	}
	cmd.RunE = a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) (err error) {
		edit := schedules.Changes{
			Script: ifGiven(cmd, "script", &n.Script), When: ifGiven(cmd, "when", &n.When),
			Calendar: ifGiven(cmd, "calendar", &n.Calendar), Data: ifGiven(cmd, "data", &n.Data),
			Missed: ifGiven(cmd, "missed", &n.Missed), Overlap: ifGiven(cmd, "overlap", &n.Overlap),
		}
		if noCalendar && edit.Calendar != nil || noData && edit.Data != nil {
			return command.Usagef("a part is both given and removed: leave one of the two flags out")
		}
		if noCalendar {
			edit.Calendar = new("")
		}
		if noData {
			edit.Data = new("")
		}
		if len(args) > 1 {
			if edit.When != nil {
				return command.Usagef("WHEN is given twice: leave out --when")
			}
			edit.When = &args[1]
		}
		if n.Data, err = a.JSONArgument(n.Data, o.Settings.Limits.Trigger); err != nil {
			return err
		}
		s, err := schedules.Edit(ctx, o, args[0], revision, edit)
		if err != nil {
			return err
		}
		return a.Result(s, "edited "+s.Name+nextStart(s))
	})
	cmd.Flags().StringVar(&n.Script, "script", "", "start the script `NAME`")
	cmd.Flags().StringVar(&n.When, "when", "", "start it at the times of `WHEN`, which may also follow the name")
	scheduleFlags(cmd, &n)
	cmd.Flags().BoolVar(&noCalendar, "no-calendar", false, "remove its calendar")
	cmd.Flags().BoolVar(&noData, "no-data", false, "remove its data")
	revisionFlag(cmd, &revision)
	return cmd
}

// ifGiven gives a flag's value, or nil if the flag was left out.
func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}
