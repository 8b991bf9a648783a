package upgrade

import "github.com/bose-workflow/bose/lang/internal/syntax"

// A body is a function's own code as a flat list of steps, in the order in which
// they run. Two versions are compared by these lists, so wrapping some steps in
// a block, a loop or a try changes little.
type body struct {
	steps []*step
	// byNode finds the step of a call, a definition or a simple statement.
	byNode map[syntax.Node]*step
	// starts holds, for each statement, a step that stands for its start and is in no list.
	starts map[syntax.Node]*step
	// fillers holds the statements right after each declaration that put more constants in its variable.
	fillers map[*syntax.VarDecl][]syntax.Stmt
	// bindings holds the variable or the key under which a closure is put where it is written.
	bindings map[syntax.Node]syntax.Expr
}

// A step is one thing that a function does.
type step struct {
	kind  stepKind
	node  syntax.Node
	index int
	// statement is the innermost one that holds the node.
	statement syntax.Stmt
	// holds is whether the test of an entry came out true.
	holds bool
	arm   *arm
	loop  *loop
}

type stepKind uint8

const (
	callStep       stepKind = iota // a Call, New or Eval
	definitionStep                 // a FuncLit or an ObjectDecl
	statementStep                  // an assignment or a simple statement, after the calls in it
	entryStep                      // the way into a branch, a handler or a loop
)

// An arm is one of the branches of a choice, of which a run takes only one.
type arm struct {
	choice syntax.Node
	index  int
	outer  *arm
}

// A loop is a Loop or a Foreach around a step.
type loop struct {
	node  syntax.Node
	outer *loop
}

// depth counts l and the loops around it. l may be nil.
func (l *loop) depth() (n int) {
	for ; l != nil; l = l.outer {
		n++
	}
	return n
}

// commonLoop gives the innermost loop around both steps, or nil.
func commonLoop(a, b *step) *loop {
	for l := a.loop; l != nil; l = l.outer {
		for m := b.loop; m != nil; m = m.outer {
			if l == m {
				return l
			}
		}
	}
	return nil
}

// A lister walks a body. Its step says where the walk is.
type lister struct {
	*body
	at step
}

func listSteps(statements []syntax.Stmt) *body {
	l := lister{body: &body{
		byNode: map[syntax.Node]*step{}, starts: map[syntax.Node]*step{},
		fillers: map[*syntax.VarDecl][]syntax.Stmt{}, bindings: map[syntax.Node]syntax.Expr{},
	}}
	l.statements(statements)
	return l.body
}

func (l lister) add(kind stepKind, node syntax.Node) *step {
	s := l.at
	s.kind, s.node, s.index = kind, node, len(l.steps)
	l.steps = append(l.steps, &s)
	if kind != entryStep {
		l.byNode[node] = &s
	}
	return &s
}

func (l lister) statements(list []syntax.Stmt) {
	noteFillers(list, l.fillers)
	for _, s := range list {
		l.node(s)
	}
}

func (l lister) node(n syntax.Node) {
	s, isStatement := n.(syntax.Stmt)
	if isStatement {
		l.at.statement = s
		l.starts[s] = &step{node: s, index: len(l.steps), statement: s, arm: l.at.arm, loop: l.at.loop}
	}
	switch n := n.(type) {
	case nil:
	case *syntax.FuncLit, *syntax.ObjectDecl:
		l.add(definitionStep, n)
	case *syntax.Call, *syntax.New, *syntax.Eval:
		eachChild(n, l.node)
		l.add(callStep, n)
	case *syntax.If:
		l.branches(n)
	case *syntax.Loop:
		l.repeat(n)
	case *syntax.Foreach:
		l.node(n.List)
		l.enter(n).statements(n.Body)
	case *syntax.Try:
		l.statements(n.Body)
		for i, c := range n.Catches {
			l.branch(n, i, c.Class, true).statements(c.Body)
		}
	case *syntax.Block:
		l.statements(n.Body)
	case *syntax.FuncDecl:
		l.node(n.Func)
	case *syntax.ExprStmt:
		l.node(n.X)
		if l.byNode[n.X] == nil { // a call or an assignment alone is one step
			l.add(statementStep, n)
		}
	default:
		l.noteBindings(n)
		eachChild(n, l.node)
		if isStatement || isChange(n) {
			l.add(statementStep, n)
		}
	}
}

func (l lister) noteBindings(n syntax.Node) {
	bind := func(x, to syntax.Expr) {
		if _, isClosure := x.(*syntax.FuncLit); isClosure {
			l.bindings[x] = to
		}
	}
	switch n := n.(type) {
	case *syntax.VarDecl:
		bind(n.Value, &syntax.Ident{Pos: n.Pos, Name: n.Name})
	case *syntax.Assign:
		bind(n.Value, n.Target)
	case *syntax.ArrayLit:
		for _, entry := range n.Elems {
			bind(entry.Value, entry.Key)
		}
	}
}

// branches lists "else if" as an if inside the else, which it means.
func (l lister) branches(s *syntax.If) {
	for i, b := range s.Branches {
		l.node(b.Test)
		l.branch(b.Test, 0, b.Test, true).statements(b.Body)
		if i < len(s.Branches)-1 || len(s.Else) > 0 {
			l = l.branch(b.Test, 1, b.Test, false)
		}
	}
	l.statements(s.Else)
}

// branch gives the lister for the inside of an arm, which is entered when test is as holds says.
func (l lister) branch(choice syntax.Node, index int, test syntax.Expr, holds bool) lister {
	if not, ok := test.(*syntax.Unary); ok && not.Op == syntax.Not {
		return l.branch(choice, index, not.X, !holds)
	}
	l.at.arm = &arm{choice, index, l.at.arm}
	l.add(entryStep, test).holds = holds
	return l
}

// enter gives the lister for the inside of a loop.
func (l lister) enter(node syntax.Node) lister {
	l.at.loop = &loop{node, l.at.loop}
	l.add(entryStep, node)
	return l
}

func (l lister) repeat(s *syntax.Loop) {
	l.statements(s.Init)
	l = l.enter(s)
	if !s.TestLast {
		l.node(s.Test)
	}
	l.statements(s.Body)
	l.node(s.Step)
	if s.TestLast {
		l.node(s.Test)
	}
}

// path gives a test of whether a run through s can take an arm.
func (s *step) path() (onPath func(*arm) bool) {
	taken, known := map[syntax.Node]int{}, map[*arm]bool{nil: true}
	for a := s.arm; a != nil; a = a.outer {
		taken[a.choice] = a.index
	}
	onPath = func(a *arm) bool {
		if _, isKnown := known[a]; !isKnown {
			index, chosen := taken[a.choice]
			known[a] = chosen && index == a.index || !chosen && onPath(a.outer)
		}
		return known[a]
	}
	return onPath
}

// around gives the steps that a run through s can take before it and after it,
// nearest first, and at most limit of each.
func (b *body) around(s *step, limit int) (before, after []*step) {
	onPath := s.path()
	collect := func(direction int) (steps []*step) {
		for i := s.index + direction; 0 <= i && i < len(b.steps) && len(steps) < limit; i += direction {
			if onPath(b.steps[i].arm) {
				steps = append(steps, b.steps[i])
			}
		}
		return steps
	}
	return collect(-1), collect(+1)
}
