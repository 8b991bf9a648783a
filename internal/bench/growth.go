package bench

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/dispatcher"
)

const (
	batch   flow = "batch"   // runs a flow_map over as many rows as its input, and sums their ids
	woken   flow = "woken"   // forks as many sleepers as its input, and sums their signals
	locked  flow = "locked"  // forks as many holders of one lock as its input, and sums their indexes
	failing flow = "failing" // forks as many subprocesses as its input, which all fail
)

// An expense is what a piece of work took of this program.
type expense struct{ ms, cpuMS, megabytes float64 }

// growth measures the work of one process at a tenth of its size and at its size, each on a store of its own.
func growth(work func(r *rig, n int) error) func(r *rig, n int) error {
	return func(r *rig, n int) error {
		other, err := newRig(r.ctx, r.given, r.workload)
		if err != nil {
			return err
		}
		small, err := other.cost(max(n/10, 1), work)
		if err := cmp.Or(err, other.close()); err != nil {
			return err
		}
		large, err := r.cost(n, work)
		if err != nil {
			return err
		}
		return cmp.Or(
			r.report("-growth", n, large.ms/small.ms, "times"),
			r.report("-cpu-growth", n, large.cpuMS/max(small.cpuMS, 1), "times"),
			r.report("-written-growth", n, large.megabytes/small.megabytes, "times"))
	}
}

// cost runs work, and reports what it took. What this program writes goes to the store's files, or to its server.
func (r *rig) cost(n int, work func(r *rig, n int) error) (expense, error) {
	before, err := r.costSoFar()
	if err != nil {
		return expense{}, err
	}
	began := time.Now()
	if err := cmp.Or(work(r, n), r.shutDown()); err != nil {
		return expense{}, err
	}
	took := millis(began)
	after, err := r.costSoFar()
	c := expense{took, after.cpuMS - before.cpuMS, after.megabytes - before.megabytes}
	if err != nil {
		return c, err
	}
	return c, cmp.Or(r.report("", n, c.ms, "ms"), r.report("-cpu", n, c.cpuMS, "ms"), r.report("-written", n, c.megabytes, "MB"))
}

// costSoFar first closes the store and opens it again. SQLite then copies its log into
// the file, so that those bytes count for the work that caused them, however few they are.
func (r *rig) costSoFar() (expense, error) {
	if err := cmp.Or(r.client.Close(), r.connect()); err != nil {
		return expense{}, err
	}
	self, err := procfs.Self()
	if err != nil {
		return expense{}, err
	}
	stat, errStat := self.Stat()
	io, errIO := self.IO()
	return expense{cpuMS: 1000 * stat.CPUTime(), megabytes: float64(io.WChar) / megabyte}, cmp.Or(errStat, errIO)
}

// sumIndexes runs one process of a flow that gives the sum of the numbers below its input.
func sumIndexes(f flow) func(r *rig, n int) error {
	return func(r *rig, n int) error {
		if err := cmp.Or(r.launch(dispatcher.Options{}), r.start(f, 0, n, "")); err != nil {
			return err
		}
		return r.expect(f, 0, n*(n-1)/2)
	}
}

// wakeOneByOne sends each signal only once the turn for the one before has committed. It skips about among the forks.
func wakeOneByOne(r *rig, n int) error {
	next := make(cue, 1)
	if err := cmp.Or(r.launch(dispatcher.Options{Output: next}), r.start(woken, 0, n, "")); err != nil {
		return err
	}
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(n) {
		if err := next.wait(r.ctx); err != nil {
			return err
		}
		if err := r.client.Continue(r.ctx, woken.id(0), "s"+strconv.Itoa(i), connectors.Trigger{Data: strconv.Itoa(i)}); err != nil {
			return err
		}
	}
	return r.expect(woken, 0, n*(n-1)/2)
}

// failAll runs until nothing is due, by when each fork must have its incident.
func failAll(r *rig, n int) error {
	if err := cmp.Or(r.start(failing, 0, n, ""), r.drain(dispatcher.Options{})); err != nil {
		return err
	}
	incidents, err := r.countIncidents()
	if err == nil && incidents != n {
		err = fmt.Errorf("%s has %d incidents, not %d", failing.id(0), incidents, n)
	}
	return err
}
