package upgrade

import (
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// moveHeld moves the functions that are held as values, in place.
func (m *mover) moveHeld() error {
	held, _ := m.edit.Survey()
	for _, v := range held {
		fn := v.Func()
		if v.Kind() != value.KindFunc || !m.isOld(fn) {
			continue
		}
		c, from, err := m.compare(fn)
		if err != nil {
			return err
		}
		to := locked(c, func() *function { return c.counterpart(from) })
		isClosure := from.outer != nil && (from.outer.outer != nil && !isObject(from.outer) || fn.Code.Name == "function")
		if (to == nil || isClosure) && m.finishesOld(from) {
			continue
		}
		if to == nil {
			return fmt.Errorf("%s: the process still holds %s, which has no single match in the new version; keep it on its old code with --finish-old %s",
				where(from.position()), from.describe(), from.name())
		}
		if from.outer != nil && to.outer != nil {
			m.warnOfLocalObject(c, from.outer, to.outer)
		}
		moved, err := m.moveFunc(fn, c, from, to)
		if err != nil {
			return err
		}
		*fn = *moved
	}
	return nil
}

func isObject(f *function) bool {
	_, is := f.Node.(*syntax.ObjectDecl)
	return is
}

// moveFunc gives a function value with the new code, and the same variables.
func (m *mover) moveFunc(fn *value.Func, c *comparison, from, to *function) (*value.Func, error) {
	if moved := m.moved[fn]; moved != nil && moved.Code.Index == to.Code.Index {
		return moved, nil
	}
	code := m.edit.Code()
	moved := &value.Func{Code: code.Code.Funcs[to.Code.Index], Unit: code, This: fn.This, Scope: fn.Scope, Unbound: fn.Unbound}
	m.moved[fn] = moved
	if len(to.Upvalues) == 0 {
		return moved, nil
	}
	routes := locked(c, func() []variableRoute { return c.closureRoute(from, to) })
	for i := range routes {
		cell, err := m.upvalue(fn, from, &routes[i])
		if err != nil {
			return nil, fmt.Errorf("%w, or keep %s on its old code with --finish-old %s", err, from.describe(), from.name())
		}
		moved.Cells = append(moved.Cells, cell)
	}
	return moved, nil
}

// upvalue gives the cell of a variable that the new code of a closure uses.
func (m *mover) upvalue(fn *value.Func, from *function, v *variableRoute) (cell *value.Cell, err error) {
	if v.from != nil {
		cell = fn.Cells[slices.Index(from.Upvalues, v.from)]
		if !cell.V.IsMissing() {
			cell.V, err = m.renewOnce(&v.question, cell, cell.V)
			return cell, err
		}
		if v.deletable || !v.needed() { // it is deleted, or not yet declared
			return cell, nil
		}
	}
	for _, c := range m.calls {
		own := slices.IndexFunc(c.route.variables, func(other variableRoute) bool { return other.Variable == v.Variable })
		if own >= 0 && c.route.at.node != nil && c.made(fn, from, v) {
			return c.Registers[v.Register].Cell(), nil
		}
	}
	q := v.question
	if q.fillable && q.doubt == "" && len(m.to.functions[v.Func.Code.Index].uses().of(v.name).passes) > 0 {
		q.doubt = "other code may fill it"
	}
	switch {
	case v.Name == bytecode.CapturesName:
		return new(value.Cell), nil
	case !v.needed():
		return &value.Cell{V: value.Missing()}, nil
	}
	first, err := m.first(&q)
	return &value.Cell{V: first}, err
}

// made reports whether it is certain that this call made the closure fn, and that
// its variable v is still the one of that time.
func (c *call) made(fn *value.Func, closure *function, v *variableRoute) bool {
	for _, old := range c.from.variablesAt(c.route.from) {
		cell := c.old.Registers[old.Register].Cell()
		if cell != nil && slices.Contains(fn.Cells, cell) && (v.Loop == nil || c.sameLoop(old.Register, v)) {
			return true
		}
	}
	if call, ok := c.route.from.node.(*syntax.Call); ok && c.callee != nil {
		isLiteral := func(arg syntax.Arg) bool { return syntax.Node(arg.Value) == closure.Node }
		isFn := func(v value.Value) bool { return v.Func() == fn || v.Cell() != nil && v.Cell().V.Func() == fn }
		if (syntax.Node(call.Fn) == closure.Node || slices.ContainsFunc(call.Args, isLiteral)) &&
			(c.callee.Func == fn || slices.ContainsFunc(c.callee.Registers, isFn)) {
			return true
		}
	}
	return v.Loop == nil && c.from.runsOnce()
}

// sameLoop reports whether the variable that was in an old register belongs to the same rounds as v.
func (c *call) sameLoop(oldRegister int, v *variableRoute) bool {
	return slices.ContainsFunc(c.route.variables, func(other variableRoute) bool {
		return other.from != nil && other.from.Register == oldRegister && other.Loop == v.Loop
	})
}

// runsOnce reports whether f is the top level, or a function that only the host calls, as it does main.
func (f *function) runsOnce() bool {
	if f.outer == nil {
		return true
	}
	name := f.Code.Name
	mentions := func(c bytecode.Const) bool { return slices.Contains(bytecode.CallsIn(c.Text), name) }
	return f.version.topFunctions()[name] == f && f.version.top().uses().of(name).mentions == 0 && !slices.ContainsFunc(f.version.stored.Consts, mentions)
}
