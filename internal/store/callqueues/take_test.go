package callqueues

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/testkit"
)

// A rig is a store with one process, whose jobs in the queue q have their key as their input.
type rig struct {
	testing.TB
	store   *store.Store
	clock   *testkit.Clock
	process model.Process
	waits   model.WaitID
}

func each(t *testing.T, test func(r *rig)) {
	testkit.EachDBInParallel(t, func(t *testing.T, db config.DB) {
		clock := testkit.NewClock(time.Date(2027, 4, 1, 9, 0, 0, 0, time.UTC))
		r := newRig(t, db, store.Options{Now: clock.Now})
		r.clock = clock
		test(r)
	})
}

func newRig(t testing.TB, db config.DB, options store.Options) *rig {
	s, err := store.Create(t.Context(), testkit.Settings(t, db), options)
	testkit.Check(t, err)
	t.Cleanup(func() { s.Close() })
	r := &rig{TB: t, store: s, process: model.Process{ID: "p"}}
	r.write(func(t *store.Tx) {
		r.process.Key = model.ProcessKey(t.Insert("process_key", "INSERT INTO bose_process (process_id, script, version) VALUES ('p', 's.spl', 1)"))
	})
	return r
}

func (r *rig) write(work func(*store.Tx)) {
	testkit.Check(r, r.store.At(r.process.ID).Write(r.Context(), work))
}

func (r *rig) limit(limits Limits) {
	testkit.Check(r, Change(r.Context(), r.store, "q", func(c *Queue, _ time.Time) { c.Limits = limits }))
}

func (r *rig) add(priority int, keys ...string) {
	if r.clock != nil {
		r.clock.Advance(time.Microsecond)
	}
	var outcome model.Outcome
	for _, key := range keys {
		r.waits++
		outcome.Commands = append(outcome.Commands, model.Command{
			Kind: model.Job, Wait: r.waits, Spec: model.CommandSpec{Input: []byte(key)}, Place: model.Place{Queue: "q", Key: key, Priority: priority},
		})
	}
	r.write(func(t *store.Tx) { outbox.Insert(t, []store.Turn{{Process: &r.process, Outcome: &outcome}}) })
}

func (r *rig) take(k *Taker, n int) Taken {
	taken, err := k.Take(r.Context(), "q", slices.Repeat([]time.Duration{time.Hour}, n))
	if err != nil {
		r.Error(err)
	}
	return taken
}

func (r *rig) end(launches ...outbox.Launch) {
	var reports []outbox.Report
	for _, l := range launches {
		reports = append(reports, outbox.Report{ID: outbox.JobID{Token: l.Token, ProcessID: l.ProcessID}, Result: "1"})
	}
	if queues, err := outbox.EndJobs(r.Context(), r.store, reports); err != nil || slices.Contains(queues, "") {
		r.Errorf("the reports gave %q, %v", queues, err)
	}
}

// expect takes with a taker of its own, so that all that is remembered must be in the store.
func (r *rig) expect(n int, want string) []outbox.Launch {
	r.Helper()
	launches := r.take(NewJobTaker(r.store), n).Launches
	var keys []string
	for _, l := range launches {
		keys = append(keys, string(l.Spec.Input))
	}
	if got := strings.Join(keys, " "); got != want {
		r.Errorf("a take of %d gave %q, want %q", n, got, want)
	}
	return launches
}

func times(n int, key string) []string { return slices.Repeat([]string{key}, n) }

func TestKeysTakeTurnsWithinAPriority(t *testing.T) {
	each(t, func(r *rig) {
		r.add(0, slices.Concat(times(3*page, "a"), times(2, "B"), times(4, "c"))...)
		first := r.expect(1, "B")
		r.expect(1, "a")
		r.add(5, "z", "y", "y")
		r.add(-1, "A")
		r.expect(2, "y z")
		r.expect(3, "y c B")
		r.expect(7, "a c a c a c a")
		rest := r.expect(3*page, strings.Join(append(times(3*page-5, "a"), "A"), " "))
		if first[0].Wait != 3*page+1 || !slices.IsSortedFunc(rest, func(a, b outbox.Launch) int { return int(a.Wait - b.Wait) }) {
			r.Error("a key's jobs did not go oldest first")
		}
	})
}

func TestRisingKeysDoNotStarveAnother(t *testing.T) {
	each(t, func(r *rig) {
		r.add(0, "a", "a", "order-1", "order-2")
		for i, want := range []string{"a", "order-1", "order-2", "a", "order-3"} {
			r.expect(1, want)
			r.add(0, fmt.Sprint("order-", i+3))
		}
	})
}

func TestAFullKeyIsPassedOver(t *testing.T) {
	each(t, func(r *rig) {
		r.limit(Limits{PerKey: 2, Concurrency: 5})
		r.add(1, "a")
		r.add(0, slices.Concat(times(2*page, "a"), times(3, "b"), times(3, "c"))...)
		running := r.expect(9, "a a b c b")
		r.end(running[0], running[2], running[4])
		r.expect(9, "c a b")
		r.expect(9, "")
	})
}

func TestNoSpanHoldsMoreThanTheRateAndNoneIsWasted(t *testing.T) {
	each(t, func(r *rig) {
		rate, random := Rate{7, time.Second}, rand.New(rand.NewPCG(1, 2))
		r.limit(Limits{Rate: rate})
		r.add(0, times(300, "")...)
		var starts []time.Time
		for range 50 {
			now, asked := r.clock.Advance(time.Duration(random.IntN(5))*100*time.Millisecond), 1+random.IntN(5)
			starts = slices.DeleteFunc(starts, func(at time.Time) bool { return now.Sub(at) >= rate.Per })
			taken := r.take(NewJobTaker(r.store), asked)
			if want := min(asked, rate.Tries-len(starts)); len(taken.Launches) != want {
				r.Fatalf("%d were taken after %d in the last second, want %d", len(taken.Launches), len(starts), want)
			}
			starts = append(starts, slices.Repeat([]time.Time{now}, len(taken.Launches))...)
			if len(starts) == rate.Tries && !now.Add(taken.OpensIn).Equal(starts[0].Add(rate.Per)) {
				r.Fatalf("at %v it opens in %v, after a try at %v", now, taken.OpensIn, starts[0])
			}
		}
	})
}

func TestATryCountsFromWhenItReachesItsService(t *testing.T) {
	testkit.EachDBInParallel(t, func(t *testing.T, db config.DB) {
		r := newRig(t, db, store.Options{})
		r.store.Config.Dispatcher.Lease = 24 * time.Hour
		r.limit(Limits{Rate: Rate{1, time.Hour}})
		r.add(0, "a", "b")
		k := NewJobTaker(r.store)
		first := r.take(k, 2)
		if len(first.Launches) != 1 || first.OpensIn != 25*time.Hour {
			t.Errorf("before its try has begun, a take gave %+v", first)
		}
		k.Begun(first.Permit, time.Now().Add(-30*time.Minute))
		r.take(k, 0)
		if opens := r.take(NewJobTaker(r.store), 1).OpensIn; opens < 25*time.Minute || opens > 35*time.Minute || len(k.Unsettled()) > 0 {
			t.Errorf("half an hour after the try, the queue opens in %v", opens)
		}
	})
}

func TestRacingTakersKeepTheConcurrency(t *testing.T) {
	each(t, func(r *rig) {
		const jobs, limit = 60, 3
		r.limit(Limits{Concurrency: limit})
		r.add(0, times(jobs, "")...)
		var mu sync.Mutex
		running, seen := 0, map[model.WaitID]int{}
		var takers sync.WaitGroup
		for i := range 4 {
			k := NewJobTaker(r.store)
			k.apart = i%2 == 1
			takers.Go(func() {
				testkit.Within(testkit.Patience, time.Millisecond, func() bool {
					launches := r.take(k, 2).Launches
					mu.Lock()
					running += len(launches)
					for _, l := range launches {
						seen[l.Wait] += l.Token.Launch
					}
					if running > limit {
						r.Errorf("%d run at once", running)
					}
					mu.Unlock()
					r.take(k, 0) // time in which the others can take too many
					mu.Lock()
					running -= len(launches)
					over := len(seen) == jobs || r.Failed()
					mu.Unlock()
					r.end(launches...)
					return over
				})
			})
		}
		takers.Wait()
		for wait := range model.WaitID(jobs) {
			if seen[wait+1] != 1 {
				r.Errorf("the launches of job %d add up to %d", wait+1, seen[wait+1])
			}
		}
	})
}

// BenchmarkTakeAndComplete shows that a job's cost does not grow with the backlog behind it.
func BenchmarkTakeAndComplete(b *testing.B) {
	const batch = 50
	for _, driver := range testkit.Drivers() {
		for _, backlog := range []int{1000, 50_000} {
			b.Run(fmt.Sprint(driver, "/backlog=", backlog), func(b *testing.B) {
				r := newRig(b, testkit.NewDB(b, driver), store.Options{})
				r.add(0, slices.Concat(times(backlog/2, "a"), times(backlog/2, "b"))...)
				for k := NewJobTaker(r.store); b.Loop(); {
					r.add(0, slices.Concat(times(batch/2, "a"), times(batch/2, "b"))...)
					r.end(r.take(k, batch).Launches...)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*batch), "µs/job")
			})
		}
	}
}
