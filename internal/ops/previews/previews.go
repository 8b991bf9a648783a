// Package previews tells what a process would do next, and changes nothing.
package previews

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/preview"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/tasks"
	"github.com/bose-workflow/bose/internal/store/turns"
)

// A Plan says what the outside world does in a preview. Each list is used up in its order.
type Plan struct {
	To       int // a version to upgrade to first, or 0
	Choices  model.UpgradeChoices
	Messages []Message
	Answers  []model.TaskAnswer
	Replies  []json.RawMessage
	Until    string        // a time as people write it
	Timeout  time.Duration // of real time; 0 is DefaultTimeout
}

// A Message arrives as the preview begins.
type Message struct {
	Name string          `json:"name"`
	Data json.RawMessage `json:"data"`
}

// ParseMessage reads NAME=JSON, or NAME for a message with no data.
func ParseMessage(text string) Message {
	name, data, _ := strings.Cut(text, "=")
	return Message{strings.TrimSpace(name), json.RawMessage(data)}
}

// ParseAnswer reads CHOICE, or CHOICE={...} with the values of the task's fields.
func ParseAnswer(text string) model.TaskAnswer {
	choice, values, found := strings.Cut(text, "={")
	if !found {
		return model.TaskAnswer{Choice: text}
	}
	return model.TaskAnswer{Choice: choice, Values: json.RawMessage("{" + values)}
}

// DefaultTimeout is how long a preview may compute.
const DefaultTimeout = 10 * time.Second

// A Preview is what a process would do.
type Preview struct {
	ID     string `json:"id"`
	Script string `json:"script"`
	preview.Report
}

// Run runs a copy of a process forward on a virtual clock.
func Run(ctx context.Context, o *ops.Ops, id string, plan Plan) (Preview, error) {
	if err := cmp.Or(plan.checkRights(o), ops.CheckID("process id", id)); err != nil {
		return Preview{}, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return Preview{}, err
	}
	subject, err := readSubject(ctx, o, id)
	if err != nil {
		return Preview{}, o.Explain(ctx, err)
	}
	now, err := o.Store.Now(ctx)
	if err != nil {
		return Preview{}, err
	}
	checked, warnings, err := plan.check(ctx, o, subject.Process, now)
	if err != nil {
		return Preview{}, o.Explain(ctx, err)
	}
	calendars, _ := o.Calendars() // the view has opened them
	limited, cancel := context.WithTimeout(ctx, cmp.Or(plan.Timeout, DefaultTimeout))
	defer cancel()
	// The script sees other scripts and their processes, whoever previews it.
	report, err := preview.Run(limited, o.Settings, calendars, installation{caller.Within(ctx, nil), v}, subject, checked, now)
	if errors.As(err, new(preview.PlanError)) {
		return Preview{}, ops.Refuse(ops.Conflict, "cannot preview %q: %v", id, err)
	}
	report.Warnings = append(warnings, report.Warnings...)
	return Preview{id, subject.Process.Script, report}, err
}

// checkRights keeps for an admin a plan that gives the script any text, since a script that evals it can read files.
func (p Plan) checkRights(o *ops.Ops) error {
	if len(p.Messages)+len(p.Answers)+len(p.Replies)+len(p.Choices.Values) > 0 || calendar.IsSnippet(p.Until) {
		return o.AdminOnly("give a preview messages, answers, results, values or a Perl snippet")
	}
	return nil
}

func readSubject(ctx context.Context, o *ops.Ops, id string) (subject preview.Subject, err error) {
	c, err := turns.ReadWhole(ctx, o.Store, id, true)
	switch {
	case err != nil:
		return subject, err
	case c.Process.Status.Ended():
		return subject, ops.Refuse(ops.Conflict, "process %q has ended (%s), so it will do nothing more", id, c.Process.Status).Offer("see what it did", "log", id, "--all")
	case c.Unreadable != nil:
		return subject, ops.Refuse(ops.Conflict, "cannot preview %q: %v", id, c.Unreadable)
	}
	subject = preview.Subject{Process: c.Process, Triggers: c.Queued, Kept: c.Kept, Grants: c.Grants}
	open, err := tasks.List(ctx, o.Store, tasks.Filter{Process: id}, tasks.Place{}, preview.MaxSteps)
	subject.Tasks = ops.Mapped(open, func(t tasks.View) model.Task { return t.Task })
	return subject, err
}

// check refuses what no process could be given, and gives the plan as the engine takes it.
func (p Plan) check(ctx context.Context, o *ops.Ops, process model.Process, now time.Time) (plan preview.Plan, warnings []string, err error) {
	plan = preview.Plan{Version: p.To, Choices: p.Choices, Answers: p.Answers}
	check := func(what string, i int, tr model.Trigger) {
		refusal := intake.Check(o.Store, &model.Submission{Process: process.ID, Trigger: tr})
		if refusal != nil && err == nil {
			err = fmt.Errorf("%s %d: %w", what, i+1, refusal)
		}
	}
	for i, m := range p.Messages {
		plan.Messages = append(plan.Messages, model.Trigger{Kind: model.KindMessage, Name: m.Name, Data: string(m.Data)})
		check("message", i, plan.Messages[i])
	}
	for i, reply := range p.Replies {
		plan.Replies = append(plan.Replies, cmp.Or(string(reply), "null"))
		check("reply", i, model.Trigger{Data: plan.Replies[i]})
	}
	for i, answer := range p.Answers {
		check("answer", i, model.Trigger{Data: string(answer.Values)})
	}
	if err != nil {
		return plan, nil, err
	}
	if p.Until != "" {
		calendars, _ := o.Calendars() // the caller has opened them
		when, err := calendars.When(p.Until, now, "")
		if err != nil {
			return plan, nil, ops.Refuse(ops.Invalid, "cannot read the time at which to stop: %v", err)
		}
		plan.Until, warnings = when.At, when.Warnings
	}
	switch c := p.Choices; {
	case p.To != 0:
		err = registry.CheckVersion(ctx, o.Store, process.Script, p.To)
	case len(c.Keep)+len(c.Reset)+len(c.Values)+len(c.Map)+len(c.FinishOld) > 0:
		err = ops.Refuse(ops.Invalid, "the choices of an upgrade need a version to upgrade to")
	}
	return plan, warnings, err
}

// installation answers a preview's questions from the store.
type installation struct {
	ctx  context.Context
	view *ops.View
}

func (in installation) Programs(e *engine.Engine) engine.Programs {
	reader := snapshots.NewReader(in.view)
	reader.Engine = e
	return reader.Programs(in.ctx)
}

func (in installation) Peer(id string) (model.Peer, error) {
	return intake.Peer(in.ctx, in.view.Store, id)
}

func (in installation) TaskOpen(id string) (bool, error) {
	return tasks.IsOpen(in.ctx, in.view.Store, id)
}

func (in installation) HasScript(name string) (string, bool, error) {
	script, _, err := registry.Resolve(in.ctx, in.view.Store, name)
	if errors.As(err, new(*store.Refusal)) {
		return "", false, nil
	}
	return script, err == nil, err
}
