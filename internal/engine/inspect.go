package engine

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// Inspection is what a snapshot says of its process.
type Inspection struct {
	Subprocesses []Subprocess // in fork order
	Globals      []lang.Variable
}

// Subprocess describes one subprocess. One that has ended has only an ID, a
// Parent and a Status.
type Subprocess struct {
	ID, Parent, Label string
	// Status is start, exit, joined or killed.
	Status string
	// Wait is 0 for one that can run, and is only set aside for another's commit.
	Wait model.WaitKind
	// WaitID is greater for each later wait of the process.
	WaitID model.WaitID
	For    model.Wait
	// Until is zero for a wait that has no time.
	Since, Until time.Time
	// Lock is the lock that it waits for, or will once its time has come.
	Lock string
	// Awaits are the live subprocesses of a join, a select or a flow_map.
	Awaits    []string
	Messages  []string     // all the names that it waits for
	Stack     []lang.Place // innermost first
	Variables []lang.Variable
}

// Inspect reads a process's snapshot. A process without one has nothing to show.
func (e *Engine) Inspect(p model.Process, programs Programs) (*Inspection, error) {
	t, err := e.openCopy(context.Background(), &model.Turn{Process: p}, programs, time.Now(), e.machine)
	if err != nil {
		return nil, err
	}
	defer t.sched.Close()
	inspection, process := &Inspection{}, &t.sched.Process
	if process.Machine == nil {
		return inspection, nil
	}
	inspection.Globals = process.Machine.Globals()
	for _, s := range process.State.All() {
		if !s.Forgotten {
			inspection.Subprocesses = append(inspection.Subprocesses, inspect(&process.State, s))
		}
	}
	return inspection, nil
}

func inspect(st *state.State, s *state.Subprocess) Subprocess {
	info := Subprocess{ID: s.ID, Status: s.StatusText()}
	if s.Parent != nil && !s.Parent.Forgotten && !s.Adopted {
		info.Parent = s.Parent.ID
	}
	if !s.Alive() {
		return info
	}
	w := &s.Wait
	info.Label, info.Wait, info.For, info.Since, info.Until = s.Label, w.Kind, w.Describe(), w.Since, w.Until
	info.WaitID, info.Awaits, info.Messages = w.ID, st.Awaited(s), w.Names
	info.For.Label, info.For.Cancelled = draft.OneLine(w.Label, draft.MaxLabel), s.CancelPending
	if w.Kind == model.WaitLock || w.Kind == model.WaitTimer {
		info.Lock = w.Subject
	}
	info.Stack, info.Variables = s.Task.Stack(), s.Task.Variables()
	return info
}
