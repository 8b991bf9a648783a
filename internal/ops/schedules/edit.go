package schedules

import (
	"context"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	schedulestore "github.com/bose-workflow/bose/internal/store/schedules"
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
	if err := checkSchedule(e.appliedTo(schedulestore.Schedule{Missed: model.MissedRun, Overlap: model.OverlapSkip})); err != nil {
		return Schedule{}, err
	}
	err := schedulestore.Change(ctx, o.Store, name, revision, func(from schedulestore.Schedule, now time.Time) (schedulestore.Edit, error) {
		return planEdit(o, from, e.appliedTo(from), now)
	})
	return afterChange(ctx, o, name, err)
}

func (e Changes) appliedTo(s schedulestore.Schedule) schedulestore.Schedule {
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
func planEdit(o *ops.Ops, from, to schedulestore.Schedule, now time.Time) (schedulestore.Edit, error) {
	edit := schedulestore.Edit{To: to}
	if to.Rule == from.Rule && to.Calendar == from.Calendar {
		return edit, nil
	}
	old, unreadable := readRule(o, from)
	if unreadable == nil && !from.Paused {
		due := old.Due(from.Settled, now)
		edit.Owed = schedulestore.Step{From: from, At: due.At, Now: now, Missed: due.Missed}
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
