package vm

import (
	"context"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// declarations gives the last top-level declaration of each name.
func declarations(unit *bytecode.Unit) map[string]bytecode.Global {
	last := map[string]bytecode.Global{}
	for _, g := range unit.Globals {
		last[g.Name] = g
	}
	return last
}

// An upgrade is the move of a machine to another version of its program.
type upgrade struct {
	*Machine
	old, new map[string]bytecode.Global
	// gone holds the functions and objects that the new version lacks.
	gone map[string]bool
}

// Upgrade moves the machine to p, as lang.Machine.Upgrade describes.
func (m *Machine) Upgrade(ctx context.Context, p *Program, key int64) (warnings []string, err error) {
	from := m.unit.Code
	u := upgrade{m, declarations(from), declarations(p.unit), map[string]bool{}}
	for name, g := range u.old {
		if _, kept := u.new[name]; !kept && (g.Kind == bytecode.GlobalFunc || m.unmadeObject(name) != nil) {
			u.gone[name] = true
		}
	}
	m.program, m.unit, m.upgrading = p, p.instance(key), true
	defer func() { m.upgrading = false }()

	u.replaceFunctions()
	if err := u.each(bytecode.GlobalObject, func(g bytecode.Global) error { return u.renewObject(ctx, g) }); err != nil {
		return nil, err
	}
	if err := u.checkNeeds(); err != nil {
		return nil, err
	}
	warnings = append(u.changedCalls(), u.changedValues(from)...)
	err = u.each(bytecode.GlobalVar, func(g bytecode.Global) error {
		if old, known := u.old[g.Name]; known && old.Kind == bytecode.GlobalVar {
			return nil
		}
		return u.initialise(ctx, g)
	})
	return warnings, err
}

// each visits the new version's declarations of a kind, in order.
func (u upgrade) each(kind bytecode.GlobalKind, visit func(bytecode.Global) error) error {
	for _, g := range u.unit.Code.Globals {
		if g.Kind == kind && u.new[g.Name] == g {
			if err := visit(g); err != nil {
				return err
			}
		}
	}
	return nil
}

// replaceFunctions leaves alone a function's name to which the script has
// assigned something else.
func (u upgrade) replaceFunctions() {
	for name, g := range u.new {
		if g.Kind == bytecode.GlobalFunc && !g.Hoisted() && cellUnder(&u.globals, value.Text(name)) == nil {
			u.setGlobal(name, value.Missing())
		}
	}
	for key, v := range u.globals.All() {
		name, cell := key.Text(), v.Cell()
		fn := cell.V.Scalar().Func()
		isDeclared := fn != nil && fn.Code.Name == name && fn.Unit.Code.IsScript()
		old, wasKnown := u.old[name]
		wasFunction := wasKnown && old.Kind == bytecode.GlobalFunc
		switch g, known := u.new[name]; {
		case !known || g.Kind != bytecode.GlobalFunc:
			if wasFunction && isDeclared {
				cell.V = value.Missing()
			}
		case isDeclared && cell.V.Table() != nil: // it has members
			cell.V.Table().SetScalar(u.declaration(g).Value())
		case isDeclared || !wasFunction || !declared(cell):
			cell.V = u.declaration(g).Value()
		}
	}
}

func (u upgrade) renewObject(ctx context.Context, g bytecode.Global) error {
	if g.Hoisted() && u.unmadeObject(g.Name) != nil {
		return nil
	}
	return finish(ctx, u.Call(u.declaration(g).Value(), nil), g.Name)
}

// initialise runs the declaration of a new variable, unless a request has made it.
func (u upgrade) initialise(ctx context.Context, g bytecode.Global) error {
	if declared(cellUnder(&u.globals, value.Text(g.Name))) {
		return nil
	}
	t := u.Start("")
	if len(t.frames) > 0 {
		t.top().pc = g.Start
	}
	return finish(ctx, t, g.Name)
}

func finish(ctx context.Context, t *Task, name string) error {
	for {
		switch stop, err := t.Run(ctx, 0); stop {
		case Done, Failed:
			return err
		case Waiting:
			return fmt.Errorf("the declaration of %s waits, which it cannot do in an upgrade; set it with a request instead", name)
		}
	}
}
