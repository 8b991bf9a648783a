package upgrade

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// An initialiser is how a variable gets its first value.
type initialiser struct {
	// initial gives the value, and is nil unless that is a constant.
	initial *bytecode.Unit
	// statements are the declaration, and those after it that fill in more constants,
	// as in "var prices; prices.tea = 120;". There are none unless it is a constant.
	statements []syntax.Stmt
	// fillable says that it is a container or undef, which a function can fill.
	fillable bool
}

// initialiser gives that of one of f's declarations, which may be nil.
func (f *function) initialiser(declaration *syntax.VarDecl, withFollowing bool) initialiser {
	if declaration == nil || !isConstant(declaration.Value) {
		return initialiser{}
	}
	statements := []syntax.Stmt{declaration}
	if withFollowing {
		statements = append(statements, constantsAfter(declaration.Name, f.body().following[declaration])...)
	}
	_, isTable := declaration.Value.(*syntax.ArrayLit)
	result := &syntax.Return{Pos: declaration.Pos, Value: &syntax.Ident{Pos: declaration.Pos, Name: declaration.Name}}
	return initialiser{f.version.compile(append(slices.Clip(statements), result)...), statements, isTable || declaration.Value == nil}
}

// constantsAfter gives the statements that put constants in a variable, up to the
// first statement that does anything but declare or put constants.
func constantsAfter(name string, following []syntax.Stmt) (statements []syntax.Stmt) {
	for _, s := range following {
		switch s := s.(type) {
		case *syntax.FuncDecl:
			continue
		case *syntax.VarDecl:
			if s.Name != name && isConstant(s.Value) {
				continue
			}
		case *syntax.ExprStmt:
			if putsConstant(s.X) {
				if slices.Contains(writtenBy(s.X), name) {
					statements = append(statements, s)
				}
				continue
			}
		}
		break
	}
	return statements
}

func putsConstant(x syntax.Expr) bool {
	switch x := x.(type) {
	case *syntax.Assign:
		return x.Op == syntax.Set && isFixedPath(x.Target) && isConstant(x.Value)
	case *syntax.Push:
		return isFixedPath(x.List) && isConstant(x.Value)
	}
	return false
}

func isFixedPath(x syntax.Expr) bool {
	switch x := x.(type) {
	case *syntax.Ident:
		return true
	case *syntax.Member:
		return isFixedPath(x.X)
	case *syntax.Index:
		return isFixedPath(x.X) && isConstant(x.Key)
	}
	return false
}

// A question is what decides the value of a variable or a field in the new version.
type question struct {
	name string
	// owner is its function or object, or "" for a global.
	owner string
	node  syntax.Node
	initialiser
	// changed says that initial is not the old initialiser. That is before, if it was a constant.
	changed bool
	before  *bytecode.Unit
	// unwritten says that the old code never changes the variable.
	unwritten bool
	// needed says that the new code may read it before it sets it.
	needed bool
	// doubt says why initial may be the wrong value for a variable that has none.
	doubt string
}

// compareWith notes the initialiser that the variable had in the old version.
func (q *question) compareWith(old initialiser, prints *fingerprinter) {
	same := func(a, b syntax.Stmt) bool { return prints.of(a) == prints.of(b) }
	q.before, q.changed = old.initial, q.initial != nil && !slices.EqualFunc(old.statements, q.statements, same)
}

// fullName is the name that tells it from other variables of its name.
func (q *question) fullName() string {
	if q.owner == "" {
		return q.name
	}
	return q.owner + "." + q.name
}
