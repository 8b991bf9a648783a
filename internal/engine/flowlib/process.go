package flowlib

import (
	"fmt"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var processFamily = family{
	functions: []function{
		{"flow_start_process(script, id:, data:, cancel_with_parent:)", "Starts another process, and gives its id.", flowStartProcess, 0},
		{"flow_wait_process(id, until:, calendar:, label:)", "Waits for the end of a process, and gives its result.", flowWaitProcess, waits},
	},
	waits: scheduler.Rules{
		model.WaitProcess: {Trigger: model.KindResult, OnTrigger: applyProcessResult, Rows: model.HasWatch | model.HasTrigger},
	},
}

// processError throws a ProcessEx. Its status is "" for a process that does not exist.
func processError(id string, status model.Status, format string, args ...any) error {
	return lang.Throw(scheduler.ProcessEx, fmt.Sprintf(format, args...), field("id", lang.Text(id)), field("status", lang.Text(string(status))))
}

func flowStartProcess(c call) (lang.Value, error) {
	name := c.requiredID("script name", c.Arg(0))
	id := c.optionalID("process id", c.Option("id"))
	data := c.data("data", c.Option("data"))
	if c.err != nil {
		return undef, c.err
	}
	script, found, err := c.p.Peers.HasScript(name)
	if err != nil {
		return undef, err
	}
	if !found {
		return undef, processError(id, "", "there is no script %q: register it with bose compile", name)
	}
	if id == "" {
		id = ulid.Make().String()
	} else if err := c.checkUnused(id); err != nil {
		return undef, err
	}
	// What a cancel's handler starts is there to undo the work, so it is left to run.
	tied := c.Option("cancel_with_parent").Truth() && !c.p.State.Cancelling
	c.p.Peers.Submit(model.Submission{
		Process: id, Script: script, Parent: c.p.ID, CancelWithParent: tied, Trigger: model.Trigger{Kind: model.KindStart, Data: data},
	})
	c.p.Out.Record(model.Entry{Kind: model.StepCall, Subprocess: c.self.ID, Label: script, Text: "started " + id})
	return lang.Text(id), nil
}

func (c call) checkUnused(id string) error {
	peer, err := c.p.Peers.Find(id)
	if err != nil || peer.Status == "" {
		return err
	}
	return processError(id, peer.Status, "the process id %q is in use (%s): choose another, or leave id: out", id, peer.Status)
}

func flowWaitProcess(c call) (lang.Value, error) {
	w := state.Wait{Kind: model.WaitProcess, Subject: c.requiredID("process id", c.Arg(0))}
	if w.Subject == c.p.ID {
		c.failf("a process cannot wait for its own end")
	}
	w.Until = c.until()
	if c.err != nil {
		return undef, c.err
	}
	peer, err := c.p.Peers.Find(w.Subject)
	if err != nil {
		return undef, err
	}
	if peer.Status == model.Cancelled || peer.Status == model.Done && peer.Result != "" {
		return c.takeEnd(w.Subject, peer)
	}
	w.ID = c.p.State.NewWaitID()
	c.p.Out.Watches = append(c.p.Out.Watches, model.Watch{Wait: w.ID, Process: w.Subject})
	return c.wait(w)
}

// takeEnd gives the result of a process that has already ended, with no commit between. That also beats a time
// that has passed. The log shows a wait all the same, so that a trace does not depend on which was quicker.
func (c call) takeEnd(id string, peer model.Peer) (lang.Value, error) {
	c.p.Waits.Begin(c.self, state.Wait{Kind: model.WaitProcess, Subject: id, Label: c.label()})
	c.p.Waits.End(c.self, model.KindResult)
	c.p.Out.Record(model.Entry{Kind: model.StepWake, Subprocess: c.self.ID, Text: string(peer.Status)})
	if peer.Status != model.Done {
		return undef, endedError(id, peer.Status)
	}
	// A value takes several times the memory of its JSON.
	if err := c.Alloc(8 * len(peer.Result)); err != nil {
		return undef, err
	}
	return scheduler.ParseData(peer.Result)
}

func endedError(id string, status model.Status) error {
	return processError(id, status, "the process %q was %s", id, status)
}

func applyProcessResult(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) error {
	end, err := scheduler.Decode[model.ProcessResult](tr)
	if err != nil {
		return err
	}
	p.Waits.Accept(tr, s)
	id, by := s.Wait.Subject, scheduler.By(tr, string(end.Status))
	switch end.Status {
	case model.Done:
		result, err := scheduler.ParseData(string(end.Result))
		if err != nil {
			return err
		}
		p.Waits.Wake(s, by, result)
	case "":
		by.Text = "no such process"
		p.Waits.Throw(s, by, processError(id, "", "there is no process %q to wait for", id))
	default:
		p.Waits.Throw(s, by, endedError(id, end.Status))
	}
	return nil
}
