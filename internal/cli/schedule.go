package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(scheduleCommand) }

func scheduleCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "schedule",
		Short:   "Start a script at recurring times",
		GroupID: groupRun,
		Example: `  bose schedule add nightly report.spl "30 2 * * *"
  bose schedule list`,
	}
	cmd.AddCommand(scheduleAddCommand(a), scheduleEditCommand(a), scheduleListCommand(a),
		a.scheduleChange("pause", "paused", "Stop a schedule from starting processes", (*ops.Ops).PauseSchedule),
		a.scheduleChange("resume", "resumed", "Let a paused schedule go on, without the times that have passed", (*ops.Ops).ResumeSchedule),
		a.scheduleChange("remove", "removed", "Delete a schedule; the processes that it started live on", (*ops.Ops).RemoveSchedule))
	return cmd
}

func scheduleAddCommand(a *app) *cobra.Command {
	n := ops.NewSchedule{Missed: model.MissedRun, Overlap: model.OverlapSkip}
	cmd := &cobra.Command{
		Use:   "add NAME SCRIPT WHEN",
		Short: "Add a schedule",
		Long: `Add a schedule, which starts the newest version of SCRIPT at each of its times.
WHEN is a cron line or a Date::Manip recurrence, in quotes.`,
		Example: `  bose schedule add nightly report.spl "30 2 * * *"
  bose schedule add closing month_end.spl "0:1*0:-1:17:0:0*PWD" --calendar jp
  bose schedule add poll inbox.spl "@every 5m" --missed skip --data '{"box": "orders"}'`,
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) (err error) {
			n.Name, n.Script, n.When = args[0], args[1], args[2]
			if n.Data, err = a.jsonArgument(n.Data, o.Settings().Limits.Trigger); err != nil {
				return err
			}
			s, err := o.AddSchedule(ctx, n)
			if err != nil {
				return err
			}
			return a.result(s, "added "+s.Name+nextStart(s))
		}),
	}
	scheduleFlags(cmd, &n)
	return cmd
}

// scheduleFlags adds the flags that add and edit share.
func scheduleFlags(cmd *cobra.Command, n *ops.NewSchedule) {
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

func (a *app) scheduleChange(verb, done, short string, change func(*ops.Ops, context.Context, string, string) (ops.Schedule, error)) *cobra.Command {
	var revision string
	cmd := &cobra.Command{
		Use:     verb + " NAME",
		Short:   short,
		Example: "  bose schedule " + verb + " nightly",
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			s, err := change(o, ctx, args[0], revision)
			if err != nil {
				return err
			}
			line := done + " " + s.Name
			if verb == "resume" {
				line += nextStart(s)
			}
			return a.result(s, line)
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

func nextStart(s ops.Schedule) string {
	if s.Next.IsZero() {
		return ""
	}
	return fmt.Sprintf(": %s next starts at %s", s.Script, scheduleTime(s.Next))
}

func scheduleListCommand(a *app) *cobra.Command {
	upcoming := ops.DefaultUpcoming
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the schedules, with their next times",
		Example: "  bose schedule list\n  bose schedule list --next 12",
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			schedules, err := o.Schedules(ctx, upcoming)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(schedules)
			}
			a.showSchedules(schedules)
			return nil
		}),
	}
	countFlag(cmd, &upcoming, "next", "give the next `N` times of each")
	return cmd
}

var scheduleColours = map[ops.ScheduleStatus]colour{ops.SchedulePaused: yellow, ops.ScheduleFinished: dim, ops.ScheduleErrored: red}

func (a *app) showSchedules(schedules []ops.Schedule) {
	t := a.table("NAME", "SCRIPT", "WHEN", "STATUS", "NEXT", "LAST PROCESS")
	for _, s := range schedules {
		when := clip(s.When, 60)
		if s.Calendar != "" {
			when += " (" + s.Calendar + ")"
		}
		times := make([]string, max(1, len(s.Upcoming)))
		for i, at := range s.Upcoming {
			times[i] = scheduleTime(at)
		}
		t.row(s.Name, s.Script, when, string(s.Status), times[0], lastRun(s))
		t.paint(3, scheduleColours[s.Status])
		for _, at := range times[1:] {
			t.row("", "", "", "", at, "")
		}
	}
	t.flush()
	for _, s := range schedules {
		if s.Error != "" {
			a.warnf("the schedule %q cannot start its script: %s", s.Name, s.Error)
		}
	}
}

func lastRun(s ops.Schedule) string {
	var parts []string
	if s.LastProcess != "" {
		parts = append(parts, fmt.Sprintf("%s (%s)", s.LastProcess, s.LastStatus))
	}
	if s.Skipped > 0 {
		parts = append(parts, "skipped "+counted(s.Skipped, "time", "times"))
	}
	return strings.Join(parts, ", then ")
}
