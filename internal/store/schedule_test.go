package store_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/schedules"
)

// scheduled adds a schedule that is first due at next.
func (r *rig) scheduled(name string, next time.Time) {
	r.t.Helper()
	r.ok(schedules.Add(r.t.Context(), r.Store, schedules.Schedule{
		Definition: schedules.Definition{Name: name, Script: "order", When: "@hourly", Data: `"some data"`, Missed: model.MissedRun, Overlap: model.OverlapAllow},
		Created:    next.Add(-time.Hour), Next: next,
	}))
}

// planned gives the steps that a dispatcher would now take.
func (r *rig) planned() (steps []schedules.Step) {
	r.t.Helper()
	r.ok(r.Each(r.t.Context(), func(shard *store.Store) error {
		due, now, err := schedules.Due(r.t.Context(), shard, false)
		for _, s := range due {
			steps = append(steps, schedules.Step{From: s, At: s.Next, Now: now, Next: now.Add(time.Hour)})
		}
		return err
	}))
	return steps
}

// take takes each step on the shard of its schedule.
func (r *rig) take(planned []schedules.Step) (taken []schedules.Step, err error) {
	err = store.Split(r.t.Context(), r.Store, planned, func(s schedules.Step) string { return s.From.Name }, func(shard *store.Store, some []schedules.Step) error {
		more, err := schedules.TakeSteps(r.t.Context(), shard, some)
		taken = append(taken, more...)
		return err
	})
	return taken, err
}

func (r *rig) steps(planned []schedules.Step, want ...schedules.StepOutcome) {
	r.t.Helper()
	taken, err := r.take(planned)
	r.ok(err)
	var got []schedules.StepOutcome
	for _, step := range taken {
		got = append(got, step.Outcome)
	}
	equal(r.t, "the outcomes", got, want)
}

func TestRacingStepsStartOneProcess(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.scheduled("a", r.tick())
		r.scheduled("b", r.tick())
		planned, ended := r.planned(), make(chan error)
		const racers = 8
		for range racers {
			slices.Reverse(planned)
			go func(steps []schedules.Step) {
				_, err := r.take(steps)
				ended <- err
			}(slices.Clone(planned))
		}
		for range racers {
			r.ok(<-ended)
		}
		r.shows("SELECT process_id, data FROM bose_event ORDER BY process_id", `a-21000101T000000Z|"some data"`, `b-21000101T000000Z|"some data"`)
	})
}

func TestAnOperatorGoesBeforeAPlannedStep(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.scheduled("paused", r.tick())
		r.scheduled("replaced", r.tick())
		planned := r.planned()
		r.ok(schedules.Pause(t.Context(), r.Store, "paused", ""))
		_, err := schedules.Remove(t.Context(), r.Store, "replaced", "")
		r.ok(err)
		r.scheduled("replaced", r.tick())
		r.steps(planned, schedules.StepStale, schedules.StepStale)
		r.shows("SELECT process_id FROM bose_process")
	})
}

func TestARefusedStartKeepsItsTime(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.scheduled("a", r.tick())
		idle := func() bool {
			idle, err := r.session.Idle(t.Context())
			r.ok(err)
			return idle
		}
		equal(t, "idle with a schedule due", idle(), false)
		r.Config.Limits.Trigger = 5
		r.steps(r.planned(), schedules.StepFailed)
		equal(t, "idle with a schedule that cannot be served", idle(), true)
		r.Config.Limits.Trigger = 500
		r.steps(r.planned(), schedules.StepStarted)
		r.shows("SELECT name FROM bose_schedule WHERE error IS NULL", "a")
	})
}

// The host's own clock, as package time tells it, is an hour ahead and then right again.
func TestSchedulesFollowTheServersClock(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		if !r.onServer() {
			return // SQLite has one host, and so one clock
		}
		now := time.Now()
		r.scheduled("come", now.Add(-time.Second))
		r.scheduled("later", now.Add(30*time.Minute))
		for _, host := range []time.Time{now.Add(time.Hour), now} {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(host))
				s, err := store.Open(context.Background(), r.Config, store.Options{})
				if err != nil {
					t.Fatal(err)
				}
				defer s.Close()
				skewed := &rig{Store: s, t: t}
				_, err = skewed.take(skewed.planned())
				skewed.ok(err)
			})
			r.shows("SELECT SUBSTR(process_id, 1, 5) FROM bose_process", "come-")
		}
	})
}
