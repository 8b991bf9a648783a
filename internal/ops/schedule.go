package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/schedule"
	"github.com/bose-workflow/bose/internal/store"
)

// A NewSchedule asks for a recurring start. All but its first three parts may be left out.
type NewSchedule struct {
	Name     string
	Script   string
	When     string // a cron line or a recurrence
	Calendar string
	Data     string        // JSON
	Missed   model.Missed  // run by default
	Overlap  model.Overlap // skip by default
}

// ScheduleStatus says whether a schedule starts processes.
type ScheduleStatus string

// The statuses.
const (
	ScheduleActive   ScheduleStatus = "active"
	SchedulePaused   ScheduleStatus = "paused"
	ScheduleFinished ScheduleStatus = "finished" // its rule has no more times
	ScheduleErrored  ScheduleStatus = "error"
)

// A Schedule is a recurring start.
type Schedule struct {
	Name     string          `json:"name"`
	Script   string          `json:"script"`
	When     string          `json:"when"`
	Calendar string          `json:"calendar,omitempty"`
	Data     json.RawMessage `json:"data,omitempty"`
	Missed   model.Missed    `json:"missed"`
	Overlap  model.Overlap   `json:"overlap"`
	Status   ScheduleStatus  `json:"status"`
	Paused   bool            `json:"paused"`
	Error    string          `json:"error,omitempty"`
	Created  time.Time       `json:"created"`
	// Revision differs after an edit, and for a later schedule of the same name. A change that gives one needs it to match.
	Revision string `json:"revision"`
	// Next is in the past while it waits for a dispatcher. Upcoming starts with it.
	Next     time.Time   `json:"next,omitzero"`
	Upcoming []time.Time `json:"upcoming"`

	Last        time.Time    `json:"last,omitzero"`          // the time for which it last started a process
	LastProcess string       `json:"last_process,omitempty"` // until that is purged
	LastStatus  model.Status `json:"last_status,omitempty"`
	Skipped     int          `json:"skipped"` // how often since then
}

// How many of a schedule's times are given: unless the caller says, and at most.
const (
	DefaultUpcoming = 3
	maxUpcoming     = 1000
)

// maxWhen is the most bytes in a schedule's rule.
const maxWhen = 1000

// AddSchedule stores a schedule, unless it could never fire.
func (o *Ops) AddSchedule(ctx context.Context, n NewSchedule) (Schedule, error) {
	s := store.Schedule{Name: n.Name, Script: n.Script, Rule: n.When, Calendar: n.Calendar, Data: n.Data,
		Missed: cmp.Or(n.Missed, model.MissedRun), Overlap: cmp.Or(n.Overlap, model.OverlapSkip)}
	if err := checkSchedule(s); err != nil {
		return Schedule{}, err
	}
	var err error
	if s.Created, err = o.store.Now(ctx); err != nil {
		return Schedule{}, err
	}
	s.Settled = s.Created
	if s.Next, err = o.nextTime(s); err != nil {
		return Schedule{}, refuse(Invalid, "%v", err)
	}
	return o.changedSchedule(ctx, n.Name, o.store.AddSchedule(ctx, s))
}

// checkSchedule refuses what is wrong with a schedule whatever the store holds.
func checkSchedule(s store.Schedule) error {
	switch {
	case s.Missed != model.MissedRun && s.Missed != model.MissedSkip:
		return refuse(Invalid, "missed is %.60q: give run or skip", s.Missed)
	case s.Overlap != model.OverlapSkip && s.Overlap != model.OverlapAllow:
		return refuse(Invalid, "overlap is %.60q: give skip or allow", s.Overlap)
	case len(s.Rule) > maxWhen:
		return refuse(TooLarge, "the schedule's times take %d bytes, and the limit is %d: make several schedules of it", len(s.Rule), maxWhen)
	}
	return nil
}

// PauseSchedule stops a schedule from starting processes. It may be paused already.
func (o *Ops) PauseSchedule(ctx context.Context, name, revision string) (Schedule, error) {
	return o.changedSchedule(ctx, name, o.store.PauseSchedule(ctx, name, revision))
}

// ResumeSchedule lets a schedule go on from now. The times that passed during its pause are dropped.
func (o *Ops) ResumeSchedule(ctx context.Context, name, revision string) (Schedule, error) {
	return o.changedSchedule(ctx, name, o.store.ResumeSchedule(ctx, name, revision, o.nextTime))
}

// RemoveSchedule deletes a schedule, and gives it as it was. The processes that it started live on.
func (o *Ops) RemoveSchedule(ctx context.Context, name, revision string) (Schedule, error) {
	v, now, err := o.lookAtSchedules(ctx)
	if err != nil {
		return Schedule{}, err
	}
	removed, err := o.store.RemoveSchedule(ctx, name, revision)
	if err != nil {
		return Schedule{}, o.explainSchedule(ctx, err)
	}
	return v.schedule(removed, now, DefaultUpcoming), nil
}

// Schedules lists every schedule by name, each with that many of its next times.
func (o *Ops) Schedules(ctx context.Context, upcoming int) ([]Schedule, error) {
	if upcoming < 1 || upcoming > maxUpcoming {
		return nil, refuse(Invalid, "cannot list %d times of each schedule: ask for 1 to %d", upcoming, maxUpcoming)
	}
	v, now, err := o.lookAtSchedules(ctx)
	if err != nil {
		return nil, err
	}
	schedules, err := o.store.Schedules(ctx)
	return mapped(schedules, func(s store.Schedule) Schedule { return v.schedule(s, now, upcoming) }), err
}

func (o *Ops) lookAtSchedules(ctx context.Context) (*view, time.Time, error) {
	v, err := o.look(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	now, err := o.store.Now(ctx)
	return v, now, err
}

// changedSchedule gives a schedule as a change left it, or explains why that failed.
func (o *Ops) changedSchedule(ctx context.Context, name string, failure error) (Schedule, error) {
	if failure != nil {
		return Schedule{}, o.explainSchedule(ctx, failure)
	}
	v, now, err := o.lookAtSchedules(ctx)
	if err != nil {
		return Schedule{}, err
	}
	s, err := o.store.Schedule(ctx, name)
	if err != nil {
		return Schedule{}, o.explainSchedule(ctx, err)
	}
	return v.schedule(s, now, DefaultUpcoming), nil
}

func (o *Ops) explainSchedule(ctx context.Context, err error) error {
	r, refused := errors.AsType[*store.Refusal](err)
	switch {
	case refused && r.Reason == store.UnknownSchedule:
		schedules, _ := o.store.Schedules(ctx) // near names are a courtesy
		e := refuse(NotFound, "%v", err).offer("list the schedules", "schedule", "list")
		e.Near = nearest(r.Subject, mapped(schedules, func(s store.Schedule) string { return s.Name }))
		return e
	case refused && r.Reason == store.Changed:
		return changed(r.Change, "%v", err).offer("see it", "schedule", "list")
	case refused && r.Reason == store.ScheduleExists:
		return refuse(Conflict, "%v", err).offer("see it", "schedule", "list").offer("change it", "schedule", "edit", r.Subject, "--help")
	}
	return o.explain(ctx, err)
}

// rule reads a schedule's rule with the calendars as they are now.
func (o *Ops) rule(s store.Schedule) (*schedule.Rule, error) {
	calendars, err := o.calendars()
	if err != nil {
		return nil, err
	}
	return schedule.Parse(s.Rule, calendars, s.Calendar, s.Base())
}

// nextTime gives a schedule's first time that is not settled, or zero if there is none.
func (o *Ops) nextTime(s store.Schedule) (time.Time, error) {
	rule, err := o.rule(s)
	if err != nil {
		return time.Time{}, err
	}
	return rule.Due(s.Settled, s.Settled).Next, nil
}

func (v *view) schedule(s store.Schedule, now time.Time, upcoming int) Schedule {
	shown := Schedule{
		Name: s.Name, Script: s.Script, When: s.Rule, Calendar: s.Calendar, Data: json.RawMessage(s.Data),
		Missed: s.Missed, Overlap: s.Overlap, Paused: s.Paused, Error: s.Error, Created: v.local(s.Created),
		Last: v.local(s.Last), LastProcess: s.LastProcess, LastStatus: s.LastStatus, Skipped: s.Skipped, Revision: s.Revision(),
	}
	if v.withholds {
		shown.Data = nil
	}
	var times []time.Time
	if rule, err := v.rule(s); err != nil {
		shown.Error = cmp.Or(shown.Error, err.Error())
	} else if !s.Paused {
		times = nextTimes(rule, s, now, upcoming)
	}
	shown.Upcoming = mapped(times, v.local)
	if len(times) > 0 {
		shown.Next = shown.Upcoming[0]
	}
	switch {
	case s.Paused:
		shown.Status = SchedulePaused
	case shown.Error != "":
		shown.Status = ScheduleErrored
	case len(times) == 0:
		shown.Status = ScheduleFinished
	default:
		shown.Status = ScheduleActive
	}
	return shown
}

// nextTimes gives the times for which a dispatcher would start processes, if one ran from now on.
func nextTimes(rule *schedule.Rule, s store.Schedule, now time.Time, n int) []time.Time {
	due := rule.Due(s.Settled, now)
	switch {
	case due.At.IsZero():
		return rule.Upcoming(s.Settled, n)
	case due.Missed && s.Missed == model.MissedSkip:
		return rule.Upcoming(now, n)
	}
	return append([]time.Time{due.At}, rule.Upcoming(now, n-1)...)
}
