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
	// fillable says that it is a container or undef, which a function can fill, and empty that it has no entries.
	fillable, empty bool
}

// initialiser gives that of one of f's declarations, which may be nil.
func (f *function) initialiser(declaration *syntax.VarDecl, withFollowing bool) initialiser {
	if declaration == nil || !isConstant(declaration.Value) {
		return initialiser{}
	}
	statements := []syntax.Stmt{declaration}
	if withFollowing {
		statements = append(statements, f.body().fillers[declaration]...)
	}
	table, isTable := declaration.Value.(*syntax.ArrayLit)
	result := &syntax.Return{Pos: declaration.Pos, Value: &syntax.Ident{Pos: declaration.Pos, Name: declaration.Name}}
	empty := len(statements) == 1 && (declaration.Value == nil || isTable && len(table.Elems) == 0)
	return initialiser{f.version.compile(append(slices.Clip(statements), result)...), statements, isTable || declaration.Value == nil, empty}
}

// noteFillers finds the statements of a block that put constants in a variable after its
// declaration, up to the first statement that does anything but declare or put constants.
func noteFillers(block []syntax.Stmt, fillers map[*syntax.VarDecl][]syntax.Stmt) {
	open := map[string]*syntax.VarDecl{}
	for _, s := range block {
		switch s := s.(type) {
		case *syntax.FuncDecl:
			continue
		case *syntax.VarDecl:
			if isConstant(s.Value) {
				open[s.Name] = s
				continue
			}
		case *syntax.ExprStmt:
			if putsConstant(s.X) {
				if declaration := open[writtenBy(s.X)[0]]; declaration != nil {
					fillers[declaration] = append(fillers[declaration], s)
				}
				continue
			}
		}
		if len(open) > 0 {
			open = map[string]*syntax.VarDecl{}
		}
	}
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
	// names are those by which a choice can mean it, and flag is the one that a message offers.
	names []string
	flag  string
	node  syntax.Node
	initialiser
	// changed says that initial is not the old initialiser. That is before, if it was a constant.
	changed bool
	before  *bytecode.Unit
	// unwritten says that the old code never changes the variable.
	unwritten bool
	// stepped says that the old code counts or sums in it, and taken that the process has
	// certainly assigned it or begun a loop with it, even if it has its first value.
	stepped, taken bool
	// needed reports whether the new code may read it before it sets it.
	needed func() bool
	// doubt says why initial may be the wrong value for a variable that has none.
	doubt string
}

func always() bool { return true }

func never() bool { return false }

// question starts that of a variable of the new version. A bare name means the global, if there is one.
func (c *comparison) question(owner, name string, declaration syntax.Node) question {
	q := question{name: name, owner: owner, flag: name, node: declaration, needed: always}
	q.names = []string{q.fullName()}
	if _, isGlobal := c.new.declared(bytecode.GlobalVar)[name]; owner != "" && (!isGlobal || c.old == c.new) {
		q.names = append(q.names, name)
	}
	if len(c.new.top().uses().of(name).declarations) > 1 {
		q.flag = q.fullName()
	}
	return q
}

// noteUse notes what the old code does with the variable.
func (q *question) noteUse(old use) { q.unwritten, q.stepped = len(old.writes) == 0, old.stepped }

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
