package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/flowlib"
	"github.com/bose-workflow/bose/internal/engine/sandbox"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/waits"
	"github.com/bose-workflow/bose/lang"
)

// letTheOutsideAct is called when no trigger is due. It ends the oldest wait for a call or a task
// from the plan. If there is none, it moves the clock on to the next trigger.
func (r *run) letTheOutsideAct() error {
	inspection, err := r.engine.Inspect(r.process.Process, r.programs)
	if err != nil {
		return err
	}
	waiting := slices.DeleteFunc(inspection.Subprocesses, func(s engine.Subprocess) bool { return s.Wait == 0 })
	slices.SortFunc(waiting, func(a, b engine.Subprocess) int { return cmp.Compare(a.WaitID, b.WaitID) })
	var summary model.Waiting
	for _, s := range waiting {
		s.For.Subprocess, s.For.Until = s.ID, s.For.Until.In(r.zone)
		if sandbox.AwaitsReply(s.Wait) {
			return r.replyTo(s)
		}
		if task := r.tasks[s.For.Subject]; s.Wait == model.WaitTask && task != nil && len(r.plan.Answers) > 0 {
			return r.answer(task)
		}
		if len(summary.Waits) < state.Listed {
			summary.Waits = append(summary.Waits, s.For)
		} else {
			summary.More++
		}
	}
	next, until := r.process.Queue.NextTime(r.Now()), r.plan.Until
	switch {
	case next.IsZero():
		r.report.Waiting = summary
		r.stop(Waits, waits.English.Line(summary))
	case !until.IsZero() && next.After(until):
		r.report.At = slices.MaxFunc([]time.Time{r.Now(), until.In(r.zone)}, time.Time.Compare)
		r.report.Waiting = summary
		r.stop(TimeIsUp, waits.English.Line(summary))
	default:
		r.report.At = next.In(r.zone)
	}
	return nil
}

// takeReply gives the plan's next reply. Without one, it stops the preview at the call.
func (r *run) takeReply(call string) (reply string, ok bool) {
	if len(r.plan.Replies) == 0 {
		r.stop(NeedsReply, call)
		return "", false
	}
	reply, r.plan.Replies = r.plan.Replies[0], r.plan.Replies[1:]
	return reply, true
}

func (r *run) replyTo(s engine.Subprocess) error {
	call := s.For.Subject
	if s.Wait == model.WaitProcess {
		call = "the process " + call
	}
	reply, ok := r.takeReply(call)
	if !ok {
		return nil
	}
	tr, err := sandbox.Reply(s.Wait, s.ID, s.WaitID, reply)
	tr.Due = r.Now()
	return r.addReply(tr, call, err)
}

func (r *run) addReply(tr model.Trigger, call string, unfit error) error {
	if unfit != nil {
		return PlanError{fmt.Errorf("the reply for %s does not fit: %w", call, unfit)}
	}
	r.process.Queue.Add(tr)
	return nil
}

// answerAsk does what a commit does for flow_create_lock and flow_transaction.
func (r *run) answerAsk(ask *model.Ask) (err error) {
	const call = "flow_transaction"
	resume := sandbox.Resume(ask)
	if ask.Lock != "" {
		resume.Data, err = sandbox.JSON(model.Answer{Grant: r.process.Queue.Take(ask.Lock, 1)})
	} else {
		reply, ok := r.takeReply(call)
		if !ok {
			return nil
		}
		resume.Data, err = flowlib.ResultByHand(model.WaitCommit, reply)
	}
	return r.addReply(resume, call, err)
}

func (r *run) answer(task *model.Task) error {
	answer, choices := r.plan.Answers[0], task.Form.Choices
	if len(choices) > 0 && !slices.Contains(choices, answer.Choice) {
		return PlanError{fmt.Errorf("the task %q has no choice %.60q: give one of %s", task.Title, answer.Choice, strings.Join(choices, ", "))}
	}
	if answer.Values == nil {
		answer.Values = json.RawMessage("{}")
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(answer.Values, &given); err != nil {
		return PlanError{fmt.Errorf("the values for the task %q are no JSON object", task.Title)}
	}
	for _, field := range task.Form.Fields {
		if field.RequiredWith(answer.Choice) && given[field.Name] == nil {
			return PlanError{fmt.Errorf("the task %q requires the field %q: answer it as in %s={%[2]q: ...}", task.Title, field.Name, answer.Choice)}
		}
	}
	r.plan.Answers, r.tasks[task.ID] = r.plan.Answers[1:], nil
	data, err := sandbox.JSON(answer)
	return r.addReply(model.Trigger{Kind: model.KindAnswer, Subprocess: task.Subprocess, Wait: task.Wait, Data: data, Due: r.Now()}, task.Title, err)
}

// These kinds of entry are in no real log. They stand for calls of the language's own functions. Since they
// are in the turn's log, a step that is undone gives its replies back.
const (
	directCall     model.EntryKind = 200 // it needs no reply
	repliedCall    model.EntryKind = 201
	callWithoutEnd model.EntryKind = 202 // the plan has no reply for it
)

func (r *run) callWithoutReply(c *lang.Call) (lang.Value, error) {
	if c.Name() != "send_mail" {
		r.warn(FilesUnchanged)
	}
	recordCall(c, directCall)
	return lang.Value{}, nil
}

func (r *run) callForReply(c *lang.Call) (lang.Value, error) {
	used := 0
	for _, e := range c.Data().(*scheduler.Process).Out.Log {
		if e.Kind == repliedCall {
			used++
		}
	}
	if used == len(r.plan.Replies) {
		recordCall(c, callWithoutEnd)
		return c.Wait() // nothing wakes it, since the preview ends with this turn
	}
	recordCall(c, repliedCall)
	return lang.ParseJSON(r.plan.Replies[used])
}

func recordCall(c *lang.Call, kind model.EntryKind) {
	p := c.Data().(*scheduler.Process)
	text := sandbox.DescribeCall(c, p.Limits.Trigger)
	p.Out.Record(model.Entry{Kind: kind, Subprocess: p.Subprocesses.RunningID(), Label: c.Name(), Text: text, Line: c.Place().Line})
}
