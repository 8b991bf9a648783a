package store

import (
	"cmp"
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// A Schedule is a recurring start, as it stood when it was read.
type Schedule struct {
	Name        string
	Script      string
	Rule        string
	Calendar    string
	Data        string // left out by DueSchedules
	Missed      model.Missed
	Overlap     model.Overlap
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
}

// Base is the moment from which the intervals of its rule count.
func (s *Schedule) Base() time.Time { return cmp.Or(s.RuleChanged, s.Created) }

// AddSchedule stores a new schedule, whose times count from its Created.
func (s *Store) AddSchedule(ctx context.Context, schedule Schedule) error {
	if err := model.CheckID("schedule name", schedule.Name); err != nil {
		return refuse(Invalid, schedule.Name, "%v", err)
	}
	start := schedule.start(schedule.Name, schedule.Next)
	if refusal := s.check(&start); refusal != nil {
		return refusal
	}
	return s.write(ctx, func(t *tx) {
		script := t.resolveScript(schedule.Script)
		if script.newest == 0 {
			t.fail(unknownScript(schedule.Script))
		}
		if t.first("SELECT 1 FROM bose_schedule WHERE name = ?", schedule.Name).scan(new(int64)) {
			t.fail(refuse(ScheduleExists, schedule.Name, "there is already a schedule %q", schedule.Name))
		}
		t.exec("INSERT INTO bose_schedule (name, script, rule, calendar, missed, overlap, created_at, settled_at, next_at, data) VALUES ("+placeholders(10)+")",
			schedule.Name, script.name, schedule.Rule, schedule.Calendar, string(schedule.Missed), string(schedule.Overlap),
			schedule.Created, schedule.Created, schedule.Next, orNull(schedule.Data))
	})
}

func (s *Schedule) start(id string, at time.Time) model.Submission {
	return model.Submission{Process: id, Script: s.Script, Trigger: model.Trigger{Kind: model.KindStart, Data: s.Data, Due: at}}
}

// Schedules lists every schedule, by name.
func (s *Store) Schedules(ctx context.Context) (schedules []Schedule, err error) {
	err = s.read(ctx, func(q *query) { schedules = q.schedules("s.data", "", " ORDER BY s.name") })
	return schedules, err
}

// Schedule gives one schedule.
func (s *Store) Schedule(ctx context.Context, name string) (schedule Schedule, err error) {
	err = s.read(ctx, func(q *query) { schedule = q.schedule(name) })
	return schedule, err
}

func (q *query) schedule(name string) Schedule {
	if model.CheckID("schedule name", name) == nil {
		if found := q.schedules("s.data", "", " WHERE s.name = ?", name); len(found) > 0 {
			return found[0]
		}
	}
	q.fail(refuse(UnknownSchedule, name, "there is no schedule %.200q", name))
	return Schedule{}
}

// schedules reads rows. data is the expression for Data, and index may force one.
func (q *query) schedules(data, index, where string, args ...any) (schedules []Schedule) {
	for r := range q.rows("SELECT s.schedule_key, s.revision, s.name, s.script, s.rule, s.calendar, s.missed, s.overlap, s.paused,"+
		" s.created_at, s.rule_changed_at, s.settled_at, s.next_at, s.skipped, s.error, s.last_at, p.process_id, p.status, "+data+
		" FROM bose_schedule s"+index+" LEFT JOIN bose_process p ON p.process_key = s.last_process_key"+where, args...) {
		var s Schedule
		r.scan(&s.key, &s.revision, &s.Name, &s.Script, &s.Rule, &s.Calendar, (*string)(&s.Missed), (*string)(&s.Overlap), &s.Paused,
			&s.Created, &s.RuleChanged, &s.Settled, &s.Next, &s.Skipped, &s.Error, &s.Last, &s.LastProcess, (*string)(&s.LastStatus), &s.Data)
		schedules = append(schedules, s)
	}
	return schedules
}

// lockSchedule writes a schedule's row before reading it, which makes stale any step that a dispatcher has planned.
func (t *tx) lockSchedule(name string) Schedule {
	if model.CheckID("schedule name", name) == nil {
		t.exec("UPDATE bose_schedule SET revision = revision + 1 WHERE name = ?", name)
	}
	return t.schedule(name)
}

// PauseSchedule stops a schedule from starting processes. It may be paused already.
func (s *Store) PauseSchedule(ctx context.Context, name, revision string) error {
	return s.write(ctx, func(t *tx) {
		t.exec("UPDATE bose_schedule SET paused = 1 WHERE schedule_key = ?", t.lockSeenSchedule(name, revision).key)
	})
}

// ResumeSchedule lets a paused schedule go on, and drops the times that have passed.
// next gives the first time after the schedule's Settled; it may be called more than once.
func (s *Store) ResumeSchedule(ctx context.Context, name, revision string, next func(Schedule) (time.Time, error)) error {
	return s.write(ctx, func(t *tx) {
		schedule := t.lockSeenSchedule(name, revision)
		if !schedule.Paused {
			return
		}
		if t.now().After(schedule.Settled) {
			schedule.Settled = t.now()
		}
		at, err := next(schedule)
		if err != nil {
			t.fail(refuse(Invalid, name, "cannot resume the schedule %q: %v", name, err))
		}
		t.exec("UPDATE bose_schedule SET paused = 0, settled_at = ?, next_at = ?, error = NULL WHERE schedule_key = ?", schedule.Settled, at, schedule.key)
	})
}

// RemoveSchedule deletes a schedule, and gives it as it was. Its processes live on.
func (s *Store) RemoveSchedule(ctx context.Context, name, revision string) (removed Schedule, err error) {
	err = s.write(ctx, func(t *tx) {
		removed = t.lockSeenSchedule(name, revision)
		t.exec("DELETE FROM bose_schedule WHERE schedule_key = ?", removed.key)
	})
	return removed, err
}
