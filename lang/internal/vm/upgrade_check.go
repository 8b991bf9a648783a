package vm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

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
			for _, name := range u.namesAhead(fn, pc) {
				need(name)
			}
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

// callInText takes the dot before a member's name too, so that it names no function.
var callInText = lazyPattern(`([\w.]+)\s*\(`)

// namesAhead lists what fn can still look up. If it can run text, as a fork of
// "work(i);" does, the functions that its literals seem to call count too.
func (u upgrade) namesAhead(fn *value.Func, pc int) []string {
	var ahead bytecode.Ahead
	fn.Unit.Code.LookAhead(fn.Code, pc, &ahead)
	runsText := func(name string) bool {
		function := u.program.library.Funcs[name]
		return function != nil && function.SeesScope
	}
	if ahead.Evals || slices.ContainsFunc(ahead.Names, runsText) {
		for _, text := range ahead.Texts {
			for _, call := range callInText().FindAllStringSubmatch(text, -1) {
				ahead.Names = append(ahead.Names, call[1])
			}
		}
	}
	return ahead.Names
}

// changedValues warns of the changes that an upgrade does not run: to the
// initialisers of variables and fields that exist, and to top-level statements.
func (u upgrade) changedValues(from *bytecode.Unit) (warnings []string) {
	to := u.unit.Code
	changed := func(name, what string) {
		warnings = append(warnings, fmt.Sprintf("the initialiser of %s has changed, but the %s keeps its value; set it with a request", name, what))
	}
	for _, g := range to.Globals {
		switch old, known := u.old[g.Name]; {
		case !known || old.Kind != g.Kind || u.new[g.Name] != g:
		case g.Kind == bytecode.GlobalVar:
			if from.Digest(from.Funcs[0], old.Start, old.End) != to.Digest(to.Funcs[0], g.Start, g.End) {
				changed(g.Name, "variable")
			}
		case g.Kind == bytecode.GlobalObject && u.unmadeObject(g.Name) == nil:
			before, after := from.FieldDigests(from.Funcs[old.Func]), to.FieldDigests(to.Funcs[g.Func])
			for _, field := range slices.Sorted(maps.Keys(before)) {
				if digest, kept := after[field]; kept && digest != before[field] {
					changed(g.Name+"."+field, "field")
				}
			}
		}
	}
	before, _ := from.StatementsDigest()
	if after, some := to.StatementsDigest(); some && after != before {
		warnings = append(warnings, "the statements of the top level have changed, but only new declarations are run; do the rest with a request")
	}
	return warnings
}
