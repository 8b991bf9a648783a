package store

import (
	"context"
	"time"
)

// A ScheduleEdit is what a schedule is to become.
type ScheduleEdit struct {
	To Schedule
	// Owed is the step for a time that had come before the edit, and that To no longer has. Its At is zero if there is none.
	Owed ScheduleStep
}

// EditSchedule changes a schedule in place, so that it still knows its last process.
// plan gets the schedule and the clock of due times; it may be called more than once.
func (s *Store) EditSchedule(ctx context.Context, name, revision string, plan func(Schedule, time.Time) (ScheduleEdit, error)) error {
	return s.write(ctx, func(t *tx) {
		t.admitAll()
		from := t.lockSeenSchedule(name, revision)
		if t.err != nil {
			return
		}
		edit, err := plan(from, t.now())
		if err != nil {
			t.fail(refuse(Invalid, name, "%v", err))
			return
		}
		to := edit.To
		start := to.start(name, to.Next)
		if refusal := s.check(&start); refusal != nil {
			t.fail(refusal)
		}
		script := t.resolveScript(to.Script)
		if script.newest == 0 {
			t.fail(unknownScript(to.Script))
		}
		t.exec("UPDATE bose_schedule SET script = ?, data = ?, missed = ?, overlap = ? WHERE schedule_key = ?",
			script.name, orNull(to.Data), string(to.Missed), string(to.Overlap), from.key)
		if !edit.Owed.At.IsZero() && t.step(&edit.Owed) == StepFailed {
			t.fail(refuse(Invalid, name, "the schedule %q has a time that is due, and cannot start it: %s", name, edit.Owed.Error))
		}
		t.exec("UPDATE bose_schedule SET rule = ?, calendar = ?, rule_changed_at = ?, settled_at = ?, next_at = ?, error = NULL WHERE schedule_key = ?",
			to.Rule, to.Calendar, to.RuleChanged, to.Settled, to.Next, from.key)
	})
}
