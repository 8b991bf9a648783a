package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tasks"
)

type inbox struct {
	tasks.Page
	Cursor string
}

func inboxPage(v *visit) (err error) {
	body := inbox{Cursor: v.query("cursor")}
	body.Page, err = tasks.List(v.r.Context(), v.ops, tasks.InboxOf(v.token), body.Cursor, pageSize)
	if err != nil {
		return err
	}
	return v.show(page{template: "inbox", Title: v.Say("Inbox"), Section: "/inbox", Live: link("/inbox", "cursor", body.Cursor), Body: body})
}

type taskView struct {
	tasks.Task
	Outline     outline
	Inputs      []taskInput
	ChoiceFault string
	Faulty      bool // the form came back, with faults
	Late        bool // the form came back, as the task had closed
}

// A taskInput is named by its place, since a field's own name may be any text.
type taskInput struct {
	model.TaskField
	ID, Value, Fault string
	Answered         string
	Focus            bool
}

func inputName(i int) string { return "field" + strconv.Itoa(i) }

// Action names the task's serial, so that an old form cannot act on a new task with the same id.
func (t taskView) Action(name string) string {
	return link("/task/"+name, "id", t.ID, "serial", strconv.FormatInt(t.Serial, 10))
}

func (t taskView) Open() bool { return t.State == string(model.TaskOpen) }

func taskLink(id string) string { return link("/task", "id", id) }

func viewOfTask(v *visit, task tasks.Task) taskView {
	view := taskView{Task: task, Outline: outlineOf(task.Details)}
	var answered map[string]json.RawMessage
	if task.Answer != nil {
		_ = json.Unmarshal(task.Answer.Values, &answered) // what cannot be read is shown as empty
	}
	for i, field := range task.Fields {
		in := taskInput{TaskField: field, ID: inputName(i), Value: v.typed(inputName(i)), Answered: outlineOf(answered[field.Name]).Text}
		if field.Type == model.FieldCheckbox && in.Answered != "" {
			in.Answered = yesOrNo(v, in.Answered == "true")
		}
		view.Inputs = append(view.Inputs, in)
	}
	return view
}

func yesOrNo(v *visit, yes bool) string {
	if yes {
		return v.Say("Yes")
	}
	return v.Say("No")
}

func showTask(v *visit, status int, view taskView, f form) error {
	return v.show(page{template: "task", status: status, Title: view.Title, Section: "/inbox", Form: f, Body: view})
}

// addressedTask finds the task that the address names.
func addressedTask(v *visit) (tasks.Task, error) {
	serial, err := v.number("serial")
	if err != nil {
		return tasks.Task{}, err
	}
	return tasks.Find(v.r.Context(), v.ops, v.query("id"), int64(serial), tasks.InboxOf(v.token))
}

func taskPage(v *visit) error {
	task, err := addressedTask(v)
	if err != nil {
		return err
	}
	return showTask(v, 0, viewOfTask(v, task), form{})
}

func answerTask(v *visit) error {
	task, err := addressedTask(v)
	if err != nil {
		return err
	}
	reply := tasks.Reply{By: v.token.Name, Within: tasks.InboxOf(v.token), Serial: task.Serial}
	reply.Choice = picked(task.Choices, v.typed("choice"))
	reply.Values = tasks.FormValues(task, func(name string) string {
		i := slices.IndexFunc(task.Fields, func(f model.TaskField) bool { return f.Name == name })
		return picked(task.Fields[i].Options, v.typed(inputName(i)))
	})
	now, err := tasks.Answer(v.r.Context(), v.ops, task.ID, reply)
	refused, _ := errors.AsType[*ops.Error](err)
	switch {
	case err == nil:
		return v.done("answered", task.ID, "/inbox")
	case refused == nil || now.ID == "":
		return err
	}
	view, p := viewOfTask(v, now), v.refusal(err)
	view.Late = !view.Open()
	if view.Late {
		return showTask(v, http.StatusConflict, view, form{})
	}
	markFaults(v, &view, refused.Fields)
	if view.Faulty {
		return showTask(v, p.Status, view, form{})
	}
	return showTask(v, p.Status, view, v.refusedForm(err, p))
}

// picked gives the option that was sent, whose line ends a browser will have changed.
func picked(options []string, sent string) string {
	lineEnds := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	if i := slices.IndexFunc(options, func(o string) bool { return lineEnds.Replace(o) == sent }); i >= 0 && !slices.Contains(options, sent) {
		return options[i]
	}
	return sent
}

func markFaults(v *visit, view *taskView, faults []ops.FieldFault) {
	for _, fault := range faults {
		if fault.Field == "" {
			view.Faulty, view.ChoiceFault = true, v.Say("Choose one of these.")
		}
	}
	focused := false
	for i := range view.Inputs {
		in := &view.Inputs[i]
		if at := slices.IndexFunc(faults, func(f ops.FieldFault) bool { return f.Field == in.Name }); at >= 0 {
			in.Fault, in.Focus = faultText(v, in.Type, faults[at].Fault), !focused
			view.Faulty, focused = true, true
		}
	}
}

func faultText(v *visit, field model.FieldType, fault string) string {
	switch {
	case field == model.FieldCheckbox:
		return v.Say("Tick this to go on.")
	case field == model.FieldSelect:
		return v.Say("Choose one of these.")
	case fault == tasks.FaultMissing:
		return v.Say("Fill this in.")
	case field == model.FieldNumber:
		return v.Say("Write a number, such as 1200 or 0.5. A comma may only separate thousands.")
	case field == model.FieldDate:
		return v.Say("Write a date that exists, with the whole year first, such as 2027-04-01.")
	}
	return v.Say("This cannot be read.")
}

func reassignTask(v *visit) error {
	task, err := addressedTask(v)
	if err != nil {
		return err
	}
	change := tasks.Reassignment{To: strings.TrimSpace(v.typed("assignee")), Serial: task.Serial, By: v.token.Name}
	if v.r.PostForm.Has("from") {
		change.From = new(v.typed("from"))
	}
	now, err := tasks.Reassign(v.r.Context(), v.ops, task.ID, change)
	if err == nil {
		return v.done("reassigned", task.ID, taskLink(task.ID))
	}
	p := v.refusal(err)
	switch {
	case p == nil:
		return err
	case p.Status == http.StatusBadRequest:
		err = fieldFault{"assignee", err}
	case now.ID != "":
		task = now
	}
	view := viewOfTask(v, task)
	if !view.Open() {
		p.Message = v.Say("The task had closed, so it was not reassigned.")
	}
	return showTask(v, p.Status, view, v.refusedForm(err, p))
}
