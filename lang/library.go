package lang

import (
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/stdlib"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// A Func is the body of a built-in. Its error is what [Call.Wait], [Call.Yield]
// or [Throw] gave, or else a runtime error, which gets the built-in's name put
// before it and can be found again with [errors.As].
type Func func(c *Call) (Value, error)

// A Builtin is a function that the host adds to the language.
type Builtin struct {
	Name string
	Run  Func
	// SeesScope must be set if Run calls [Call.Fork] with text. If Usage calls
	// that parameter code, [Options.Check] compiles a literal one.
	SeesScope bool
	// Effect marks a function that acts on the outside world; see
	// [Config.BeforeEffect].
	Effect bool
	// Usage stands in place of Name, and describes the arguments too:
	// "f(required, optional?, repeated..., option:)". A call that does not fit
	// it is a runtime error. Without it, the function takes any arguments.
	Usage string
	// Help says in one line what the function does.
	Help string
	// KeepsSecret says whether an option, or with "" the positional arguments,
	// may arrive as references to secrets; see [Value.IsSecret]. If it is nil,
	// they arrive as ordinary text. Secrets inside containers are never read.
	KeepsSecret func(option string) bool
}

// A Description says how a built-in is called, and what it does.
type Description = builtin.Description

// A Param is a positional parameter in a [Description].
type Param = builtin.Param

// A Class is an exception class that the host adds. It has a Name, and
// Unstoppable keeps "catch Exception:" from catching it.
type Class = builtin.Class

// A Library is the standard built-ins together with a host's, which hide
// standard ones of the same name. Build it once: it never changes.
type Library struct{ index *builtin.Library }

var standardLibrary = sync.OnceValue(func() *Library { return NewLibrary(nil, nil) })

// StandardLibrary gives the built-ins that every script has.
func StandardLibrary() *Library { return standardLibrary() }

// NewLibrary adds builtins and classes to the standard ones. It panics on a
// malformed [Builtin.Usage].
func NewLibrary(builtins []Builtin, classes []Class) *Library {
	host := builtin.Module{Classes: classes}
	for _, b := range append(taskBuiltins(), builtins...) {
		host.Funcs = append(host.Funcs, builtin.Func{
			Name: b.Name, Usage: b.Usage, Help: b.Help, Run: b.Run.call, SeesScope: b.SeesScope, Effect: b.Effect, KeepsSecret: b.KeepsSecret,
		})
	}
	return &Library{builtin.NewLibrary(append(stdlib.Modules(), host)...)}
}

// Names lists the library's functions, classes and variables, sorted.
func (l *Library) Names() []string { return l.index.Names() }

// Describe gives the description of a function, which the caller must not
// change. It is nil for any other name, and for a [Builtin] with no Usage.
func (l *Library) Describe(name string) *Description {
	if f := l.index.Funcs[name]; f != nil {
		return f.Description
	}
	return nil
}

func (f Func) call(c *builtin.Call) (value.Value, error) {
	result, err := f(&Call{c})
	return result.v, err
}

// A Call is one call of a built-in. It is valid until the built-in returns.
type Call struct{ call *builtin.Call }

func (c *Call) machine() *vm.Machine { return c.call.Machine.(*vm.Machine) }

// Name is the name by which the built-in was called.
func (c *Call) Name() string { return c.call.Name }

// Context is the one given to [Task.Run].
func (c *Call) Context() context.Context { return c.call.Context }

// Machine is the machine that runs the call.
func (c *Call) Machine() *Machine { return (*Machine)(c.machine()) }

// Task is the task that made the call.
func (c *Call) Task() *Task { return (*Task)(c.machine().Running()) }

// Data is the machine's [Config.Data].
func (c *Call) Data() any { return c.machine().Data() }

// Place is where the call stands in the script. For a call in evaluated text,
// it is the place of the nearest caller that has a file.
func (c *Call) Place() Place { return c.machine().Running().Place() }

// NumArgs counts the positional arguments.
func (c *Call) NumArgs() int { return len(c.call.Args) }

// Arg gives the positional argument i, or undef.
func (c *Call) Arg(i int) Value { return Value{c.call.Arg(i)} }

// Option gives a named argument, or undef.
func (c *Call) Option(name string) Value { return Value{c.call.Option(name)} }

// Options visits the named arguments in order.
func (c *Call) Options() iter.Seq2[string, Value] { return Value{c.call.Named.Value()}.All() }

// Alloc counts bytes that the host keeps on the script's behalf, and fails if
// the machine's memory limit is passed. See [Config.Held].
func (c *Call) Alloc(bytes int) error { return c.call.Alloc(bytes) }

// Wait is the answer that stops the task as [Waiting], until [Task.Resume] or
// [Task.Throw]. Inside an open SQL transaction the task fails instead.
func (c *Call) Wait() (Value, error) { return Value{}, builtin.ErrWait }

// Yield is like Wait, for a pause in which the host takes no snapshot. It is
// allowed inside a transaction.
func (c *Call) Yield() (Value, error) { return Value{}, builtin.ErrYield }

// Fork makes a task of code, which is a function, or text to run in the
// caller's scope. The task stops as [Entered] once it has evaluated the
// arguments of an outermost call and entered that script function. Text that
// ends with a call gives what that returns.
func (c *Call) Fork(code Value) (*Task, error) {
	t, err := c.machine().Fork(code.v, nil)
	return (*Task)(t), err
}

// ForkIn is like Fork, but the text sees the members of the container scope,
// and the globals, instead of the caller's variables.
func (c *Call) ForkIn(code, scope Value) (*Task, error) {
	if scope.Defined() && scope.Kind() != KindContainer {
		return nil, fmt.Errorf("the scope must be a container, not %s", scope.v.Describe())
	}
	t, err := c.machine().Fork(code.v, scope.v.Table())
	return (*Task)(t), err
}

// Throw gives the error that throws a new instance of a built-in class, for a
// [Func] to return or for [Task.Throw].
func Throw(class, description string, members ...Field) error {
	e := &builtin.Exception{Class: class, Description: description}
	for _, member := range members {
		e.Members = append(e.Members, builtin.Member{Name: member.Name, Value: member.Value.v})
	}
	return e
}

// ThrowValue is like [Throw], for an exception that already exists.
func ThrowValue(exception Value) error { return &builtin.Exception{Value: exception.v} }
