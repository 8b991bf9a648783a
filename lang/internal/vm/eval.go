package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

func textInstance(code *bytecode.Unit) *value.Unit {
	return &value.Unit{Code: code, Consts: constants(code), Globals: make([]*value.Cell, len(code.Names))}
}

// compile gives text as a function that sees only the globals.
func (m *Machine) compile(text Text) (*value.Func, error) {
	unit := m.texts[text]
	if unit == nil {
		code, err := m.program.compileText(text)
		if err != nil {
			return nil, err
		}
		unit = textInstance(code)
		m.texts.put(text, unit)
		m.used += unitSize(unit)
	}
	fn := topLevel(unit)
	m.used += funcSize(fn)
	return fn, nil
}

// lend lets fn, which is evaluated text, see the variables of the top frame.
func (s *callStack) lend(fn *value.Func) {
	f := s.top()
	fn.This, fn.Scope = f.this, f.scope
	for name, v := range s.locals(len(s.frames) - 1) {
		cell := v.Cell()
		if cell == nil {
			continue
		}
		if fn.Scope == f.scope {
			fn.Scope = s.heap.newScope(f.scope).Flag(value.Borrowed)
		}
		// A variable hides an outer one only from its declaration on.
		if inner := cellUnder(fn.Scope, value.Text(name)); inner == nil || !declared(inner) && declared(cell) {
			s.heap.assign(fn.Scope, value.Text(name), v)
		}
	}
}

func (t *Task) eval(code value.Value) error {
	if value.IsPlainContainer(code) || code.Func() != nil {
		return fmt.Errorf("eval runs text, not %s", code.Describe())
	}
	fn, err := t.machine.compile(Text{Source: code.Text()})
	if err != nil {
		return fmt.Errorf("the text given to eval does not compile: %w", err)
	}
	t.lend(fn)
	return t.enter(frame{fn: fn, this: fn.This}, nil, nil)
}

// Eval makes a task that runs text in the global scope.
func (m *Machine) Eval(text string) (*Task, error) {
	fn, err := m.compile(Text{Source: text})
	if err != nil {
		return nil, err
	}
	return m.Call(fn.Value(), nil), nil
}

// Fork makes a task of a function or a text, for the built-in in progress. The
// text sees the members of scope, or if that is nil the caller's variables.
func (m *Machine) Fork(code value.Value, scope *value.Table) (*Task, error) {
	isText := code.Scalar().Func() == nil
	if code.IsSecret() {
		return nil, errors.New(`the code holds a secret, and code is stored: name the variable in it, as in "pay(key)", and do not insert its value`)
	}
	if value.IsPlainContainer(code) {
		return nil, errors.New("the code must be text or a function, not a container")
	}
	if isText {
		fn, err := m.compile(Text{code.Text(), true})
		if err != nil {
			return nil, fmt.Errorf("the code does not compile: %w", err)
		}
		if scope == nil {
			m.running.lend(fn)
		} else {
			fn.This, fn.Scope = scope, m.newScope(nil)
		}
		code = fn.Value()
	}
	t := m.Call(code, nil)
	if isText {
		t.entering, t.origin = true, m.running.Place()
	}
	return t, nil
}
