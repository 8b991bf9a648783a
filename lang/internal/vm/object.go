package vm

import (
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/display"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// maxAncestors bounds the work of one lookup.
const maxAncestors = 1000

func builtinClass(class *builtin.Class) *value.Table {
	table := value.NewObject(class.Name, nil)
	if class.Unstoppable {
		table.Flag(value.Unstoppable)
	}
	return table
}

func checkAncestors(parent *value.Table) error {
	for n := 0; parent != nil; n, parent = n+1, parent.Parent() {
		if n == maxAncestors {
			return fmt.Errorf("an object cannot have more than %d ancestors", maxAncestors)
		}
	}
	return nil
}

// class makes the class whose body is about to run. An upgrade runs the body on
// the class that is there, so that its instances get the new methods.
func (n *namespace) class(name string, parent value.Value, global bool) (*value.Table, error) {
	if parent.Defined() && parent.Table() == nil {
		return nil, fmt.Errorf("the parent of %s is %s, not an object", name, parent.Describe())
	}
	if err := checkAncestors(parent.Table()); err != nil {
		return nil, err
	}
	if global && n.upgrading {
		if class := n.Global(name).Table(); class.Name() == name {
			if parent.Table().Inherits(class) {
				return nil, fmt.Errorf("the object %s would become its own ancestor", name)
			}
			class.SetParent(parent.Table())
			return class, nil
		}
	}
	class := value.NewObject(name, parent.Table())
	n.heap.counted(class)
	if global {
		n.setGlobal(name, class.Value())
	}
	return class, nil
}

// define declares a member of a class. Only damaged code has no class here.
func (h *heap) define(class *value.Table, key, v value.Value, static bool) {
	if class == nil {
		return
	}
	class.Set(key, v)
	h.used += value.EntrySize
	if static {
		class.MakeStatic(key)
	}
}

func (t *Task) importFrom(f *frame, source value.Value, asMembers bool) error {
	entries, err := t.access.entries(source)
	if err != nil {
		return err
	}
	if entries == nil {
		return fmt.Errorf("import takes an object or a container, not %s", source.Describe())
	}
	m, keys := t.machine, entries.Keys()
	for i, v := range entries.Values() {
		if !asMembers {
			m.declare(f, keys[i].Text(), v)
		} else if _, has := f.this.Get(keys[i]); !m.upgrading || !has || v.Func() != nil {
			m.define(f.this, keys[i], v, entries.IsStatic(keys[i]))
		}
	}
	return nil
}

// thisOf gives the object that fn sees, when it was fetched from the table from.
func thisOf(fn *value.Func, from *value.Table) *value.Table {
	if fn.Unbound && from != nil {
		return from
	}
	return fn.This
}

// bound gives a member as a value of its own: a method remembers its object.
func (h *heap) bound(member value.Value, from *value.Table) value.Value {
	fn := member.Func()
	if fn == nil || !fn.Unbound || from == nil {
		return member
	}
	method := *fn
	method.This, method.Unbound = from, false
	h.used += funcSize(fn)
	return method.Value()
}

// instantiate runs New.
func (t *Task) instantiate(in bytecode.Instr, class value.Value) error {
	if class.Table() == nil {
		return fmt.Errorf("new takes an object, not %s", class.Describe())
	}
	if err := checkAncestors(class.Table()); err != nil {
		return err
	}
	instance := value.NewObject("", class.Table())
	*t.resultRegister() = t.machine.counted(instance)
	if init, owner := instance.Lookup(value.Text("init")); owner != nil {
		return t.callValue(in, init, instance, "init")
	}
	return nil
}

// callOperator calls the left operand's method for an operator.
func (s *callStack) callOperator(name string, a, b value.Value) error {
	method, _ := a.Table().Lookup(value.Text(name))
	fn := method.Scalar().Func()
	if fn == nil {
		advice := "give it one"
		if name == "operator_eq" || name == "operator_ne" {
			advice = "^== tests whether two are the same, and defined whether there is one"
		}
		return fmt.Errorf("an operator on objects calls the left operand's method %s, and %s has none; %s", name, display.Value(a), advice)
	}
	return s.enter(frame{fn: fn, this: thisOf(fn, a.Table()), then: finishOperator}, []value.Value{a, b}, nil)
}
