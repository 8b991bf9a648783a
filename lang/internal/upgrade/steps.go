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
	// following holds the statements that follow each declaration in its block.
	following map[*syntax.VarDecl][]syntax.Stmt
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

// loops gives the loops around s, outermost first.
func (s *step) loops() []syntax.Node {
	var nodes []syntax.Node
	for l := s.loop; l != nil; l = l.outer {
		nodes = append([]syntax.Node{l.node}, nodes...)
	}
	return nodes
}

// A lister walks a body. Its step says where the walk is.
type lister struct {
	*body
	at step
}

func listSteps(statements []syntax.Stmt) *body {
	l := lister{body: &body{
		byNode: map[syntax.Node]*step{}, starts: map[syntax.Node]*step{}, following: map[*syntax.VarDecl][]syntax.Stmt{},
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
	for i, s := range list {
		if declaration, ok := s.(*syntax.VarDecl); ok {
			l.following[declaration] = list[i+1:]
		}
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
		eachChild(n, l.node)
		if isStatement || isChange(n) {
			l.add(statementStep, n)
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

// around gives the steps that a run through s can take before it and after it,
// nearest first, and at most limit of each.
func (b *body) around(s *step, limit int) (before, after []*step) {
	taken := map[syntax.Node]int{}
	for a := s.arm; a != nil; a = a.outer {
		taken[a.choice] = a.index
	}
	onPath := func(other *step) bool {
		for a := other.arm; a != nil; a = a.outer {
			if index, chosen := taken[a.choice]; chosen {
				return index == a.index
			}
		}
		return true
	}
	collect := func(direction int) (steps []*step) {
		for i := s.index + direction; 0 <= i && i < len(b.steps) && len(steps) < limit; i += direction {
			if onPath(b.steps[i]) {
				steps = append(steps, b.steps[i])
			}
		}
		return steps
	}
	return collect(-1), collect(+1)
}
