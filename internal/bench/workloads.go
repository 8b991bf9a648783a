package bench

import (
	"cmp"
	"slices"
	"time"

	"github.com/bose-workflow/bose/dispatcher"
)

const (
	trivial  flow = "trivial"  // gives its input plus 1
	approval flow = "approval" // waits for a signal, and gives that plus 1
	fanOut   flow = "fanout"   // runs as many durable steps as its input, and sums their indexes
	loop     flow = "loop"     // sums as many signals as its input
	sleeper  flow = "sleeper"  // sleeps until dawn, then gives its input plus 1
	waiter   flow = "waiter"   // frees the lock of its start, and gives its input plus 1
)

const (
	branches = 10
	settle   = 20 * time.Millisecond // lets a process reach its wait
	patience = time.Minute           // W4 takes no more samples after this
)

// rate times phases from the first start until the last end has committed.
func (r *rig) rate(n int, phases ...func(i int) error) (float64, error) {
	if err := r.launch(dispatcher.Options{}); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := each(n, phases...); err != nil {
		return 0, err
	}
	rate := float64(n) / time.Since(began).Seconds()
	return rate, r.shutDown()
}

func (r *rig) throughput(suffix string, n int, phases ...func(i int) error) error {
	rate, err := r.rate(n, phases...)
	if err != nil {
		return err
	}
	return r.report(suffix, n, rate, "workflows/s")
}

func measureTrivial(r *rig, n int) error {
	return r.throughput("", n,
		func(i int) error { return r.start(trivial, i, i, "") },
		func(i int) error { return r.expect(trivial, i, i+1) })
}

func measureApprovals(r *rig, n int) error { return r.throughput("", n, r.approvalPhases(0)...) }

// approvalPhases are those of W2, with process ids that count from first.
func (r *rig) approvalPhases(first int) []func(i int) error {
	return []func(i int) error{
		func(i int) error { return r.start(approval, first+i, 0, "") },
		func(i int) error { return r.signal(approval, first+i, i) },
		func(i int) error { return r.expect(approval, first+i, i+1) },
	}
}

func measureFanOuts(r *rig, n int) error {
	return r.throughput("", n,
		func(i int) error { return r.start(fanOut, i, branches, "") },
		func(i int) error { return r.expect(fanOut, i, branches*(branches-1)/2) })
}

func measureLocalWakeUps(r *rig, samples int) error {
	if err := r.launch(dispatcher.Options{}); err != nil {
		return err
	}
	return r.wakeUps(samples)
}

func measureRemoteWakeUps(r *rig, samples int) error {
	if _, err := r.launchApart(); err != nil {
		return err
	}
	return r.wakeUps(samples)
}

// wakeUps times single processes from their signal to their end.
func (r *rig) wakeUps(samples int) error {
	var ms []float64
	for i, first := 0, time.Now(); i < samples && time.Since(first) < patience; i++ {
		if err := r.start(approval, i, 0, ""); err != nil {
			return err
		}
		time.Sleep(settle)
		took, err := r.signalToEnd(approval, i, i, i+1)
		if err != nil {
			return err
		}
		ms = append(ms, took)
	}
	return cmp.Or(r.report("-p50", len(ms), percentile(ms, 50), "ms"), r.report("-p99", len(ms), percentile(ms, 99), "ms"))
}

func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)*p-1)/100]
}

func (r *rig) signalToEnd(f flow, i, value, want int) (ms float64, err error) {
	began := time.Now()
	if err := r.signal(f, i, value); err != nil {
		return 0, err
	}
	err = r.expect(f, i, want)
	return millis(began), err
}

// measureColdResume times the last signal of a long loop, sent as soon as a new dispatcher is up.
func measureColdResume(r *rig, history int) error {
	last, oneLeft := history+1, make(cue, 1)
	if err := cmp.Or(r.launch(dispatcher.Options{Output: oneLeft}), r.start(loop, 0, last, "")); err != nil {
		return err
	}
	for i := 1; i < last; i++ {
		if err := r.signal(loop, 0, i); err != nil {
			return err
		}
	}
	if err := oneLeft.wait(r.ctx); err != nil {
		return err
	}
	time.Sleep(settle)
	if err := cmp.Or(r.shutDown(), r.launch(dispatcher.Options{})); err != nil {
		return err
	}
	ms, err := r.signalToEnd(loop, 0, last, last*(last+1)/2)
	if err != nil {
		return err
	}
	return r.report("", history, ms, "ms")
}
