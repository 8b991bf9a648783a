package repair

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

func upgradeCommand(a *command.App) *cobra.Command {
	var bulk bulkFlags
	var seen model.Seen
	var upgrade upgradeFlags
	cmd := &cobra.Command{
		Use:   "upgrade [ID...]",
		Short: "Move live processes to another version of their script",
		Long: `Move live processes to another version of their script.

Every call in progress goes on from the matching place of the new code, and
variables move by name. One whose initialiser is a changed constant gets the new
value, unless the process has changed it. Where a place or a value is in doubt,
that process is refused, and the error names the flag that settles it.
After exit code 0, the next instruction that each process runs is the new version's.`,
		GroupID: command.GroupOperate,
		Example: `  bose upgrade --script order.spl --dry-run
  bose upgrade odr_1 odr_2 --to 3
  bose upgrade odr_1 --map 14=17 --value fee=120`,
		PreRunE: func(cmd *cobra.Command, ids []string) error { return bulk.check(cmd, ids, seen) },
		RunE: bulk.withOps(a, func(ctx context.Context, o *ops.Ops, ids []string) error {
			return upgrade.run(ctx, a, o, ids, repairs.UpgradePlan{Bulk: bulk.Bulk, Seen: seen})
		}),
	}
	upgrade.add(cmd)
	bulk.add(cmd)
	command.SerialFlag(cmd, &seen)
	return cmd
}

// upgradeFlags are those that upgrade and retry --upgrade share.
type upgradeFlags struct {
	set      *pflag.FlagSet
	to, from int
	patience time.Duration
	choices  repairs.TypedChoices
}

func (f *upgradeFlags) add(cmd *cobra.Command) {
	own := new(cobra.Command)
	f.set, f.patience = own.Flags(), repairs.UsualPatience
	command.CountFlag(own, &f.to, "to", "move to version `N`, not the newest")
	command.CountFlag(own, &f.from, "from", "refuse a process that is not on version `N`")
	command.DurationFlag(own, &f.patience, "timeout", "how long to wait for an upgrade that a dispatcher has to make")
	addChoiceFlags(f.set, &f.choices)
	cmd.Flags().AddFlagSet(f.set)
}

// given names one of the flags that was given, or is "".
func (f *upgradeFlags) given() (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = flag.Name
		}
	})
	return name
}

// run completes a plan with the flags, carries it out, and prints the results.
func (f *upgradeFlags) run(ctx context.Context, a *command.App, o *ops.Ops, ids []string, plan repairs.UpgradePlan) (err error) {
	plan.Choices, err = readChoices(a, f.choices, o.Settings.Limits.Trigger)
	if err != nil {
		return err
	}
	bar, list := a.Progress("upgrading"), command.NewList[repairs.Upgraded](a)
	plan.IDs, plan.To, plan.Seen.Version, plan.Patience, plan.By, plan.Progress = ids, f.to, f.from, f.patience, a.Operator(), bar.Update
	oneObject := plan.Retry && len(ids) == 1 // as from any retry of one process
	var summary repairs.UpgradeSummary
	err = repairs.Upgrade(ctx, o, plan, func(u repairs.Upgraded) {
		summary.Add(u)
		if oneObject {
			_ = a.Result(u, nil, "") // Run reports a failure of standard output
			return
		}
		list.Add(u)
	})
	bar.Finish()
	if !oneObject {
		list.End(err)
	}
	if !a.JSON && (err == nil || summary.Count > 0) {
		printUpgrades(a, &summary, plan)
	}
	if err != nil {
		return err
	}
	return upgradeFailure(&summary, plan)
}
