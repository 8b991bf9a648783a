package vm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	warnings = u.changedCalls()
	err = u.each(bytecode.GlobalVar, func(g bytecode.Global) error {
		old, known := u.old[g.Name]
		if !known || old.Kind != bytecode.GlobalVar {
			return u.initialise(ctx, g)
		}
		if from.Digest(from.Funcs[0], old.Start, old.End) != p.unit.Digest(p.unit.Funcs[0], g.Start, g.End) {
			warnings = append(warnings, fmt.Sprintf("the initialiser of %s has changed, but the variable keeps its value; set it with a request", g.Name))
		}
		return nil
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

// checkNeeds fails if code that can still run names a function that is gone.
func (u upgrade) checkNeeds() error {
	needed := map[string]bool{}
	need := func(name string) {
		if u.gone[name] && u.program.library.Funcs[name] == nil {
			needed[name] = true
		}
	}
	type start struct {
		code *bytecode.Func
		pc   int
	}
	seen := map[start]bool{}
	scan := func(fn *value.Func, pc int) {
		if at := (start{fn.Code, pc}); fn.Unit != u.unit && !seen[at] {
			seen[at] = true
			fn.Unit.Code.NamesAhead(fn.Code, pc, need)
		}
	}
	u.survey(func(fn *value.Func) { scan(fn, 0) })
	for _, t := range u.tasks {
		need(t.sequel)
		for _, f := range t.frames {
			scan(f.fn, f.pc)
			for _, c := range f.fn.Code.Catches {
				if c.Start < f.pc && f.pc <= c.End {
					scan(f.fn, c.Target)
				}
			}
		}
	}
	if len(needed) == 0 {
		return nil
	}
	return fmt.Errorf("code in progress may still call %s, which the new version lacks; keep that until the process has moved on",
		strings.Join(slices.Sorted(maps.Keys(needed)), ", "))
}

// changedCalls warns of each function in progress that the new version does not
// have unchanged.
func (u upgrade) changedCalls() (warnings []string) {
	code, seen := u.unit.Code, map[*bytecode.Func]bool{}
	for _, t := range u.tasks {
		for _, f := range t.frames {
			old := f.fn.Code
			if seen[old] || !f.fn.Unit.Code.IsScript() {
				continue
			}
			seen[old] = true
			digest := f.fn.Unit.Code.Digest(old, 0, len(old.Code))
			same := func(other *bytecode.Func) bool {
				return other.Name == old.Name && len(other.Code) == len(old.Code) && code.Digest(other, 0, len(other.Code)) == digest
			}
			if slices.ContainsFunc(code.Funcs, same) {
				continue
			}
			name := "the function " + old.Name
			if old.Index == 0 {
				name = "the top level"
			} else if old.Name == "function" {
				name = fmt.Sprint("the closure of line ", old.LineAt(0).Line)
			}
			warnings = append(warnings, name+" has changed, but is in progress: this call finishes on the old code")
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}
