package upgrade

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A variableRoute says where a local variable of the new code gets its value.
type variableRoute struct {
	*compile.Variable
	// from is the old variable that it continues, or nil.
	from *compile.Variable
	// declared says that the new place is past the declaration.
	declared bool
	// deletable says that the old code may have deleted the variable, and settable
	// that the new code may assign to it. For an upvalue, deletable says that the old code uses it.
	deletable, settable bool
	// function is the number of the function that a new variable is declared as, or 0.
	function int
	question
}

// planVariables plans the variables at the new place, whose steps are nil at the function's start.
func (c *comparison) planVariables(r *route, p *pair, from, at *step) {
	old, new := p.old.variablesAt(r.from), p.new.variablesAt(r.at)
	oldPC, newPC := r.from.PC, r.at.PC
	if at == nil { // a parameter counts as declared only once it has its cell
		oldPC, newPC = math.MaxInt, math.MaxInt
	}
	r.variables, r.dropped = c.matchVariables(p, old, new, oldPC, newPC)
	r.byName = map[string]*variableRoute{}
	for i := range r.variables {
		v := &r.variables[i]
		v.needed = sync.OnceValue(func() bool { return r.to.mayRead(r.at, v.Variable) })
		if v.declared {
			r.byName[v.Name] = v
		}
	}
	if at != nil {
		r.noteNewSetters(p, at)
		r.noteOldSetters(p, from)
	}
}

// noteNewSetters finds the variables that the new code would have set on its way to the place.
func (r *route) noteNewSetters(p *pair, at *step) {
	behind, _ := p.new.body().around(at, math.MaxInt)
	touching := map[string][]*step{}
	for _, s := range behind {
		for _, name := range slices.Concat(writtenBy(s.node), passedBy(s.node)) {
			touching[name] = append(touching[name], s)
		}
	}
	for i := range r.variables {
		v := &r.variables[i]
		if _, inHandler := v.node.(*syntax.Try); inHandler && at.within(v.node) {
			v.initial = nil // it holds the exception
		}
		own := map[syntax.Stmt]bool{}
		for _, s := range v.statements {
			own[s] = true
		}
		for _, s := range touching[v.Name] {
			// A counter that a loop around the place steps may start now. Anything else was to be set by now.
			l := commonLoop(s, at)
			inOwnRound := l == nil && v.Loop == nil || l != nil && l.node == v.Loop
			if v.doubt == "" && inOwnRound && s.kind != entryStep && !own[s.statement] && (v.fillable || s.kind != callStep) {
				v.doubt = fmt.Sprintf("%s would have set it by now", where(s.node))
			}
		}
	}
	r.setBehind = r.to.version.settersAmong(slices.DeleteFunc(behind, func(s *step) bool { return commonLoop(s, at) != nil }))
}

// noteOldSetters finds the variables that the process has put to use, though they may have
// their first values: those that it has certainly assigned, and the counters of its loops.
func (r *route) noteOldSetters(p *pair, from *step) {
	entered, started := map[*arm]bool{nil: true}, map[syntax.Node]bool{}
	for a := from.arm; a != nil; a = a.outer {
		entered[a] = true
	}
	for l := from.loop; l != nil; l = l.outer {
		if counting, ok := l.node.(*syntax.Loop); ok {
			for _, s := range counting.Init {
				started[s] = true
			}
		}
	}
	r.assigned = map[string]bool{}
	for _, s := range p.old.body().steps[:from.index] {
		assign, ok := s.node.(*syntax.Assign)
		if !ok || steppedBy(assign) != nil || isConstant(assign.Value) || !entered[s.arm] || commonLoop(s, from) != s.loop {
			continue
		}
		if id, ok := assign.Target.(*syntax.Ident); ok {
			r.assigned[id.Name] = true
		}
	}
	for i := range r.variables {
		if v := &r.variables[i]; v.from != nil {
			v.taken = r.assigned[v.from.Name] || started[v.from.Declaration(r.from.PC)]
			delete(r.assigned, v.from.Name)
		}
	}
}

// within reports whether s is in one of the arms of a choice.
func (s *step) within(choice syntax.Node) bool {
	for a := s.arm; a != nil; a = a.outer {
		if a.choice == choice {
			return true
		}
	}
	return false
}

// matchVariables finds the old variable that each new one continues: by name, or
// else because the two differ in nothing but their names. It also gives the names
// of the old ones that are left over, if their values may have changed.
func (c *comparison) matchVariables(p *pair, old, new []*compile.Variable, oldPC, newPC int) (routes []variableRoute, dropped []string) {
	origin := map[*compile.Variable]*compile.Variable{}
	link := func(pairs map[*compile.Variable]*compile.Variable) {
		for from, to := range pairs {
			origin[to] = from
		}
		old = slices.DeleteFunc(old, func(v *compile.Variable) bool { return pairs[v] != nil })
	}
	unlinked := func() []*compile.Variable {
		return slices.DeleteFunc(slices.Clone(new), func(v *compile.Variable) bool { return origin[v] != nil })
	}
	by := func(print func(s side, v *compile.Variable, declaration syntax.Node) fingerprint) {
		link(pairUp(old, unlinked(),
			func(v *compile.Variable) fingerprint { return print(p.old, v, v.Declaration(oldPC)) },
			func(v *compile.Variable) fingerprint { return print(p.new, v, v.Declaration(newPC)) }))
	}
	old = slices.Clone(old)
	if c.old == c.new {
		by(func(_ side, v *compile.Variable, _ syntax.Node) fingerprint { return combine(0, v) })
		old = nil
	}
	link(sameNames(old, new))
	by(func(_ side, v *compile.Variable, declaration syntax.Node) fingerprint {
		return combine(p.prints.head(declaration), v.Name)
	})
	by(func(s side, v *compile.Variable, declaration syntax.Node) fingerprint {
		return combine(p.history(s, v, declaration), s.uses().of(v.Name).mentions)
	})
	by(p.history)

	for _, v := range old {
		if p.old.uses().changes(v.Name) && v.Name != bytecode.CapturesName {
			dropped = append(dropped, v.Name)
		}
	}
	for _, v := range new {
		route := c.variableRoute(p, origin[v], v, oldPC, newPC)
		if route.from == nil {
			route.doubt = c.doubtOnNew(p, v, newPC, old, dropped)
		}
		routes = append(routes, route)
	}
	return routes, dropped
}

// sameNames pairs the variables of each name, if there are as many as before.
func sameNames(old, new []*compile.Variable) map[*compile.Variable]*compile.Variable {
	name := func(v *compile.Variable) string { return v.Name }
	after, pairs := groupBy(new, name), map[*compile.Variable]*compile.Variable{}
	for name, before := range groupBy(old, name) {
		if len(before) == len(after[name]) {
			for i, v := range before {
				pairs[v] = after[name][i]
			}
		}
	}
	return pairs
}

// history is the same for a variable and a renamed one: they are declared and changed alike.
func (p *pair) history(s side, v *compile.Variable, declaration syntax.Node) fingerprint {
	if _, isParameter := declaration.(*syntax.FuncLit); isParameter {
		if p.old.uses().declares(v.Name) == p.new.uses().declares(v.Name) {
			return combine(0, v) // it has not been renamed
		}
		return combine(combine(0, v.Register), v.Func.Code.Index == s.Code.Index)
	}
	return p.prints.history(declaration, s.uses().of(v.Name))
}

func (p *fingerprinter) history(declaration syntax.Node, use use) fingerprint {
	sum := p.head(declaration)
	for _, write := range use.writes {
		sum = combine(sum, p.head(write))
	}
	return sum
}

// doubtOnNew says why a variable that continues no old one may not be new after all, or gives "".
func (c *comparison) doubtOnNew(p *pair, v *compile.Variable, pc int, left []*compile.Variable, dropped []string) string {
	for _, old := range left {
		alike := p.prints.head(old.Declaration(math.MaxInt)) == p.prints.head(v.Declaration(pc)) && len(p.old.uses().of(old.Name).passes) > 0
		if old.Name == v.Name || alike || p.new.uses().changes(v.Name) && slices.Contains(dropped, old.Name) {
			return "it may stand for the old variable " + old.Name
		}
	}
	if _, was := c.old.declared(bytecode.GlobalVar)[v.Name]; was && c.changed[v.Name] && c.old.top().uses().changes(v.Name) {
		return "it may stand for the old global of that name"
	}
	return ""
}

func (c *comparison) variableRoute(p *pair, from, v *compile.Variable, oldPC, newPC int) variableRoute {
	declaration := v.Declaration(newPC)
	r := variableRoute{Variable: v, from: from, declared: declaration != nil, settable: p.new.uses().changes(v.Name)}
	owner := c.new.functions[v.Func.Code.Index]
	r.question = c.question(owner.name(), v.Name, declaration)
	switch declaration := declaration.(type) {
	case *syntax.VarDecl:
		r.initialiser = owner.initialiser(declaration, c.old != c.new)
		if lit, ok := declaration.Value.(*syntax.FuncLit); ok {
			r.function = c.new.byNode[lit].Code.Index
		}
	case *syntax.FuncDecl:
		r.function = c.new.byNode[declaration.Func].Code.Index
	case *syntax.Try:
		r.initial = c.new.compile()
	case *syntax.Foreach:
		if from == nil {
			break
		}
		if old, ok := from.Declaration(oldPC).(*syntax.Foreach); ok && old.Values != declaration.Values {
			r.from = nil // a key is no value
		}
	}
	if v.Name == bytecode.CapturesName {
		r.initial, r.node = c.new.compile(), owner.position()
	}
	if r.from != nil {
		before := from.Declaration(oldPC)
		r.deletable = before != nil && from.InCell && p.old.uses().changes(from.Name)
		if _, ok := declaration.(*syntax.VarDecl); ok && before != nil && c.old != c.new {
			old, _ := before.(*syntax.VarDecl)
			r.compareWith(c.old.functions[from.Func.Code.Index].initialiser(old, true), p.prints)
			r.noteUse(p.old.uses().of(from.Name))
		}
	}
	return r
}

// position gives a node that stands for f in a message.
func (f *function) position() syntax.Node {
	if f.Node == nil {
		return syntax.Pos{File: f.version.outline.Program.Files[0]}
	}
	return f.Node
}

// closureRoute says where each upvalue of a closure's new code comes from.
func (c *comparison) closureRoute(old, new *function) []variableRoute {
	key := [2]*function{old, new}
	routes, known := c.closures[key]
	if !known {
		routes, _ = c.matchVariables(c.pair(old, new), old.Upvalues, new.Upvalues, math.MaxInt, math.MaxInt)
		for i := range routes {
			v := &routes[i]
			v.needed = sync.OnceValue(func() bool { return new.mayUse(v.Name) })
			v.deletable = v.from != nil && old.mayUse(v.from.Name)
			if v.doubt == "" && v.settable {
				v.doubt = "other code changes it"
			}
		}
		c.closures[key] = routes
	}
	return routes
}
