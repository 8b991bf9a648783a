package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/display"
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
	const maxMessage = 16 << 10
	m := t.machine
	secrets := m.passwordsIn(t)
	failure := &Failure{
		Cause: secrets.ClipError(cause, maxMessage), Place: t.Place(), Stack: t.Stack(),
		Variables: append(listVariables(secrets, t.listLocals), listVariables(secrets, m.listGlobals)...),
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
	return fmt.Sprintf("uncaught %s: %s", name, display.Value(u.exception))
}

func throwing(exception value.Value) error { return &builtin.Exception{Value: exception} }

// exception gives the value that e throws.
func (n *namespace) exception(e *builtin.Exception) value.Value {
	if e.Class == "" {
		return e.Value
	}
	// A script may have its own object of that name, and catches by that.
	class := n.Global(e.Class).Table()
	if class.Name() != e.Class {
		class = value.NewObject(e.Class, nil)
	}
	instance := value.NewObject("", class)
	if known := n.program.library.Classes[e.Class]; known != nil && known.Unstoppable {
		instance.Flag(value.Unstoppable)
	}
	instance.SetField("description", value.Text(e.Description))
	for _, member := range e.Members {
		instance.SetField(member.Name, member.Value)
	}
	n.heap.used += shallowSize(instance.Value())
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
			if !c.Covers(t.position(i)) {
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

// Catches reports whether an exception of a built-in class would meet a handler where the task stands.
// That includes one whose own class is unknown, and so is an error.
func (t *Task) Catches(class string) bool {
	var exception value.Value
	for i := range t.frames {
		f := &t.frames[i]
		for _, c := range f.fn.Code.Catches {
			if !c.Covers(t.position(i)) {
				continue
			}
			if exception.IsZero() {
				exception = t.machine.exception(&builtin.Exception{Class: class})
			}
			if caught, err := t.catches(f, c, exception); caught || err != nil {
				return true
			}
		}
	}
	return false
}

func (s *callStack) catches(f *frame, c bytecode.Catch, exception value.Value) (bool, error) {
	name := f.name(c.Class.C)
	root := s.find(f, c.Class)
	switch {
	case root.found():
	case s.names.unmadeObject(name) != nil: // so it has no instances
		return false, nil
	case name == "Exception" && len(c.Path) == 0:
		return !unstoppable(exception.Table()), nil
	default:
		return false, fmt.Errorf("a catch names an unknown class: %w", s.undeclared(name))
	}
	class := s.heap.read(root)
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
