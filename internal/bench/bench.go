// Package bench measures BOSE on workloads that other engines can run too.
//
// Everything goes through the public client and the real dispatcher, with default
// settings and every commit synced. Every result is checked, and a wrong one ends
// the run.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A Figure is one measurement.
type Figure struct {
	Engine   string  `json:"engine"`
	Store    string  `json:"store"`
	Workload string  `json:"workload"`
	N        int     `json:"n"`
	Value    float64 `json:"value"`
	Unit     string  `json:"unit"`
}

// Options say what to measure.
type Options struct {
	DB      string   // a store's URL; "" gives each workload a temporary SQLite file
	Only    []string // none means W1 to W5
	N       int      // replaces each workload's own size, if it has one
	Program string   // the bose program, for the workloads that run it
	Report  func(Figure) error
	// Progress is called before each workload.
	Progress func(done, total int)
}

type workload struct {
	name string
	size int // the default of N; 0 if N does not apply
	run  func(r *rig, n int) error
}

var workloads = []workload{
	{"W1", 1000, measureTrivial},
	{"W2", 1000, measureApprovals},
	{"W3", 1000, measureFanOuts},
	{"W4", 2000, measureLocalWakeUps},
	{"W5", 0, func(r *rig, _ int) error { return measureColdResume(r, 2000) }},
	{"W4-remote", 2000, measureRemoteWakeUps},
	{"W5-long", 20_000, measureColdResume},
	{"fib", 0, measureFib},
	{"loop", 10_000_000, measureLoop},
	{"map", 1_000_000, measureTable},
	{"sleepers", 1_000_000, measureSleepers},
	{"timers", 100_000, measureTimers},
	{"upgrade", 100_000, measureUpgrade},
	{"find", 1_000_000, measureFinding},
	{"forks", 10_000, measureForks},
	{"batch", 100_000, growth(sumIndexes(batch))},
	{"forks-woken", 10_000, growth(wakeOneByOne)},
	{"forks-locked", 10_000, growth(sumIndexes(locked))},
	{"forks-failing", 10_000, growth(failAll)},
	{"waiters", 10_000, measureWaiters},
	{"start-behind", 50_000, measureStartBehind},
	{"call-behind", 5000, measureCallBehind},
	{"shell", 100, measureShell},
	{"explore", 1000, measureExplorer},
}

// standard is how many of the workloads run when none is named.
const standard = 5

// deadline is when a workload that is still running counts as stuck.
const deadline = 30 * time.Minute

// Names lists the workloads.
func Names() []string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.name
	}
	return names
}

// Check says what is wrong with the choice of workloads.
func (o Options) Check() error {
	for _, name := range o.Only {
		if !slices.Contains(Names(), name) {
			return fmt.Errorf("there is no workload %q: choose from %s", name, strings.Join(Names(), ", "))
		}
	}
	if o.N < 0 {
		return fmt.Errorf("the size is %d: give 1 or more", o.N)
	}
	return nil
}

// Run measures the workloads, one after another.
func Run(ctx context.Context, o Options) error {
	chosen := workloads[:standard]
	if len(o.Only) > 0 {
		chosen = slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !slices.Contains(o.Only, w.name) })
	}
	for i, w := range chosen {
		o.Progress(i, len(chosen))
		if err := measure(ctx, o, w); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

func measure(ctx context.Context, o Options, w workload) error {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	r, err := newRig(ctx, o, w.name)
	if err != nil {
		return err
	}
	return cmp.Or(w.run(r, cmp.Or(o.N, w.size)), r.close())
}

// report gives a figure of the rig's workload, whose name suffix extends.
func (r *rig) report(suffix string, n int, value float64, unit string) error {
	return r.Report(Figure{"bose", r.driver, r.workload + suffix, n, math.Round(value*100) / 100, unit})
}

func millis(since time.Time) float64 { return time.Since(since).Seconds() * 1000 }
