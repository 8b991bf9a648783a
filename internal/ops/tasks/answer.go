package tasks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/bose-workflow/bose/internal/amount"
	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/spell"
	taskstore "github.com/bose-workflow/bose/internal/store/tasks"
)

// A Reply is what a person answers.
type Reply struct {
	Hand
	Choice string
	Values map[string]json.RawMessage // by the fields' names
}

// The faults of a field.
const (
	FaultMissing   = "missing"
	FaultUnknown   = "unknown" // no such field, choice or option
	FaultMalformed = "malformed"
)

// Answer closes a task and queues the answer for its process. Of two answers
// exactly one is taken. The other is a Conflict, which comes with the answered task.
// A reply that gives a serial may be sent again: the same person's same answer succeeds.
func Answer(ctx context.Context, o *ops.Ops, id string, reply Reply) (Task, error) {
	d, standing, err := reply.open(ctx, o)
	if err != nil {
		return Task{}, err
	}
	task, err := d.changeOpen(ctx, id, reply.Serial, func(task *taskstore.View) error {
		footing, err := d.mayAnswer(*task, reply.Hand, standing)
		if err != nil {
			return err
		}
		values, faults := checkReply(task.Form, reply)
		if len(faults) > 0 {
			e := ops.Refuse(ops.Invalid, "cannot answer the task %q: %s", id, strings.Join(ops.Mapped(faults, func(f ops.FieldFault) string { return f.Message }), "; "))
			e.Fields = faults
			return e
		}
		answer := model.TaskAnswer{Choice: reply.Choice, Values: values, Signer: footing.signer(reply.By, reply.EnteredBy)}
		err = taskstore.Answer(ctx, o.Store, *task, answer)
		if err == nil {
			task.State, task.Answer = model.TaskAnswered, &answer
		}
		return err
	})
	if err != nil && reply.Serial != 0 && task.answeredWith(reply) {
		return task, nil
	}
	return task, err
}

// mayAnswer lets an admin answer a task that is for somebody else, but holds not_by against the real user too.
func (d desk) mayAnswer(t taskstore.View, h Hand, standing people.Standing) (Footing, error) {
	realUser := cmp.Or(h.EnteredBy, h.By)
	entering := people.Principal{Name: realUser}
	if d.standing != nil {
		entering = d.standing[0]
	}
	login, _, _ := strings.Cut(realUser, "@") // a command's user is login@host
	if bars(t.NotBy, entering) || d.standing == nil && bars(t.NotBy, people.Principal{Name: login}) {
		return Footing{}, Footing{Barred: realUser}.refusal(t, realUser)
	}
	f := footingOf(t.Audience, t.NotBy, standing)
	if f == (Footing{}) && d.Actor.Has(ops.RoleAdmin) {
		return f, nil
	}
	return f, f.refusal(t, h.By)
}

func (t Task) answeredWith(reply Reply) bool {
	if t.Answer == nil || t.Answer.By != reply.By || t.Answer.Choice != reply.Choice {
		return false
	}
	values, faults := checkReply(model.TaskForm{Choices: t.Choices, Fields: t.Fields}, reply)
	asStored, _ := json.Marshal(values) // the store spells JSON this way, and checkReply gives valid JSON
	return len(faults) == 0 && bytes.Equal(asStored, t.Answer.Values)
}

// checkReply gives the object of the values that were filled in, in the form's order.
func checkReply(form model.TaskForm, reply Reply) (object json.RawMessage, faults []ops.FieldFault) {
	if fault, message := checkChoice(form.Choices, reply.Choice); fault != "" {
		faults = append(faults, ops.FieldFault{Fault: fault, Message: message})
	}
	var members []string
	for _, field := range form.Fields {
		field.Required = field.RequiredWith(reply.Choice)
		value, fault, message := checkValue(field, reply.Values[field.Name])
		if fault != "" {
			faults = append(faults, ops.FieldFault{Field: field.Name, Fault: fault, Message: fmt.Sprintf("the field %q %s", field.Name, message)})
		} else if value != nil {
			members = append(members, string(jsonText(field.Name))+":"+string(value))
		}
	}
	names := ops.Mapped(form.Fields, func(f model.TaskField) string { return f.Name })
	for _, name := range slices.Sorted(maps.Keys(reply.Values)) {
		const most = 20
		if !slices.Contains(names, name) && len(faults) < most {
			faults = append(faults, ops.FieldFault{Field: name, Fault: FaultUnknown, Message: fmt.Sprintf("there is no field %.60q%s", name, spell.Hint(name, names))})
		}
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}"), faults
}

// checkChoice lets a task that lists no choices take any word, or none.
func checkChoice(choices []string, choice string) (fault, message string) {
	switch {
	case len(choices) == 0:
		if err := ops.CheckOptionalID("choice", choice); err != nil {
			return FaultMalformed, err.Error()
		}
	case choice == "":
		return FaultMissing, "the choice is missing: give " + either(choices)
	case !slices.Contains(choices, choice):
		return FaultUnknown, fmt.Sprintf("there is no choice %.60q: give %s", choice, either(choices))
	}
	return "", ""
}

func either(texts []string) string {
	const most = 12
	listed := strings.Join(ops.Mapped(texts[:min(most, len(texts))], strconv.Quote), " or ")
	if len(texts) > most {
		listed += fmt.Sprintf(" or one of %d more", len(texts)-most)
	}
	return listed
}

// checkValue gives a field's value as the script gets it, or nil if it was left empty.
func checkValue(field model.TaskField, raw json.RawMessage) (value json.RawMessage, fault, message string) {
	var given any
	if len(raw) > 0 && (json.Unmarshal(raw, &given) != nil || !utf8.Valid(raw)) {
		return nil, FaultMalformed, "holds a value that cannot be read"
	}
	text, isText := given.(string)
	if given == nil || isText && strings.TrimSpace(text) == "" {
		if field.Required {
			return nil, FaultMissing, "is required"
		}
		return nil, "", ""
	}
	switch field.Type {
	case model.FieldNumber:
		if _, isNumber := given.(float64); !isNumber {
			return nil, FaultMalformed, "takes a number, such as 1200 or 0.5"
		}
	case model.FieldCheckbox:
		if ticked, isBool := given.(bool); !isBool {
			return nil, FaultMalformed, "takes true or false"
		} else if field.Required && !ticked {
			return nil, FaultMissing, "must be ticked"
		}
	case model.FieldDate:
		day, err := time.Parse("2006-1-2", strings.ReplaceAll(strings.TrimSpace(text), "/", "-"))
		// A browser's date field turns the year 27 into 0027.
		if err != nil || day.Year() < 1000 {
			return nil, FaultMalformed, `takes a date, such as "2027-04-01"`
		}
		return jsonText(day.Format(time.DateOnly)), "", ""
	case model.FieldSelect:
		// A script may list numbers as options, which the form holds as texts.
		if !isText {
			text = string(raw)
		}
		if !slices.Contains(field.Options, text) {
			return nil, FaultUnknown, "takes " + either(field.Options)
		}
		return jsonText(text), "", ""
	case model.FieldText:
		if !isText {
			return nil, FaultMalformed, "takes text"
		}
	}
	return raw, "", ""
}

func jsonText(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // strings always marshal
	return quoted
}

// typedDate takes dates that begin with the whole year, since 04/05/2027 is a different day in different countries.
var typedDate = lazy.Regexp(`^(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?日?$|^(\d{4})(\d\d)(\d\d)$`)

// FormValues turns what was typed into a task's form into the Values of a reply.
// What does not fit its field stays text, for Answer to point out.
func FormValues(task Task, typed func(name string) string) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, field := range task.Fields {
		values[field.Name] = formValue(field.Type, typed(field.Name))
	}
	return values
}

func formValue(kind model.FieldType, text string) json.RawMessage {
	narrow := strings.TrimSpace(width.Fold.String(text))
	switch kind {
	case model.FieldCheckbox:
		return strconv.AppendBool(nil, text != "")
	case model.FieldDate:
		return jsonText(typedDate().ReplaceAllString(narrow, "$1$4-$2$5-$3$6"))
	case model.FieldNumber:
		number, err := amount.Read(text)
		if err != nil {
			return jsonText(text)
		}
		return json.RawMessage(number)
	default:
		return jsonText(strings.ReplaceAll(text, "\r\n", "\n"))
	}
}
