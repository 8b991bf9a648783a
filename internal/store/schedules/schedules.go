// Package schedules keeps the recurring starts, in bose_schedule.
package schedules

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/registry"
)

// A Definition says what a schedule starts, and when. Its JSON is that of the audit log.
type Definition struct {
	Name     string        `json:"-"`
	Script   string        `json:"script"`
	When     string        `json:"when"` // a cron line or a recurrence
	Calendar string        `json:"calendar,omitempty"`
	Data     string        `json:"data,omitempty"` // JSON; left out by Due
	Missed   model.Missed  `json:"missed"`
	Overlap  model.Overlap `json:"overlap"`
}

// A Schedule is a recurring start, as it stood when it was read.
type Schedule struct {
	Definition
	Paused      bool
	Created     time.Time
	RuleChanged time.Time // zero until an edit gives it another rule
	// Settled is the moment up to which each of its times has been started or skipped. It never goes back.
	Settled time.Time
	Next    time.Time // the first time after Settled; zero once the rule has run out
	Skipped int       // how often it has skipped since it last started a process
	Error   string    // why a dispatcher could not serve it

	Last        time.Time // the time for which it last started a process
	LastProcess string    // empty once that is purged
	LastStatus  model.Status

	key, revision int64
	lastID        string // LastProcess, whether or not it is still there
}

// Base is the moment from which the intervals of its rule count.
func (s *Schedule) Base() time.Time { return cmp.Or(s.RuleChanged, s.Created) }

// Add stores a new schedule, whose times count from its Created.
func Add(ctx context.Context, s *store.Store, schedule Schedule) error {
	if err := model.CheckID("schedule name", schedule.Name); err != nil {
		return store.Refuse(store.Invalid, schedule.Name, "%v", err)
	}
	start := schedule.start(schedule.Name, schedule.Next)
	if refusal := intake.Check(s, &start); refusal != nil {
		return refusal
	}
	return s.At(schedule.Name).Write(ctx, func(t *store.Tx) {
		script := registry.Find(t.Query, schedule.Script)
		if script.Newest == 0 {
			t.Fail(registry.UnknownScript(schedule.Script))
		}
		if t.Exists("SELECT 1 FROM bose_schedule WHERE name = ?", schedule.Name) {
			t.Fail(store.Refuse(store.ScheduleExists, schedule.Name, "there is already a schedule %q", schedule.Name))
		}
		t.Exec("INSERT INTO bose_schedule (name, script, rule, calendar, missed, overlap, created_at, settled_at, next_at, data) VALUES ("+dialect.Placeholders(10)+")",
			schedule.Name, script.Name, schedule.When, schedule.Calendar, string(schedule.Missed), string(schedule.Overlap),
			schedule.Created, schedule.Created, schedule.Next, store.OrNull(schedule.Data))
		schedule.Script = script.Name
		record(t, "add", nil, &schedule)
	})
}

func (s *Schedule) start(id string, at time.Time) model.Submission {
	return model.Submission{Process: id, Script: s.Script, Schedule: s.Name, Trigger: model.Trigger{Kind: model.KindStart, Data: s.Data, Due: at}}
}

// List lists every schedule, by name.
func List(ctx context.Context, s *store.Store) (schedules []Schedule, err error) {
	schedules, err = store.Gather(ctx, s, func(q *store.Query) []Schedule { return load(q, "s.data", "", " WHERE 1 = 1 /*+ SCOPE s.script */") })
	slices.SortFunc(schedules, func(a, b Schedule) int { return strings.Compare(a.Name, b.Name) })
	if err != nil {
		return nil, err
	}
	return schedules, findLast(ctx, s, schedules)
}

// findLast fills in the last processes that load has not found, since on Vitess they may live on other shards.
func findLast(ctx context.Context, s *store.Store, schedules []Schedule) error {
	var unknown []*Schedule
	for i, schedule := range schedules {
		if s.Sharded() && schedule.lastID != schedule.LastProcess {
			unknown = append(unknown, &schedules[i])
		}
	}
	return store.Split(ctx, s, unknown, func(s *Schedule) string { return s.lastID }, func(shard *store.Store, some []*Schedule) error {
		return shard.Read(ctx, func(q *store.Query) {
			for _, s := range some {
				q.First("SELECT process_id, status FROM bose_process WHERE process_id = ? /*+ SCOPE script */", s.lastID).Scan(&s.LastProcess, (*string)(&s.LastStatus))
			}
		})
	})
}

// Find gives one schedule.
func Find(ctx context.Context, s *store.Store, name string) (Schedule, error) {
	found := make([]Schedule, 1)
	err := s.At(name).Read(ctx, func(q *store.Query) { found[0] = byName(q, name) })
	if err == nil {
		err = findLast(ctx, s, found)
	}
	return found[0], err
}

func byName(q *store.Query, name string) Schedule {
	if model.CheckID("schedule name", name) == nil {
		found := load(q, "s.data", "", " WHERE s.name = ? /*+ SCOPE s.script */", name)
		if len(found) > 0 {
			return found[0]
		}
	}
	q.Fail(store.Refuse(store.UnknownSchedule, name, "there is no schedule %.200q", name))
	return Schedule{}
}

// load reads rows. data is the expression for Data, and index may force one.
func load(q *store.Query, data, index, where string, args ...any) []Schedule {
	rows := q.Rows("SELECT s.schedule_key, s.revision, s.name, s.script, s.rule, s.calendar, s.missed, s.overlap, s.paused,"+
		" s.created_at, s.rule_changed_at, s.settled_at, s.next_at, s.skipped, s.error, s.last_at, s.last_process_id, p.process_id, p.status, "+data+
		" FROM bose_schedule s"+index+" LEFT JOIN bose_process p ON p.process_id = s.last_process_id /*+ SCOPE p.script */"+where, args...)
	return store.Collect(rows, func(r store.Row, s *Schedule) {
		r.Scan(&s.key, &s.revision, &s.Name, &s.Script, &s.When, &s.Calendar, (*string)(&s.Missed), (*string)(&s.Overlap), &s.Paused,
			&s.Created, &s.RuleChanged, &s.Settled, &s.Next, &s.Skipped, &s.Error, &s.Last, &s.lastID, &s.LastProcess, (*string)(&s.LastStatus), &s.Data)
	})
}

// Pause stops a schedule from starting processes. It may be paused already.
func Pause(ctx context.Context, s *store.Store, name, revision string) error {
	return s.At(name).Write(ctx, func(t *store.Tx) {
		schedule := lockSeenSchedule(t, name, revision)
		if !schedule.Paused {
			t.Exec("UPDATE bose_schedule SET paused = 1 WHERE schedule_key = ?", schedule.key)
			record(t, "pause", &schedule, nil)
		}
	})
}

// Resume lets a paused schedule go on, and drops the times that have passed.
// next gives the first time after the schedule's Settled; it may be called more than once.
func Resume(ctx context.Context, s *store.Store, name, revision string, next func(Schedule) (time.Time, error)) error {
	return s.At(name).Write(ctx, func(t *store.Tx) {
		schedule := lockSeenSchedule(t, name, revision)
		if !schedule.Paused {
			return
		}
		if t.Now().After(schedule.Settled) {
			schedule.Settled = t.Now()
		}
		at, err := next(schedule)
		if err != nil {
			t.Fail(store.Refuse(store.Invalid, name, "cannot resume the schedule %q: %v", name, err))
		}
		t.Exec("UPDATE bose_schedule SET paused = 0, settled_at = ?, next_at = ?, error = NULL WHERE schedule_key = ?", schedule.Settled, at, schedule.key)
		record(t, "resume", &schedule, nil)
	})
}

// Remove deletes a schedule, and gives it as it was. Its processes live on.
func Remove(ctx context.Context, s *store.Store, name, revision string) (removed Schedule, err error) {
	err = s.At(name).Write(ctx, func(t *store.Tx) {
		removed = lockSeenSchedule(t, name, revision)
		t.Exec("DELETE FROM bose_schedule WHERE schedule_key = ?", removed.key)
		record(t, "remove", &removed, nil)
	})
	return removed, err
}

// Revision names what a schedule starts and when. It differs after an edit, and for a later schedule of the same name.
func (s *Schedule) Revision() string {
	return store.Digest(s.key, s.Script, s.When, s.Calendar, s.Data, s.Missed, s.Overlap)
}

// lockSeenSchedule writes a schedule's row before reading it, which makes stale any step that a dispatcher has planned.
// It fails unless the schedule has that revision, or that is "".
func lockSeenSchedule(t *store.Tx, name, revision string) Schedule {
	if model.CheckID("schedule name", name) == nil {
		t.Exec("UPDATE bose_schedule SET revision = revision + 1 WHERE name = ?", name)
	}
	schedule := byName(t.Query, name)
	if revision != "" && revision != schedule.Revision() {
		t.Fail(store.RefuseChanged(model.ScheduleChanged, name, "the schedule %q was edited or replaced since you saw it", name))
	}
	return schedule
}

// An Edit is what a schedule is to become.
type Edit struct {
	To Schedule
	// Owed is the step for a time that had come before the edit, and that To no longer has. Its At is zero if there is none.
	Owed Step
}

// Change changes a schedule in place, so that it still knows its last process.
// plan gets the schedule and the clock of due times; it may be called more than once.
func Change(ctx context.Context, s *store.Store, name, revision string, plan func(Schedule, time.Time) (Edit, error)) error {
	return s.At(name).Write(ctx, func(t *store.Tx) {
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
			to.When, to.Calendar, to.RuleChanged, to.Settled, to.Next, from.key)
		to.Script = script.Name
		record(t, "edit", &from, &to)
	})
}

// record puts a change into the audit log. Either side may be nil.
func record(t *store.Tx, verb string, was, is *Schedule) {
	s := cmp.Or(is, was)
	act := audit.Act{Action: "schedule." + verb, Script: s.Script, Subject: s.Name}
	if was != nil {
		act.Saw = was.Definition
	}
	if is != nil {
		act.Sent = is.Definition
	}
	audit.RecordAtHome(t, act)
}
