// Package tasks lists, answers, claims and reassigns the questions that processes put to people.
//
// An actor sees the tasks that are for them, for one of their groups, for anybody, or for somebody whose
// deputy they are. An operator sees all, and an admin may also answer all. Nobody may answer against not_by.
package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	taskstore "github.com/bose-workflow/bose/internal/store/tasks"
)

// A Task is a question that a process has put to a person.
type Task struct {
	ID      string `json:"id"`
	Process string `json:"process"`
	Script  string `json:"script"`
	Title   string `json:"title"`
	model.Audience
	NotBy      []string          `json:"not_by,omitempty"`
	Priority   int               `json:"priority"`
	Subprocess string            `json:"subprocess"`
	State      string            `json:"state"`  // a model.TaskState
	Serial     int64             `json:"serial"` // tells apart the tasks that have had this id
	Details    json.RawMessage   `json:"details,omitempty"`
	Choices    []string          `json:"choices"`
	Fields     []model.TaskField `json:"fields"`
	Created    time.Time         `json:"created"`
	Until      time.Time         `json:"until,omitzero"`
	Reminders  []time.Time       `json:"reminders,omitempty"`
	Closed     time.Time         `json:"closed,omitzero"`
	Answer     *model.TaskAnswer `json:"answer,omitempty"`
	// Reminded says that it is still open, though the time of a reminder has come.
	Reminded bool `json:"reminded,omitempty"`
}

func describe(v *ops.View, t taskstore.View) Task {
	return Task{
		ID: t.ID, Process: t.Process, Script: t.Script, Title: t.Title, Audience: t.Audience, NotBy: t.NotBy, Priority: t.Priority,
		Subprocess: t.Subprocess, State: string(t.State), Serial: t.Key,
		Details: t.Form.Details, Choices: append([]string{}, t.Form.Choices...), Fields: append([]model.TaskField{}, t.Form.Fields...),
		Created: v.Local(t.Created), Until: v.Local(t.Until), Reminders: ops.Mapped(t.Form.Reminders, v.Local), Reminded: t.Reminded,
		Closed: v.Local(t.Closed), Answer: t.Answer,
	}
}

// A desk is a view, with those for whom its actor acts.
type desk struct {
	*ops.View
	standing people.Standing // nil for a command, which is nobody in particular
}

func open(ctx context.Context, o *ops.Ops) (d desk, err error) {
	d.View, err = o.Look(ctx)
	if err == nil && o.Actor.Name != "" {
		d.standing, err = people.StandingOf(ctx, o, o.Actor.Name)
	}
	return d, err
}

// sees lets a group's members follow a task that one of them has claimed, and people look at their own answers.
func (d desk) sees(t taskstore.View) bool {
	if d.Actor.HasFor(ops.RoleOperator, t.Script) || t.Answer != nil && (t.Answer.By == d.Actor.Name || t.Answer.OnBehalfOf == d.Actor.Name) {
		return true
	}
	return slices.ContainsFunc(d.standing, func(p people.Principal) bool { return isFor(t.Audience, p) || slices.Contains(p.Groups, t.Group) })
}

// had says whether the task was the actor's before it was reassigned.
func (d desk) had(t taskstore.View) bool {
	return slices.ContainsFunc(t.Former, func(a model.Audience) bool {
		return slices.ContainsFunc(d.standing, func(p people.Principal) bool { return isFor(a, p) })
	})
}

// Find finds the open task with an id, or else the last that had it. A serial other than 0 names one use of the id.
// One that was taken from the actor gives a refusal, with only its title, its form and whose it is now.
func Find(ctx context.Context, o *ops.Ops, id string, serial int64) (Task, error) {
	d, err := open(ctx, o)
	if err != nil {
		return Task{}, err
	}
	found, err := d.find(ctx, id, serial)
	return describe(d.View, found), err
}

func (d desk) find(ctx context.Context, id string, serial int64) (none taskstore.View, err error) {
	if err := ops.CheckID("task id", id); err != nil {
		return none, err
	}
	uses, err := taskstore.Find(ctx, d.Store, id, serial)
	i := slices.IndexFunc(uses, func(t taskstore.View) bool { return d.sees(t) || d.had(t) })
	switch {
	case err != nil:
		return none, err
	case i < 0:
		return none, d.notFound(ctx, id)
	case d.sees(uses[i]):
		return uses[i], nil
	}
	t := uses[i]
	left := taskstore.View{Key: t.Key, Task: model.Task{ID: t.ID, Title: t.Title, Audience: t.Audience, Form: model.TaskForm{Fields: t.Form.Fields}}}
	return left, ops.Changed(model.AssigneeChanged, "the task %q was reassigned to %s", id, t.Audience)
}

func (d desk) notFound(ctx context.Context, id string) error {
	listed, _ := List(ctx, d.Ops, Filter{}, "", 0) // a failure to find near names must not hide the refusal
	ids := ops.Mapped(listed.Tasks, func(t Task) string { return t.ID })
	return ops.Refuse(ops.NotFound, "there is no task %q", id).Suggest(id, ids).Offer("list the tasks", "task", "list")
}

// changeOpen finds an open task for change, and reads it again if another came first.
// With a refusal it gives the task as it stands.
func (d desk) changeOpen(ctx context.Context, id string, serial int64, change func(*taskstore.View) error) (Task, error) {
	for range ops.RaceTries {
		task, err := d.find(ctx, id, serial)
		if err != nil {
			return describe(d.View, task), err
		}
		if task.State != model.TaskOpen {
			return describe(d.View, task), closedTask(describe(d.View, task))
		}
		// The loser of a race must not go on to a later task that has the same id.
		serial = task.Key
		if err := change(&task); !errors.Is(err, taskstore.ErrChanged) {
			return describe(d.View, task), d.Explain(ctx, err)
		}
	}
	return Task{}, ops.Refuse(ops.Conflict, "the task %q keeps changing: try again", id)
}

func closedTask(t Task) error {
	at := civil.Stamp(t.Closed)
	e := ops.Refuse(ops.Conflict, "the task %q was withdrawn at %s", t.ID, at)
	switch {
	case t.Answer != nil:
		e = ops.Refuse(ops.Conflict, "the task %q was already answered", t.ID)
		if t.Answer.By != "" {
			e.Message += " by " + t.Answer.Signature()
		}
		e.Message += " at " + at
		if t.Answer.Choice != "" {
			e.Message += ", with " + strconv.Quote(t.Answer.Choice)
		}
	case t.State == string(model.TaskExpired):
		e = ops.Refuse(ops.Conflict, "the task %q expired at %s", t.ID, at)
	}
	return e.Offer("see its process", "show", t.Process)
}
