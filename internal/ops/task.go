package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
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

func (v *view) task(t store.TaskView) Task {
	return Task{
		ID: t.ID, Process: t.Process, Title: t.Title, Assignee: t.Assignee, Subprocess: t.Subprocess, State: string(t.State), Serial: t.Key,
		Details: t.Form.Details, Choices: append([]string{}, t.Form.Choices...), Fields: append([]model.TaskField{}, t.Form.Fields...),
		Created: v.local(t.Created), Until: v.local(t.Until), Closed: v.local(t.Closed), Answer: t.Answer,
	}
}

// A TaskFilter picks tasks. The zero TaskFilter picks them all.
type TaskFilter struct {
	Assignee   string
	Unassigned bool // those of nobody: beside the Assignee's, or alone
	Process    string
}

func (f TaskFilter) stored() (store.TaskFilter, error) {
	stored := store.TaskFilter{Process: f.Process}
	if f.Assignee != "" {
		stored.Assignees = []string{f.Assignee}
	}
	if f.Unassigned {
		stored.Assignees = append(stored.Assignees, "")
	}
	if err := checkOptionalID("assignee", f.Assignee); err != nil {
		return stored, err
	}
	return stored, checkOptionalID("process id", f.Process)
}

func checkOptionalID(what, id string) error {
	if id == "" {
		return nil
	}
	return checkID(what, id)
}

// A TaskPage is a part of a list of open tasks, oldest first.
type TaskPage struct {
	Tasks []Task `json:"tasks"`
	Next  string `json:"next,omitempty"` // the cursor of the next page; "" after the last
}

// Tasks gives the page of open tasks at a cursor; "" is the first. A limit of 0 is MaxPage.
func (o *Ops) Tasks(ctx context.Context, f TaskFilter, cursor string, limit int) (TaskPage, error) {
	filter, err := f.stored()
	if err != nil {
		return TaskPage{}, err
	}
	var after int64
	if cursor != "" {
		if after, err = strconv.ParseInt(cursor, 10, 64); err != nil || after < 1 {
			return TaskPage{}, refuse(Invalid, "%.40q is no cursor: pass the one that the last page gave", cursor)
		}
	}
	if limit <= 0 || limit > MaxPage {
		limit = MaxPage
	}
	v, err := o.look(ctx)
	if err != nil {
		return TaskPage{}, err
	}
	found, err := o.store.Tasks(ctx, filter, after, limit+1)
	page := TaskPage{Tasks: mapped(found[:min(limit, len(found))], v.task)}
	if len(found) > limit {
		page.Next = strconv.FormatInt(found[limit-1].Key, 10)
	}
	return page, err
}

// AllTasks joins the pages.
func (o *Ops) AllTasks(ctx context.Context, f TaskFilter) ([]Task, error) {
	all := []Task{}
	for cursor := ""; ; {
		page, err := o.Tasks(ctx, f, cursor, 0)
		if err != nil {
			return nil, err
		}
		all = append(all, page.Tasks...)
		if cursor = page.Next; cursor == "" {
			return all, nil
		}
	}
}

// Task finds the open task with an id, or else the last that had it. A serial other than 0
// names one use of the id. A task that the filter does not pick is not found.
func (o *Ops) Task(ctx context.Context, id string, serial int64, within TaskFilter) (Task, error) {
	v, err := o.look(ctx)
	if err != nil {
		return Task{}, err
	}
	found, err := v.findTask(ctx, id, serial, within)
	return v.task(found), err
}

func (v *view) findTask(ctx context.Context, id string, serial int64, within TaskFilter) (store.TaskView, error) {
	filter, err := within.stored()
	if err == nil {
		err = checkID("task id", id)
	}
	if err != nil {
		return store.TaskView{}, err
	}
	task, found, err := v.store.Task(ctx, id, serial, filter)
	if found || err != nil {
		return task, err
	}
	e := refuse(NotFound, "there is no task %q", id)
	open, _ := v.store.Tasks(ctx, filter, 0, MaxPage) // near names are a courtesy
	e.Near = nearest(id, mapped(open, func(t store.TaskView) string { return t.ID }))
	return task, e.offer("list the tasks", "task", "list")
}

// A Reassignment gives a task to another person.
type Reassignment struct {
	To     string  // "" is anybody
	Serial int64   // that of the task which was seen; 0 takes the one that has the id now
	From   *string // the assignee that was seen, unless it is nil
	By     string
}

// ReassignTask changes an open task's assignee. With a refusal it gives the task as it stands.
func (o *Ops) ReassignTask(ctx context.Context, id string, r Reassignment) (Task, error) {
	if err := checkOptionalID("assignee", r.To); err != nil {
		return Task{}, err
	}
	return o.changeTask(ctx, id, r.Serial, TaskFilter{}, func(task *store.TaskView) error {
		if r.From != nil && *r.From != task.Assignee && r.To != task.Assignee {
			return changed(model.AssigneeChanged, "the task %q was reassigned to %s since you saw it", id, cmp.Or(task.Assignee, "anybody"))
		}
		err := o.store.ReassignTask(ctx, *task, r.To, r.By)
		if err == nil {
			task.Assignee = r.To
		}
		return err
	})
}

// changeTask finds an open task for change, and reads it again if another came first.
// With a refusal it gives the task as it stands.
func (o *Ops) changeTask(ctx context.Context, id string, serial int64, within TaskFilter, change func(*store.TaskView) error) (Task, error) {
	v, err := o.look(ctx)
	if err != nil {
		return Task{}, err
	}
	for range raceTries {
		task, err := v.findTask(ctx, id, serial, within)
		if err != nil {
			return Task{}, err
		}
		if task.State != model.TaskOpen {
			return v.task(task), closedTask(v.task(task))
		}
		// The loser of a race must not go on to a later task that has the same id.
		serial = task.Key
		if err := change(&task); !errors.Is(err, store.ErrTaskChanged) {
			return v.task(task), o.explain(ctx, err)
		}
	}
	return Task{}, refuse(Conflict, "the task %q keeps changing: try again", id)
}

func closedTask(t Task) error {
	at := civil.Stamp(t.Closed)
	e := refuse(Conflict, "the task %q was withdrawn at %s", t.ID, at)
	switch {
	case t.Answer != nil:
		e = refuse(Conflict, "the task %q was already answered", t.ID)
		if t.Answer.By != "" {
			e.Message += " by " + t.Answer.By
		}
		if e.Message += " at " + at; t.Answer.Choice != "" {
			e.Message += ", with " + strconv.Quote(t.Answer.Choice)
		}
	case t.State == string(model.TaskExpired):
		e = refuse(Conflict, "the task %q expired at %s", t.ID, at)
	}
	return e.offer("see its process", "show", t.Process)
}
