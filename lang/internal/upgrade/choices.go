package upgrade

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// Choices are the operator's answers. Their fields are those of lang.Choices.
type Choices struct {
	Keep, Reset []string
	Values      map[string]value.Value
	Lines       map[int]int
	FinishOld   []string
}

// set reports whether a choice gives a value to a name, or resets it.
func (c Choices) set(name string) bool {
	_, given := c.Values[name]
	return given || slices.Contains(c.Reset, name)
}

// settle reports whether the operator has said what a variable is to hold.
func (c Choices) settle(q *question) bool { return slices.ContainsFunc(q.names, c.set) }

// mapFlag spells the choice that says that one call has become another.
func mapFlag(from, to syntax.Node) string {
	return fmt.Sprintf("--map %d=%d", placeOf(from).Line, placeOf(to).Line)
}

// finishAdvice is the way out of any refusal to move a call of f.
func (f *function) finishAdvice() string {
	return "let this call end on its old code with --finish-old " + f.name()
}

// checkChoices refuses a choice that names nothing in the script, since it would be ignored.
func (m *mover) checkChoices() error {
	for _, name := range slices.Concat(m.choices.Keep, m.choices.Reset, slices.Sorted(maps.Keys(m.choices.Values))) {
		if !m.to.hasVariable(name) {
			return fmt.Errorf("the new version has no variable %q%s", name, spell.Hint(name, slices.Sorted(maps.Keys(m.to.top().uses()))))
		}
	}
	if len(m.choices.FinishOld) == 0 && len(m.choices.Lines) == 0 {
		return nil
	}
	var held []*Version
	names := m.to.functionNames()
	for _, program := range m.edit.Programs() {
		version, err := m.versions(program)
		if err != nil {
			return err
		}
		held, names = append(held, version), append(names, version.functionNames()...)
	}
	for _, name := range m.choices.FinishOld {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--finish-old names %q, which is no function of the script%s", name, spell.Hint(name, names))
		}
	}
	for _, line := range slices.Sorted(maps.Keys(m.choices.Lines)) {
		if !slices.ContainsFunc(held, func(v *Version) bool { return len(v.callLines()[line]) > 0 }) {
			return fmt.Errorf("--map %d=%d starts from a line where the old version has no call; give the old line first, and then the new", line, m.choices.Lines[line])
		}
	}
	return nil
}

// crowdedLines gives the old lines of the operator's choices on which calls of several
// functions stand, as can happen when a script has several files.
func (m *mover) crowdedLines() map[int]bool {
	functions, crowded := map[int]*bytecode.Func{}, map[int]bool{}
	for _, frames := range m.frames {
		for _, f := range frames {
			line := f.Func.Code.LineAt(f.PC).Line
			if m.choices.Lines[line] != 0 && f.Func.Unit.Code.IsScript() {
				crowded[line] = crowded[line] || functions[line] != nil && functions[line] != f.Func.Code
				functions[line] = f.Func.Code
			}
		}
	}
	return crowded
}

// chooseRoute follows the operator's word for the call's line. On a crowded line, that
// word is not meant for a call which has a certain match elsewhere.
func (m *mover) chooseRoute(c *call, crowded map[int]bool) *route {
	line := c.Func.Code.LineAt(c.PC).Line
	key := routeKey{c.from, c.PC, c.Begun, m.choices.Lines[line]}
	if crowded[line] {
		own := c.versions.route(routeKey{c.from, c.PC, c.Begun, 0})
		if own.refusal == nil && (own.at.node == nil || placeOf(own.at.node).Line != key.line) {
			return own
		}
	}
	m.mapped[line] = true
	return c.versions.route(key)
}

// warnOfIdleChoices names those that had no effect on this process. That is no
// error, since the same choices may be given for processes that stand elsewhere.
func (m *mover) warnOfIdleChoices() {
	for _, name := range slices.Concat(m.choices.Reset, slices.Sorted(maps.Keys(m.choices.Values))) {
		if m.chosen[name] == "" {
			m.report.warn("the choice for %s had no effect: the upgrade met no such variable where the process stands", name)
		}
	}
	for _, line := range slices.Sorted(maps.Keys(m.choices.Lines)) {
		if !m.mapped[line] {
			m.report.warn("--map %d=%d had no effect: no call in progress on line %[1]d needed it", line, m.choices.Lines[line])
		}
	}
	for _, name := range m.choices.FinishOld {
		if !m.leftOld[name] {
			m.report.warn("--finish-old %s had no effect: the process has no call or closure of it", name)
		}
	}
}
