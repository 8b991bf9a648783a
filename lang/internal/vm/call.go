package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

func (h *heap) closure(f *frame, regs []value.Value, code *bytecode.Func) *value.Func {
	fn := &value.Func{Code: code, Unit: f.fn.Unit, This: f.this, Scope: f.scope, Unbound: code.Flags&bytecode.IsMethod != 0}
	if len(code.Upvalues) > 0 {
		fn.Cells = make([]*value.Cell, len(code.Upvalues))
	}
	for i, up := range code.Upvalues {
		if up.InRegister {
			fn.Cells[i] = h.cellIn(&regs[up.Index])
		} else {
			fn.Cells[i] = f.fn.Cells[up.Index]
		}
	}
	h.used += funcSize(fn)
	return fn
}

// arguments gives those of a call by the top frame. args may be its registers.
func (s *callStack) arguments(in bytecode.Instr) (args []value.Value, named *value.Table) {
	args = s.stack[s.top().base+int(in.A)+1:][:in.B]
	if in.X&bytecode.NamedArgs != 0 {
		args, named = args[:len(args)-1], args[len(args)-1].Table()
	}
	if in.X&bytecode.ListedArgs != 0 {
		args = args[0].Table().Values()
	}
	return args, named
}

// callValue calls a script function. A method is bound to the object from
// which it came, if it came from one. name is for an error.
func (t *Task) callValue(in bytecode.Instr, function value.Value, from *value.Table, name string) error {
	fn := function.Scalar().Func()
	switch {
	case fn == nil && name == "":
		return fmt.Errorf("cannot call %s: it is not a function", function.Describe())
	case fn == nil:
		return fmt.Errorf("cannot call %s: it is %s, not a function", name, function.Describe())
	}
	callee := frame{fn: fn, this: thisOf(fn, from)}
	if in.X&bytecode.PassThis != 0 {
		callee.this = t.top().this
	}
	args, named := t.arguments(in)
	if err := t.enter(callee, args, named); err != nil {
		return err
	}
	if t.entering && in.X&bytecode.Outermost != 0 && len(t.frames) == 2 {
		t.entering = false
		return Entered
	}
	return nil
}

func (t *Task) callName(f *frame, in bytecode.Instr) error {
	m, name := t.machine, f.name(in.C)
	switch v := m.findName(f, in.C); {
	case v.cell != nil:
		return t.callValue(in, v.cell.V, nil, name)
	case v.object != nil:
		function, _ := v.object.Lookup(v.key)
		return t.callValue(in, function, v.object, name)
	}
	if function := m.program.library.Funcs[name]; function != nil {
		return t.callBuiltin(in, function)
	}
	if m.unmadeObject(name) != nil {
		return fmt.Errorf("cannot call %s: it is an object; write new %[1]s(...)", name)
	}
	return t.undeclared(name)
}

func (t *Task) callMember(in bytecode.Instr, holder, key value.Value) error {
	function, found, err := t.access.member(holder, key)
	if err != nil {
		return err
	}
	if !found {
		return noMember(holder, key.Text())
	}
	return t.callValue(in, function, holder.Table(), key.Text())
}

func (t *Task) callBuiltin(in bytecode.Instr, function *builtin.Func) error {
	m := t.machine
	if err := interrupted(&t.call); err != nil {
		return err
	}
	call := &t.call
	call.Name = function.Name
	call.Args, call.Named = t.arguments(in)
	// The check comes first, so that a test's stub hides no mistake in a call.
	if err := function.Check(call); err != nil {
		return t.answer(value.Undef, err)
	}
	if err := function.RevealArguments(call); err != nil {
		return t.answer(value.Undef, err)
	}
	if before := m.config.BeforeCall; before != nil {
		before(call)
	}
	run, effect := function.Run, function.Effect
	if override := m.config.Override; override != nil {
		if other := override(function.Name); other != nil {
			run, effect = other.Run, false
		}
	}
	if before := m.config.BeforeInput; function.Input && before != nil {
		if err := before(); err != nil {
			return t.answer(value.Undef, err)
		}
	}
	if effect {
		if err := m.beforeEffect(); err != nil {
			return t.answer(value.Undef, err)
		}
	}
	return t.answer(run(call))
}

// continueBuiltin gives a built-in what the function that it called returned.
func (t *Task) continueBuiltin(name string, state, result value.Value) error {
	function := t.machine.program.library.Funcs[name]
	if function == nil || function.Step == nil {
		return fmt.Errorf("the built-in %.40q was in progress, and this program cannot carry it on", name)
	}
	t.call.Name = name
	return t.answer(function.Step(&t.call, state, result))
}

// answer takes the result or the error of the built-in in progress, and says how the task goes on.
func (t *Task) answer(result value.Value, err error) error {
	m, name := t.machine, t.call.Name
	t.call.Name, t.call.Args, t.call.Named, m.building = "", nil, nil, 0
	err = t.endReading(err)
	if t.pending != nil { // the built-in has killed its own task, or thrown in it
		err, t.pending = t.pending, nil
		return err
	}
	if err == nil {
		err = m.accept(result)
		if err == nil {
			*t.resultRegister() = result
			return nil
		}
	}
	if callback, ok := errors.AsType[*builtin.Callback](err); ok {
		return t.callBack(name, callback)
	}
	if errors.Is(err, builtin.ErrWait) {
		t.entering, err = false, m.beforeWait()
	}
	if err == nil || errors.Is(err, builtin.ErrYield) {
		return Waiting
	}
	if cause := interrupted(&t.call); cause != nil {
		return cause
	}
	if exception, ok := errors.AsType[*builtin.Exception](err); ok {
		return exception
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (m *Machine) beforeWait() error {
	for _, r := range m.resources {
		if err := r.BeforeWait(); err != nil {
			return err
		}
	}
	return nil
}

func (t *Task) callBack(name string, callback *builtin.Callback) error {
	fn := callback.Func.Scalar().Func()
	if fn == nil {
		return fmt.Errorf("%s: cannot call %s: it is not a function", name, callback.Func.Describe())
	}
	if err := t.enter(frame{fn: fn, this: fn.This, then: stepBuiltin}, callback.Args, nil); err != nil {
		return err
	}
	base := t.top().base
	t.stack[base-2], t.stack[base-1] = value.Text(name), callback.State
	t.machine.used += shallowSize(callback.State)
	return nil
}
