package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/model"
)

// A schedule fires exactly once because a step moves it on and queues its start in
// one transaction, and only if its row still has the revision that was read.

// DueSchedules gives the schedules whose time has come, or with all every one that
// is not paused, and the clock of due times.
func (s *Store) DueSchedules(ctx context.Context, all bool) (due []Schedule, now time.Time, err error) {
	err = s.read(ctx, func(q *query) {
		now = q.now()
		where, args := " WHERE s.paused = 0", []any(nil)
		if !all {
			where, args = where+" AND s.next_at <= ?", []any{now}
		}
		due = q.schedules("NULL", q.index("bose_schedule_next"), where, args...)
	})
	return due, now, err
}

// A ScheduleStep moves a schedule on from the state in which DueSchedules gave it.
type ScheduleStep struct {
	From Schedule
	// At is the time that has come, or zero if only Next or Error changes. Times up to Now are settled with it.
	At, Now time.Time
	Missed  bool
	Next    time.Time
	// Error holds the schedule where it is. StepSchedules sets it too, if the start is refused.
	Error string

	Outcome StepOutcome
	Process string // the one that was started, or that is in the way
}

// A StepOutcome says what became of a step.
type StepOutcome int

// The outcomes.
const (
	StepStale      StepOutcome = iota // another dispatcher or an operator came first
	StepMoved                         // no time had come
	StepStarted                       // a process was started
	StepMissed                        // the time was skipped, being too late
	StepOverlapped                    // the time was skipped, since the last process has not ended
	StepFailed                        // Error says why
)

// StepSchedules takes the steps in one transaction, and gives them back with their outcomes.
func (s *Store) StepSchedules(ctx context.Context, planned []ScheduleStep) (taken []ScheduleStep, err error) {
	err = s.write(ctx, func(t *tx) {
		// Dispatchers that lock in one order do not deadlock.
		taken = slices.SortedFunc(slices.Values(planned), func(a, b ScheduleStep) int { return cmp.Compare(a.From.key, b.From.key) })
		t.admitAll()
		for i := range taken {
			taken[i].Outcome = t.step(&taken[i])
		}
	})
	return taken, err
}

func (t *tx) step(step *ScheduleStep) StepOutcome {
	const update, where = "UPDATE bose_schedule SET ", " WHERE schedule_key = ?"
	from := step.From
	if t.exec(update+"revision = revision + 1"+where+" AND revision = ?", from.key, from.revision) == 0 {
		return StepStale
	}
	if step.Error == "" && step.At.IsZero() {
		t.exec(update+"next_at = ?, error = NULL"+where, step.Next, from.key)
		return StepMoved
	}
	if step.Error == "" {
		const settle = update + "settled_at = ?, next_at = ?, error = NULL, "
		current := t.schedule(from.Name)
		if outcome, skips := current.skips(step); skips {
			t.exec(settle+"skipped = skipped + 1"+where, step.Now, step.Next, from.key)
			step.Process = current.LastProcess
			return outcome
		}
		p := t.startScheduled(current, step)
		if p.refusal == nil {
			t.exec(settle+"skipped = 0, last_at = ?, last_process_key = ?"+where, step.Now, step.Next, step.At, p.receipt.Key, from.key)
			step.Process = p.receipt.Process
			return StepStarted
		}
		step.Error = p.refusal.Error()
	}
	t.exec(update+"error = ?"+where, orNull(step.Error), from.key)
	return StepFailed
}

func (s *Schedule) skips(step *ScheduleStep) (StepOutcome, bool) {
	if step.Missed && s.Missed == model.MissedSkip {
		return StepMissed, true
	}
	return StepOverlapped, s.Overlap == model.OverlapSkip && s.LastProcess != "" && !s.LastStatus.Ended()
}

// startScheduled queues a start. Its id tells the schedule and the time, unless that id is in use.
func (t *tx) startScheduled(s Schedule, step *ScheduleStep) *placement {
	const longestEnding = 1 + ulid.EncodedSize
	prefix := fmt.Sprintf("%.*s-", model.MaxIDLength-longestEnding, s.Name)
	p := &placement{Submission: s.start(prefix+step.At.UTC().Format("20060102T150405Z"), step.At)}
	if t.submit([]*placement{p}); p.refusal != nil && p.refusal.Reason == IDInUse {
		p.Process = prefix + ulid.Make().String()
		t.submit([]*placement{p})
	}
	if p.refusal == nil {
		late := ""
		if step.Missed {
			late = ", which was missed, and for any later time that was"
		}
		t.note(p.receipt.Key, "the schedule %q started it for %s%s", s.Name, step.At.Format(time.RFC3339), late)
	}
	return p
}

// existsDueSchedule is a condition whose argument is the clock of due times.
// A schedule that cannot be served is no work to wait for.
func (q *query) existsDueSchedule() string {
	return "EXISTS (SELECT 1 FROM bose_schedule" + q.index("bose_schedule_next") + " WHERE paused = 0 AND next_at <= ? AND error IS NULL)"
}
