package engine

import (
	"errors"
	"fmt"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var processFunctions = []flowFunction{
	{"flow_start_process(script, id:, data:)", "Starts another process, and gives its id.", flowStartProcess, 0},
	{"flow_wait_process(id, until:, calendar:)", "Waits for the end of a process, and gives its result.", flowWaitProcess, waits},
}

// peer tells of a process as it will be once this turn has committed.
func (t *turn) peer(id string) (model.Peer, error) {
	peer := model.Peer{Status: model.Pending}
	if !t.startedProcesses[id] {
		var err error
		if peer, err = t.host.Peer(id); err != nil {
			return peer, t.storeFailed(err)
		}
	}
	peer.Unread += t.sent[id]
	return peer, nil
}

func (t *turn) submit(s model.Submission) {
	t.size += 2 * recordSize
	t.out.Submitted = append(t.out.Submitted, s)
}

// processError throws a ProcessEx. Its status is "" for a process that does not exist.
func processError(id string, status model.Status, format string, args ...any) error {
	return lang.Throw(processClass, fmt.Sprintf(format, args...), field("id", lang.Text(id)), field("status", lang.Text(string(status))))
}

func flowStartProcess(c call) (lang.Value, error) {
	t := c.t
	name, err := requiredID("script name", c.Arg(0))
	if err != nil {
		return undef, err
	}
	id, err := optionalID("process id", c.Option("id"))
	if err != nil {
		return undef, err
	}
	data, err := c.data("data", c.Option("data"))
	if err != nil {
		return undef, err
	}
	script, found, err := t.host.HasScript(name)
	if err != nil {
		return undef, t.storeFailed(err)
	}
	if !found {
		return undef, processError(id, "", "there is no script %q: register it with bose compile", name)
	}
	if id == "" {
		id = ulid.Make().String()
	} else if peer, err := t.peer(id); err != nil {
		return undef, err
	} else if peer.Status != "" {
		return undef, processError(id, peer.Status, "the process id %q is in use (%s): choose another, or leave id: out", id, peer.Status)
	}
	put(&t.startedProcesses, id, true)
	t.submit(model.Submission{Process: id, Script: script, Trigger: model.Trigger{Kind: model.KindStart, Data: data}})
	t.record(model.Entry{Kind: model.StepCall, Subprocess: c.self.id, Label: script, Text: "started " + id})
	return lang.Text(id), nil
}

func flowWaitProcess(c call) (v lang.Value, err error) {
	t, w := c.t, wait{kind: model.WaitProcess}
	if w.subject, err = requiredID("process id", c.Arg(0)); err != nil {
		return undef, err
	}
	if w.subject == t.in.Process.ID {
		return undef, errors.New("a process cannot wait for its own end")
	}
	if w.until, err = c.until(); err != nil {
		return undef, err
	}
	if w.timed() {
		// A result that is already there beats a time that has passed.
		peer, err := t.peer(w.subject)
		if err != nil {
			return undef, err
		}
		if peer.Status.Ended() {
			w = wait{kind: w.kind, subject: w.subject}
		}
	}
	w.id = t.newWaitID()
	t.out.Watches = append(t.out.Watches, model.Watch{Wait: w.id, Process: w.subject})
	return c.wait(w)
}

func (t *turn) applyProcessResult(tr *model.Trigger, s *subprocess) error {
	end, err := decode[model.ProcessResult](tr)
	if err != nil {
		return err
	}
	t.consume(tr, s)
	id, by := s.wait.subject, waker{trigger: tr.Kind, text: string(end.Status)}
	switch end.Status {
	case model.Done:
		result, err := parseData(string(end.Result))
		if err != nil {
			return err
		}
		t.wake(s, by, result)
	case "":
		by.text = "no such process"
		t.interrupt(s, by, processError(id, "", "there is no process %q to wait for", id))
	default:
		t.interrupt(s, by, processError(id, end.Status, "the process %q was %s", id, end.Status))
	}
	return nil
}
