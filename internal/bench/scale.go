package bench

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/prometheus/procfs"

	"github.com/bose-workflow/bose/dispatcher"
	"github.com/bose-workflow/bose/internal/config"
)

// dawn is the time, far in the future, until which the sleepers sleep.
var dawn = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

const (
	megabyte = 1e6
	idleTime = 10 * time.Second // how long an idle dispatcher is watched
)

// putToSleep leaves n processes asleep until dawn, and no dispatcher running.
func (r *rig) putToSleep(n int) error {
	if err := r.launch(dispatcher.Options{}); err != nil {
		return err
	}
	if err := cmp.Or(each(n, func(i int) error { return r.start(sleeper, i, i, "") }), r.shutDown()); err != nil {
		return err
	}
	return r.drain(dispatcher.Options{})
}

// measureSleepers measures what n sleeping processes cost: in disk, in an idle dispatcher, and in W2's rate.
func measureSleepers(r *rig, n int) error {
	if err := r.putToSleep(n); err != nil {
		return err
	}
	if r.driver == config.SQLite {
		file, err := os.Stat(r.settings.DB.Path)
		if err != nil {
			return err
		}
		if err := r.report("-disk", n, float64(file.Size())/float64(n), "bytes"); err != nil {
			return err
		}
	}
	if err := r.idle(n); err != nil {
		return err
	}
	const approvals = 10_000
	if r.driver == config.SQLite {
		return r.approvalsBeside(approvals)
	}
	return r.throughput("-W2", approvals, r.approvalPhases(0)...) // a server has no second, empty store
}

// approvalsBeside runs W2 on the rig's store and on an empty SQLite file by turns,
// since a shared machine's speed drifts by more than the two differ.
func (r *rig) approvalsBeside(n int) error {
	var full, empty [5]float64
	for round := range full {
		other, err := newRig(r.ctx, Options{}, r.workload)
		if err != nil {
			return err
		}
		empty[round], err = other.rate(n, other.approvalPhases(0)...)
		if err := cmp.Or(err, other.close()); err != nil {
			return err
		}
		full[round], err = r.rate(n, r.approvalPhases(round*n)...)
		if err != nil {
			return err
		}
	}
	return cmp.Or(
		r.report("-W2", n, percentile(full[:], 50), "workflows/s"),
		r.report("-W2-empty", n, percentile(empty[:], 50), "workflows/s"))
}

func (r *rig) idle(n int) error {
	pid, err := r.launchApart()
	if err != nil {
		return err
	}
	process, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	before, errBefore := process.Stat()
	time.Sleep(idleTime)
	after, errAfter := process.Stat()
	if err := cmp.Or(errBefore, errAfter, r.shutDown()); err != nil {
		return err
	}
	return cmp.Or(
		r.report("-cpu", n, 100*(after.CPUTime()-before.CPUTime())/idleTime.Seconds(), "% of a core"),
		r.report("-memory", n, float64(after.ResidentMemory())/megabyte, "MB"))
}

// measureTimers times a dispatcher whose clock starts at the instant when n timers fall due.
func measureTimers(r *rig, n int) error {
	if err := r.putToSleep(n); err != nil {
		return err
	}
	rate, peak, err := rateAndPeak(n, r.wakeSleepers)
	if err == nil {
		err = each(n, func(i int) error { return r.expect(sleeper, i, i+1) })
	}
	if err != nil {
		return err
	}
	return cmp.Or(r.report("", n, rate, "workflows/s"), r.report("-memory", n, peak, "MB"))
}

func (r *rig) wakeSleepers() error {
	began := time.Now()
	return r.drain(dispatcher.Options{Now: func() time.Time { return dawn.Add(time.Since(began)) }})
}

// rateAndPeak times work on n processes, and gives the most megabytes that the heap held meanwhile.
func rateAndPeak(n int, work func() error) (rate, peak float64, err error) {
	debug.FreeOSMemory()
	began, done := time.Now(), make(chan error)
	go func() { done <- work() }()
	for heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}; ; {
		metrics.Read(heap)
		peak = max(peak, float64(heap[0].Value.Uint64())/megabyte)
		select {
		case <-time.After(10 * time.Millisecond):
		case err := <-done:
			return float64(n) / time.Since(began).Seconds(), peak, err
		}
	}
}

// timed reports how long work takes beside a dispatcher.
func (r *rig) timed(n int, work func() error) error {
	if err := r.launch(dispatcher.Options{}); err != nil {
		return err
	}
	began := time.Now()
	if err := work(); err != nil {
		return err
	}
	return r.report("", n, millis(began), "ms")
}

// measureForks times one process that runs n durable steps in parallel.
func measureForks(r *rig, n int) error {
	return r.timed(n, func() error { return cmp.Or(r.start(fanOut, 0, n, ""), r.expect(fanOut, 0, n*(n-1)/2)) })
}

// measureWaiters times n processes that all start under one lock.
func measureWaiters(r *rig, n int) error {
	return r.timed(n, func() error {
		return each(n,
			func(i int) error { return r.start(waiter, i, i, "bench") },
			func(i int) error { return r.expect(waiter, i, i+1) })
	})
}

// measureShell times process_start as a shell runs it, and beside it one synced INSERT by the sqlite3 program.
func measureShell(r *rig, n int) error {
	plain := filepath.Join(r.home, "plain.db")
	sqlite := func(sql string) *exec.Cmd { return exec.CommandContext(r.ctx, "sqlite3", plain, sql) }
	if _, err := timeRun(sqlite("PRAGMA journal_mode = WAL; CREATE TABLE queue (id INTEGER PRIMARY KEY, code TEXT)")); err != nil {
		return err
	}
	ours, theirs := make([]float64, n), make([]float64, n)
	for i := range n {
		var errOurs, errTheirs error
		ours[i], errOurs = timeRun(r.bose("process_start", "bench_trivial.spl", trivial.id(i), "", "", "--data", fmt.Sprint(i)))
		theirs[i], errTheirs = timeRun(sqlite("PRAGMA synchronous = FULL; INSERT INTO queue (code) VALUES ('item_id=123')"))
		if err := errors.Join(errOurs, errTheirs); err != nil {
			return err
		}
	}
	if err := cmp.Or(r.drain(dispatcher.Options{}), each(n, func(i int) error { return r.expect(trivial, i, i+1) })); err != nil {
		return err
	}
	return cmp.Or(r.report("", n, percentile(ours, 50), "ms"), r.report("-sqlite3", n, percentile(theirs, 50), "ms"))
}

func timeRun(cmd *exec.Cmd) (ms float64, err error) {
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w: %s", cmd.Args[0], err, output)
	}
	return millis(began), nil
}
