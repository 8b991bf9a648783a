package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/flowlib"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/waits"
	"github.com/bose-workflow/bose/lang"
)

// letTheOutsideAct is called when no trigger is due. It ends the oldest wait for a call or a task
// from the plan. If there is none, it moves the clock on to the next trigger.
func (r *run) letTheOutsideAct() error {
	inspection, err := r.engine.Inspect(r.process, r.programs)
	if err != nil {
		return err
	}
	waiting := slices.DeleteFunc(inspection.Subprocesses, func(s engine.Subprocess) bool { return s.Wait == 0 })
	slices.SortFunc(waiting, func(a, b engine.Subprocess) int { return cmp.Compare(a.WaitID, b.WaitID) })
	var summary model.Waiting
	for _, s := range waiting {
		s.For.Subprocess, s.For.Until = s.ID, s.For.Until.In(r.zone)
		switch s.Wait {
		case model.WaitRun, model.WaitHTTP, model.WaitCallback, model.WaitProcess:
			return r.replyTo(s)
		case model.WaitTask:
			if task := r.tasks[s.For.Subject]; task != nil && len(r.plan.Answers) > 0 {
				return r.answer(task)
			}
		}
		if len(summary.Waits) < state.Listed {
			summary.Waits = append(summary.Waits, s.For)
		} else {
			summary.More++
		}
	}
	next, until := r.queue.nextTime(r.Now()), r.plan.Until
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

func (r *run) replyTo(s engine.Subprocess) (err error) {
	call := s.For.Subject
	if s.Wait == model.WaitProcess {
		call = "the process " + call
	}
	reply, ok := r.takeReply(call)
	if !ok {
		return nil
	}
	tr := model.Trigger{Kind: model.KindResult, Subprocess: s.ID, Wait: s.WaitID, Due: r.Now()}
	switch s.Wait {
	case model.WaitCallback:
		tr.Kind, tr.Wait, tr.Data = model.KindContinue, 0, reply
	case model.WaitProcess:
		tr.Data, err = asJSON(model.ProcessResult{Status: model.Done, Result: json.RawMessage(reply)})
	default:
		tr.Data, err = flowlib.ResultByHand(s.Wait, reply)
	}
	return r.addReply(tr, call, err)
}

func (r *run) addReply(tr model.Trigger, call string, unfit error) error {
	if unfit != nil {
		return PlanError{fmt.Errorf("the reply for %s does not fit: %w", call, unfit)}
	}
	r.queue.add(tr)
	return nil
}

// answerAsk does what a commit does for flow_create_lock and flow_transaction.
func (r *run) answerAsk(ask *model.Ask) (err error) {
	const call = "flow_transaction"
	resume := ask.Resume
	if resume.Grant == 0 {
		resume.Lock = ""
	}
	if ask.Lock != "" {
		resume.Data, err = asJSON(model.Answer{Grant: r.queue.take(ask.Lock, 1)})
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
		if field.Required && given[field.Name] == nil {
			return PlanError{fmt.Errorf("the task %q requires the field %q: answer it as in %s={%[2]q: ...}", task.Title, field.Name, answer.Choice)}
		}
	}
	r.plan.Answers, r.tasks[task.ID] = r.plan.Answers[1:], nil
	data, err := asJSON(answer)
	return r.addReply(model.Trigger{Kind: model.KindAnswer, Subprocess: task.Subprocess, Wait: task.Wait, Data: data, Due: r.Now()}, task.Title, err)
}

func asJSON(v any) (string, error) {
	text, err := json.Marshal(v)
	return string(text), err
}

// These kinds of entry are in no real log. They stand for calls of the language's own functions. Since they
// are in the turn's log, a step that is undone gives its replies back.
const (
	directCall     model.EntryKind = 200 // it needs no reply
	repliedCall    model.EntryKind = 201
	callWithoutEnd model.EntryKind = 202 // the plan has no reply for it
)

// directCalls gives built-ins that stand in for those which act on the outside world at once.
// They take secrets as references, so that no step shows a secret's value.
func (r *run) directCalls() (builtins []lang.Builtin) {
	add := func(run lang.Func, names ...string) {
		for _, name := range names {
			builtins = append(builtins, lang.Builtin{Usage: lang.StandardLibrary().Describe(name).Usage, Run: run, KeepsSecret: func(string) bool { return true }})
		}
	}
	add(func(c *lang.Call) (lang.Value, error) { return c.Arg(0), nil }, "sql_connect")
	add(r.callForReply, "sql", "sql_tuple", "sql_value", "sql_array", "sql_changes", "curl", "system")
	add(r.callWithoutReply, "send_mail", "file_write", "file_append", "file_delete")
	return builtins
}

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
	spell := func(v lang.Value) string {
		text, err := v.JSONText(p.Limits.Trigger)
		if err != nil {
			return "..."
		}
		return text.Text()
	}
	var arguments []string
	for i := range c.NumArgs() {
		arguments = append(arguments, spell(c.Arg(i)))
	}
	for name, v := range c.Options() {
		arguments = append(arguments, name+": "+spell(v))
	}
	text := draft.Clip(c.Name()+"("+strings.Join(arguments, ", ")+")", maxText)
	p.Out.Record(model.Entry{Kind: kind, Subprocess: p.Subprocesses.RunningID(), Label: c.Name(), Text: text, Line: c.Place().Line})
}
