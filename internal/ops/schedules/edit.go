package schedules

import (
	"context"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store"
)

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
	if e == (Changes{}) {
		return Schedule{}, ops.Refuse(ops.Invalid, "there is nothing to change: give when, script, calendar, data, missed or overlap")
	}
	if err := checkSchedule(e.appliedTo(store.Schedule{Missed: model.MissedRun, Overlap: model.OverlapSkip})); err != nil {
		return Schedule{}, err
	}
	err := o.Store.EditSchedule(ctx, name, revision, func(from store.Schedule, now time.Time) (store.ScheduleEdit, error) {
		return planEdit(o, from, e.appliedTo(from), now)
	})
	return afterChange(ctx, o, name, err)
}

func (e Changes) appliedTo(s store.Schedule) store.Schedule {
	replace(&s.Script, e.Script)
	replace(&s.Rule, e.When)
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
func planEdit(o *ops.Ops, from, to store.Schedule, now time.Time) (store.ScheduleEdit, error) {
	edit := store.ScheduleEdit{To: to}
	if to.Rule == from.Rule && to.Calendar == from.Calendar {
		return edit, nil
	}
	old, unreadable := readRule(o, from)
	if unreadable == nil && !from.Paused {
		due := old.Due(from.Settled, now)
		edit.Owed = store.ScheduleStep{From: from, At: due.At, Now: now, Missed: due.Missed}
	}
	if to.Rule != from.Rule {
		edit.To.RuleChanged = now
	}
	// A schedule that only gets another calendar for an unreadable one keeps its place.
	if now.After(to.Settled) && (unreadable == nil || to.Rule != from.Rule) {
		edit.To.Settled = now
	}
	var err error
	edit.To.Next, err = nextTime(o, edit.To)
	if err == nil && edit.To.Next.IsZero() {
		err = fmt.Errorf("the schedule %.200q would never fire again", to.Rule)
	}
	return edit, err
}
