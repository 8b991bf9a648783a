package vm

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A Stop says why a task is no longer running. It is an error only so that it
// can leave the interpreter by the same way as one.
type Stop int

// The reasons for which a task stops. They are described at lang.Stop.
const (
	Done Stop = iota
	Waiting
	Preempted
	Entered
	Failed
	Paused // at a Pause instruction; it can run on
)

func (s Stop) Error() string { return fmt.Sprintf("the task stopped (%d)", int(s)) }

// A status is stored in snapshots.
type status uint8

const (
	ready   status = iota // the top frame's pc is the next instruction
	waiting               // in the built-in that the instruction before pc called
	ended
	running
)

// A Task is one thread of a machine.
type Task struct {
	machine *Machine
	index   int // in machine.tasks
	callStack
	access access

	// result is what the wait will give, or what the task gave.
	result value.Value
	// pending is raised as soon as the task goes on.
	pending error
	// entering marks a fork that has not yet reached its outermost call.
	entering bool
	// sequel names the function to call once the first frame has returned.
	sequel string

	call builtin.Call // of the built-in in progress; it holds the run's context
	// secrets reads for the instruction in progress, once that needs it.
	secrets *secret.Reader
	// steps counts the instructions that left the interpreter's loop.
	steps uint
}

// checkEvery is how many instructions may run between looks at the context.
const checkEvery = 2048

// checkSteps is the same for those that leave the interpreter's loop: one on a
// long text can take as long as millions of the others.
const checkSteps = 16

func (m *Machine) newTask() *Task {
	t := &Task{machine: m, index: len(m.tasks)}
	t.heap, t.names = &m.heap, &m.namespace
	t.call.Machine, t.access = m, access{&m.heap, &t.call}
	m.tasks = append(m.tasks, t)
	m.used += taskSize
	return t
}

// Start makes a task that runs the top level, and then function unless it is "".
func (m *Machine) Start(function string) *Task {
	t := m.Call(topLevel(m.unit).Value(), nil)
	t.sequel = function
	return t
}

func topLevel(unit *value.Unit) *value.Func { return &value.Func{Code: unit.Code.Funcs[0], Unit: unit} }

// Call makes a task that calls function.
func (m *Machine) Call(function value.Value, args []value.Value) *Task {
	t := m.newTask()
	t.pending = t.begin(function, args)
	return t
}

// begin makes the first frame.
func (s *callStack) begin(function value.Value, args []value.Value) error {
	fn := function.Scalar().Func()
	if fn == nil {
		return fmt.Errorf("cannot run %s: it is not a function", function.Describe())
	}
	return s.enter(frame{fn: fn, this: fn.This}, args, nil)
}

// Run runs the task until it stops, or for about maxInstructions if that is not
// zero. Its error is a [*Failure], and comes with [Failed] alone.
func (t *Task) Run(ctx context.Context, maxInstructions int) (Stop, error) {
	switch t.status {
	case running:
		return Failed, &Failure{Cause: errors.New("a task cannot run itself")}
	case ended:
		return Done, nil
	case waiting:
		*t.resultRegister(), t.result = t.result, value.Undef
	case ready:
		if t.pending != nil && len(t.frames) > 0 {
			t.top().pc++ // it is raised as if by the next instruction
		}
	}
	m, outer := t.machine, t.machine.running
	t.status, t.call.Context, m.running = running, ctx, t
	defer func() { t.call.Context, m.running = nil, outer }()

	if maxInstructions == 0 {
		maxInstructions = math.MaxInt
	}
	return t.run(maxInstructions)
}

func (t *Task) run(left int) (Stop, error) {
	for {
		err := t.pending
		t.pending = nil
		if err == nil {
			fuel := min(left, checkEvery)
			left -= fuel
			fuel, err = t.interpret(fuel)
			left += fuel
		}
		if exception, ok := err.(*builtin.Exception); ok { //nolint:errorlint // one inside another error is not thrown
			err = t.raise(exception)
		}
		if err == nil {
			err = interrupted(&t.call)
		}
		if err == nil && left <= 0 {
			err = Preempted
		}
		if stop, ok := err.(Stop); ok { //nolint:errorlint // stops are never wrapped
			t.stop(stop)
			return stop, nil
		}
		if err != nil {
			return Failed, t.fail(err)
		}
	}
}

// interrupted gives the cause of the run's context, once that has ended.
func interrupted(c *builtin.Call) error {
	if c.Context.Err() != nil {
		return context.Cause(c.Context)
	}
	return nil
}

func (t *Task) stop(stop Stop) {
	switch stop {
	case Done:
		t.end()
	case Waiting:
		t.status = waiting
	default:
		t.status = ready
	}
}

func (t *Task) end() {
	tasks, last := t.machine.tasks, len(t.machine.tasks)-1
	tasks[t.index], tasks[last].index = tasks[last], t.index
	tasks[last], t.machine.tasks = nil, tasks[:last]
	t.status, t.frames, t.stack, t.pending, t.sequel = ended, nil, nil, nil, ""
}

// Resume sets what the built-in in which the task waits will give.
func (t *Task) Resume(result value.Value) {
	if t.status == waiting {
		t.result = result
		t.machine.used += shallowSize(result)
	}
}

// Throw makes the task go on by raising err where it stands.
func (t *Task) Throw(err error) {
	if t.status == ended {
		return
	}
	if e, ok := errors.AsType[*builtin.Exception](err); ok {
		err = &builtin.Exception{Value: t.machine.exception(e)}
	}
	t.pending = err
}

// Kill ends the task without running any more of it.
func (t *Task) Kill() {
	switch t.status {
	case running:
		t.pending = Done
	case ready, waiting:
		t.result = value.Undef
		t.end()
	}
}

// Result is what a task that is done gave.
func (t *Task) Result() value.Value {
	if t.status != ended {
		return value.Undef
	}
	return t.result
}
