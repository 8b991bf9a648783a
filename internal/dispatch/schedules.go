package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/schedule"
	"github.com/bose-workflow/bose/internal/store/schedules"
)

const (
	// reviewEvery is how often every schedule's next time is worked out afresh,
	// since an edited calendar may have moved it forward.
	reviewEvery = time.Minute
	// maxSteps is the most schedules in one commit.
	maxSteps = 64
)

// A timetable is what a dispatcher remembers about its looks at the schedules.
// The host's clock only paces those: the store's clock says what is due.
type timetable struct {
	lookedAt, reviewedAt time.Time
	hasDue               bool // on Vitess, a poll has seen one that is due
}

// needsLook says whether any schedule may be due. On one database it says so once
// in half a poll, unless the clock was replaced by one that may leap.
func (d *dispatcher) needsLook() bool {
	if d.store.Sharded() && d.Now == nil {
		return d.timetable.hasDue
	}
	return d.Now != nil || time.Since(d.timetable.lookedAt) >= d.cfg.Dispatcher.Poll/2
}

// serveSchedules starts the processes of the schedules that are due.
func (d *dispatcher) serveSchedules(ctx context.Context) error {
	t := &d.timetable
	review := time.Since(t.reviewedAt) >= reviewEvery
	if d.Process != "" || !review && !d.needsLook() {
		return nil
	}
	t.lookedAt, t.hasDue = time.Now(), false
	if review {
		t.reviewedAt = t.lookedAt
	}
	due, now, err := schedules.Due(ctx, d.store, review)
	if err != nil {
		return err
	}
	var steps []schedules.Step
	for _, s := range due {
		if step, needed := d.planStep(s, now); needed {
			steps = append(steps, step)
		}
	}
	for batch := range slices.Chunk(steps, maxSteps) {
		if ctx.Err() != nil {
			break
		}
		taken, err := schedules.TakeSteps(d.storeCtx, d.store, batch)
		if err != nil {
			return err
		}
		for _, step := range taken {
			d.reportStep(step)
		}
	}
	return nil
}

// planStep reads a schedule's rule with the calendars as they are now, and says whether its row must change.
func (d *dispatcher) planStep(s schedules.Schedule, now time.Time) (step schedules.Step, needed bool) {
	step = schedules.Step{From: s, Now: now}
	rule, err := schedule.Parse(s.When, d.calendars, s.Calendar, s.Base())
	if err != nil {
		step.Error = err.Error()
		return step, step.Error != s.Error
	}
	due := rule.Due(s.Settled, now)
	step.At, step.Missed, step.Next = due.At, due.Missed, due.Next
	return step, !due.At.IsZero() || !due.Next.Equal(s.Next) || s.Error != ""
}

func (d *dispatcher) reportStep(step schedules.Step) {
	log := d.Log.With("schedule", step.From.Name)
	at := d.calendars.Format(step.At)
	switch step.Outcome {
	case schedules.StepStarted:
		if step.Missed {
			log.Warn("started one process for the times that were missed", "since", at, "process", step.Process)
		}
	case schedules.StepMissed:
		log.Warn("skipped the times that were missed", "since", at)
	case schedules.StepOverlapped:
		log.Warn("skipped a time, since the last process has not ended", "for", at, "process", step.Process)
	case schedules.StepFailed:
		if step.Error != step.From.Error {
			log.Error("cannot serve the schedule, and keeps trying", "error", step.Error)
		}
	case schedules.StepStale, schedules.StepMoved:
	}
}
