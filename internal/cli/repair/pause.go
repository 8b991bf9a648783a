package repair

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

func pauseCommand(a *command.App) *cobra.Command {
	return pauseOrResume(a, true, verb{"pause", "pausing", "paused"}, &cobra.Command{
		Use:   "pause [ID]",
		Short: "Hold a process's triggers and new tries",
		Long: `Hold a process's triggers, and the new tries of its calls, until bose resume. It keeps
its status and its locks. A turn or a try that is under way ends first. Repairs still
apply, and a cancel ends the pause.`,
		Example: `  bose pause odr_1
  bose pause --script order.spl --status sleeping`,
	})
}

func resumeCommand(a *command.App) *cobra.Command {
	return pauseOrResume(a, false, verb{"resume", "resuming", "resumed"}, &cobra.Command{
		Use:   "resume [ID]",
		Short: "Let a paused process go on",
		Long:  "Let a paused process go on. The triggers that were held apply in their order.",
		Example: `  bose resume odr_1
  bose resume --all`,
	})
}

func pauseOrResume(a *command.App, paused bool, v verb, cmd *cobra.Command) *cobra.Command {
	var bulk bulkFlags
	var seen model.Seen
	cmd.GroupID = command.GroupOperate
	cmd.PreRunE = func(cmd *cobra.Command, ids []string) error { return bulk.check(cmd, ids, seen) }
	cmd.RunE = bulk.withOps(a, func(ctx context.Context, o *ops.Ops, args []string) error {
		warn := func(p repairs.Pause) {
			if p.Running {
				a.Warnf("a turn of %q that began before the pause has not ended; no other will follow it", p.ID)
			}
		}
		if !bulk.single() {
			return runBulk(a, &bulk, args, v, func(b repairs.Bulk, emit func(repairs.Pause)) (repairs.Tally, error) {
				return repairs.PauseAll(ctx, o, b, paused, func(p repairs.Pause) { warn(p); emit(p) })
			})
		}
		p, err := repairs.SetPaused(ctx, o, args[0], seen, paused, a.Operator())
		if err != nil {
			return err
		}
		warn(p)
		switch {
		case p.Changed:
			return a.Result(p, nil, p.ID+": "+v.done)
		case paused:
			return a.Result(p, nil, p.ID+": was paused already")
		}
		return a.Result(p, nil, p.ID+": was not paused")
	})
	bulk.add(cmd)
	command.SerialFlag(cmd, &seen)
	return cmd
}
