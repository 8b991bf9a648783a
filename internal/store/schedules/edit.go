package schedules

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/registry"
)

// A Edit is what a schedule is to become.
type Edit struct {
	To Schedule
	// Owed is the step for a time that had come before the edit, and that To no longer has. Its At is zero if there is none.
	Owed Step
}

// Change changes a schedule in place, so that it still knows its last process.
// plan gets the schedule and the clock of due times; it may be called more than once.
func Change(ctx context.Context, s *store.Store, name, revision string, plan func(Schedule, time.Time) (Edit, error)) error {
	return s.Write(ctx, func(t *store.Tx) {
		intake.AdmitAll(t)
		from := lockSeenSchedule(t, name, revision)
		if t.Err != nil {
			return
		}
		edit, err := plan(from, t.Now())
		if err != nil {
			t.Fail(store.Refuse(store.Invalid, name, "%v", err))
			return
		}
		to := edit.To
		start := to.start(name, to.Next)
		if refusal := intake.Check(s, &start); refusal != nil {
			t.Fail(refusal)
		}
		script := registry.Find(t.Query, to.Script)
		if script.Newest == 0 {
			t.Fail(registry.UnknownScript(to.Script))
		}
		t.Exec("UPDATE bose_schedule SET script = ?, data = ?, missed = ?, overlap = ? WHERE schedule_key = ?",
			script.Name, store.OrNull(to.Data), string(to.Missed), string(to.Overlap), from.key)
		if !edit.Owed.At.IsZero() && takeStep(t, &edit.Owed) == StepFailed {
			t.Fail(store.Refuse(store.Invalid, name, "the schedule %q has a time that is due, and cannot start it: %s", name, edit.Owed.Error))
		}
		t.Exec("UPDATE bose_schedule SET rule = ?, calendar = ?, rule_changed_at = ?, settled_at = ?, next_at = ?, error = NULL WHERE schedule_key = ?",
			to.Rule, to.Calendar, to.RuleChanged, to.Settled, to.Next, from.key)
	})
}
