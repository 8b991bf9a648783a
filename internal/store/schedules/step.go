package schedules

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/registry"
)

// A schedule fires exactly once because a step moves it on and queues its start in
// one transaction, and only if its row still has the revision that was read.

// Due gives the schedules whose time has come, or with all every one that
// is not paused, and the clock of due times. It reads a single shard.
func Due(ctx context.Context, s *store.Store, all bool) (due []Schedule, now time.Time, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		now = q.Now()
		where, args := " WHERE s.paused = 0", []any(nil)
		if !all {
			where, args = where+" AND s.next_at <= ?", []any{now}
		}
		due = load(q, "NULL", " /*+ INDEX bose_schedule_next */", where, args...)
	})
	return due, now, err
}

// A Step moves a schedule on from the state in which Due gave it.
type Step struct {
	From Schedule
	// At is the time that has come, or zero if only Next or Error changes. Times up to Now are settled with it.
	At, Now time.Time
	Missed  bool
	Next    time.Time
	// Error holds the schedule where it is. TakeSteps sets it too, if the start is refused.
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

// TakeSteps takes the steps in one transaction, and gives them back with their outcomes.
func TakeSteps(ctx context.Context, s *store.Store, planned []Step) (taken []Step, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		// Dispatchers that lock in one order do not deadlock.
		taken = slices.SortedFunc(slices.Values(planned), func(a, b Step) int { return cmp.Compare(a.From.key, b.From.key) })
		intake.AdmitAll(t)
		for i := range taken {
			taken[i].Outcome = takeStep(t, &taken[i])
		}
	})
	return taken, err
}

func takeStep(t *store.Tx, step *Step) StepOutcome {
	const update, where = "UPDATE bose_schedule SET ", " WHERE schedule_key = ?"
	from := step.From
	if t.Change(update+"revision = revision + 1"+where+" AND revision = ?", from.key, from.revision) == 0 {
		return StepStale
	}
	if step.Error == "" && step.At.IsZero() {
		t.Exec(update+"next_at = ?, error = NULL"+where, step.Next, from.key)
		return StepMoved
	}
	if step.Error == "" {
		const settle = update + "settled_at = ?, next_at = ?, error = NULL, "
		current := byName(t.Query, from.Name)
		err := current.lookAtLast(t)
		outcome, skips := current.skips(step)
		if skips {
			t.Exec(settle+"skipped = skipped + 1, skipped_at = ?"+where, step.Now, step.Next, step.Now, from.key)
			step.Process = current.LastProcess
			return outcome
		}
		if err == nil {
			step.Process, err = startScheduled(t, current, step)
		}
		if err == nil {
			t.Exec(settle+"skipped = 0, last_at = ?, last_process_id = ?"+where, step.Now, step.Next, step.At, step.Process, from.key)
			return StepStarted
		}
		step.Error = err.Error()
	}
	t.Exec(update+"error = ?"+where, store.OrNull(step.Error), from.key)
	return StepFailed
}

func (s *Schedule) skips(step *Step) (StepOutcome, bool) {
	if step.Missed && s.Missed == model.MissedSkip {
		return StepMissed, true
	}
	return StepOverlapped, s.Overlap == model.OverlapSkip && s.LastProcess != "" && !s.LastStatus.Ended()
}

// peer looks at a process on any shard, as the schedule that starts it sees it.
// The transaction goes on if that shard is down, so that other schedules do.
func (s *Schedule) peer(t *store.Tx, id string) (peer model.Peer, err error) {
	t.Elsewhere(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		peer, err = intake.PeerOf(ctx, t.Store, s.Name, id)
		return nil
	})
	return peer, err
}

// lookAtLast finds the last process on Vitess, where that decides whether a time is skipped.
func (s *Schedule) lookAtLast(t *store.Tx) error {
	if !t.Store.Sharded() || s.Overlap != model.OverlapSkip || s.lastID == s.LastProcess {
		return nil
	}
	last, err := s.peer(t, s.lastID)
	if last.Status != "" {
		s.LastProcess, s.LastStatus = s.lastID, last.Status
	}
	return err
}

// startScheduled queues a start, and gives its id. That tells the schedule and the time, unless such an id is in use.
func startScheduled(t *store.Tx, s Schedule, step *Step) (string, error) {
	const longestEnding = 1 + ulid.EncodedSize
	prefix := fmt.Sprintf("%.*s-", model.MaxIDLength-longestEnding, s.Name)
	start := s.start(prefix+step.At.UTC().Format("20060102T150405Z"), step.At)
	if refusal := intake.Check(t.Store, &start); refusal != nil {
		return "", refusal
	}
	if registry.Find(t.Query, s.Script).Newest == 0 {
		return "", registry.UnknownScript(s.Script)
	}
	if s.inUse(t, start.Process) {
		start.Process = prefix + ulid.Make().String()
	}
	why := fmt.Sprintf("the schedule %q started it for %s", s.Name, step.At.Format(time.RFC3339))
	if step.Missed {
		why += ", which was missed, and for any later time that was"
	}
	intake.SendStart(t, s.Name, start, why)
	return start.Process, nil
}

// inUse says whether a process has the id. If its shard is down, a start that finds it so later fails alone.
func (s *Schedule) inUse(t *store.Tx, id string) bool {
	if !t.Store.Sharded() {
		return len(processes.ByID(t.Query, []string{id})) > 0
	}
	other, _ := s.peer(t, id)
	return other.Status != ""
}

// ExistsDue is a condition whose argument is the clock of due times.
// A schedule that cannot be served is no work to wait for.
const ExistsDue = "EXISTS (SELECT 1 FROM bose_schedule /*+ INDEX bose_schedule_next */ WHERE paused = 0 AND next_at <= ? AND error IS NULL)"
