package flowlib

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang"
)

var taskFamily = family{
	functions: []function{
		{"flow_task(title, id:, assignee:, group:, not_by:, priority:, details:, fields:, choices:, until:, remind:, calendar:, label:)", "Waits until a person answers, and gives [choice:, values:, by:].", flowTask, waits},
	},
	waits: scheduler.Rules{
		model.WaitTask: {
			Trigger: model.KindAnswer, OnTrigger: applyTaskAnswer, Rows: model.HasTask,
			OnEnd: func(p *scheduler.Process, w state.Wait, _ model.Kind) { p.Peers.SetTaskOpen(w.Subject, false) },
		},
	},
}

var (
	fieldMembers = []string{"name", "label", "type", "required", "options"}
	fieldTypes   = []string{
		string(model.FieldText), string(model.FieldNumber), string(model.FieldDate), string(model.FieldCheckbox), string(model.FieldSelect),
	}
)

func flowTask(c call) (v lang.Value, err error) {
	task := model.Task{Subprocess: c.self.ID}
	task.Title, err = nonEmptyProse("title", c.Arg(0))
	if err != nil {
		return undef, err
	}
	if err := c.readAudience(&task); err != nil {
		return undef, err
	}
	task.Form, err = c.taskForm()
	if err != nil {
		return undef, err
	}
	until, err := c.until()
	if err != nil {
		return undef, err
	}
	task.Form.Reminders, err = c.reminders(until)
	if err != nil {
		return undef, err
	}
	task.ID, err = c.taskID()
	if err != nil {
		return undef, err
	}
	task.Wait, task.Until = c.p.State.NewWaitID(), scheduler.Storable(until)
	c.p.Peers.SetTaskOpen(task.ID, true)
	c.p.Out.Tasks = append(c.p.Out.Tasks, task)
	return c.wait(state.Wait{Kind: model.WaitTask, ID: task.Wait, Subject: task.ID, Label: draft.Label(task.Title), Until: until})
}

func nonEmptyProse(what string, v lang.Value) (string, error) {
	s, err := prose(what, v)
	if err == nil && s == "" {
		err = fmt.Errorf("the %s is empty", what)
	}
	return s, err
}

func (c call) taskID() (string, error) {
	id, err := optionalID("task id", c.Option("id"))
	if err != nil {
		return "", err
	}
	if id == "" {
		return ulid.Make().String(), nil
	}
	open, err := c.p.Peers.TaskOpen(id)
	if err != nil {
		return "", err
	}
	if open {
		return "", fmt.Errorf("the task %q is still open: choose another id, or leave id: out", id)
	}
	return id, nil
}

func (c call) taskForm() (form model.TaskForm, err error) {
	details, err := c.data("details", c.Option("details"))
	if err != nil {
		return form, err
	}
	if details != "" {
		form.Details = json.RawMessage(details)
	}
	form.Choices, err = texts("choice", c.Option("choices"), nonEmptyProse)
	if err != nil {
		return form, err
	}
	// This checks the size of the choices and fields.
	if _, err := c.data("form", lang.List(c.Option("choices"), c.Option("fields"))); err != nil {
		return form, err
	}
	seen := map[string]bool{}
	for i, item := range items(c.Option("fields")) {
		f, err := readTaskField(item, form.Choices)
		if err == nil && seen[f.Name] {
			err = fmt.Errorf("an earlier field has the name %q too", f.Name)
		}
		if err != nil {
			return form, fmt.Errorf("field %d: %w", i+1, err)
		}
		seen[f.Name] = true
		form.Fields = append(form.Fields, f)
	}
	return form, nil
}

func readTaskField(v lang.Value, choices []string) (f model.TaskField, err error) {
	if v.Kind() != lang.KindContainer {
		return f, errors.New(`write the fields as [[name: "amount", type: "number"], ...]`)
	}
	for member := range v.All() {
		if err := oneOf("member", member, fieldMembers); err != nil {
			return f, err
		}
	}
	f.Name, err = requiredID("name", v.Get("name"))
	if err != nil {
		return f, err
	}
	f.Label, err = prose("label", v.Get("label"))
	if err != nil {
		return f, err
	}
	f.Label = cmp.Or(f.Label, f.Name)
	f.Required, f.RequiredFor, err = readRequired(v.Get("required"), choices)
	if err != nil {
		return f, err
	}
	f.Options, err = texts("option", v.Get("options"), nonEmptyProse)
	if err != nil {
		return f, err
	}
	usual := model.FieldText
	if len(f.Options) > 0 {
		usual = model.FieldSelect
	}
	f.Type = cmp.Or(model.FieldType(v.Get("type").Text()), usual)
	if err := oneOf("type", string(f.Type), fieldTypes); err != nil {
		return f, err
	}
	if (f.Type == model.FieldSelect) != (len(f.Options) > 0) {
		return f, errors.New("a field of the type select needs options:, and no other takes them")
	}
	return f, nil
}

// readRequired reads a truth value, or the list of the choices with which a field is required.
func readRequired(v lang.Value, choices []string) (always bool, with []string, err error) {
	if v.Kind() != lang.KindContainer {
		return v.Truth(), nil, nil
	}
	with, err = texts("choice", v, nonEmptyProse)
	if len(with) > 0 && len(choices) == 0 {
		return false, nil, errors.New("required: lists choices, and the task has none: give it choices:, or write required: 1")
	}
	for _, choice := range with {
		err = cmp.Or(err, oneOf("choice", choice, choices))
	}
	return false, with, err
}

func oneOf(what, name string, names []string) error {
	if slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("there is no %s %q%s: use %s", what, draft.Label(name), spell.Hint(name, names), strings.Join(names, ", "))
}

func applyTaskAnswer(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) error {
	answer, err := scheduler.Decode[model.TaskAnswer](tr)
	if err != nil {
		return err
	}
	values, err := scheduler.ParseData(string(answer.Values))
	if err != nil {
		return err
	}
	if !values.Defined() {
		values = lang.Record()
	}
	p.Waits.Accept(tr, s)
	said := cmp.Or(answer.Choice, "answered")
	if answer.By != "" {
		said += " by " + answer.By
	}
	result := []lang.Field{field("choice", lang.Text(answer.Choice)), field("values", values), field("by", lang.Text(answer.By))}
	if answer.OnBehalfOf != "" {
		said, result = said+" for "+answer.OnBehalfOf, append(result, field("on_behalf_of", lang.Text(answer.OnBehalfOf)))
	}
	p.Waits.Wake(s, scheduler.By(tr, draft.Label(said)), lang.Record(result...))
	return nil
}
