package upgrade

import (
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// uses says what some code, with the functions in it, does with each name. It goes
// by spelling alone, so two variables of one name count as one. That errs towards a refusal.
type uses map[string]*use

type use struct {
	declarations []syntax.Node
	// writes are the assignments, and whatever else changes the variable or its entries.
	writes []syntax.Node
	// passes are the calls that get the variable, and so may fill it.
	passes []syntax.Node
	// mentions counts the times that an expression has the name.
	mentions int
	// stepped says that one of the writes builds on the value that is there.
	stepped bool
}

// of gives the use of a name, which is empty if there is none.
func (u uses) of(name string) use {
	if found := u[name]; found != nil {
		return *found
	}
	return use{}
}

// changes reports whether a variable may get another value after its declaration.
func (u uses) changes(name string) bool { return len(u.of(name).writes) > 0 }

func (u uses) declares(name string) bool { return len(u.of(name).declarations) > 0 }

func findUses(f *compile.FuncOutline) uses {
	u := uses{}
	u.note(f.Node)
	for _, s := range f.Body {
		syntax.Walk(s, u.note)
	}
	return u
}

func (u uses) entry(name string) *use {
	if u[name] == nil {
		u[name] = &use{}
	}
	return u[name]
}

func (u uses) note(n syntax.Node) bool {
	for _, name := range declaredBy(n) {
		u.entry(name).declarations = append(u.entry(name).declarations, n)
	}
	for _, name := range writtenBy(n) {
		u.entry(name).writes = append(u.entry(name).writes, n)
		u.entry(name).stepped = u.entry(name).stepped || steppedBy(n) != nil
	}
	for _, name := range passedBy(n) {
		u.entry(name).passes = append(u.entry(name).passes, n)
	}
	if id, ok := n.(*syntax.Ident); ok {
		u.entry(id.Name).mentions++
	}
	return true
}

func declaredBy(n syntax.Node) (names []string) {
	var ids []*syntax.Ident
	switch n := n.(type) {
	case *syntax.VarDecl, *syntax.FuncDecl, *syntax.ObjectDecl:
		return []string{syntax.DeclaredName(n)}
	case *syntax.Foreach:
		ids = append(ids, n.Var)
	case *syntax.Try:
		ids = append(ids, n.Var)
	case *syntax.FuncLit:
		ids = append(append(ids, n.Params...), n.Rest, n.Named)
	}
	for _, id := range ids {
		if id != nil {
			names = append(names, id.Name)
		}
	}
	return names
}

func writtenBy(n syntax.Node) []string {
	switch n := n.(type) {
	case *syntax.Assign:
		return roots(n.Target)
	case *syntax.IncDec:
		return roots(n.Target)
	case *syntax.Swap:
		return roots(n.X, n.Y)
	case *syntax.Push:
		return roots(n.List)
	case *syntax.Delete:
		return roots(n.Target)
	case *syntax.Foreach:
		return roots(n.Var)
	case *syntax.Unary:
		if n.Op == syntax.Pop || n.Op == syntax.Shift {
			return roots(n.X)
		}
	case *syntax.Match:
		if n.Replace != nil && !strings.Contains(n.Flags, "R") {
			return append(roots(n.X), bytecode.CapturesName)
		}
		return []string{bytecode.CapturesName}
	}
	return nil
}

// steppedBy gives what n changes by building on its value, as "n++" and "sum = sum + x" do, or nil.
func steppedBy(n syntax.Node) syntax.Expr {
	switch n := n.(type) {
	case *syntax.IncDec:
		return n.Target
	case *syntax.Push:
		return n.List
	case *syntax.Assign:
		id, isName := n.Target.(*syntax.Ident)
		if n.Op != syntax.Set || isName && slices.Contains(namesIn(n.Value), id.Name) {
			return n.Target
		}
	}
	return nil
}

func namesIn(n syntax.Node) (names []string) {
	syntax.Walk(n, func(n syntax.Node) bool {
		if id, ok := n.(*syntax.Ident); ok && !isJSONWord(id) {
			names = append(names, id.Name)
		}
		return true
	})
	return names
}

func passedBy(n syntax.Node) (names []string) {
	for _, arg := range argumentsOf(n) {
		if id, ok := arg.Value.(*syntax.Ident); ok {
			names = append(names, id.Name)
		}
	}
	return names
}

func argumentsOf(n syntax.Node) []syntax.Arg {
	switch n := n.(type) {
	case *syntax.Call:
		return n.Args
	case *syntax.New:
		return n.Args
	}
	return nil
}

// roots gives the variables at which paths such as a.b[c] start.
func roots(paths ...syntax.Expr) (names []string) {
	for _, path := range paths {
		switch path := path.(type) {
		case *syntax.Ident:
			names = append(names, path.Name)
		case *syntax.Member:
			names = append(names, roots(path.X)...)
		case *syntax.Index:
			names = append(names, roots(path.X)...)
		}
	}
	return names
}

// reads gives the variables and paths that x reads. It reports false if x may do
// more than read, or if its value depends on anything else.
func reads(x syntax.Expr) (paths []syntax.Expr, pure bool) {
	pure = true
	inPath := map[syntax.Node]bool{}
	syntax.Walk(x, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Ident, *syntax.This, *syntax.Capture, *syntax.Member, *syntax.Index:
			if !inPath[n] && !isJSONWord(n) {
				paths = append(paths, n.(syntax.Expr))
			}
			eachChild(n, func(child syntax.Node) { inPath[child] = true })
		case *syntax.Call, *syntax.New, *syntax.Eval, *syntax.FuncLit, *syntax.Template, *syntax.Inline, *syntax.Round:
			pure = false
		default:
			pure = pure && !isChange(n)
		}
		return pure
	})
	return paths, pure
}

// isChange reports whether n itself writes to a variable, a container or the captures.
func isChange(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Assign, *syntax.IncDec, *syntax.Swap, *syntax.Push, *syntax.Match:
		return true
	case *syntax.Unary:
		return n.Op == syntax.Pop || n.Op == syntax.Shift
	}
	return false
}

func isJSONWord(n syntax.Node) bool {
	id, ok := n.(*syntax.Ident)
	return ok && (id.Name == "json_true" || id.Name == "json_false" || id.Name == "json_null")
}

// isConstant reports whether x is made of literals alone. A nil x is undef.
func isConstant(x syntax.Expr) bool {
	paths, pure := reads(x)
	return pure && len(paths) == 0
}

// mayRead reports whether f, going on from a place, can read a variable before it sets it.
func (f *function) mayRead(at place, v *compile.Variable) bool {
	slot := bytecode.Slot{Register: v.Register}
	slot.Start, slot.End = v.Span()
	if v.InCell {
		slot.Lends = func(pc int) bool {
			in := f.Code.Code[pc]
			if in.Op == bytecode.Closure {
				closure := f.version.functions[in.B]
				return slices.Contains(closure.Upvalues, v) && closure.mayUse(v.Name)
			}
			return in.IsCall() && f.version.textMayUse(f.calls()[pc], v.Name)
		}
	}
	return f.Code.MayRead(max(at.PC, slot.Start), at.begun, slot) // a parameter gets its cell only after the start
}

// mayUse reports whether f, a function in it, or a text that one of them runs may use a name.
func (f *function) mayUse(name string) bool {
	found := name == bytecode.CapturesName || f.ownUses().of(name).mentions > 0
	syntax.Walk(f.Node, func(n syntax.Node) bool {
		found = found || f.version.textMayUse(n, name)
		return !found
	})
	return found
}

var word = lazy.Regexp(`\w+`)

// textMayUse reports whether n runs text in its own scope, as eval and a fork do, that may use a name.
func (v *Version) textMayUse(n syntax.Node, name string) bool {
	var code []syntax.Arg
	switch n := n.(type) {
	case *syntax.Eval:
		code = []syntax.Arg{{Value: n.Text}}
	case *syntax.Call:
		callee := v.builtin(n)
		if callee == nil || !callee.SeesScope {
			return false
		}
		code = n.Args
		if callee.Description != nil {
			if i := slices.IndexFunc(callee.Description.Params, isCode); 0 <= i && i < len(code) {
				code = code[i : i+1]
			}
		}
	}
	return slices.ContainsFunc(code, func(arg syntax.Arg) bool {
		switch text := arg.Value.(type) {
		case *syntax.FuncLit:
			return false
		case *syntax.StringLit:
			return slices.ContainsFunc(word().FindAllString(text.Value, -1), func(w string) bool { return w == name || w == "eval" })
		}
		return true
	})
}

func isCode(p builtin.Param) bool { return p.Name == "code" }
