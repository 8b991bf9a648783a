package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// flow_http gives a reply such as 401 to a script that reads its status. If the
// script does not, the refusal is caught at the first of three places:
//
//   - The code shows that nothing can read the status: flow_http throws.
//   - The script drops the reply before it next waits: the result's trigger fails.
//   - It drops the reply later, or ends: a stand-in subprocess takes over the
//     call's wait, and fails.
//
// In each case a retry makes the call again, under its key.

// A refusal is a failing reply whose status the script has yet to read.
type refusal struct {
	reply      lang.Value
	status     int
	wait       model.WaitID
	subject    string
	subprocess string
	place      string // of the call
}

// watchReply keeps an eye on the failing reply for which s is about to wake.
func (t *turn) watchReply(s *subprocess, reply lang.Value, status int) {
	reply.MarkUnread()
	t.refusals = append(t.refusals, refusal{reply, status, s.wait.id, s.wait.subject, s.id, s.task.Place().String()})
}

// broughtBy says whether tr is the result that brought the refusal.
func (r *refusal) broughtBy(tr *model.Trigger) bool {
	return tr.Kind == model.KindResult && tr.Wait == r.wait
}

// blameRefusal adds to a script's error that the step's trigger brought a refusal
// which is still unread. The same reply would fail again, so a retry must call anew.
func (t *turn) blameRefusal(err error) error {
	failure, inScript := errors.AsType[*lang.Error](err)
	i := slices.IndexFunc(t.refusals, func(r refusal) bool { return r.broughtBy(t.step.trigger) && r.reply.Unread() })
	if !inScript || i < 0 {
		return err
	}
	blamed, r := *failure, t.refusals[i]
	blamed.Class = httpClass
	blamed.Message += fmt.Sprintf(" (after %s: %s)", r.subject, httpcall.Answered(r.status))
	return &blamed
}

// reviewRefusals ends a step. It acts on the refusals that can no longer be read.
func (t *turn) reviewRefusals() error {
	t.refusals = slices.DeleteFunc(t.refusals, func(r refusal) bool {
		caller := t.subs[r.subprocess]
		return !r.reply.Unread() || t.cancelling || caller != nil && caller.status == killed
	})
	if len(t.refusals) == 0 {
		return nil
	}
	replies := make([]lang.Value, len(t.refusals))
	for i, r := range t.refusals {
		replies[i] = r.reply
	}
	reached, ended := t.machine.Reaches(replies), t.ended()
	var open []refusal
	for i, r := range t.refusals {
		switch {
		case reached[i] && !ended:
			open = append(open, r)
		case r.broughtBy(t.step.trigger):
			return &lang.Error{Class: httpClass, Message: r.place + ": " + r.subject + ": " + httpcall.Unread(r.status)}
		default:
			if err := t.standIn(r); err != nil {
				return err
			}
		}
	}
	t.refusals = open
	return nil
}

// standIn makes a subprocess with no code wait for the refused call, and hands it the refusal again.
func (t *turn) standIn(r refusal) error {
	task, err := t.machine.Eval("")
	if err != nil {
		return err
	}
	result, err := json.Marshal(model.CallResult{Status: r.status})
	if err != nil {
		return err
	}
	id := fmt.Sprint("call-", r.wait)
	for t.subs[id] != nil {
		id += "+"
	}
	s := t.spawn(id, nil, task)
	s.standsIn, s.label = true, r.place
	t.record(model.Entry{Kind: model.StepRequest, Subprocess: id, Text: "unread reply of " + r.place})
	t.beginWait(s, wait{kind: model.WaitHTTP, id: r.wait, subject: r.subject})
	t.queue(model.Trigger{Kind: model.KindResult, Subprocess: id, Wait: r.wait, Data: string(result)})
	return nil
}

// applyToStandIn ends a stand-in once its call has succeeded, and otherwise makes an incident.
func (t *turn) applyToStandIn(tr *model.Trigger, s *subprocess, result *model.CallResult) {
	cause := result.Error
	switch {
	case cause == "" && httpcall.Succeeded(result.Status):
		t.consume(tr, s)
		t.wake(s, waker{trigger: tr.Kind, text: "result"}, undef)
		return
	case cause == "":
		cause = httpcall.Unread(result.Status)
	}
	t.refuse(&lang.Error{Class: httpClass, Message: fmt.Sprintf(
		"%s: %s: %s. The flow has gone on: bose retry makes the call again, and bose discard accepts its failure", s.label, s.wait.subject, cause)})
}

func (st *state) writeRefusals(w *lang.Writer) {
	w.Count(len(st.refusals))
	for _, r := range st.refusals {
		w.Value(r.reply)
		w.Int(int64(r.status))
		w.Int(int64(r.wait))
		w.Text(r.subject)
		w.Text(r.subprocess)
		w.Text(r.place)
	}
}

func (st *state) readRefusals(r *lang.Reader) {
	for range r.Count() {
		st.refusals = append(st.refusals, refusal{r.Value(), int(r.Int()), model.WaitID(r.Int()), r.Text(), r.Text(), r.Text()})
	}
}
