package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// A settler gives variables their values in the new version, or refuses.
type settler struct {
	ctx     context.Context
	edit    vm.Editor
	choices Choices
	report  Report
	// refilled gives, for each container that was given a new constant's entries, a copy with the old ones.
	refilled map[*value.Table]*value.Table
	// shifted holds those of them that are lists whose entries have changed places, unasked.
	shifted map[*value.Table]*question
	// renewed holds the full names of the variables that got a new value.
	renewed map[string]bool
	// chosen gives the full name of the variable that each name in a choice has meant.
	chosen map[string]string
}

func newSettler(ctx context.Context, edit vm.Editor, choices Choices) settler {
	return settler{
		ctx: ctx, edit: edit, choices: choices, refilled: map[*value.Table]*value.Table{},
		shifted: map[*value.Table]*question{}, renewed: map[string]bool{}, chosen: map[string]string{},
	}
}

func (s *settler) noteRenewed(q *question) {
	if !s.renewed[q.fullName()] {
		s.renewed[q.fullName()], s.report.Renewed = true, append(s.report.Renewed, q.fullName())
	}
}

func (s *settler) constant(code *bytecode.Unit) (value.Value, error) {
	return s.edit.Evaluate(s.ctx, code, nil, value.NewTable())
}

func (q *question) isIn(names []string) bool {
	return slices.ContainsFunc(q.names, func(name string) bool { return slices.Contains(names, name) })
}

// given gives the value that the operator has chosen for a variable, if any.
func (s *settler) given(q *question) (v value.Value, chosen bool, err error) {
	i := slices.IndexFunc(q.names, s.choices.set)
	if i < 0 {
		return value.Undef, false, nil
	}
	name := q.names[i]
	if other := s.chosen[name]; other != "" && other != q.fullName() {
		return value.Undef, false, fmt.Errorf("%s may be %s or %s; name the one that you mean in that way", name, other, q.fullName())
	}
	s.chosen[name] = q.fullName()
	if v, isGiven := s.choices.Values[name]; isGiven {
		v, err := value.Copy(v)
		return v, true, err
	}
	if q.initial == nil {
		return value.Undef, false, fmt.Errorf("%s: %s has no constant to be reset to; give it a value with --value %s=JSON", where(q.node), q.name, q.flag)
	}
	v, err = s.constant(q.initial)
	return v, true, err
}

// first gives the value of a variable that the process does not have yet.
func (s *settler) first(q *question) (value.Value, error) {
	v, chosen, err := s.given(q)
	switch {
	case chosen || err != nil:
		return v, err
	case q.initial != nil && q.doubt == "":
		return s.constant(q.initial)
	case !q.needed():
		return value.Missing(), nil // so that a later upgrade, whose code does read it, can tell
	case q.name == bytecode.CapturesName:
		return value.Undef, fmt.Errorf("%s: the captures of a match would be read unset, as %s; let this call end on its old code with --finish-old %s",
			where(q.node), q.doubt, q.owner)
	case q.initial != nil:
		return value.Undef, fmt.Errorf("%s: %s has no value yet, and %s; give it one with --value %[4]s=JSON, or its first with --reset %[4]s",
			where(q.node), q.name, q.doubt, q.flag)
	}
	return value.Undef, fmt.Errorf("%s: %s has no value yet, and would be read unset; give it one with --value %s=JSON", where(q.node), q.name, q.flag)
}

// A renewal is the check of a value against its old initialiser. It is made before
// any variable changes, since one global's initialiser may read another.
type renewal struct {
	*question
	old value.Value
	// untouched says that the process has not changed the variable.
	untouched bool
}

func (s *settler) examine(q *question, current value.Value) renewal {
	r := renewal{question: q, untouched: q.unwritten && current.Table() == nil}
	if q.changed && q.before != nil {
		var err error
		r.old, err = s.constant(q.before)
		r.untouched = err == nil && !q.taken && equal(current, r.old)
	}
	return r
}

// renew gives the value of a variable that the process has.
func (s *settler) renew(r renewal, current value.Value) (value.Value, error) {
	v, chosen, err := s.given(r.question)
	if err != nil || !chosen && (!r.changed || r.isIn(s.choices.Keep)) {
		return current, err
	}
	if !chosen {
		v, err = s.constant(r.initial)
		if err != nil {
			return current, err
		}
		if r.before != nil && equal(r.old, v) || !r.untouched && !r.needed() {
			return current, nil
		}
	}
	// A counter that has reached the new constant by chance is as much in doubt as any other.
	isCounter := r.stepped && r.before != nil
	if !chosen && !r.untouched && (isCounter || !equal(current, v)) {
		return current, fmt.Errorf("%s: the initialiser of %s has changed, and the process may have changed %[2]s too; "+
			"say --keep %[3]s, --reset %[3]s or --value %[3]s=JSON", where(r.node), r.name, r.flag)
	}
	if equal(current, v) {
		return current, nil
	}
	s.noteRenewed(r.question)
	if table := current.Table(); table != nil && v.Table() != nil && r.untouched {
		s.refill(table, v.Table(), r.question, chosen)
		return current, nil
	}
	return v, nil
}

// refill puts new entries in a container, so that whatever shares it sees them too. It does the same
// to the containers in it that have a name. One in a list may have moved, and so is replaced.
func (s *settler) refill(table, with *value.Table, q *question, chosen bool) {
	if s.refilled[table] == nil {
		s.refilled[table] = table.Clone()
	}
	if !chosen && shifts(table, with) {
		s.shifted[table] = q
	}
	if !table.IsArray() {
		for _, key := range with.Keys() {
			old, _ := table.Get(key)
			new, _ := with.Get(key)
			if old.Table() == nil || new.Table() == nil {
				continue
			}
			if !equal(old, new) {
				s.refill(old.Table(), new.Table(), q, chosen)
			}
			with.Set(key, old)
		}
	}
	*table = *with
}

// equal reports whether a value is what a constant gives.
func equal(v, constant value.Value) bool {
	a, b := v.Table(), constant.Table()
	switch {
	case a != nil && a == b:
		return true
	case a != nil && b != nil:
		// A container that holds itself is no constant, so the depth is that of the script's text.
		return a.Scalar().Defined() == b.Scalar().Defined() && a.Parent() == b.Parent() &&
			slices.EqualFunc(a.Keys(), b.Keys(), value.Same) && slices.EqualFunc(a.Values(), b.Values(), equal)
	case v.Kind() == value.KindFloat && constant.Kind() != value.KindText:
		return v.Text() == constant.Text() // format 1 made floats of the literals that are now decimals
	}
	return value.Same(v, constant)
}

// The functions below find what still depends on the old value of a variable that has got a new one.

// lookUp gives the value that a name has in a call, which may be nil, and whether the upgrade has renewed it.
func (s *settler) lookUp(c *call, name string) (v value.Value, renewed bool) {
	if c != nil && c.route.byName[name] != nil {
		local := c.route.byName[name]
		v = c.Registers[local.Register]
		if cell := v.Cell(); cell != nil {
			v = cell.V
		}
		return v, s.renewed[local.fullName()]
	}
	if cell := s.edit.Global(name); cell != nil {
		v = cell.V
	}
	return v, s.renewed[name]
}

// oldInput gives a renewed variable that x has read, or "". A container that x only names is shared, and so is up to date.
func (s *settler) oldInput(c *call, x syntax.Expr) string {
	_, isAlias := x.(*syntax.Ident)
	_, isClosure := x.(*syntax.FuncLit)
	for _, name := range namesIn(x) {
		if v, renewed := s.lookUp(c, name); renewed && !isClosure && (!isAlias || s.refilled[v.Table()] == nil) {
			return name
		}
	}
	return ""
}

// warnOfOldValue tells if a variable was worked out from one that has now got a new value.
func (s *settler) warnOfOldValue(c *call, q *question) {
	declaration, ok := q.node.(*syntax.VarDecl)
	if !ok || len(s.renewed) == 0 || q.initial != nil || s.choices.settle(q) {
		return
	}
	if name := s.oldInput(c, declaration.Value); name != "" && q.needed() {
		s.report.warn("%s: %s was worked out from the old value of %s, and stays as it is; change it with --value %s=JSON", where(q.node), q.name, name, q.flag)
	}
}

// warnOfRenaming tells that a variable was taken for an old one of another name, as two may be alike by chance.
func (s *settler) warnOfRenaming(q *question, from string) {
	if from != q.name && q.node != nil && !s.choices.settle(q) && q.needed() {
		s.report.warn("%s: %s looks like %s renamed, and has its value; if it is another variable, say --value %s=JSON", where(q.node), q.name, from, q.flag)
	}
}

// warnOfOldArguments tells if the call in progress was given what has now got a new value.
func (s *settler) warnOfOldArguments(c *call) {
	for _, arg := range argumentsOf(c.route.at.node) {
		if name := s.oldInput(c, arg.Value); name != "" {
			s.report.warn("%s: %s has begun with the old value of %s: %s", where(c.route.at.node), describeCall(c.route.at.node), name, keepsArguments)
		}
	}
}

// checkPositions refuses to shift the entries of a list under a loop that may count through them.
func (s *settler) checkPositions(c *call) error {
	if len(s.shifted) == 0 {
		return nil
	}
	for _, name := range c.route.counted {
		v, _ := s.lookUp(c, name)
		if q := s.shifted[v.Table()]; q != nil {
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
