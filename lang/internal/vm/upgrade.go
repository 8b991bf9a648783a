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

// Declarations gives the last top-level declaration of each name.
func Declarations(unit *bytecode.Unit) map[string]bytecode.Global {
	last := map[string]bytecode.Global{}
	for _, g := range unit.Globals {
		last[g.Name] = g
	}
	return last
}

// An Upgrade gives a machine the functions and objects of another version of its
// program. Package upgrade moves the calls in progress, and settles the variables.
type Upgrade struct {
	// From is the version that the machine was on.
	From *value.Unit

	m        *Machine
	old, new map[string]bytecode.Global
	// gone holds the functions and objects that the new version lacks.
	gone map[string]bool
}

// BeginUpgrade makes every call by name run the functions of p.
func (m *Machine) BeginUpgrade(p *Program, key int64) *Upgrade {
	u := &Upgrade{m.unit, m, Declarations(m.unit.Code), Declarations(p.unit), map[string]bool{}}
	for name, g := range u.old {
		if _, kept := u.new[name]; !kept && g.Kind != bytecode.GlobalVar {
			u.gone[name] = true
		}
	}
	if key != m.unit.Key {
		m.older = append(m.older, m.program)
		m.program, m.unit = p, p.instance(key)
	}
	m.upgrading = true
	u.replaceFunctions()
	return u
}

// End lets the machine run as usual again.
func (u *Upgrade) End() { u.m.upgrading = false }

// replaceFunctions leaves alone a function's name to which the script has
// assigned something else.
func (u *Upgrade) replaceFunctions() {
	m := u.m
	for name, g := range u.new {
		if g.Kind == bytecode.GlobalFunc && !g.Hoisted() && cellUnder(&m.globals, value.Text(name)) == nil {
			m.setGlobal(name, value.Missing())
		}
	}
	for key, v := range m.globals.All() {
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
			cell.V.Table().SetScalar(m.declaration(g).Value())
		case isDeclared || !wasFunction || !declared(cell):
			cell.V = m.declaration(g).Value()
		}
	}
}

// RenewObjects gives the top-level objects their new methods and fields.
func (u *Upgrade) RenewObjects(ctx context.Context) error {
	m := u.m
	for _, g := range m.unit.Code.Globals {
		if g.Kind != bytecode.GlobalObject || u.new[g.Name] != g || g.Hoisted() && m.unmadeObject(g.Name) != nil {
			continue
		}
		if err := finish(ctx, m.Call(m.declaration(g).Value(), nil)); err != nil {
			return fmt.Errorf("the declaration of %s fails: %w", g.Name, err)
		}
	}
	return nil
}

// Initialise runs the declaration of one global.
func (u *Upgrade) Initialise(ctx context.Context, g bytecode.Global) error {
	t := u.m.Start("")
	if len(t.frames) > 0 {
		t.top().pc = g.Start
	}
	return finish(ctx, t)
}

// CheckNeeds fails if a function that is gone, or one of the old names of renamed globals, is
// still named by code which has not moved: evaluated text, or a call that ends on its old code.
func (u *Upgrade) CheckNeeds(renamed []string) error {
	for _, name := range renamed {
		u.gone[name] = true
	}
	if len(u.gone) == 0 {
		return nil
	}
	needed := map[string]bool{}
	need := func(name string) {
		if u.gone[name] && u.m.program.library.Funcs[name] == nil {
			needed[name] = true
		}
	}
	type start struct {
		code *bytecode.Func
		pc   int
	}
	seen := map[start]bool{}
	scan := func(fn *value.Func, pc int) {
		if at := (start{fn.Code, pc}); fn.Unit != u.m.unit && !seen[at] {
			seen[at] = true
			for _, name := range u.namesAhead(fn, pc) {
				need(name)
			}
		}
	}
	u.m.survey(func(held value.Value) {
		if held.Kind() == value.KindFunc {
			scan(held.Func(), 0)
		}
	})
	for _, t := range u.m.tasks {
		need(t.sequel)
		for _, f := range t.frames {
			scan(f.fn, f.pc)
			for _, c := range f.fn.Code.Catches {
				if c.Covers(f.pc - 1) {
					scan(f.fn, c.Target)
				}
			}
		}
	}
	if len(needed) == 0 {
		return nil
	}
	return fmt.Errorf("code in progress may still use %s, which the new version lacks; keep that until the process has moved on",
		strings.Join(slices.Sorted(maps.Keys(needed)), ", "))
}

// namesAhead lists what fn can still look up. If it can run text, as a fork of
// "work(i);" does, the functions that its literals seem to call count too.
func (u *Upgrade) namesAhead(fn *value.Func, pc int) []string {
	var ahead bytecode.Ahead
	fn.Unit.Code.LookAhead(fn.Code, pc, &ahead)
	runsText := func(name string) bool {
		function := u.m.program.library.Funcs[name]
		return function != nil && function.SeesScope
	}
	if ahead.Evals || slices.ContainsFunc(ahead.Names, runsText) {
		for _, text := range ahead.Texts {
			ahead.Names = append(ahead.Names, bytecode.CallsIn(text)...)
		}
	}
	return ahead.Names
}
