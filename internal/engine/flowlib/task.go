package flowlib

import (
	"cmp"
	"encoding/json"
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

func flowTask(c call) (lang.Value, error) {
	task := model.Task{Subprocess: c.self.ID, Title: c.nonEmptyProse("title", c.Arg(0))}
	c.readAudience(&task)
	task.Form = c.taskForm()
	until := c.until()
	task.Form.Reminders = c.reminders(until)
	task.ID = c.taskID()
	if c.err != nil {
		return undef, c.err
	}
	task.Wait, task.Until = c.p.State.NewWaitID(), scheduler.Storable(until)
	c.p.Peers.SetTaskOpen(task.ID, true)
	c.p.Out.Tasks = append(c.p.Out.Tasks, task)
	return c.wait(state.Wait{Kind: model.WaitTask, ID: task.Wait, Subject: task.ID, Label: draft.Label(task.Title), Until: until})
}

func (r *reader) nonEmptyProse(what string, v lang.Value) string {
	s := r.prose(what, v)
	if s == "" {
		r.failf("the %s is empty", what)
	}
	return s
}

func (c call) taskID() string {
	id := c.optionalID("task id", c.Option("id"))
	if c.err != nil || id == "" {
		return ulid.Make().String()
	}
	open, err := c.p.Peers.TaskOpen(id)
	c.fail(err)
	if open {
		c.failf("the task %q is still open: choose another id, or leave id: out", id)
	}
	return id
}

func (c call) taskForm() (form model.TaskForm) {
	details := c.data("details", c.Option("details"))
	if details != "" {
		form.Details = json.RawMessage(details)
	}
	form.Choices = texts("choice", c.Option("choices"), c.nonEmptyProse)
	// This checks the size of the choices and fields.
	c.data("form", lang.List(c.Option("choices"), c.Option("fields")))
	seen := map[string]bool{}
	for i, item := range items(c.Option("fields")) {
		c.within(fmt.Sprintf("field %d: ", i+1), func() {
			f := c.taskField(item, form.Choices)
			if seen[f.Name] {
				c.failf("an earlier field has the name %q too", f.Name)
			}
			seen[f.Name] = true
			form.Fields = append(form.Fields, f)
		})
	}
	return form
}

func (r *reader) taskField(v lang.Value, choices []string) (f model.TaskField) {
	if v.Kind() != lang.KindContainer {
		r.failf(`write the fields as [[name: "amount", type: "number"], ...]`)
	}
	for member := range v.All() {
		r.oneOf("member", member, fieldMembers)
	}
	f.Name = r.requiredID("name", v.Get("name"))
	f.Label = cmp.Or(r.prose("label", v.Get("label")), f.Name)
	f.Required, f.RequiredFor = r.required(v.Get("required"), choices)
	f.Options = texts("option", v.Get("options"), r.nonEmptyProse)
	usual := model.FieldText
	if len(f.Options) > 0 {
		usual = model.FieldSelect
	}
	f.Type = cmp.Or(model.FieldType(v.Get("type").Text()), usual)
	r.oneOf("type", string(f.Type), fieldTypes)
	if (f.Type == model.FieldSelect) != (len(f.Options) > 0) {
		r.failf("a field of the type select needs options:, and no other takes them")
	}
	return f
}

// required reads a truth value, or the list of the choices with which a field is required.
func (r *reader) required(v lang.Value, choices []string) (always bool, with []string) {
	if v.Kind() != lang.KindContainer {
		return v.Truth(), nil
	}
	with = texts("choice", v, r.nonEmptyProse)
	if len(with) > 0 && len(choices) == 0 {
		r.failf("required: lists choices, and the task has none: give it choices:, or write required: 1")
	}
	for _, choice := range with {
		r.oneOf("choice", choice, choices)
	}
	return false, with
}

func (r *reader) oneOf(what, name string, names []string) {
	if r.err == nil && !slices.Contains(names, name) {
		r.failf("there is no %s %q%s: use %s", what, draft.Label(name), spell.Hint(name, names), strings.Join(names, ", "))
	}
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
