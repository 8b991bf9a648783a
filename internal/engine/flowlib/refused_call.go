package flowlib

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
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

// watchReply notes the failing reply for which s is about to wake.
func watchReply(p *scheduler.Process, s *state.Subprocess, reply lang.Value, status int) {
	reply.MarkUnread()
	p.State.Refusals = append(p.State.Refusals, state.Refusal{
		Reply: reply, Status: status, Wait: s.Wait.ID, Subject: s.Wait.Subject, Subprocess: s.ID, Place: s.Task.Place().String(),
	})
}

// broughtBy says whether tr is the result that brought the refusal.
func broughtBy(r state.Refusal, tr *model.Trigger) bool {
	return tr.Kind == model.KindResult && tr.Wait == r.Wait
}

// EndStep looks at the unread refusals after the subprocesses have run for tr. It
// takes their error, and gives that of the step.
func EndStep(p *scheduler.Process, tr *model.Trigger, err error) error {
	if err != nil {
		return blameRefusal(p, tr, err)
	}
	return reviewRefusals(p, tr)
}

// blameRefusal adds to a script's error that the step's trigger brought a refusal
// which is still unread. The same reply would fail again, so a retry must call anew.
func blameRefusal(p *scheduler.Process, tr *model.Trigger, err error) error {
	failure, inScript := errors.AsType[*lang.Error](err)
	i := slices.IndexFunc(p.State.Refusals, func(r state.Refusal) bool { return broughtBy(r, tr) && r.Reply.Unread() })
	if !inScript || i < 0 {
		return err
	}
	blamed, r := *failure, p.State.Refusals[i]
	blamed.Class = scheduler.HTTPEx
	blamed.Message += fmt.Sprintf(" (after %s: %s)", r.Subject, httpcall.Answered(r.Status))
	return &blamed
}

// reviewRefusals acts on the refusals that can no longer be read.
func reviewRefusals(p *scheduler.Process, tr *model.Trigger) error {
	p.State.Refusals = slices.DeleteFunc(p.State.Refusals, func(r state.Refusal) bool {
		caller := p.State.FindInMemory(r.Subprocess)
		return !r.Reply.InParts() && !r.Reply.Unread() || p.State.Cancelling || caller != nil && caller.Status == state.Killed
	})
	if len(p.State.Refusals) == 0 {
		return nil
	}
	reached, err := reachedReplies(p, tr)
	if err != nil {
		return err
	}
	ended := p.Ended()
	var open []state.Refusal
	for i, r := range p.State.Refusals {
		switch {
		case reached[i] && !ended:
			open = append(open, r)
		case broughtBy(r, tr):
			return &lang.Error{Class: scheduler.HTTPEx, Message: r.Place + ": " + r.Subject + ": " + httpcall.Unread(r.Status)}
		default:
			if err := standIn(p, r); err != nil {
				return err
			}
		}
	}
	p.State.Refusals = open
	return nil
}

// reachedReplies says for each refusal whether the script can still get at its reply. In a large process that may
// depend on parts which this turn has not read. They are read if the caller has just run, and else once in many turns.
func reachedReplies(p *scheduler.Process, tr *model.Trigger) ([]bool, error) {
	const turnsBetweenLooks = 1024
	replies := make([]lang.Value, len(p.State.Refusals))
	for i, r := range p.State.Refusals {
		replies[i] = r.Reply
	}
	reached, doubts := p.Machine.Reaches(replies)
	for i, r := range p.State.Refusals {
		caller := p.State.FindInMemory(r.Subprocess)
		if doubts[i] && (broughtBy(r, tr) || caller != nil && caller.Ran || p.Turns()%turnsBetweenLooks == 0) {
			err := p.ReadAll()
			reached, _ = p.Machine.Reaches(replies)
			return reached, err
		}
	}
	return reached, nil
}

// standIn makes a subprocess with no code wait for the refused call, and hands it the refusal again.
func standIn(p *scheduler.Process, r state.Refusal) error {
	task, err := p.Machine.Eval("")
	if err != nil {
		return err
	}
	result, err := json.Marshal(model.CallResult{Status: r.Status})
	if err != nil {
		return err
	}
	id := p.State.UnusedID(fmt.Sprint("call-", r.Wait))
	s := p.Subprocesses.Spawn(id, nil, task)
	s.StandIn, s.Label = true, r.Place
	p.Out.Record(model.Entry{Kind: model.StepRequest, Subprocess: id, Text: "unread reply of " + r.Place})
	p.Waits.Begin(s, state.Wait{Kind: model.WaitHTTP, ID: r.Wait, Subject: r.Subject})
	p.Out.Queue(model.Trigger{Kind: model.KindResult, Subprocess: id, Wait: r.Wait, Data: string(result)})
	return nil
}

// applyToStandIn ends a stand-in once its call has succeeded, and otherwise makes an incident.
func applyToStandIn(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess, result *model.CallResult) {
	cause := result.Error
	switch {
	case cause == "" && httpcall.Succeeded(result.Status):
		p.Waits.Accept(tr, s)
		p.Waits.Wake(s, scheduler.By(tr, "result"), undef)
		return
	case cause == "":
		cause = httpcall.Unread(result.Status)
	}
	p.Waits.Refuse(&lang.Error{Class: scheduler.HTTPEx, Message: fmt.Sprintf(
		"%s: %s: %s. The flow has gone on: bose retry makes the call again, and bose discard accepts its failure", s.Label, s.Wait.Subject, cause)})
}
