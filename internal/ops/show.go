package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/waits"
)

// Detail is all that is known of one process.
type Detail struct {
	Process
	Result       json.RawMessage `json:"result"` // null unless it is done
	Error        *string         `json:"error"`  // the dump of its incident, or null
	Subprocesses []Subprocess    `json:"subprocesses"`
	Variables    []Variable      `json:"variables"` // the globals
	Locks        []string        `json:"locks"`
	Incidents    []QueueEntry    `json:"incidents"`
	Failure      string          `json:"failure,omitempty"` // names its failed triggers as they stand, for a retry or a discard
	Failed       []QueueEntry    `json:"failed"`            // triggers that failed without an incident
	Messages     []QueueEntry    `json:"messages"`          // the oldest unread ones
	MessageCount int             `json:"message_count"`
	Triggers     []QueueEntry    `json:"triggers"` // the first in the queue
	TriggerCount int             `json:"trigger_count"`
	Unreadable   string          `json:"unreadable,omitempty"` // why its snapshot cannot be read
	Withheld     bool            `json:"withheld,omitempty"`   // the reader may not see its variables, data, result and dumps
}

// A Subprocess is a thread of a process, as of the last snapshot.
type Subprocess struct {
	ID         string       `json:"id"`
	Status     string       `json:"status"` // as flow_get_subprocess_status gives it
	Parent     string       `json:"parent,omitempty"`
	Label      string       `json:"label,omitempty"`
	Error      string       `json:"error,omitempty"`       // the cause of the incident that freezes it
	Wait       string       `json:"wait,omitempty"`        // the kind of its wait
	Waiting    string       `json:"waiting,omitempty"`     // what it waits for, in words
	For        model.Wait   `json:"-"`                     // the same as data, for another language
	WaitSerial model.WaitID `json:"wait_serial,omitempty"` // greater for each later wait of the process
	Since      time.Time    `json:"since,omitzero"`
	Until      time.Time    `json:"until,omitzero"`
	Tries      int          `json:"tries,omitempty"` // how many tries of its call have failed, while there are more to make
	LastError  string       `json:"last_error,omitempty"`
	NextTry    time.Time    `json:"next_try,omitzero"` // zero while a try runs
	File       string       `json:"file,omitempty"`
	Line       int          `json:"line,omitempty"`
	Stack      []string     `json:"stack,omitempty"` // innermost first
	Variables  []Variable   `json:"variables,omitempty"`
}

// The statuses of a subprocess.
const (
	alive  = "start"
	exited = "exit"
	joined = "joined"
	killed = "killed"
)

// Ended says whether the subprocess will never run again.
func (s Subprocess) Ended() bool { return s.Status != alive }

// A Variable is a name with its value as people read it, shortened if it is long.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A QueueEntry is a trigger in the queue.
type QueueEntry struct {
	Event      int64     `json:"event"` // its event_id
	Kind       string    `json:"kind"`
	State      string    `json:"state"`
	Process    string    `json:"process"`
	Subprocess string    `json:"subprocess,omitempty"`
	Name       string    `json:"name,omitempty"`
	Lock       string    `json:"lock,omitempty"`
	Code       string    `json:"code,omitempty"`
	Data       string    `json:"data,omitempty"` // as text, since it may have failed for not being JSON
	Due        time.Time `json:"due,omitzero"`
	Failed     time.Time `json:"failed,omitzero"`
	Cause      string    `json:"cause,omitempty"`
	Dump       string    `json:"dump,omitempty"`
	Stack      string    `json:"-"` // the lines of the dump that say where it failed
}

// TakesCode says whether a retry can give the trigger new code.
func (e QueueEntry) TakesCode() bool { return takesCode(model.Kind(e.Kind)) }

func takesCode(k model.Kind) bool {
	return k == model.KindStart || k == model.KindContinue || k == model.KindRequest || k.Own()
}

func (v *view) queueEntry(e store.EventView) QueueEntry {
	if e.Due.Equal(model.First) {
		e.Due = time.Time{}
	}
	return v.visibleTrigger(QueueEntry{
		Event: int64(e.ID), Kind: string(e.Kind), State: e.State, Process: e.Process, Subprocess: e.Subprocess, Name: e.Name, Lock: e.Lock,
		Code: e.Code, Data: e.Data, Due: v.local(e.Due), Failed: v.local(e.Failed), Cause: e.Cause, Dump: e.Dump,
	})
}

// listedTriggers is the most triggers that each list of a Detail holds.
const listedTriggers = 100

// Show describes a process. One whose snapshot is damaged is still described, as far as can be.
func (o *Ops) Show(ctx context.Context, id string) (Detail, error) {
	if err := checkID("process id", id); err != nil {
		return Detail{}, err
	}
	v, err := o.look(ctx)
	if err != nil {
		return Detail{}, err
	}
	stored, err := o.store.Detail(ctx, id, listedTriggers)
	if err != nil {
		return Detail{}, o.explain(ctx, err)
	}
	d := Detail{
		Process: v.process(stored.ProcessView), Result: jsonOrNull(stored.Result), Variables: []Variable{}, Failure: stored.Failure,
		Locks:     mapped(stored.Locks, func(g model.Grant) string { return g.Lock }),
		Incidents: mapped(stored.Incidents, v.queueEntry), Failed: mapped(stored.Failed, v.queueEntry),
		Messages: mapped(stored.Messages, v.queueEntry), MessageCount: stored.MessageCount,
		Triggers: mapped(stored.Queued, v.queueEntry), TriggerCount: stored.QueuedCount,
	}
	if d.Status == model.Errored {
		d.Error = &stored.Dump
	}
	if err := v.addSubprocesses(ctx, &d); err != nil {
		return Detail{}, err
	}
	for i := range d.Subprocesses {
		s := &d.Subprocesses[i]
		call := stored.Retrying[s.WaitSerial]
		s.Tries, s.LastError, s.NextTry = call.Tries, call.LastError, v.local(call.Next)
	}
	return o.visibleDetail(d), nil
}

func (v *view) addSubprocesses(ctx context.Context, d *Detail) error {
	var inspection *engine.Inspection
	if !d.Status.Ended() {
		var err error
		if inspection, err = v.inspect(ctx, d.ID); err != nil {
			d.Unreadable = err.Error()
		}
	}
	if inspection != nil {
		d.Subprocesses, d.Variables = mapped(inspection.Subprocesses, v.subprocess), mapped(inspection.Globals, variable)
	} else {
		var family family
		if _, err := v.readLog(ctx, d.Serial, store.LogCursor{}, family.add); err != nil {
			return err
		}
		d.Subprocesses = family.list(d.Status)
	}
	for _, incident := range d.Incidents {
		i := slices.IndexFunc(d.Subprocesses, func(s Subprocess) bool { return s.ID == incident.Subprocess })
		if incident.Subprocess == "" || i < 0 && incident.Kind == string(model.KindContinue) {
			continue // a continue may name a subprocess that never was
		}
		if i < 0 { // it began under the failed trigger, so no snapshot holds it
			i, d.Subprocesses = len(d.Subprocesses), append(d.Subprocesses, Subprocess{ID: incident.Subprocess, Status: alive})
		}
		d.Subprocesses[i].Error = incident.Cause
	}
	return nil
}

// inspect reads a process's snapshot. It gives nil when there is none.
func (v *view) inspect(ctx context.Context, id string) (*engine.Inspection, error) {
	p, err := v.store.Snapshot(ctx, id)
	if err != nil || len(p.Snapshot) == 0 {
		return nil, err
	}
	return v.engine.Inspect(p, v.programs(ctx))
}

func (v *view) subprocess(s engine.Subprocess) Subprocess {
	wait := v.localWait(s.For)
	shown := Subprocess{
		ID: s.ID, Status: s.Status, Parent: s.Parent, Label: s.Label, Wait: s.Wait.String(), WaitSerial: s.WaitID,
		For: wait, Waiting: waits.English.Wait(wait),
		Since: v.local(s.Since), Until: v.local(s.Until), Variables: mapped(s.Variables, variable),
		Stack: mapped(s.Stack, place),
	}
	if len(s.Stack) > 0 {
		// A line of evaluated text is in no file, so the script's own line says more.
		inScript := max(0, slices.IndexFunc(s.Stack, func(f engine.Frame) bool { return f.File != evaluatedText }))
		shown.File, shown.Line = s.Stack[inScript].File, s.Stack[inScript].Line
	}
	return shown
}

// evaluatedText is the file of code that came as text: to eval, a fork or a request.
const evaluatedText = "eval"

func place(f engine.Frame) string {
	if f.File == evaluatedText && f.Function == "" {
		return fmt.Sprintf("line %d of code given as text", f.Line)
	}
	return fmt.Sprintf("%s:%d in %s", f.File, f.Line, cmp.Or(f.Function, "the top level"))
}

func variable(v engine.Variable) Variable { return Variable{v.Name, v.Text} }

// A family is the subprocesses that a log tells of, for a process with no snapshot.
type family struct {
	members []Subprocess
	place   map[string]int
}

func (f *family) add(e model.Entry) error {
	switch e.Kind {
	case model.StepStart, model.StepRequest:
		f.begin(Subprocess{ID: e.Subprocess})
	case model.StepFork:
		for _, child := range e.Others {
			f.begin(Subprocess{ID: child, Parent: e.Subprocess, Label: e.Label})
		}
	case model.StepEnd:
		f.change(e.Subprocess, alive, exited)
	case model.StepKill:
		f.change(e.Subprocess, alive, killed)
	case model.StepJoin:
		for _, other := range e.Others {
			f.change(other, exited, joined)
		}
	default:
	}
	return nil
}

func (f *family) begin(s Subprocess) {
	s.Status = alive
	if i, usedBefore := f.place[s.ID]; usedBefore {
		f.members[i] = s
		return
	}
	if f.place == nil {
		f.place = map[string]int{}
	}
	f.place[s.ID], f.members = len(f.members), append(f.members, s)
}

func (f *family) change(id, from, to string) {
	if i, known := f.place[id]; known && f.members[i].Status == from {
		f.members[i].Status = to
	}
}

// list gives the members. A forced cancel records no step for those that it ends.
func (f *family) list(process model.Status) []Subprocess {
	return mapped(f.members, func(s Subprocess) Subprocess {
		if process.Ended() && s.Status == alive {
			s.Status = killed
		}
		return s
	})
}
