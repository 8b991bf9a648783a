// Package tasks lists, answers and reassigns the questions that processes put to people.
package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	taskstore "github.com/bose-workflow/bose/internal/store/tasks"
)

// A Task is a question that a process has put to a person.
type Task struct {
	ID         string            `json:"id"`
	Process    string            `json:"process"`
	Title      string            `json:"title"`
	Assignee   string            `json:"assignee"` // "" lets anybody answer
	Subprocess string            `json:"subprocess"`
	State      string            `json:"state"`  // a model.TaskState
	Serial     int64             `json:"serial"` // tells apart the tasks that have had this id
	Details    json.RawMessage   `json:"details,omitempty"`
	Choices    []string          `json:"choices"`
	Fields     []model.TaskField `json:"fields"`
	Created    time.Time         `json:"created"`
	Until      time.Time         `json:"until,omitzero"`
	Closed     time.Time         `json:"closed,omitzero"`
	Answer     *model.TaskAnswer `json:"answer,omitempty"`
}

func describe(v *ops.View, t taskstore.View) Task {
	return Task{
		ID: t.ID, Process: t.Process, Title: t.Title, Assignee: t.Assignee, Subprocess: t.Subprocess, State: string(t.State), Serial: t.Key,
		Details: t.Form.Details, Choices: append([]string{}, t.Form.Choices...), Fields: append([]model.TaskField{}, t.Form.Fields...),
		Created: v.Local(t.Created), Until: v.Local(t.Until), Closed: v.Local(t.Closed), Answer: t.Answer,
	}
}

// A Filter picks tasks. The zero Filter picks them all.
type Filter struct {
	Assignee   string
	Unassigned bool // those of nobody: beside the Assignee's, or alone
	Process    string
}

// InboxOf picks the tasks of an actor who may see tasks at all.
func InboxOf(a ops.Actor) Filter {
	if a.Role == ops.RoleAdmin {
		return Filter{}
	}
	return Filter{Assignee: a.Name, Unassigned: true}
}

func (f Filter) stored() (taskstore.Filter, error) {
	stored := taskstore.Filter{Process: f.Process}
	if f.Assignee != "" {
		stored.Assignees = []string{f.Assignee}
	}
	if f.Unassigned {
		stored.Assignees = append(stored.Assignees, "")
	}
	if err := ops.CheckOptionalID("assignee", f.Assignee); err != nil {
		return stored, err
	}
	return stored, ops.CheckOptionalID("process id", f.Process)
}

// A Page is a part of a list of open tasks, oldest first.
type Page struct {
	Tasks []Task `json:"tasks"`
	Next  string `json:"next,omitempty"` // the cursor of the next page; "" after the last
}

// List gives the page of open tasks at a cursor; "" is the first. A limit of 0 is MaxPage.
func List(ctx context.Context, o *ops.Ops, f Filter, cursor string, limit int) (Page, error) {
	filter, err := f.stored()
	if err != nil {
		return Page{}, err
	}
	after, err := ops.ReadCursor(cursor)
	if err != nil {
		return Page{}, err
	}
	limit = ops.PageSize(limit)
	v, err := o.Look(ctx)
	if err != nil {
		return Page{}, err
	}
	found, err := taskstore.List(ctx, o.Store, filter, after, limit+1)
	page := Page{Tasks: ops.DescribeAll(v, found[:min(limit, len(found))], describe)}
	if len(found) > limit {
		page.Next = strconv.FormatInt(found[limit-1].Key, 10)
	}
	return page, err
}

// All joins the pages.
func All(ctx context.Context, o *ops.Ops, f Filter) ([]Task, error) {
	return ops.AllPages(0, func(cursor string, limit int) ([]Task, string, error) {
		page, err := List(ctx, o, f, cursor, limit)
		return page.Tasks, page.Next, err
	})
}

// Find finds the open task with an id, or else the last that had it. A serial other than 0
// names one use of the id. A task that the filter does not pick is not found.
func Find(ctx context.Context, o *ops.Ops, id string, serial int64, within Filter) (Task, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Task{}, err
	}
	found, err := find(ctx, v, id, serial, within)
	return describe(v, found), err
}

func find(ctx context.Context, v *ops.View, id string, serial int64, within Filter) (taskstore.View, error) {
	filter, err := within.stored()
	if err == nil {
		err = ops.CheckID("task id", id)
	}
	if err != nil {
		return taskstore.View{}, err
	}
	task, found, err := taskstore.Find(ctx, v.Store, id, serial, filter)
	if found || err != nil {
		return task, err
	}
	e := ops.Refuse(ops.NotFound, "there is no task %q", id)
	open, _ := taskstore.List(ctx, v.Store, filter, 0, ops.MaxPage) // a failure to find near names must not hide the refusal
	e.Near = ops.Nearest(id, ops.Mapped(open, func(t taskstore.View) string { return t.ID }))
	return task, e.Offer("list the tasks", "task", "list")
}

// A Reassignment gives a task to another person.
type Reassignment struct {
	To     string  // "" is anybody
	Serial int64   // that of the task which was seen; 0 takes the one that has the id now
	From   *string // the assignee that was seen, unless it is nil
	By     string
}

// Reassign changes an open task's assignee. With a refusal it gives the task as it stands.
func Reassign(ctx context.Context, o *ops.Ops, id string, r Reassignment) (Task, error) {
	if err := ops.CheckOptionalID("assignee", r.To); err != nil {
		return Task{}, err
	}
	return changeOpen(ctx, o, id, r.Serial, Filter{}, func(task *taskstore.View) error {
		if r.From != nil && *r.From != task.Assignee && r.To != task.Assignee {
			return ops.Changed(model.AssigneeChanged, "the task %q was reassigned to %s since you saw it", id, cmp.Or(task.Assignee, "anybody"))
		}
		err := taskstore.Reassign(ctx, o.Store, *task, r.To, r.By)
		if err == nil {
			task.Assignee = r.To
		}
		return err
	})
}

// changeOpen finds an open task for change, and reads it again if another came first.
// With a refusal it gives the task as it stands.
func changeOpen(ctx context.Context, o *ops.Ops, id string, serial int64, within Filter, change func(*taskstore.View) error) (Task, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Task{}, err
	}
	for range ops.RaceTries {
		task, err := find(ctx, v, id, serial, within)
		if err != nil {
			return Task{}, err
		}
		if task.State != model.TaskOpen {
			return describe(v, task), closedTask(describe(v, task))
		}
		// The loser of a race must not go on to a later task that has the same id.
		serial = task.Key
		if err := change(&task); !errors.Is(err, taskstore.ErrChanged) {
			return describe(v, task), o.Explain(ctx, err)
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
			e.Message += " by " + t.Answer.By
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
