package upgrade

import (
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// This file finds what still depends on the old value of a variable that has got a new one.

// lookUp gives the value that a name has in a call, which may be nil, and whether the upgrade has renewed it.
func (m *mover) lookUp(c *call, name string) (v value.Value, renewed bool) {
	if c != nil && c.route.byName[name] != nil {
		local := c.route.byName[name]
		v = c.Registers[local.Register]
		if cell := v.Cell(); cell != nil {
			v = cell.V
		}
		return v, m.renewed[local.fullName()]
	}
	if cell := m.edit.Global(name); cell != nil {
		v = cell.V
	}
	return v, m.renewed[name]
}

// oldInput gives a renewed variable that x has read, or "". A container that x only names is shared, and so is up to date.
func (m *mover) oldInput(c *call, x syntax.Expr) string {
	_, isAlias := x.(*syntax.Ident)
	_, isClosure := x.(*syntax.FuncLit)
	for _, name := range namesIn(x) {
		if v, renewed := m.lookUp(c, name); renewed && !isClosure && (!isAlias || m.refilled[v.Table()] == nil) {
			return name
		}
	}
	return ""
}

// warnOfOldValue tells if a variable was worked out from one that has now got a new value.
func (m *mover) warnOfOldValue(c *call, q *question) {
	declaration, ok := q.node.(*syntax.VarDecl)
	if !ok || len(m.renewed) == 0 || q.initial != nil || m.choices.settle(q) {
		return
	}
	if name := m.oldInput(c, declaration.Value); name != "" && q.needed() {
		m.report.warn("%s: %s was worked out from the old value of %s, and stays as it is; change it with --value %s=JSON", where(q.node), q.name, name, q.flag)
	}
}

// warnOfRenaming tells that a variable was taken for an old one of another name, as two may be alike by chance.
func (m *mover) warnOfRenaming(q *question, from string) {
	if from != q.name && q.node != nil && !m.choices.settle(q) && q.needed() {
		m.report.warn("%s: %s looks like %s renamed, and has its value; if it is another variable, say --value %s=JSON", where(q.node), q.name, from, q.flag)
	}
}

// warnOfOldArguments tells if the call in progress was given what has now got a new value.
func (m *mover) warnOfOldArguments(c *call) {
	for _, arg := range argumentsOf(c.route.at.node) {
		if name := m.oldInput(c, arg.Value); name != "" {
			m.report.warn("%s: %s has begun with the old value of %s: %s", where(c.route.at.node), describeCall(c.route.at.node), name, keepsArguments)
		}
	}
}

// checkPositions refuses to shift the entries of a list under a loop that may count through them.
func (m *mover) checkPositions(c *call) error {
	if len(m.shifted) == 0 {
		return nil
	}
	for _, name := range c.route.counted {
		v, _ := m.lookUp(c, name)
		if q := m.shifted[v.Table()]; q != nil {
			return fmt.Errorf("%s: the entries of %s have changed places, and the loop around %s may count through them, and so do one twice or never; "+
				"keep the old list with --keep %[4]s, or take the new with --reset %[4]s", where(q.node), q.name, where(c.route.at.node), q.flag)
		}
	}
	return nil
}

// countedNames gives the names that the loops around a step use, other than a foreach[], which keeps its own list.
func countedNames(at *step) (names []string) {
	for l := at.loop; l != nil; l = l.outer {
		if walk, ok := l.node.(*syntax.Foreach); !ok || !walk.Values {
			names = namesIn(l.node) // an outer loop holds the inner ones
		}
	}
	return names
}

// shifts reports whether entries were put in a list, taken out or reordered anywhere but at its end.
func shifts(old, new *value.Table) bool {
	before, after := old.Values(), new.Values()
	for i := range min(len(before), len(after)) {
		if !equal(before[i], after[i]) {
			hasMoved := slices.ContainsFunc(after[i:], func(v value.Value) bool { return equal(before[i], v) })
			return old.IsArray() && (hasMoved || len(before) != len(after))
		}
	}
	return false
}
