package processes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	"github.com/bose-workflow/bose/internal/store/children"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/internal/waits"
	"github.com/bose-workflow/bose/lang"
)

// listedChildren is the most children that a Detail lists.
const listedChildren = 100

// Detail is all that is known of one process.
type Detail struct {
	Process
	children.Family
	StartData    json.RawMessage `json:"start_data,omitempty"` // with its passwords masked, and large parts left out
	Schedule     string          `json:"schedule,omitempty"`   // which started it
	Result       json.RawMessage `json:"result"`               // null unless it is done
	Error        *string         `json:"error"`                // the dump of its incident, or null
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
	Messages   []string     `json:"messages,omitempty"`    // the names of those that it waits for
	WaitSerial model.WaitID `json:"wait_serial,omitempty"` // greater for each later wait of the process
	Since      time.Time    `json:"since,omitzero"`
	Until      time.Time    `json:"until,omitzero"`
	Tries      int          `json:"tries,omitempty"` // how many tries of its call have failed, while there are more to make
	LastError  string       `json:"last_error,omitempty"`
	NextTry    time.Time    `json:"next_try,omitzero"` // zero while a try runs
	Queue      *InQueue     `json:"queue,omitempty"`   // if its call or job has a call queue
	File       string       `json:"file,omitempty"`
	Line       int          `json:"line,omitempty"`
	OldVersion int          `json:"old_version,omitempty"` // that of File and Line, if an upgrade left the call on its old code
	Stack      []string     `json:"stack,omitempty"`       // innermost first
	Variables  []Variable   `json:"variables,omitempty"`
}

// The statuses of a subprocess that has ended.
const (
	exited = "exit"
	joined = "joined"
	killed = "killed"
)

// Ended says whether the subprocess will never run again.
func (s Subprocess) Ended() bool { return s.Status != model.SubprocessAlive }

// A Variable is a name with its value as people read it, shortened if it is long.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// listedTriggers is the most triggers that each list of a Detail holds.
const listedTriggers = 100

// Show describes a process. One whose snapshot is damaged is still described, as far as can be.
func Show(ctx context.Context, o *ops.Ops, id string) (Detail, error) {
	if err := ops.CheckID("process id", id); err != nil {
		return Detail{}, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return Detail{}, err
	}
	stored, err := views.Describe(ctx, o.Store, id, listedTriggers)
	if err != nil {
		return Detail{}, o.Explain(ctx, err)
	}
	v.Ops = o.About(stored.Script)
	d := Detail{
		Process: describe(v, stored.Process), Result: ops.JSONOrNull(stored.Result), Variables: []Variable{}, Failure: stored.Failure,
		Locks:     ops.Mapped(stored.Locks, func(g model.Grant) string { return g.Lock }),
		Incidents: ops.DescribeAll(v, stored.Incidents, DescribeTrigger), Failed: ops.DescribeAll(v, stored.Failed, DescribeTrigger),
		Messages: ops.DescribeAll(v, stored.Messages, DescribeTrigger), MessageCount: stored.MessageCount,
		Triggers: ops.DescribeAll(v, stored.Queued, DescribeTrigger), TriggerCount: stored.QueuedCount,
	}
	d.StartData, d.Schedule = json.RawMessage(stored.StartData), stored.Schedule
	d.Cancelling = d.Cancelling || slices.ContainsFunc(stored.Queued, func(t views.Trigger) bool { return t.Kind == model.KindCancel })
	if d.Status == model.Errored {
		d.Error = &stored.Dump
	}
	d.Family, err = children.FamilyOf(ctx, o.Store, d.Serial, d.ID, listedChildren)
	if err != nil {
		return Detail{}, err
	}
	if err := addSubprocesses(ctx, v, &d); err != nil {
		return Detail{}, err
	}
	if err := addCalls(ctx, v, d.Subprocesses, stored.Calls); err != nil {
		return Detail{}, err
	}
	return visibleDetail(v.Ops, d), nil
}

func addSubprocesses(ctx context.Context, v *ops.View, d *Detail) error {
	var inspection *engine.Inspection
	if !d.Status.Ended() {
		var err error
		inspection, err = snapshots.NewReader(v).Inspect(ctx, d.ID)
		if err != nil {
			d.Unreadable = err.Error()
		}
	}
	if inspection != nil {
		d.Subprocesses, d.Variables = ops.DescribeAll(v, inspection.Subprocesses, describeSubprocess), ops.Mapped(inspection.Globals, variable)
	} else {
		var family family
		if _, err := readLog(ctx, v, d.Process, history.Cursor{}, family.add); err != nil {
			return err
		}
		d.Subprocesses = family.list(d.Status)
	}
	for _, incident := range d.Incidents {
		i := slices.IndexFunc(d.Subprocesses, func(s Subprocess) bool { return s.ID == incident.Subprocess })
		if incident.Subprocess == "" || i < 0 && incident.Kind == model.KindContinue {
			continue // a continue may name a subprocess that never was
		}
		if i < 0 { // it began under the failed trigger, so no snapshot holds it
			i, d.Subprocesses = len(d.Subprocesses), append(d.Subprocesses, Subprocess{ID: incident.Subprocess, Status: model.SubprocessAlive})
		}
		d.Subprocesses[i].Error = incident.Cause
	}
	return nil
}

func describeSubprocess(v *ops.View, s engine.Subprocess) Subprocess {
	wait := localWait(v, s.For)
	shown := Subprocess{
		ID: s.ID, Status: s.Status, Parent: s.Parent, Label: s.Label, Wait: s.Wait.String(), WaitSerial: s.WaitID,
		For: wait, Waiting: waits.English.Wait(wait), Messages: s.Messages,
		Since: v.Local(s.Since), Until: v.Local(s.Until), Variables: ops.Mapped(s.Variables, variable),
		Stack: ops.Mapped(s.Stack, place),
	}
	if len(s.Stack) > 0 {
		// A line of evaluated text is in no file, so the script's own line says more.
		inScript := max(0, slices.IndexFunc(s.Stack, func(f lang.Place) bool { return f.File != evaluatedText }))
		at := s.Stack[inScript]
		shown.File, shown.Line, shown.OldVersion = at.File, at.Line, int(at.OldVersion)
	}
	return shown
}

// evaluatedText is the file of code that came as text: to eval, a fork or a request.
const evaluatedText = "eval"

func place(f lang.Place) string {
	if f.File == evaluatedText && f.Function == "" {
		return fmt.Sprintf("line %d of code given as text", f.Line)
	}
	text := fmt.Sprintf("%s:%d in %s", f.File, f.Line, cmp.Or(f.Function, "the top level"))
	if f.OldVersion != 0 {
		text += fmt.Sprintf(" (version %d)", f.OldVersion)
	}
	return text
}

func variable(v lang.Variable) Variable { return Variable(v) }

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
		f.change(e.Subprocess, model.SubprocessAlive, exited)
	case model.StepKill:
		f.change(e.Subprocess, model.SubprocessAlive, killed)
	case model.StepJoin:
		for _, other := range e.Others {
			f.change(other, exited, joined)
		}
	default:
	}
	return nil
}

func (f *family) begin(s Subprocess) {
	s.Status = model.SubprocessAlive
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
	return ops.Mapped(f.members, func(s Subprocess) Subprocess {
		if process.Ended() && s.Status == model.SubprocessAlive {
			s.Status = killed
		}
		return s
	})
}
