package bench

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// measureUpgrade times the upgrade of n sleepers to a version in which their wait has moved. It then
// wakes them, and checks that each gives the new version's result.
func measureUpgrade(r *rig, n int) error {
	const script = "bench_sleeper.spl"
	if err := r.putToSleep(n); err != nil {
		return err
	}
	old, _ := scripts.ReadFile("scripts/" + script) // it is embedded
	changed := "var step = 2;\n" + strings.Replace(string(old), "input + 1", "input + step", 1)
	if _, err := r.client.Compile(r.ctx, script, []byte(changed)); err != nil {
		return err
	}
	o, err := ops.Open(r.ctx, r.settings, ops.Options{})
	if err != nil {
		return err
	}
	defer o.Close()
	plan := repairs.UpgradePlan{Bulk: repairs.Bulk{Selection: repairs.Selection{Script: script}, By: "bench"}}
	var summary repairs.UpgradeSummary
	rate, peak, err := rateAndPeak(n, func() error { return repairs.Upgrade(r.ctx, o, plan, summary.Add) })
	if err != nil {
		return err
	}
	if summary.Count != n || summary.Refused+summary.Queued > 0 {
		return fmt.Errorf("of %d sleepers, %d were found, %d refused and %d left queued", n, summary.Count, summary.Refused, summary.Queued)
	}
	if err := r.wakeSleepers(); err != nil {
		return err
	}
	if err := each(n, func(i int) error { return r.expect(sleeper, i, i+2) }); err != nil {
		return err
	}
	return cmp.Or(r.report("", n, rate, "processes/s"), r.report("-memory", n, peak, "MB"))
}
