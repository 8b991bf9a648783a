package engine

import (
	"errors"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var messageFunctions = []flowFunction{
	{"flow_send(process_id, name, data?)", "Sends a message to a process.", flowSend, 0},
	{"flow_receive(name, until:, calendar:)", "Waits for a message, and gives its data.", flowReceive, waits},
	{"flow_select(messages:, subprocesses:, until:, calendar:)", "Waits for the first of some messages and ends of subprocesses.", flowSelect, waits},
}

func flowSend(c call) (lang.Value, error) {
	t := c.t
	process, err := requiredID("process id", c.Arg(0))
	if err != nil {
		return undef, err
	}
	name, err := requiredID("message name", c.Arg(1))
	if err != nil {
		return undef, err
	}
	data, err := c.data("message", c.Arg(2))
	if err != nil {
		return undef, err
	}
	if err := t.checkMailbox(process); err != nil {
		return undef, err
	}
	put(&t.sent, process, t.sent[process]+1)
	t.submit(model.Submission{Process: process, Trigger: model.Trigger{Kind: model.KindMessage, Name: name, Data: data}})
	t.record(model.Entry{Kind: model.StepCall, Subprocess: c.self.id, Label: name, Text: "sent to " + process})
	return undef, nil
}

// room is how many messages of this turn another process had room for, a moment ago.
type room struct {
	messages int
	seen     time.Time
}

// checkMailbox says why a process can take no further message. The store is not
// asked again for each of a burst, since it has to count the whole mailbox.
func (t *turn) checkMailbox(process string) error {
	if r := t.rooms[process]; t.sent[process] < r.messages && time.Since(r.seen) < longTurn {
		return nil
	}
	peer, err := t.peer(process)
	limit := t.engine.config.Limits.Mailbox
	switch {
	case err != nil:
		return err
	case peer.Status == "":
		return processError(process, peer.Status, "there is no process %q to send to", process)
	case peer.Status.Ended():
		return processError(process, peer.Status, "the process %q has ended (%s), and takes no message", process, peer.Status)
	case peer.Unread >= limit:
		return processError(process, peer.Status,
			"the mailbox of %q is full, with the %d unread messages of [limits] mailbox: send again later", process, limit)
	}
	put(&t.rooms, process, room{limit - peer.Unread + t.sent[process], time.Now()})
	return nil
}

func flowReceive(c call) (lang.Value, error) {
	name, err := requiredID("message name", c.Arg(0))
	if err != nil {
		return undef, err
	}
	until, err := c.until()
	if err != nil {
		return undef, err
	}
	return c.wait(wait{kind: model.WaitMessage, names: []string{name}, until: until})
}

func flowSelect(c call) (v lang.Value, err error) {
	w := wait{kind: model.WaitSelect}
	if w.names, err = texts("message name", c.Option("messages"), requiredID); err != nil {
		return undef, err
	}
	if w.targets, err = c.subprocesses(c.Option("subprocesses")); err != nil {
		return undef, err
	}
	if w.until, err = c.until(); err != nil {
		return undef, err
	}
	if len(w.names) == 0 && len(w.targets) == 0 && !w.timed() {
		return undef, errors.New("it would wait for ever: give messages:, subprocesses: or until: a value")
	}
	if winner := c.t.oldest(w.names, w.targets).ended; winner != nil {
		c.t.completeJoin(c.self, []*subprocess{winner})
		return selectSubprocess(winner), nil
	}
	return c.wait(w)
}

func selection(kind string, name, v lang.Value) lang.Value {
	return lang.Record(field("kind", lang.Text(kind)), field("name", name), field("value", v))
}

func selectSubprocess(winner *subprocess) lang.Value {
	winner.joined = true
	return selection("subprocess", lang.Text(winner.id), winner.result)
}

func (t *turn) applyMessage(tr *model.Trigger) error {
	if t.blocked[tr.Name] > 0 {
		t.settle(tr.ID, model.Held)
		return nil
	}
	unread := t.letterAt(tr) >= 0
	if !unread {
		t.clock++
		arrived := t.clock
		if retried(tr) {
			arrived = 0
		}
		put(&t.mail, tr.Name, append(t.mail[tr.Name], letter{tr.ID, arrived}))
	}
	for _, s := range t.receivers[tr.Name] {
		if t.hunger(s) == tr.ID {
			if unread {
				t.taken++
			}
			return t.deliver(tr, s)
		}
	}
	t.settle(tr.ID, model.Kept)
	return nil
}

func (t *turn) deliver(tr *model.Trigger, s *subprocess) error {
	t.consume(tr, s)
	t.forgetKept(tr)
	v, err := parseData(tr.Data)
	if err != nil {
		return err
	}
	if s.wait.kind == model.WaitSelect {
		v = selection("message", lang.Text(tr.Name), v)
	}
	t.wake(s, waker{text: "message " + tr.Name}, v)
	return nil
}
