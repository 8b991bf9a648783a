package times

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/schedules"
)

func scheduleCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "schedule",
		Short:   "Start a script at recurring times",
		GroupID: command.GroupRun,
		Example: `  bose schedule add nightly report.spl "30 2 * * *"
  bose schedule list`,
	}
	cmd.AddCommand(scheduleAddCommand(a), scheduleEditCommand(a), scheduleListCommand(a),
		scheduleChange(a, "pause", "paused", "Stop a schedule from starting processes", schedules.Pause),
		scheduleChange(a, "resume", "resumed", "Let a paused schedule go on, without the times that have passed", schedules.Resume),
		scheduleChange(a, "remove", "removed", "Delete a schedule; the processes that it started live on", schedules.Remove))
	return cmd
}

func scheduleAddCommand(a *command.App) *cobra.Command {
	n := schedules.Definition{Missed: model.MissedRun, Overlap: model.OverlapSkip}
	cmd := &cobra.Command{
		Use:   "add NAME SCRIPT WHEN",
		Short: "Add a schedule",
		Long: `Add a schedule, which starts the newest version of SCRIPT at each of its times.
WHEN is a cron line or a Date::Manip recurrence, in quotes.`,
		Example: `  bose schedule add nightly report.spl "30 2 * * *"
  bose schedule add closing month_end.spl "0:1*0:-1:17:0:0*PWD" --calendar jp
  bose schedule add poll inbox.spl "@every 5m" --missed skip --data '{"box": "orders"}'`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) (err error) {
			n.Name, n.Script, n.When = args[0], args[1], args[2]
			n.Data, err = a.JSONArgument(n.Data, o.Settings.Limits.Trigger)
			if err != nil {
				return err
			}
			s, err := schedules.Add(ctx, o, n)
			return a.Result(s, err, "added "+s.Name+nextStart(s))
		}),
	}
	scheduleFlags(cmd, &n)
	return cmd
}

// scheduleFlags adds the flags that add and edit share.
func scheduleFlags(cmd *cobra.Command, n *schedules.Definition) {
	cmd.Flags().StringVar(&n.Calendar, "calendar", "", "count by the calendar `NAME`; a cron line then skips its days off")
	cmd.Flags().StringVar(&n.Data, "data", "", "`JSON` for flow_get_resume_data(); @FILE reads a file, and @- standard input")
	cmd.Flags().Var(&eitherValue[model.Missed]{&n.Missed, model.MissedRun, model.MissedSkip}, "missed",
		"after downtime, start one process for all the times that were missed, or none")
	cmd.Flags().Var(&eitherValue[model.Overlap]{&n.Overlap, model.OverlapSkip, model.OverlapAllow}, "overlap",
		"while the last process has not ended, skip a time, or start another beside it")
}

// eitherValue is a flag that takes one of two words.
type eitherValue[T ~string] struct {
	target     *T
	one, other T
}

func (e *eitherValue[T]) Type() string   { return string(e.one + "|" + e.other) }
func (e *eitherValue[T]) String() string { return string(*e.target) }

func (e *eitherValue[T]) Set(text string) error {
	word := T(strings.ToLower(text))
	if word != e.one && word != e.other {
		return fmt.Errorf("give %s or %s", e.one, e.other)
	}
	*e.target = word
	return nil
}

func scheduleChange(a *command.App, verb, done, short string, change func(context.Context, *ops.Ops, string, string) (schedules.Schedule, error)) *cobra.Command {
	var revision string
	cmd := &cobra.Command{
		Use:     verb + " NAME",
		Short:   short,
		Example: "  bose schedule " + verb + " nightly",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			s, err := change(ctx, o, args[0], revision)
			if err != nil {
				return err
			}
			line := done + " " + s.Name
			if verb == "resume" {
				line += nextStart(s)
			}
			return a.Result(s, nil, line)
		}),
	}
	revisionFlag(cmd, &revision)
	return cmd
}

func revisionFlag(cmd *cobra.Command, target *string) {
	cmd.Flags().StringVar(target, "revision", "", "refuse unless the schedule still has the `REVISION` that schedule list --json gave")
}

func scheduleTime(t time.Time) string {
	return t.Format("2006/01/02 15:04:05 ") + civil.ZoneName(t) + t.Format(" Mon")
}

func nextStart(s schedules.Schedule) string {
	if s.Next.IsZero() {
		return ""
	}
	return fmt.Sprintf(": %s next starts at %s", s.Script, scheduleTime(s.Next))
}

func scheduleListCommand(a *command.App) *cobra.Command {
	upcoming := schedules.DefaultUpcoming
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the schedules, with their next times",
		Example: "  bose schedule list\n  bose schedule list --next 12",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			schedules, err := schedules.List(ctx, o, upcoming)
			return a.Print(schedules, err, func() { showSchedules(a, schedules) })
		}),
	}
	command.CountFlag(cmd, &upcoming, "next", "give the next `N` times of each")
	return cmd
}

var scheduleColours = map[schedules.Status]screen.Colour{schedules.Paused: screen.Yellow, schedules.Finished: screen.Dim, schedules.Errored: screen.Red}

func showSchedules(a *command.App, schedules []schedules.Schedule) {
	t := a.Table("NAME", "SCRIPT", "WHEN", "STATUS", "NEXT", "LAST PROCESS")
	for _, s := range schedules {
		when := screen.Clip(s.When, 60)
		if s.Calendar != "" {
			when += " (" + s.Calendar + ")"
		}
		times := make([]string, max(1, len(s.Upcoming)))
		for i, at := range s.Upcoming {
			times[i] = scheduleTime(at)
		}
		t.Row(s.Name, s.Script, when, string(s.Status), times[0], lastRun(s))
		t.Paint(3, scheduleColours[s.Status])
		for _, at := range times[1:] {
			t.Row("", "", "", "", at, "")
		}
	}
	t.Flush()
	for _, s := range schedules {
		if s.Error != "" {
			a.Warnf("the schedule %q cannot start its script: %s", s.Name, s.Error)
		}
	}
}

func lastRun(s schedules.Schedule) string {
	var parts []string
	if s.LastProcess != "" {
		parts = append(parts, fmt.Sprintf("%s (%s)", s.LastProcess, s.LastStatus))
	}
	if s.Skipped > 0 {
		parts = append(parts, "skipped "+screen.Counted(s.Skipped, "time", "times"))
	}
	return strings.Join(parts, ", then ")
}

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
		n.Data, err = a.JSONArgument(n.Data, o.Settings.Limits.Trigger)
		if err != nil {
			return err
		}
		s, err := schedules.Edit(ctx, o, args[0], revision, edit)
		return a.Result(s, err, "edited "+s.Name+nextStart(s))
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
