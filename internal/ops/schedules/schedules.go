// Package schedules adds, changes and lists recurring starts.
package schedules

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/schedule"
	"github.com/bose-workflow/bose/internal/store"
	schedulestore "github.com/bose-workflow/bose/internal/store/schedules"
)

// A Definition asks for a recurring start. All but its first three parts may be left out:
// Missed is run by default, and Overlap skip.
type Definition = schedulestore.Definition

// Status says whether a schedule starts processes.
type Status string

// The statuses.
const (
	Active   Status = "active"
	Paused   Status = "paused"
	Finished Status = "finished" // its rule has no more times
	Errored  Status = "error"
	Held     Status = "held" // it skips its times until its last process has ended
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
	Status   Status          `json:"status"`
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

// Add stores a schedule, unless it could never fire.
func Add(ctx context.Context, o *ops.Ops, n Definition) (Schedule, error) {
	n.Missed, n.Overlap = cmp.Or(n.Missed, model.MissedRun), cmp.Or(n.Overlap, model.OverlapSkip)
	if err := checkSchedule(n); err != nil {
		return Schedule{}, err
	}
	now, err := o.Store.Now(ctx)
	if err != nil {
		return Schedule{}, err
	}
	s := schedulestore.Schedule{Definition: n, Created: now, Settled: now}
	s.Next, err = nextTime(o, s)
	if err != nil {
		return Schedule{}, ops.Refuse(ops.Invalid, "%v", err)
	}
	return afterChange(ctx, o, n.Name, schedulestore.Add(ctx, o.Store, s))
}

// checkSchedule refuses what is wrong with a schedule whatever the store holds.
func checkSchedule(s Definition) error {
	switch {
	case s.Missed != model.MissedRun && s.Missed != model.MissedSkip:
		return ops.Refuse(ops.Invalid, "missed is %.60q: give run or skip", s.Missed)
	case s.Overlap != model.OverlapSkip && s.Overlap != model.OverlapAllow:
		return ops.Refuse(ops.Invalid, "overlap is %.60q: give skip or allow", s.Overlap)
	case len(s.When) > maxWhen:
		return ops.Refuse(ops.TooLarge, "the schedule's times take %d bytes, and the limit is %d: make several schedules of it", len(s.When), maxWhen)
	}
	return nil
}

// Pause stops a schedule from starting processes. It may be paused already.
func Pause(ctx context.Context, o *ops.Ops, name, revision string) (Schedule, error) {
	return afterChange(ctx, o, name, schedulestore.Pause(ctx, o.Store, name, revision))
}

// Resume lets a schedule go on from now. The times that passed during its pause are dropped.
func Resume(ctx context.Context, o *ops.Ops, name, revision string) (Schedule, error) {
	next := func(s schedulestore.Schedule) (time.Time, error) { return nextTime(o, s) }
	return afterChange(ctx, o, name, schedulestore.Resume(ctx, o.Store, name, revision, next))
}

// Remove deletes a schedule, and gives it as it was. The processes that it started live on.
func Remove(ctx context.Context, o *ops.Ops, name, revision string) (Schedule, error) {
	v, now, err := look(ctx, o)
	if err != nil {
		return Schedule{}, err
	}
	removed, err := schedulestore.Remove(ctx, o.Store, name, revision)
	if err != nil {
		return Schedule{}, explain(ctx, o, err)
	}
	return describe(v, removed, now, DefaultUpcoming), nil
}

// List lists every schedule by name, each with that many of its next times.
func List(ctx context.Context, o *ops.Ops, upcoming int) ([]Schedule, error) {
	if upcoming < 1 || upcoming > maxUpcoming {
		return nil, ops.Refuse(ops.Invalid, "cannot list %d times of each schedule: ask for 1 to %d", upcoming, maxUpcoming)
	}
	v, now, err := look(ctx, o)
	if err != nil {
		return nil, err
	}
	schedules, err := schedulestore.List(ctx, o.Store)
	return ops.Mapped(schedules, func(s schedulestore.Schedule) Schedule { return describe(v, s, now, upcoming) }), err
}

func look(ctx context.Context, o *ops.Ops) (*ops.View, time.Time, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	now, err := o.Store.Now(ctx)
	return v, now, err
}

// afterChange gives a schedule as a change left it, or explains why that failed.
func afterChange(ctx context.Context, o *ops.Ops, name string, failure error) (Schedule, error) {
	if failure != nil {
		return Schedule{}, explain(ctx, o, failure)
	}
	v, now, err := look(ctx, o)
	if err != nil {
		return Schedule{}, err
	}
	s, err := schedulestore.Find(ctx, o.Store, name)
	if err != nil {
		return Schedule{}, explain(ctx, o, err)
	}
	return describe(v, s, now, DefaultUpcoming), nil
}

func explain(ctx context.Context, o *ops.Ops, err error) error {
	r, refused := errors.AsType[*store.Refusal](err)
	switch {
	case refused && r.Reason == store.UnknownSchedule:
		schedules, _ := schedulestore.List(ctx, o.Store) // a failure to find near names must not hide the refusal
		names := ops.Mapped(schedules, func(s schedulestore.Schedule) string { return s.Name })
		return ops.Refuse(ops.NotFound, "%v", err).Suggest(r.Subject, names).Offer("list the schedules", "schedule", "list")
	case refused && r.Reason == store.Changed:
		return ops.Changed(r.Change, "%v", err).Offer("see it", "schedule", "list")
	case refused && r.Reason == store.ScheduleExists:
		return ops.Refuse(ops.Conflict, "%v", err).Offer("see it", "schedule", "list").Offer("change it", "schedule", "edit", r.Subject, "--help")
	}
	return o.Explain(ctx, err)
}

// readRule reads a schedule's rule with the calendars as they are now.
func readRule(o *ops.Ops, s schedulestore.Schedule) (*schedule.Rule, error) {
	calendars, err := o.Calendars()
	if err != nil {
		return nil, err
	}
	return schedule.Parse(s.When, calendars, s.Calendar, s.Base())
}

// nextTime gives a schedule's first time that is not settled, or zero if there is none.
func nextTime(o *ops.Ops, s schedulestore.Schedule) (time.Time, error) {
	rule, err := readRule(o, s)
	if err != nil {
		return time.Time{}, err
	}
	return rule.Due(s.Settled, s.Settled).Next, nil
}

func describe(v *ops.View, s schedulestore.Schedule, now time.Time, upcoming int) Schedule {
	shown := Schedule{
		Name: s.Name, Script: s.Script, When: s.When, Calendar: s.Calendar, Data: json.RawMessage(s.Data),
		Missed: s.Missed, Overlap: s.Overlap, Paused: s.Paused, Error: s.Error, Created: v.Local(s.Created),
		Last: v.Local(s.Last), LastProcess: s.LastProcess, LastStatus: s.LastStatus, Skipped: s.Skipped, Revision: s.Revision(),
	}
	if v.About(s.Script).Withholds {
		shown.Data = nil
	}
	var times []time.Time
	if rule, err := readRule(v.Ops, s); err != nil {
		shown.Error = cmp.Or(shown.Error, err.Error())
	} else if !s.Paused {
		times = nextTimes(rule, s, now, upcoming)
	}
	shown.Upcoming = ops.Mapped(times, v.Local)
	if len(times) > 0 {
		shown.Next = shown.Upcoming[0]
	}
	switch {
	case s.Paused:
		shown.Status = Paused
	case shown.Error != "":
		shown.Status = Errored
	case len(times) == 0:
		shown.Status = Finished
	case s.Overlap == model.OverlapSkip && s.LastProcess != "" && !s.LastStatus.Ended() && (s.LastStatus == model.Errored || s.Skipped > 0):
		shown.Status = Held
	default:
		shown.Status = Active
	}
	return shown
}

// nextTimes gives the times for which a dispatcher would start processes, if one ran from now on.
func nextTimes(rule *schedule.Rule, s schedulestore.Schedule, now time.Time, n int) []time.Time {
	due := rule.Due(s.Settled, now)
	switch {
	case due.At.IsZero():
		return rule.Upcoming(s.Settled, n)
	case due.Missed && s.Missed == model.MissedSkip:
		return rule.Upcoming(now, n)
	}
	return append([]time.Time{due.At}, rule.Upcoming(now, n-1)...)
}

// A Changes gives the parts of a schedule that are to change. A nil one stays as it is.
type Changes struct {
	Script   *string
	When     *string
	Calendar *string // "" for none
	Data     *string // JSON, or "" for none
	Missed   *model.Missed
	Overlap  *model.Overlap
}

// Edit changes a schedule, which keeps its pause and its last process. New times count from now.
func Edit(ctx context.Context, o *ops.Ops, name, revision string, e Changes) (Schedule, error) {
	if err := o.AdminOnly("edit a schedule"); err != nil {
		return Schedule{}, err
	}
	if e == (Changes{}) {
		return Schedule{}, ops.Refuse(ops.Invalid, "there is nothing to change: give when, script, calendar, data, missed or overlap")
	}
	if err := checkSchedule(e.appliedTo(Definition{Missed: model.MissedRun, Overlap: model.OverlapSkip})); err != nil {
		return Schedule{}, err
	}
	err := schedulestore.Change(ctx, o.Store, name, revision, func(from schedulestore.Schedule, now time.Time) (schedulestore.Edit, error) {
		to := from
		to.Definition = e.appliedTo(from.Definition)
		return planEdit(o, from, to, now)
	})
	return afterChange(ctx, o, name, err)
}

func (e Changes) appliedTo(s Definition) Definition {
	replace(&s.Script, e.Script)
	replace(&s.When, e.When)
	replace(&s.Calendar, e.Calendar)
	replace(&s.Data, e.Data)
	replace(&s.Missed, e.Missed)
	replace(&s.Overlap, e.Overlap)
	return s
}

func replace[T any](field, with *T) {
	if with != nil {
		*field = *with
	}
}

// planEdit settles the old times up to now if the times change. One that has
// come is thus not lost, and no new one in the past counts as missed.
func planEdit(o *ops.Ops, from, to schedulestore.Schedule, now time.Time) (schedulestore.Edit, error) {
	edit := schedulestore.Edit{To: to}
	if to.When == from.When && to.Calendar == from.Calendar {
		return edit, nil
	}
	old, unreadable := readRule(o, from)
	if unreadable == nil && !from.Paused {
		due := old.Due(from.Settled, now)
		edit.Owed = schedulestore.Step{From: from, At: due.At, Now: now, Missed: due.Missed}
	}
	if to.When != from.When {
		edit.To.RuleChanged = now
	}
	// A schedule that only gets another calendar for an unreadable one keeps its place.
	if now.After(to.Settled) && (unreadable == nil || to.When != from.When) {
		edit.To.Settled = now
	}
	var err error
	edit.To.Next, err = nextTime(o, edit.To)
	if err == nil && edit.To.Next.IsZero() {
		err = fmt.Errorf("the schedule %.200q would never fire again", to.When)
	}
	return edit, err
}
