package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A Failure is the end of a task by a runtime error or an uncaught exception.
type Failure struct {
	Cause error
	// Exception is what went uncaught, if anything did.
	Exception value.Value
	Place     Place
	Stack     []Place
	Variables []Variable
}

func (f *Failure) Error() string { return f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

func (t *Task) fail(cause error) *Failure {
	m := t.machine
	secrets := m.secretsIn(t)
	failure := &Failure{
		Cause: maskedError{cause, secrets}, Place: t.Place(), Stack: t.Stack(),
		Variables: append(secrets.list(t.listLocals), secrets.list(m.listGlobals)...),
	}
	if e, ok := errors.AsType[uncaught](cause); ok {
		failure.Exception = e.exception
	}
	t.result = value.Undef
	t.end()
	return failure
}

type uncaught struct{ exception value.Value }

func (u uncaught) Error() string {
	object, name := u.exception.Table(), "exception"
	if object.ClassName() != "" {
		name = object.ClassName()
	}
	description, _ := object.Lookup(value.Text("description"))
	switch {
	case description.Text() != "":
		return fmt.Sprintf("uncaught %s: %s", name, description.Text())
	case object.Has(value.Object):
		return "uncaught " + name
	}
	return fmt.Sprintf("uncaught %s: %s", name, show(u.exception))
}

func throwing(exception value.Value) error { return &builtin.Exception{Value: exception} }

// exception gives the value that e throws.
func (m *Machine) exception(e *builtin.Exception) value.Value {
	if e.Class == "" {
		return e.Value
	}
	// A script may have its own object of that name, and catches by that.
	class := m.Global(e.Class).Table()
	if class.Name() != e.Class {
		class = value.NewObject(e.Class, nil)
	}
	instance := value.NewObject("", class)
	if known := m.program.library.Classes[e.Class]; known != nil && known.Unstoppable {
		instance.Flag(value.Unstoppable)
	}
	instance.SetField("description", value.Text(e.Description))
	for _, member := range e.Members {
		instance.SetField(member.Name, member.Value)
	}
	m.used += shallowSize(instance.Value())
	return instance.Value()
}

// raise passes control to the handler of an exception. If there is none, it
// gives an error, and leaves the frames as they are.
func (t *Task) raise(e *builtin.Exception) error {
	exception := t.machine.exception(e)
	if object := exception.Table(); object.Has(value.Object) {
		backtrace := Backtrace(t.Stack())
		object.SetField("backtrace", value.Text(backtrace))
		t.machine.used += value.EntrySize + len(backtrace)
	}
	for i := len(t.frames) - 1; i >= 0; i-- {
		f := &t.frames[i]
		for _, c := range f.fn.Code.Catches {
			if pc := t.position(i); pc < c.Start || c.End <= pc {
				continue
			}
			switch caught, err := t.catches(f, c, exception); {
			case err != nil:
				return fmt.Errorf("%w; it was to be tested against an %v", err, uncaught{exception})
			case caught:
				t.frames, t.stack[f.base+c.Register], f.pc = t.frames[:i+1], exception, c.Target
				return nil
			}
		}
	}
	return uncaught{exception}
}

func (t *Task) catches(f *frame, c bytecode.Catch, exception value.Value) (bool, error) {
	m, name := t.machine, f.name(c.Class.C)
	root := t.find(f, c.Class)
	switch {
	case root.found():
	case m.unmadeObject(name) != nil: // so it has no instances
		return false, nil
	case name == "Exception" && len(c.Path) == 0:
		return !unstoppable(exception.Table()), nil
	default:
		return false, fmt.Errorf("a catch names an unknown class: %w", t.undeclared(name))
	}
	class := m.read(root)
	for _, member := range c.Path {
		next, found := lookup(class.Table(), value.Text(member))
		if !found {
			return false, fmt.Errorf("a catch names an unknown class: %w", noMember(class, member))
		}
		class = next
	}
	return exception.Table().Inherits(class.Table()), nil
}

func unstoppable(object *value.Table) bool {
	for object != nil && !object.Has(value.Unstoppable) {
		object = object.Parent()
	}
	return object != nil
}
