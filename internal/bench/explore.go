package bench

import (
	"cmp"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/explore"
)

// saga is a copy of the example, since an embedded file must be under its package.
const saga = "scripts/order_saga.spl"

// measureExplorer explores the order saga with n different orders, its message and a cancel. It counts
// states against the clock, and against the processor time of the whole program, which other work disturbs less.
func measureExplorer(r *rig, n int) error {
	calendars, err := calendar.Open(calendar.Settings{})
	if err != nil {
		return err
	}
	text, _ := scripts.ReadFile(saga) // embedded
	subject := explore.Subject{Source: engine.Source{Path: saga, Text: text}, Settings: config.New(r.home, config.DB{}), Calendars: calendars, Start: time.Now()}
	plan := explore.Plan{Messages: []explore.Message{{Name: "picked_up"}}, Cancel: true, MaxStates: 1000 * n}
	for i := range n {
		plan.Data = append(plan.Data, fmt.Sprintf(`{"shop": "http://shop.test", "item": "tea", "amount": %d}`, i))
	}
	runtime.GC()
	began, usedBefore := time.Now(), processorTime()
	report, err := explore.Run(r.ctx, subject, plan)
	took, used := time.Since(began), processorTime()-usedBefore
	if err != nil {
		return err
	}
	if !report.Complete || len(report.Findings) > 0 {
		return fmt.Errorf("the search found %v, and its cut is %q", report.Findings, report.Cut)
	}
	r.driver = "none"
	states := float64(report.States)
	return cmp.Or(r.report("", n, states/took.Seconds(), "states/s"), r.report("-cpu", n, states/used.Seconds(), "states/s"))
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for another first argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
