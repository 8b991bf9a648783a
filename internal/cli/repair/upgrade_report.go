package repair

import (
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// upgradeFailure gives the error of a run after which some process is not as it was asked for, or else nil.
func upgradeFailure(s *repairs.UpgradeSummary, plan repairs.UpgradePlan) error {
	switch {
	case s.Refused > 0 && s.Count == 1:
		u := s.Groups[0].First
		return fmt.Errorf("%q stays on version %d: %s", u.ID, u.From, u.Error)
	case s.Refused > 0:
		return fmt.Errorf("%d of the %d processes cannot be upgraded, and each of those stays on its version", s.Refused, s.Count)
	case s.TimedOut > 0:
		err := fmt.Errorf("%s still queued after %v, and old code may run until a dispatcher gets to it; a refusal will show in bose status",
			screen.Counted(s.TimedOut, "upgrade is", "upgrades are"), plan.Patience)
		return command.ExitWith(command.ExitTimeout, err)
	case plan.Retry && s.Queued > 0:
		err := fmt.Errorf("%s not retried, since only a dispatcher can make the upgrade, and none runs: start one, then retry",
			screen.Counted(s.Queued, "process was", "processes were"))
		return command.WithHints(err, command.Offer("start one", "dispatcher"))
	case plan.Retry && len(plan.IDs) > 0 && s.Retried < s.Count:
		return fmt.Errorf("%q is on the new version, but was not retried: its incidents have changed meanwhile", plan.IDs[0])
	}
	return nil
}

func printUpgrades(a *command.App, s *repairs.UpgradeSummary, plan repairs.UpgradePlan) {
	say := func(format string, args ...any) {
		fmt.Fprintln(a.Stdout, screen.Printable(fmt.Sprintf(format, args...)))
	}
	if s.Count == 0 {
		say("no live process to upgrade")
	}
	for _, g := range s.Groups {
		u, who := g.First, someOf(g.IDs, g.Count)
		say("%d %s, version %d -> %d (%s)", g.Count, describeUpgrade(u), u.From, u.To, who)
		if u.Error != "" && s.Count > 1 {
			say("  %s", u.Error)
		}
		if len(u.Renewed) > 0 {
			say("  new values:    %s", strings.Join(u.Renewed, ", "))
		}
		for _, statement := range u.Skipped {
			say("  will not run:  %s", statement)
		}
		for _, warning := range u.Warnings {
			a.Warnf("%s: %s", who, warning)
		}
	}
	if s.Queued > s.TimedOut {
		a.Warnf("no dispatcher runs; the next makes the queued upgrades before anything else, and pauses a process whose upgrade it refuses")
	}
	switch retried := screen.Counted(s.Retried, "process", "processes"); {
	case plan.Retry && plan.DryRun:
		say("would retry %s", retried)
	case plan.Retry:
		say("retried %s", retried)
	}
}

func describeUpgrade(u repairs.Upgraded) string {
	var places []string
	for _, place := range u.Places {
		where := "line "
		if place.File != u.Script {
			where = place.File + ":"
		}
		places = append(places, fmt.Sprintf("%s%d -> %d", where, place.From, place.To))
	}
	if len(places) == 0 {
		return string(u.Outcome)
	}
	return "at " + strings.Join(places, ", ") + ": " + string(u.Outcome)
}
