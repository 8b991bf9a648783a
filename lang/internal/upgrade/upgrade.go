// Package upgrade moves a machine to another version of its script, and a task to
// another line. After an upgrade every call in progress stands at the matching
// place of the new code, with its variables and loops.
//
// It never guesses. Where a place or a value is in doubt it fails, and names the
// choice that settles it. The machine is then half changed, and must be dropped.
//
// The work has two halves. A comparison of two versions finds, for each place, a
// route: which register comes from which. That depends on no process, and is
// cached. A mover then applies the routes to the calls of one machine, a globalMover
// renews its globals, and both leave the value of each variable to a settler.
package upgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// A Report tells what an upgrade did, beyond moving the calls. Its fields are those of lang.Report.
type Report struct{ Renewed, Skipped, Warnings []string }

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (r *Report) warn(format string, args ...any) {
	r.Warnings = appendNew(r.Warnings, fmt.Sprintf(format, args...))
}

// maxSkipped bounds the statements that a report names.
const maxSkipped = 50

func (r *Report) skip(s syntax.Stmt) {
	if len(r.Skipped) < maxSkipped {
		r.Skipped = appendNew(r.Skipped, where(s)+": "+lineText(s))
	}
}

func (r *Report) add(other Report) {
	r.Skipped, r.Warnings = appendNew(r.Skipped, other.Skipped...), appendNew(r.Warnings, other.Warnings...)
}

// Versions gives the version of which a program is the code.
type Versions func(*vm.Program) (*Version, error)

// A mover applies routes to the calls and closures of one machine.
type mover struct {
	settler
	versions Versions
	to       *Version
	upgrade  *vm.Upgrade

	frames map[*vm.Task][]vm.Frame
	calls  []*call
	// moved holds the new form of each function value, and settled the cells that have their new value.
	moved   map[*value.Func]*value.Func
	settled map[*value.Cell]bool
	shared  []sharedVariable
	// mapped and leftOld hold the lines and the functions for which a choice was used.
	mapped  map[int]bool
	leftOld map[string]bool
}

func newMover(ctx context.Context, m *vm.Machine, versions Versions, choices Choices) *mover {
	return &mover{
		settler: newSettler(ctx, vm.Edit(m), choices), versions: versions, mapped: map[int]bool{}, leftOld: map[string]bool{},
		frames: map[*vm.Task][]vm.Frame{}, moved: map[*value.Func]*value.Func{}, settled: map[*value.Cell]bool{},
	}
}

// locked runs work that reads or fills the caches of a comparison.
func locked[T any](c *comparison, work func() T) T {
	c.new.mu.Lock()
	defer c.new.mu.Unlock()
	return work()
}

// Upgrade moves a machine to the program p, as lang.Machine.Upgrade describes.
func Upgrade(ctx context.Context, machine *vm.Machine, p *vm.Program, key int64, versions Versions, choices Choices) (_ Report, err error) {
	m := newMover(ctx, machine, versions, choices)
	m.to, err = versions(p)
	if err != nil {
		return Report{}, err
	}
	c, err := m.comparison(m.edit.Code())
	if err != nil {
		return Report{}, err
	}
	if err := m.checkChoices(); err != nil {
		return Report{}, err
	}
	changes := locked(c, c.globalChanges)
	if key == machine.Key() { // only calls are left to move, and a repeated choice must not reset a global again
		changes = new(globalChanges)
	}
	globals := m.newGlobalMover(changes)
	m.upgrade = machine.BeginUpgrade(p, key)
	defer m.upgrade.End()
	globals.dropGone()
	if err := m.moveCalls(); err != nil {
		return Report{}, err
	}
	globals.upgrade, globals.calls = m.upgrade, m.calls

	for _, phase := range []func() error{
		m.moveHeld,
		func() error { return m.catchUpGlobals(machine) },
		// The constants come first, since a new field may read one. Any other global may need the objects.
		func() error { return globals.settleGlobals(changes.constants) },
		func() error { return globals.renewFields(changes.fields) },
		func() error { return m.upgrade.RenewObjects(ctx) },
		func() error { return globals.renewFields(changes.newFields) },
		func() error { return globals.settleGlobals(changes.computed) },
		m.completeCalls,
		m.checkShared,
		func() error { return m.upgrade.CheckNeeds(changes.renamed) },
	} {
		if err := phase(); err != nil {
			return Report{}, err
		}
	}
	globals.reportGlobals()
	m.warnOfIdleChoices()
	return m.report, nil
}

func (m *mover) comparison(old *value.Unit) (*comparison, error) {
	version, err := m.versions(m.edit.Program(old.Code))
	if err != nil {
		return nil, err
	}
	m.to.mu.Lock()
	defer m.to.mu.Unlock()
	return m.to.compareWith(version), nil
}

// compare gives a function value's own function, and the comparison of its version with the new one.
func (m *mover) compare(fn *value.Func) (*comparison, *function, error) {
	c, err := m.comparison(fn.Unit)
	if err != nil {
		return nil, nil, err
	}
	return c, c.old.functions[fn.Code.Index], nil
}

// isOld reports whether fn is code of another version. Evaluated text belongs to none.
func (m *mover) isOld(fn *value.Func) bool {
	return fn.Unit.Code.IsScript() && fn.Unit.Key != m.edit.Code().Key
}

// finishesOld reports whether the operator has left f, or a function around it, on its old code.
func (m *mover) finishesOld(f *function) bool {
	if slices.Contains(m.choices.FinishOld, f.name()) {
		m.leftOld[f.name()] = true
		return true
	}
	return f.outer != nil && f.outer.outer != nil && m.finishesOld(f.outer)
}

// moveCalls moves the variables of all calls first, since a closure may need one of any call.
func (m *mover) moveCalls() error {
	for _, t := range m.edit.Tasks() {
		m.frames[t] = m.edit.Frames(t)
	}
	crowded := m.crowdedLines()
	for _, t := range m.edit.Tasks() {
		frames, first := m.frames[t], len(m.calls)
		old := slices.Clone(frames)
		for i := range frames {
			c := &call{Frame: &frames[i], old: old[i]}
			if i+1 < len(old) {
				c.callee = &old[i+1]
			}
			if err := m.moveCall(c, crowded); err != nil {
				return err
			}
		}
		if err := checkOrder(m.calls[first:]); err != nil {
			return err
		}
		if err := m.moveOrigin(t); err != nil {
			return err
		}
	}
	for _, c := range m.calls {
		moved, err := m.moveFunc(c.old.Func, c.versions, c.from, c.route.to)
		if err != nil {
			return err
		}
		c.Func = moved
	}
	return m.storeFrames()
}

func (m *mover) moveCall(c *call, crowded map[int]bool) error {
	if !m.isOld(c.Func) {
		return nil
	}
	versions, from, err := m.compare(c.Func)
	if err != nil {
		return err
	}
	if m.finishesOld(from) {
		own := *c.Func // the value that it shares may yet move
		c.Func = &own
		m.report.warn("%s ends on its old code", from.describe())
		return nil
	}
	c.from, c.versions, c.key = from, versions, c.Func.Unit.Key
	c.route = locked(versions, func() *route { return m.chooseRoute(c, crowded) })
	if c.route.refusal != nil {
		return c.route.refusal
	}
	m.calls = append(m.calls, c)
	return m.relocate(c)
}

func (m *mover) completeCalls() error {
	for _, frames := range m.frames {
		for i := 0; i < len(frames) && len(m.refilled) > 0; i++ {
			m.keepWalks(&frames[i])
		}
	}
	for _, c := range m.calls {
		if err := m.checkPositions(c); err != nil {
			return err
		}
		if err := m.complete(c); err != nil {
			return err
		}
	}
	return m.storeFrames()
}

func (m *mover) storeFrames() error {
	for t, frames := range m.frames {
		if err := m.edit.SetFrames(t, frames); err != nil {
			return err
		}
	}
	return nil
}

// topLevelCall gives the frame of the new top level, if that is in progress.
func (m *globalMover) topLevelCall() *call {
	for _, c := range m.calls {
		if c.route.to.outer == nil {
			return c
		}
	}
	return nil
}

// settledVersions names the machine's table of versions on which an upgrade has left code, although it has settled their globals.
const settledVersions = "upgrade"

// catchUpGlobals renews the globals that still hold the constant of a version on which
// a call was left. Such calls are in the stores of format 1, whose upgrades renewed none.
func (m *mover) catchUpGlobals(machine *vm.Machine) error {
	seen := map[int64]bool{m.upgrade.From.Key: true}
	for _, call := range m.calls {
		if seen[call.key] || machine.State(settledVersions).Field(fmt.Sprint(call.key)).Defined() {
			continue
		}
		seen[call.key] = true
		c := call.versions
		globals := m.newGlobalMover(locked(c, c.globalChanges))
		for _, g := range globals.changes.constants {
			if r := globals.renewals[g.Name]; r.untouched && g.changed && g.before != nil {
				if err := globals.renewGlobal(g, r); err != nil {
					return err
				}
			}
		}
	}
	if len(m.leftOld) > 0 { // or the next upgrade would undo a choice to keep a global
		for _, key := range slices.Sorted(maps.Keys(seen)) {
			machine.State(settledVersions).SetField(fmt.Sprint(key), value.Int(1))
		}
	}
	return nil
}
