package engine

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// Inspection is what a snapshot says of its process.
type Inspection struct {
	Subprocesses []Subprocess // in fork order
	Globals      []Variable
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
	// Awaits are the live subprocesses of a join or select.
	Awaits    []string
	Stack     []Frame // innermost first
	Variables []Variable
}

// Frame is one call in progress.
type Frame struct {
	Function, File string
	Line           int
}

// Variable is a name and its value as SPL would write it, clipped when long.
type Variable struct{ Name, Text string }

// Inspect reads a process's snapshot. A process without one has nothing to show.
func (e *Engine) Inspect(p model.Process, programs Programs) (*Inspection, error) {
	t, err := e.openCopy(p, programs)
	if err != nil {
		return nil, err
	}
	defer t.closeMachine()
	inspection := &Inspection{}
	if t.machine == nil {
		return inspection, nil
	}
	inspection.Globals = variables(t.machine.Globals())
	for _, s := range t.all {
		if !s.forgotten {
			inspection.Subprocesses = append(inspection.Subprocesses, t.inspect(s))
		}
	}
	return inspection, nil
}

func (t *turn) inspect(s *subprocess) Subprocess {
	info := Subprocess{ID: s.id, Status: s.statusText()}
	if s.parent != nil && !s.adopted {
		info.Parent = s.parent.id
	}
	if !s.alive() {
		return info
	}
	w := &s.wait
	info.Label, info.Wait, info.For, info.Since, info.Until = s.label, w.kind, describe(w), w.since, w.until
	info.WaitID = w.id
	info.For.Label, info.For.Cancelled = oneLine(w.label, maxLabel), s.cancelled
	switch w.kind {
	case model.WaitLock, model.WaitTimer:
		info.Lock = w.subject
	case model.WaitJoin, model.WaitSelect:
		for _, target := range w.targets {
			if target.alive() {
				info.Awaits = append(info.Awaits, target.id)
			}
		}
	}
	for _, place := range s.task.Stack() {
		info.Stack = append(info.Stack, Frame{Function: place.Function, File: place.File, Line: place.Line})
	}
	info.Variables = variables(s.task.Variables())
	return info
}

func variables(vars []lang.Variable) []Variable {
	list := make([]Variable, len(vars))
	for i, v := range vars {
		list[i] = Variable{v.Name, v.Value}
	}
	return list
}
