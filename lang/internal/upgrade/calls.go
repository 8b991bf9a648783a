package upgrade

import (
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// A call is a call in progress that is being moved.
type call struct {
	// Frame is the new frame, in its task's list.
	*vm.Frame
	old  vm.Frame
	from *function
	// versions compares the version of from with the new one.
	versions *comparison
	key      int64 // of that version
	route    *route
	// callee is the frame above it, as it was, or nil.
	callee *vm.Frame
	// functions are the new variables that are declared as a function.
	functions []*variableRoute
}

// A sharedVariable is one that had a cell, and is a plain register in the new code.
type sharedVariable struct {
	cell *value.Cell
	*variableRoute
}

// relocate fills the frame's new registers with all that needs no other part of the upgrade.
func (m *mover) relocate(c *call) error {
	r := c.route
	if r.unchanged {
		return nil
	}
	c.PC, c.Begun, c.Registers = r.at.PC, r.at.begun, make([]value.Value, r.at.Height)
	if r.at.begun { // a built-in that has called back keeps its state above the call
		c.Registers = append(c.Registers, c.old.Registers[min(r.from.Height, len(c.old.Registers)):]...)
	}
	if r.to.Scoped && !c.from.Scoped && r.at.node != nil {
		c.Scope = value.NewScope(c.Scope)
	}
	for i := range r.variables {
		if err := m.moveVariable(c, &r.variables[i]); err != nil {
			return err
		}
	}
	for _, walk := range r.walks {
		if walk.list == nil {
			copy(c.Registers[walk.to:][:bytecode.ForItem], c.old.Registers[walk.from:])
		}
	}
	for _, operand := range r.operands {
		if operand.expression == nil {
			c.Registers[operand.to] = c.old.Registers[operand.from]
		}
		for _, w := range operand.witnesses {
			v, err := m.evaluate(w.expression, c.old, c.from.variablesAt(r.from))
			if err != nil || !equal(c.old.Registers[w.register], v) {
				return fmt.Errorf("%s: this expression has changed, and so have the variables that it read before the call in progress; %s",
					where(operand.node), c.from.finishAdvice())
			}
		}
	}
	m.report.add(r.report)
	return nil
}

func (m *mover) moveVariable(c *call, v *variableRoute) (err error) {
	current := value.Missing()
	var cell *value.Cell
	if v.from != nil {
		current = c.old.Registers[v.from.Register]
		cell = current.Cell()
		if cell != nil {
			current = cell.V
		}
	}
	switch {
	case !v.declared:
	case !current.IsMissing():
		current, err = m.renewOnce(&v.question, cell, current)
	case v.deletable:
	case v.function != 0 && !m.choices.settle(&v.question):
		current, c.functions = value.Undef, append(c.functions, v)
	default:
		current, err = m.first(&v.question)
		if current.IsMissing() && v.InCell && v.settable {
			current = value.Undef // only a cell that is declared can be assigned
		}
	}

	switch {
	case v.InCell && c.route.at.node != nil:
		if cell == nil {
			cell = new(value.Cell)
		}
		cell.V, current = current, cell.Value()
	case current.IsMissing() && v.needed():
		current = value.Undef
	case cell != nil:
		m.shared = append(m.shared, sharedVariable{cell, v})
	}
	c.Registers[v.Register] = current
	return err
}

// renewOnce renews a variable, unless another frame or closure that shares its cell has done so.
func (m *mover) renewOnce(q *question, cell *value.Cell, current value.Value) (value.Value, error) {
	if cell != nil && m.settled[cell] {
		return current, nil
	}
	m.settled[cell] = true
	return m.renew(m.examine(q, current), current)
}

// complete fills the registers that need the new globals, or the frame's own new function.
func (m *mover) complete(c *call) error {
	set := func(register int, v value.Value) {
		if cell := c.Registers[register].Cell(); cell != nil {
			cell.V = v
		} else {
			c.Registers[register] = v
		}
	}
	for _, v := range c.functions {
		set(v.Register, m.edit.Closure(*c.Frame, v.function))
	}
	var variables []*compile.Variable
	for i := range c.route.variables {
		v := &c.route.variables[i]
		variables = append(variables, v.Variable)
		if v.from != nil {
			m.warnOfRenaming(&v.question, v.from.Name)
			m.warnOfOldValue(c, &v.question)
		}
	}
	if c.route.at.begun && len(m.renewed) > 0 {
		m.warnOfOldArguments(c)
	}
	for _, walk := range c.route.walks {
		if walk.list == nil {
			continue
		}
		var registers [bytecode.ForRegisters]value.Value
		list, err := m.evaluate(walk.list, *c.Frame, variables)
		if err != nil {
			return fmt.Errorf("%s: this loop is new, and its list cannot be worked out: %w; %s", where(walk.loop), err, c.from.finishAdvice())
		}
		if started, err := m.edit.StartWalk(m.ctx, registers[:], list, walk.loop.Values); !started || err != nil {
			return fmt.Errorf("%s: this loop is new and its list is empty, so it has no round for the call in progress; %s", where(walk.loop), c.from.finishAdvice())
		}
		copy(c.Registers[walk.to:], registers[:bytecode.ForItem])
		set(walk.to+bytecode.ForItem, registers[bytecode.ForItem])
		m.report.warn("%s: this loop is new, and the call in progress counts as its first round", where(walk.loop))
	}
	for _, operand := range c.route.operands {
		if operand.expression == nil {
			continue
		}
		v, err := m.evaluate(operand.expression, *c.Frame, variables)
		if err != nil {
			return fmt.Errorf("%s: the part of this expression before the call in progress fails: %w; %s", where(operand.node), err, c.from.finishAdvice())
		}
		c.Registers[operand.to] = v
	}
	return nil
}

// evaluate runs an expression that has no effect, as if it stood in a frame with these variables.
func (m *mover) evaluate(expression *bytecode.Unit, f vm.Frame, variables []*compile.Variable) (value.Value, error) {
	scope := value.NewScope(f.Scope)
	for i, up := range f.Func.Code.Upvalues {
		scope.SetField(up.Name, f.Func.Cells[i].Value())
	}
	for _, v := range variables {
		cell := f.Registers[v.Register].Cell()
		if cell == nil {
			cell = &value.Cell{V: f.Registers[v.Register]}
		}
		if !cell.V.IsMissing() {
			scope.SetField(v.Name, cell.Value())
		}
	}
	return m.edit.Evaluate(m.ctx, expression, f.This, scope)
}

// keepWalks lets each loop over a container that has been refilled go on through its old entries.
// With the new ones it could do an entry twice, or pass one over.
func (m *mover) keepWalks(f *vm.Frame) {
	for pc, in := range f.Func.Code.Code {
		if in.Op != bytecode.ForNext || f.PC < int(in.C) || pc < f.PC {
			continue
		}
		table := &f.Registers[int(in.A)+bytecode.ForTable]
		if old := m.refilled[table.Table()]; old != nil {
			*table = old.Value()
			if code := f.Func.Unit.Code; code.IsScript() {
				line := f.Func.Code.LineAt(pc)
				m.report.warn("%s:%d: the list of this loop has changed, but the loop has begun: it goes on through its old list", code.Files[line.File], line.Line)
			}
		}
	}
}

// checkShared refuses to cut a variable off from code that still shares it.
func (m *mover) checkShared() error {
	if len(m.shared) == 0 {
		return nil
	}
	_, inUse := m.edit.Survey()
	for _, v := range m.shared {
		if inUse(v.cell) && v.needed() {
			return fmt.Errorf("%s: a closure or a forked text still shares %s, which the new code keeps to itself; "+
				"let this call end on its old code with --finish-old %s", where(v.node), v.name, v.owner)
		}
	}
	return nil
}

// A movedFork is what has become of the call that forked a task.
type movedFork struct {
	line    int
	changed bool
}

// moveOrigin gives a forked task the new line of its fork, where that is certain.
func (m *mover) moveOrigin(t *vm.Task) error {
	origin := m.edit.Origin(t)
	if origin.Line == 0 {
		return nil
	}
	c, err := m.comparison(m.upgrade.From)
	if err != nil {
		return err
	}
	fork := locked(c, func() movedFork {
		if _, known := c.forks[*origin]; !known {
			c.forks[*origin] = c.findFork(*origin)
		}
		return c.forks[*origin]
	})
	origin.Line = fork.line
	if frames := m.frames[t]; fork.changed && len(frames) > 0 && !frames[0].Func.Unit.Code.IsScript() {
		m.report.warn("%s:%d: this fork has changed, but its subprocess has begun: it goes on through its old text", origin.File, origin.Line)
	}
	return nil
}

// findFork follows the last call of an old line. Where that is in doubt, the line stays.
func (c *comparison) findFork(old vm.Place) movedFork {
	for _, f := range c.old.callLines()[old.Line] {
		to := c.counterpart(f)
		if f.Code.Name != old.Function || to == nil {
			continue
		}
		p, calls := c.pair(f, to), f.callsOn(old.Line)
		call := calls[len(calls)-1]
		if matches := p.match(call); len(matches) == 1 {
			return movedFork{placeOf(matches[0].node).Line, p.old.id(call) != p.new.id(matches[0])}
		}
	}
	return movedFork{line: old.Line}
}
