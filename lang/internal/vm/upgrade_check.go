package vm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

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
				if c.Start < f.pc && f.pc <= c.End {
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
