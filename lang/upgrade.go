package lang

import (
	"context"
	"sync"

	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/upgrade"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// Choices settle what an upgrade would otherwise refuse. A variable is named as
// NAME, or as FUNCTION.NAME or OBJECT.NAME to tell it from others.
type Choices struct {
	// Keep names variables that keep their value although their initialiser has changed.
	Keep []string
	// Reset names variables that get the value of their new initialiser.
	Reset []string
	// Values gives variables a value. Each gets a copy.
	Values map[string]Value
	// Lines gives, for the old line of a call in progress, its new line.
	Lines map[int]int
	// FinishOld names functions whose calls in progress and closures stay on their
	// old code. The top level is "top-level".
	FinishOld []string
}

func (c Choices) inner() upgrade.Choices {
	values := map[string]value.Value{}
	for name, v := range c.Values {
		values[name] = v.v
	}
	return upgrade.Choices{Keep: c.Keep, Reset: c.Reset, Values: values, Lines: c.Lines, FinishOld: c.FinishOld}
}

// A Report tells what an upgrade did, beyond moving the calls.
type Report struct {
	// Renewed names the variables and fields that got a new value.
	Renewed []string
	// Skipped holds the new statements that lie behind the calls in progress, and so
	// will not run, each as "file:line: text".
	Skipped []string
	// Warnings tell of changes that came too late, such as to a wait that has begun.
	Warnings []string
}

// Upgrade moves the machine to another version of its program. Every call in
// progress goes on from the matching place of the new code, and closures and
// methods get the new code too. Variables move by name. One whose initialiser is
// a changed or new constant gets that value, unless the script has changed it. New
// globals are initialised, which may run script code but not wait.
//
// Where a place or a value is in doubt it fails, and names the choice that would
// settle it. After an error the machine may be half changed, and must be dropped.
func (m *Machine) Upgrade(ctx context.Context, p *Program, key int64, choices Choices) (Report, error) {
	report, err := upgrade.Upgrade(ctx, m.vm(), p.code, key, versionOf, choices.inner())
	return Report(report), exportError(err)
}

// HoldsOlderCode reports whether a restored machine has calls or closures of another
// version than its own, as [Choices.FinishOld] leaves them.
func (m *Machine) HoldsOlderCode() bool { return vm.Edit(m.vm()).HoldsOlderCode() }

// MoveTo makes a task go on from the statement on a line, in the innermost call in
// progress that has one there. Its wait, and the calls inside that one, are given up.
//
// A variable whose declaration is passed over gets its constant, or else needs an entry in
// values. After an error the machine may be half changed, and must be dropped.
func (m *Machine) MoveTo(ctx context.Context, t *Task, line int, values map[string]Value) error {
	return exportError(upgrade.Move(ctx, m.vm(), t.vm(), line, versionOf, Choices{Values: values}.inner()))
}

// Set changes a variable as an assignment would. It looks in the calls in progress
// of t, innermost first, and then in the globals; t may be nil. The path may be a
// name, FUNCTION.NAME, or either with members after it, as in "order.items.0".
func (m *Machine) Set(t *Task, path string, v Value) error {
	return vm.Edit(m.vm()).Set(t.vm(), path, v.v)
}

// programText is the tree of a program, which is made when it is first needed.
type programText struct {
	read    func() ([]Source, error)
	options compile.Options

	mu      sync.Mutex
	version *upgrade.Version
}

func versionOf(code *vm.Program) (_ *upgrade.Version, err error) {
	text := &code.Owner.(*Program).text
	text.mu.Lock()
	defer text.mu.Unlock()
	if text.version != nil {
		return text.version, nil
	}
	var sources []Source
	if text.read != nil {
		sources, err = text.read()
		if err != nil {
			return nil, err
		}
	}
	text.version, err = upgrade.NewVersion(code.Unit(), sources, text.options)
	return text.version, err
}
