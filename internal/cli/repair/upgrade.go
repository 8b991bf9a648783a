package repair

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

func upgradeCommand(a *command.App) *cobra.Command {
	plan := repairs.UpgradePlan{Patience: 10 * time.Second}
	var choices choiceFlags
	cmd := &cobra.Command{
		Use:   "upgrade [ID...]",
		Short: "Move live processes to another version of their script",
		Long: `Move live processes to another version of their script.

Every call in progress goes on from the matching place of the new code, and
variables move by name. One whose initialiser is a changed constant gets the new
value, unless the process has changed it. Where a place or a value is in doubt,
that process is refused, and the error names the flag that settles it.
A dispatcher does the move: without one, it stays queued.`,
		GroupID: command.GroupOperate,
		Example: `  bose upgrade --script order.spl --dry-run
  bose upgrade odr_1 odr_2 --to 3
  bose upgrade odr_1 --map 14=17 --value fee=120`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if (len(args) > 0) == (plan.Script != "") {
				return command.Usagef("upgrade needs either IDs or --script NAME")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			plan.IDs = args
			var err error
			if plan.Choices, err = choices.choices(a, o.Settings.Limits.Trigger); err != nil {
				return err
			}
			bar := a.Progress("Upgrading")
			moves, err := repairs.Upgrade(ctx, o, plan, a.Operator(), bar.Update)
			bar.Finish()
			if err != nil && len(moves) == 0 {
				return err
			}
			if reportErr := reportMoves(a, moves); err == nil {
				err = reportErr
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&plan.Script, "script", "", "upgrade every live process of the script `NAME`")
	command.CountFlag(cmd, &plan.To, "to", "move to version `N`, not the newest")
	command.CountFlag(cmd, &plan.Seen.Version, "from", "refuse a process that is not on version `N`")
	choices.add(cmd)
	command.SerialFlag(cmd, &plan.Seen)
	cmd.Flags().BoolVar(&plan.DryRun, "dry-run", false, "say what would happen, and change nothing")
	command.DurationFlag(cmd, &plan.Patience, "timeout", "how long to wait for a running dispatcher to do it")
	return cmd
}

func reportMoves(a *command.App, moves []repairs.Move) error {
	if !a.JSON {
		printMoves(a, moves)
	} else if err := a.PrintJSON(moves); err != nil {
		return err
	}
	refused := slices.DeleteFunc(slices.Clone(moves), func(m repairs.Move) bool { return m.Outcome != repairs.MoveRefused })
	switch {
	case len(refused) == 0:
		return nil
	case len(moves) == 1:
		return fmt.Errorf("%q stays on version %d: %s", moves[0].ID, moves[0].From, moves[0].Error)
	}
	return fmt.Errorf("%d of the %d processes cannot be upgraded, and each of those stays on its version", len(refused), len(moves))
}

// printMoves groups the processes by where they stand, and by what happens to them.
func printMoves(a *command.App, moves []repairs.Move) {
	type group struct {
		first repairs.Move
		count int
		ids   []string
	}
	const idsShown = 3
	say := func(format string, args ...any) {
		fmt.Fprintln(a.Stdout, screen.Printable(fmt.Sprintf(format, args...)))
	}
	var groups []*group
	byFate := map[string]*group{}
	for _, m := range moves {
		fate := fmt.Sprint(m.Script, m.From, m.To, m.Outcome, m.Error, m.UpgradeReport)
		if byFate[fate] == nil {
			byFate[fate] = &group{first: m}
			groups = append(groups, byFate[fate])
		}
		g := byFate[fate]
		if g.count++; g.count <= idsShown {
			g.ids = append(g.ids, m.ID)
		}
	}
	if len(moves) == 0 {
		say("no live process to upgrade")
	}
	for _, g := range groups {
		m, who := g.first, strings.Join(g.ids, ", ")
		if g.count > idsShown {
			who += fmt.Sprintf(" and %d more", g.count-idsShown)
		}
		say("%d %s, version %d -> %d (%s)", g.count, describeMove(m), m.From, m.To, who)
		if m.Error != "" && len(moves) > 1 {
			say("  %s", m.Error)
		}
		if len(m.Renewed) > 0 {
			say("  new values:    %s", strings.Join(m.Renewed, ", "))
		}
		for _, statement := range m.Skipped {
			say("  will not run:  %s", statement)
		}
		for _, warning := range m.Warnings {
			a.Warnf("%s: %s", who, warning)
		}
	}
}

func describeMove(m repairs.Move) string {
	var places []string
	for _, place := range m.Places {
		where := "line "
		if place.File != m.Script {
			where = place.File + ":"
		}
		places = append(places, fmt.Sprintf("%s%d -> %d", where, place.From, place.To))
	}
	if len(places) == 0 {
		return string(m.Outcome)
	}
	return "at " + strings.Join(places, ", ") + ": " + string(m.Outcome)
}
