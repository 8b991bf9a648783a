package lang

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/vm"
)

// A Task is one thread of a machine.
type Task vm.Task

// A Stop says why [Task.Run] returned.
type Stop int

// The reasons for which a task stops.
const (
	// Done means that it returned or ran exit; see [Task.Result].
	Done = Stop(vm.Done)
	// Waiting means that a built-in waits or yields.
	Waiting = Stop(vm.Waiting)
	// Preempted means that it used up its instructions, and can run on.
	Preempted = Stop(vm.Preempted)
	// Entered means that a fork has entered its function, and can run on.
	Entered = Stop(vm.Entered)
	// Failed means that it ended with an [*Error].
	Failed = Stop(vm.Failed)
)

func (t *Task) vm() *vm.Task { return (*vm.Task)(t) }

// Run runs the task for about maxInstructions, or if that is zero until it
// stops by itself. The same state always stops at the same place. When ctx
// ends, the task fails promptly with the context's cause. The error is an
// [*Error], and comes with [Failed] alone.
//
// A waiting task that is run without [Task.Resume] gets undef. A built-in may
// run another task, of its own machine too, but not the one that called it.
func (t *Task) Run(ctx context.Context, maxInstructions int) (Stop, error) {
	stop, err := t.vm().Run(ctx, maxInstructions)
	return Stop(stop), exportError(err)
}

// Resume sets what the built-in in which the task waits will give. It does
// nothing to a task that is not waiting.
func (t *Task) Resume(result Value) { t.vm().Resume(result.v) }

// Throw makes the task go on by raising err where it stands, whether it waits,
// was preempted or has not begun. An err from [Throw] is an exception, which
// the script may catch; any other is a runtime error. A later Throw replaces
// an earlier one, and a later Resume does not.
func (t *Task) Throw(err error) { t.vm().Throw(err) }

// Catches says whether an exception from [Throw] would meet a catch where the task stands.
func (t *Task) Catches(class string) bool { return t.vm().Catches(class) }

// Kill ends the task without running any more of it. The host must kill a task
// that it drops, or its data goes on counting against the memory limit.
func (t *Task) Kill() { t.vm().Kill() }

// Result is what a task that is done gave.
func (t *Task) Result() Value { return Value{t.vm().Result()} }

// Place is the innermost place of the task's stack that is in a file.
func (t *Task) Place() Place { return t.vm().Place() }

// Stack gives the calls in progress, innermost first. Of a deep stack it gives
// the two ends.
func (t *Task) Stack() []Place { return t.vm().Stack() }

// Variables describes the local variables of the calls in progress, innermost
// first. See [Machine.Globals] for the rest.
func (t *Task) Variables() []Variable { return t.vm().Variables() }

// A Place is a Line of a File, which is "eval" for evaluated text, in a Function, which is empty at the top level.
// Omitted counts the calls of a deep stack that are left out after this one. OldVersion is the key of the version
// that the line is in, if an upgrade left this call on its old code, and otherwise 0. It prints as "file:line".
type Place = vm.Place

// A Variable is a Name and its Value as SPL would write it, clipped when long
// and with passwords masked.
type Variable = vm.Variable

// An Error is the failure of a task: a runtime error or an uncaught exception.
type Error struct {
	Message string
	// Place is the innermost place of the stack that is in a file.
	Place Place
	// Class and Exception are those of an uncaught exception. Class is empty
	// after a runtime error, or if what was thrown is no object.
	Class     string
	Exception Value
	Stack     []Place
	// Variables are the locals of the calls in progress, then the globals.
	Variables []Variable

	cause error
}

// Error gives "file:line: message".
func (e *Error) Error() string {
	if e.Place.File == "" {
		return e.Message
	}
	return e.Place.String() + ": " + e.Message
}

// Unwrap gives the error of the built-in or the context that failed the task.
func (e *Error) Unwrap() error { return e.cause }

// Trace gives the message and the stack, one call on each line.
func (e *Error) Trace() string { return e.Error() + "\n" + vm.Backtrace(e.Stack) }

// Dump gives [Error.Trace], followed by the variables.
func (e *Error) Dump() string {
	var dump strings.Builder
	dump.WriteString(e.Trace())
	if len(e.Variables) > 0 {
		dump.WriteString("variables:\n")
	}
	for _, v := range e.Variables {
		fmt.Fprintf(&dump, "  %s = %s\n", v.Name, v.Value)
	}
	return dump.String()
}

func exportError(err error) error {
	f, ok := errors.AsType[*vm.Failure](err)
	if !ok {
		return err
	}
	return &Error{
		Message: f.Cause.Error(), Place: f.Place, Class: f.Exception.Table().ClassName(), Exception: Value{f.Exception},
		Stack: f.Stack, Variables: f.Variables, cause: f.Cause,
	}
}
