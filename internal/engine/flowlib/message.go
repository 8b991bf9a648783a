package flowlib

import (
	"errors"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var messageFamily = family{
	functions: []function{
		{"flow_send(process_id, name, data?)", "Sends a message to a process.", flowSend, 0},
		{"flow_receive(name, until:, calendar:, label:)", "Waits for a message, and gives its data.", flowReceive, waits},
		{"flow_select(messages:, subprocesses:, until:, calendar:, label:)", "Waits for the first of some messages and ends of subprocesses.", flowSelect, waits},
	},
	waits: scheduler.Rules{
		model.WaitSelect: {
			OnMessage: func(name string, data lang.Value) lang.Value { return selection("message", lang.Text(name), data) },
			OnTargets: func(p *scheduler.Process, s, first *state.Subprocess) {
				p.Waits.Wake(s, scheduler.Waker{Text: "subprocess ended", Subprocess: first.ID}, selectSubprocess(first))
			},
			OnTime: func(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) {
				p.Waits.Wake(s, scheduler.By(tr, "timeout"), selection("timeout", undef, undef))
			},
		},
	},
}

func flowSend(c call) (lang.Value, error) {
	process := c.requiredID("process id", c.Arg(0))
	name := c.requiredID("message name", c.Arg(1))
	data := c.data("message", c.Arg(2))
	if c.err != nil {
		return undef, c.err
	}
	if err := c.checkMailbox(process); err != nil {
		return undef, err
	}
	c.p.Peers.Submit(model.Submission{Process: process, Trigger: model.Trigger{Kind: model.KindMessage, Name: name, Data: data}})
	c.p.Out.Record(model.Entry{Kind: model.StepCall, Subprocess: c.self.ID, Label: name, Text: "sent to " + process})
	return undef, nil
}

// checkMailbox says why a process can take no further message.
func (c call) checkMailbox(process string) error {
	limit := c.p.Limits.Mailbox
	hasRoom, peer, err := c.p.Peers.HasRoom(process, limit)
	switch {
	case hasRoom || err != nil:
		return err
	case peer.Status == "":
		return processError(process, peer.Status, "there is no process %q to send to", process)
	case peer.Status.Ended():
		return processError(process, peer.Status, "the process %q has ended (%s), and takes no message", process, peer.Status)
	}
	return processError(process, peer.Status,
		"the mailbox of %q is full, with the %d unread messages of [limits] mailbox: send again later", process, limit)
}

func flowReceive(c call) (lang.Value, error) {
	name := c.requiredID("message name", c.Arg(0))
	until := c.until()
	if c.err != nil {
		return undef, c.err
	}
	return c.wait(state.Wait{Kind: model.WaitMessage, Names: []string{name}, Until: until})
}

func flowSelect(c call) (lang.Value, error) {
	w := state.Wait{Kind: model.WaitSelect}
	w.Names = texts("message name", c.Option("messages"), c.requiredID)
	w.Targets = c.subprocesses(c.Option("subprocesses"))
	w.Until = c.until()
	if c.err != nil {
		return undef, c.err
	}
	if len(w.Names) == 0 && len(w.Targets) == 0 && !w.Timed() {
		return undef, errors.New("it would wait for ever: give messages:, subprocesses: or until: a value")
	}
	if winner := c.p.Waits.FirstEnded(&w); winner != nil {
		completeJoin(c.p, c.self, []*state.Subprocess{winner}, c.label())
		return selectSubprocess(winner), nil
	}
	return c.wait(w)
}

func selection(kind string, name, v lang.Value) lang.Value {
	return lang.Record(field("kind", lang.Text(kind)), field("name", name), field("value", v))
}

func selectSubprocess(winner *state.Subprocess) lang.Value {
	winner.Joined = true
	return selection("subprocess", lang.Text(winner.ID), winner.Result)
}
