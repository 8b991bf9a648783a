package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/web/frame"
)

type taskView struct {
	tasks.Task
	tasks.Footing
	Outline     frame.Outline
	Inputs      []taskInput
	Candidates  *tasks.Candidates // nil unless the visitor may reassign it
	Inbox       string            // the address of the visitor's place there
	ChoiceFault string
	Faulty      bool // the form came back, with faults
	Late        bool // the form came back, and can no longer be sent
	Moved       bool // it was the visitor's, who now sees only whose it is
	Gone        bool // the visitor sees nothing of it
	Answerable  bool
	back        string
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
func (t taskView) Action(name string) string { return t.link("/task/" + name) }

func (t taskView) link(path string) string {
	return frame.Link(path, "id", t.ID, "serial", strconv.FormatInt(t.Serial, 10), "back", t.back)
}

func (t taskView) Open() bool { return t.State == string(model.TaskOpen) }

// Typed gives the inputs that the visitor had filled in, of an answer that came too late.
func (t taskView) Typed() []taskInput {
	return slices.DeleteFunc(slices.Clone(t.Inputs), func(in taskInput) bool { return !t.Late || in.Value == "" })
}

// viewOfTask finds the task that the address names, as it stands now.
func viewOfTask(v *frame.Visit) (view taskView, err error) {
	ctx := v.R.Context()
	serial, err := v.Number("serial")
	if err != nil {
		return view, err
	}
	view = taskView{Inbox: placeOfTask(v).Link(), back: v.Query("back")}
	view.Task, err = tasks.Find(ctx, v.Ops, v.Query("id"), int64(serial))
	view.Moved, view.Gone = errors.Is(err, ops.Conflict), errors.Is(err, ops.NotFound)
	view.Outline = frame.OutlineOf(view.Details)
	view.addInputs(v)
	switch {
	case view.Moved || view.Gone:
		return view, nil
	case err != nil || !view.Open():
		return view, err
	}
	view.Footing, err = tasks.FootingOf(ctx, v.Ops, view.Task)
	view.Answerable = view.For != "" || view.Barred == "" && v.Token.Has(ops.RoleAdmin)
	if err == nil && v.Token.HasFor(ops.RoleOperator, view.Script) {
		view.Candidates = new(tasks.Candidates)
		*view.Candidates, err = tasks.CandidatesFor(ctx, v.Ops, view.Task)
	}
	return view, err
}

func (t *taskView) addInputs(v *frame.Visit) {
	var answered map[string]json.RawMessage
	if t.Answer != nil {
		_ = json.Unmarshal(t.Answer.Values, &answered) // what cannot be read is shown as empty
	}
	for i, field := range t.Fields {
		in := taskInput{TaskField: field, ID: inputName(i), Value: v.Typed(inputName(i)), Answered: frame.OutlineOf(answered[field.Name]).Text}
		if field.Type == model.FieldCheckbox && in.Answered != "" {
			in.Answered = yesOrNo(v, in.Answered == "true")
		}
		t.Inputs = append(t.Inputs, in)
	}
	// The form of a task that is gone is not known, but what was typed into it is.
	for i := 0; t.Gone && i < 2*len(v.R.PostForm); i++ {
		t.Inputs = append(t.Inputs, taskInput{Value: v.Typed(inputName(i))})
	}
}

func yesOrNo(v *frame.Visit, yes bool) string {
	if yes {
		return v.Say("Yes")
	}
	return v.Say("No")
}

func showTask(v *frame.Visit, status int, view taskView) error {
	p := frame.Page{Template: "task", Status: status, Title: view.Title, Section: "/inbox", Address: addressOfTask(v), Body: view}
	if view.Gone {
		p.Status, p.Title = http.StatusNotFound, v.Say("Not found")
	}
	return v.Show(p)
}

func addressOfTask(v *frame.Visit) string {
	return frame.Link("/task", "id", v.Query("id"), "serial", v.Query("serial"), "back", v.Query("back"))
}

// backToTask serves the address of a form that came back, when somebody opens that again.
func backToTask(v *frame.Visit) error { return v.Redirect(addressOfTask(v)) }

func taskPage(v *frame.Visit) error {
	view, err := viewOfTask(v)
	if err != nil {
		return err
	}
	return showTask(v, 0, view)
}

func answerTask(v *frame.Visit) error {
	seen, err := viewOfTask(v)
	if err != nil {
		return err
	}
	if seen.Gone {
		seen.Late = true
		return showTask(v, 0, seen)
	}
	reply := tasks.Reply{Hand: tasks.Hand{By: v.Token.Name, Serial: seen.Serial}, Choice: picked(seen.Choices, v.Typed("choice"))}
	reply.Values = tasks.FormValues(seen.Task, func(name string) string {
		i := slices.IndexFunc(seen.Fields, func(f model.TaskField) bool { return f.Name == name })
		return picked(seen.Fields[i].Options, v.Typed(inputName(i)))
	})
	_, err = tasks.Answer(v.R.Context(), v.Ops, seen.ID, reply)
	if err == nil {
		return v.Done("answered", seen.ID, seen.Inbox)
	}
	refused, _ := errors.AsType[*ops.Error](err)
	if refused == nil {
		return err
	}
	view, err := viewOfTask(v)
	if err != nil {
		return err
	}
	p := v.Refusal(refused)
	view.Late = !view.Answerable || view.Serial != seen.Serial
	markFaults(v, &view, refused.Fields)
	if !view.Late && !view.Faulty {
		v = v.With(v.RefusedForm(refused, p))
	}
	return showTask(v, p.Status, view)
}

// picked gives the option that was sent, whose line ends a browser will have changed.
func picked(options []string, sent string) string {
	lineEnds := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	if i := slices.IndexFunc(options, func(o string) bool { return lineEnds.Replace(o) == sent }); i >= 0 && !slices.Contains(options, sent) {
		return options[i]
	}
	return sent
}

func markFaults(v *frame.Visit, view *taskView, faults []ops.FieldFault) {
	if slices.ContainsFunc(faults, func(f ops.FieldFault) bool { return f.Field == "" }) {
		view.Faulty, view.ChoiceFault = true, v.Say("Choose one of these.")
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

func faultText(v *frame.Visit, field model.FieldType, fault string) string {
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

// onTask makes a route of a change to whom a task is for. A refusal shows the task as it then stands.
func onTask(did frame.Notice, change func(v *frame.Visit, seen taskView) error) func(*frame.Visit) error {
	return func(v *frame.Visit) error {
		seen, err := viewOfTask(v)
		if err != nil {
			return err
		}
		if seen.Gone {
			return showTask(v, 0, seen)
		}
		refused := change(v, seen)
		if refused == nil {
			return v.Done(did, seen.ID, seen.link("/task"))
		}
		p := v.Refusal(refused)
		view, err := viewOfTask(v)
		switch {
		case p == nil || err != nil:
			return cmp.Or(err, refused)
		case !view.Open() && !view.Moved && did == "reassigned":
			p.Message = v.Say("The task had closed, so it was not reassigned.")
		case did != "reassigned" && !view.Answerable: // the page says why
			return showTask(v, p.Status, view)
		}
		return showTask(v.With(v.RefusedForm(refused, p)), p.Status, view)
	}
}

func byHand(do func(context.Context, *ops.Ops, string, tasks.Hand) (tasks.Task, error)) func(*frame.Visit, taskView) error {
	return func(v *frame.Visit, seen taskView) error {
		_, err := do(v.R.Context(), v.Ops, seen.ID, tasks.Hand{By: v.Token.Name, Serial: seen.Serial})
		return err
	}
}

func reassignTask(v *frame.Visit, seen taskView) error {
	r := tasks.Reassignment{To: model.Audience{Assignee: strings.TrimSpace(v.Typed("assignee")), Group: v.Typed("group")}, Serial: seen.Serial, By: v.Token.Name}
	if r.To == (model.Audience{}) && v.Typed("anybody") == "" {
		return frame.Blame("assignee", v.Refuse(http.StatusBadRequest, "Fill this in."))
	}
	if v.R.PostForm.Has("from") {
		r.From, r.FromGroup = new(v.Typed("from")), new(v.Typed("from_group"))
	}
	_, err := tasks.Reassign(v.R.Context(), v.Ops, seen.ID, r)
	if errors.Is(err, ops.Invalid) && r.To.Assignee != "" {
		return frame.Blame("assignee", v.Refuse(http.StatusBadRequest, "Nobody of that name may answer this task. Choose one of the names that are offered."))
	}
	return err
}
