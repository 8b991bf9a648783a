package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(upgradeCommand) }

func upgradeCommand(a *app) *cobra.Command {
	plan := ops.UpgradePlan{Patience: 10 * time.Second}
	cmd := &cobra.Command{
		Use:   "upgrade [ID...]",
		Short: "Move live processes to another version of their script",
		Long: `Move live processes to another version of their script.

Calls in progress and closures finish on the old code; every later call by name
runs the new. Globals keep their values, and new ones are initialised.
A dispatcher does the move: without one, it stays queued.`,
		GroupID: groupOperate,
		Example: `  bose upgrade --script order.spl --dry-run
  bose upgrade odr_1 odr_2 --to 3`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if (len(args) > 0) == (plan.Script != "") {
				return usagef("upgrade needs either IDs or --script NAME")
			}
			return nil
		},
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			plan.IDs = args
			bar := a.progress("Upgrading")
			moves, err := o.Upgrade(ctx, plan, a.operator(), bar.update)
			bar.finish()
			if err != nil && len(moves) == 0 {
				return err
			}
			if reportErr := a.reportMoves(moves); err == nil {
				err = reportErr
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&plan.Script, "script", "", "upgrade every live process of the script `NAME`")
	countFlag(cmd, &plan.To, "to", "move to version `N`, not the newest")
	countFlag(cmd, &plan.Seen.Version, "from", "refuse a process that is not on version `N`")
	serialFlag(cmd, &plan.Seen)
	cmd.Flags().BoolVar(&plan.DryRun, "dry-run", false, "say what would happen, and change nothing")
	durationFlag(cmd, &plan.Patience, "timeout", "how long to wait for a running dispatcher to do it")
	return cmd
}

func (a *app) reportMoves(moves []ops.Move) error {
	refused := 0
	t := a.table("ID", "FROM", "TO", "OUTCOME")
	for _, m := range moves {
		outcome := string(m.Outcome)
		if m.Outcome == ops.MoveRefused {
			refused++
			outcome += ": " + m.Error
		}
		t.row(m.ID, fmt.Sprint(m.From), fmt.Sprint(m.To), outcome)
	}
	if !a.json {
		t.flush()
		a.warnOfMoves(moves)
	} else if err := a.printJSON(moves); err != nil {
		return err
	}
	switch {
	case refused == 0:
		return nil
	case len(moves) == 1:
		return fmt.Errorf("%q stays on version %d: %s", moves[0].ID, moves[0].From, moves[0].Error)
	}
	return fmt.Errorf("%d of the %d processes cannot be upgraded, and each of those stays on its version", refused, len(moves))
}

// warnOfMoves gives each warning once, however many processes share it.
func (a *app) warnOfMoves(moves []ops.Move) {
	var order []string
	ids := map[string][]string{}
	for _, m := range moves {
		for _, warning := range m.Warnings {
			if ids[warning] == nil {
				order = append(order, warning)
			}
			ids[warning] = append(ids[warning], m.ID)
		}
	}
	for _, warning := range order {
		who := ids[warning][0]
		if others := len(ids[warning]) - 1; others > 0 {
			who += " and " + counted(others, "other", "others")
		}
		a.warnf("%s: %s", who, warning)
	}
}
