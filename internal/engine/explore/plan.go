package explore

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// A Plan says what the outside world can do, and how far to search.
type Plan struct {
	Data     []string // JSON, one for each start; none starts it once, without data
	Messages []Message
	Replies  []Reply
	// Answers stand in for the made-up values of a task's fields, each for its own choice.
	Answers []model.TaskAnswer
	Cancel  bool
	// FullSleeps lets no continue cut a flow_sleep_until short.
	FullSleeps bool
	// Invariant, if set, is asked in each state, and gives what is wrong or "". Its error ends the search.
	Invariant func(History) (string, error)

	MaxStates int           // 0 is DefaultMaxStates
	Timeout   time.Duration // of real time; 0 is none
	Progress  func(states int)
}

// DefaultMaxStates bounds the search of a flow that can go on in new ways for ever.
const DefaultMaxStates = 100_000

// A Message may arrive at any time, and any number of times.
type Message struct{ Name, Data string }

// ParseMessage reads NAME=JSON, or NAME for a message with no data.
func ParseMessage(text string) Message {
	name, data, _ := strings.Cut(text, "=")
	return Message{strings.TrimSpace(name), data}
}

// A Reply is JSON that a call may give. For is a function's name, a call's label, or a part of
// its URL, command or statement. Without it, the reply is for each call that can give such a value.
type Reply struct{ For, JSON string }

// ParseReply reads JSON, or FOR=JSON.
func ParseReply(text string) Reply {
	name, reply, named := strings.Cut(text, "=")
	if !named || json.Valid([]byte(text)) || strings.ContainsAny(name, `{["`) {
		return Reply{JSON: text}
	}
	return Reply{strings.TrimSpace(name), reply}
}

// String gives what ParseReply reads.
func (r Reply) String() string {
	if r.For == "" {
		return r.JSON
	}
	return r.For + "=" + r.JSON
}

// check refuses what no process could be given. limit is that of one trigger.
func (p *Plan) check(limit int) error {
	var faults []error
	checkJSON := func(what string, i int, text string) {
		if len(text) > limit {
			faults = append(faults, fmt.Errorf("%s %d has more than the %d bytes of [limits] trigger", what, i+1, limit))
		} else if _, err := lang.ParseJSON(cmp.Or(text, "null")); err != nil {
			faults = append(faults, fmt.Errorf("%s %d is not JSON: %w", what, i+1, err))
		}
	}
	for i, data := range p.Data {
		checkJSON("data", i, data)
	}
	for i, m := range p.Messages {
		faults = append(faults, model.CheckID("message name", m.Name))
		checkJSON("the data of message", i, m.Data)
	}
	for i, reply := range p.Replies {
		checkJSON("reply", i, reply.JSON)
	}
	for i, answer := range p.Answers {
		checkJSON("the form of answer", i, string(answer.Values))
	}
	return errors.Join(faults...)
}

// allow makes the plan start as a path does, and have its messages and its cancel.
func (p *Plan) allow(steps []Step) {
	for _, step := range steps {
		switch step.Event {
		case Start:
			p.Data = []string{step.Data}
		case Arrival:
			p.Messages = addOnce(p.Messages, Message{step.Name, step.Data})
		case Cancel:
			p.Cancel = true
		}
	}
}
