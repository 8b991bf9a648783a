package vm

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// An Editor reads and rewrites the state of a machine that is not running, for
// an upgrade or a repair. Package upgrade decides what to write.
type Editor struct{ m *Machine }

// Edit gives the editor of m.
func Edit(m *Machine) Editor { return Editor{m} }

// A Frame is a copy of one call in progress.
type Frame struct {
	Func        *value.Func
	This, Scope *value.Table
	// PC is the instruction at which the call stands. That has Begun in all but
	// the innermost frame of a task that is ready to run.
	PC    int
	Begun bool
	// Registers holds those that may still be read.
	Registers []value.Value

	then continuation
}

// Tasks gives the tasks that have not ended.
func (e Editor) Tasks() []*Task { return slices.Clone(e.m.tasks) }

// Frames gives the calls in progress of t, outermost first.
func (e Editor) Frames(t *Task) []Frame {
	frames := make([]Frame, len(t.frames))
	for i, f := range t.frames {
		pc := t.position(i)
		frames[i] = Frame{f.fn, f.this, f.scope, pc, pc < f.pc, slices.Clone(t.liveRegisters(i)), f.then}
	}
	return frames
}

// SetFrames replaces the calls in progress of t. If the last has not begun its
// instruction, the task no longer waits.
func (e Editor) SetFrames(t *Task, frames []Frame) error {
	t.frames, t.stack = t.frames[:0], nil
	for _, copied := range frames {
		f := frame{fn: copied.Func, this: copied.This, scope: copied.Scope, pc: copied.PC, then: copied.then}
		if copied.Begun {
			f.pc++
		} else if t.status == waiting {
			t.status, t.result = ready, value.Undef
		}
		if len(t.frames) > 0 {
			f.base = t.top().calleeBase(f.then)
		}
		if err := t.push(f); err != nil {
			return err
		}
		copy(t.stack[f.base:], copied.Registers)
	}
	return nil
}

// Origin gives the place where t was forked, which the caller may change.
func (e Editor) Origin(t *Task) *Place { return &t.origin }

// Code gives the version of the script whose functions a call by name runs.
func (e Editor) Code() *value.Unit { return e.m.unit }

// Program gives the version of the script that has this code.
func (e Editor) Program(code *bytecode.Unit) *Program {
	if code == e.m.program.unit {
		return e.m.program
	}
	return e.m.older[slices.IndexFunc(e.m.older, func(p *Program) bool { return p.unit == code })]
}

// Programs gives the versions of which the machine has, or had, code.
func (e Editor) Programs() []*Program { return append(slices.Clone(e.m.older), e.m.program) }

// HoldsOlderCode reports whether the machine has, or had, code of another version than its own.
func (e Editor) HoldsOlderCode() bool { return len(e.m.older) > 0 }

// Global gives the cell of a global that has been declared, or nil.
func (e Editor) Global(name string) *value.Cell {
	if cell := cellUnder(&e.m.globals, value.Text(name)); declared(cell) {
		return cell
	}
	return nil
}

// SetGlobal declares a global.
func (e Editor) SetGlobal(name string, v value.Value) { e.m.setGlobal(name, v) }

// Survey gives the objects and the functions that are held as values, and a test of
// whether anything still refers to a cell.
func (e Editor) Survey() (held []value.Value, inUse func(*value.Cell) bool) {
	e.m.used = e.m.survey(func(v value.Value) { held = append(held, v) })
	mark := e.m.globals.Mark
	return held, func(cell *value.Cell) bool { return cell.Mark == mark }
}

// Closure makes function number index of f's script, as f itself would.
func (e Editor) Closure(f Frame, index int) value.Value {
	return e.m.closure(&frame{fn: f.Func, this: f.This, scope: f.Scope}, f.Registers, f.Func.Unit.Code.Funcs[index]).Value()
}

// StartWalk puts the registers of a foreach at its first round. It reports false if the list is empty.
func (e Editor) StartWalk(ctx context.Context, registers []value.Value, list value.Value, values bool) (bool, error) {
	t, w := e.m.newTask(), (*walk)(registers)
	defer t.end()
	t.call.Context, w[bytecode.ForTable] = ctx, list
	err := t.access.startWalk(w)
	return err == nil && w.next(values), err
}

// Evaluate runs compiled text, which sees the cells of scope and declares its own variables there.
func (e Editor) Evaluate(ctx context.Context, text *bytecode.Unit, this, scope *value.Table) (value.Value, error) {
	fn := topLevel(textInstance(text))
	fn.This, fn.Scope = this, scope
	t := e.m.Call(fn.Value(), nil)
	err := finish(ctx, t)
	return t.Result(), err
}

// ErrWaits says that code which an upgrade runs has begun to wait.
var ErrWaits = errors.New("it waits, which it cannot do in an upgrade")

func finish(ctx context.Context, t *Task) error {
	for {
		switch stop, err := t.Run(ctx, 0); stop {
		case Done, Failed:
			return err
		case Waiting:
			t.Kill()
			return ErrWaits
		}
	}
}

// Set changes a variable, or a member of one, as lang.Machine.Set describes.
func (e Editor) Set(t *Task, path string, v value.Value) error {
	words := strings.Split(path, ".")
	slot, known := e.find(t, "", words[0])
	members := words[1:]
	if len(members) > 0 && (slot == nil || slot.Func() != nil) {
		if local, _ := e.find(t, words[0], members[0]); local != nil {
			slot, members = local, members[1:]
		}
	}
	switch {
	case slot == nil:
		return fmt.Errorf("there is no variable %q here%s", words[0], spell.Hint(words[0], known))
	case slot.Func() != nil && len(members) > 0:
		return fmt.Errorf("no call of %s that is in progress has a variable %q", words[0], members[0])
	case slot.Func() != nil:
		return fmt.Errorf("%s is a function, which no data can replace; upgrade the process to change its code", words[0])
	case len(members) == 0:
		*slot = v
		return nil
	}
	holder := *slot
	for i, member := range members {
		table := holder.Table()
		if table == nil {
			return fmt.Errorf("%s is %s, which has no member %q", strings.Join(words[:len(words)-len(members)+i], "."), holder.Describe(), member)
		}
		if i == len(members)-1 {
			table.Assign(value.Text(member), v)
		}
		holder, _ = table.Lookup(value.Text(member))
	}
	return nil
}

// find gives the place of a variable, or else nil and the names that it met. With a
// function, it looks only in the calls of that.
func (e Editor) find(t *Task, function, name string) (slot *value.Value, known []string) {
	var frames []frame
	if t != nil {
		frames = t.frames
	}
	for i := len(frames) - 1; i >= 0; i-- {
		if function != "" && frames[i].fn.Code.Name != function {
			continue
		}
		for local, slot := range t.slots(i) {
			if local == name {
				return slot, nil
			}
			known = append(known, local)
		}
	}
	if cell := e.Global(name); cell != nil && function == "" {
		return &cell.V, nil
	}
	return nil, append(known, memberNames(&e.m.globals)...)
}

// slots visits the declared variables that frame i can see, innermost first.
func (s *callStack) slots(i int) iter.Seq2[string, *value.Value] {
	return func(yield func(string, *value.Value) bool) {
		visit := func(name string, slot *value.Value) bool {
			if cell := slot.Cell(); cell != nil {
				slot = &cell.V
			}
			return slot.IsMissing() || yield(name, slot)
		}
		f, pc := &s.frames[i], s.position(i)
		for _, local := range slices.Backward(f.fn.Code.Locals) {
			// The parameters of a call that has not begun are not yet in their cells.
			inScope := local.Start <= pc && pc < local.End || pc == 0 && local.Register < f.fn.Code.Params
			if inScope && !visit(local.Name, &s.stack[f.base+local.Register]) {
				return
			}
		}
		for n, up := range f.fn.Code.Upvalues {
			if !visit(up.Name, &f.fn.Cells[n].V) {
				return
			}
		}
		for scope := f.scope; scope != nil; scope = scope.Parent() {
			for name, cell := range scope.All() {
				if !visit(name.Text(), &cell) {
					return
				}
			}
		}
	}
}
