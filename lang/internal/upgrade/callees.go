package upgrade

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// builtin gives the built-in function that a call names, or nil.
func (v *Version) builtin(call *syntax.Call) *builtin.Func {
	if id, ok := call.Fn.(*syntax.Ident); ok && v.topFunctions()[id.Name] == nil {
		return v.options.Library.Funcs[id.Name]
	}
	return nil
}

// callees gives the functions that a call is seen to run: the one that it names, the
// closures that are written as its arguments, and those that the text of a fork calls.
func (v *Version) callees(n syntax.Node) (functions []*function) {
	call, ok := n.(*syntax.Call)
	if !ok {
		return nil
	}
	if id, ok := call.Fn.(*syntax.Ident); ok {
		functions = append(functions, v.topFunctions()[id.Name])
	}
	runsText := v.builtin(call) != nil && v.builtin(call).SeesScope
	for _, arg := range call.Args {
		functions = append(functions, v.byNode[arg.Value])
		if text, ok := arg.Value.(*syntax.StringLit); ok && runsText {
			for _, name := range bytecode.CallsIn(text.Value) {
				functions = append(functions, v.topFunctions()[name])
			}
		}
	}
	return slices.DeleteFunc(functions, func(f *function) bool { return f == nil })
}

// A reached is a function that a step runs, itself or through other functions.
type reached struct {
	*function
	by *step
}

// reachedFrom gives each function that some steps run, once.
func (v *Version) reachedFrom(steps []*step) (all []reached) {
	seen := map[*function]bool{}
	add := func(s, by *step) {
		if s.kind != callStep {
			return
		}
		for _, f := range v.callees(s.node) {
			if !seen[f] {
				seen[f], all = true, append(all, reached{f, by})
			}
		}
	}
	for _, s := range steps {
		add(s, s)
	}
	for i := 0; i < len(all); i++ {
		for _, s := range all[i].body().steps {
			add(s, all[i].by)
		}
	}
	return all
}

// A setter is a statement that may set a global.
type setter struct {
	statement syntax.Stmt
	// in is the function that does it for the statement, or nil.
	in *function
	// passes says that it only hands the global to a call, which may fill it.
	passes bool
}

// settersAmong gives, for each name, those of some steps that may set a global of that name.
func (v *Version) settersAmong(steps []*step) map[string][]setter {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return v.isGlobal(s.statement) })
	setters := map[string][]setter{}
	for _, s := range steps {
		for _, name := range writtenBy(s.node) {
			setters[name] = append(setters[name], setter{statement: s.statement})
		}
		for _, name := range passedBy(s.node) {
			setters[name] = append(setters[name], setter{statement: s.statement, passes: true})
		}
	}
	for _, f := range v.reachedFrom(steps) {
		for name := range f.ownUses() {
			if f.ownUses().changes(name) && !f.ownUses().declares(name) {
				setters[name] = append(setters[name], setter{statement: f.by.statement, in: f.function})
			}
		}
	}
	return setters
}

// callsChanged reports whether some steps of the new version run a top-level function that has been edited.
func (c *comparison) callsChanged(steps []*step) bool {
	return slices.ContainsFunc(c.new.reachedFrom(steps), func(f reached) bool {
		old := c.old.topFunctions()[f.Code.Name]
		return old != nil && c.deedPrints.whole(old.Node) != c.deedPrints.whole(f.Node)
	})
}
