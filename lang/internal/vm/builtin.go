package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

func (t *Task) callBuiltin(in bytecode.Instr, function *builtin.Func) error {
	m := t.machine
	if err := t.interrupted(); err != nil {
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
	run, effect := function.Run, function.Effect
	if override := m.config.Override; override != nil {
		if other := override(function.Name); other != nil {
			run, effect = other.Run, false
		}
	}
	if effect {
		if err := m.Effect(); err != nil {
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

// answer acts on what the built-in in progress gave.
func (t *Task) answer(result value.Value, err error) error {
	m, name := t.machine, t.call.Name
	t.call.Name, t.call.Args, t.call.Named, m.building = "", nil, nil, 0
	err = t.endReading(err)
	if t.pending != nil { // the built-in has killed its own task, or thrown in it
		err, t.pending = t.pending, nil
		return err
	}
	if err == nil {
		if err = m.accept(result); err == nil {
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
	if cause := t.interrupted(); cause != nil {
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

// nativeCall is the call for a native value's members. It has no name.
func (t *Task) nativeCall() *builtin.Call { return &t.call }

// nativeError ends a call that nativeCall began.
func (t *Task) nativeError(err error) error {
	t.machine.building = 0
	if err != nil {
		if cause := t.interrupted(); cause != nil {
			return cause
		}
	}
	return err
}
