package syntax

// Walk calls visit for n and, if that returns true, walks each child of n in
// source order. Names that a node declares are not visited, so every [Ident]
// met is a use.
func Walk(n Node, visit func(Node) bool) { walker{visit: visit}.node(n) }

// WalkBlocks is [Walk] for a list of statements. It also calls block for that list, and
// for each list inside it that is a scope. block must call walk, which walks the list.
func WalkBlocks(body []Stmt, visit func(Node) bool, block func(body []Stmt, walk func())) {
	walker{visit, block}.stmts(body)
}

type walker struct {
	visit func(Node) bool
	block func(body []Stmt, walk func())
}

func (w walker) node(n Node) {
	if n == nil || !w.visit(n) {
		return
	}
	switch n := n.(type) {
	case *ArrayLit:
		for _, e := range n.Elems {
			w.exprs(e.Key, e.Value)
		}
	case *FuncLit:
		w.stmts(n.Body)
	case *Concat:
		w.exprs(n.Parts...)
	case *Template:
		w.stmts(n.Body)
	case *Inline:
		w.stmts(n.Body)
	case *Match:
		w.exprs(n.X, n.Pattern, n.Replace)
	case *Member:
		w.exprs(n.X)
	case *Index:
		w.exprs(n.X, n.Key)
	case *Call:
		w.call(n.Fn, n.Args)
	case *New:
		w.call(n.Class, n.Args)
	case *Eval:
		w.exprs(n.Text)
	case *Unary:
		w.exprs(n.X)
	case *Binary:
		w.exprs(n.X, n.Y)
	case *Cond:
		w.exprs(n.Test, n.Then, n.Else)
	case *Assign:
		w.exprs(n.Target, n.Value)
	case *IncDec:
		w.exprs(n.Target)
	case *Swap:
		w.exprs(n.X, n.Y)
	case *Push:
		w.exprs(n.List, n.Value)
	case *Neighbor:
		w.exprs(n.List, n.Key)

	case *VarDecl:
		w.exprs(n.Value)
	case *FuncDecl:
		w.exprs(n.Func)
	case *ObjectDecl:
		w.exprs(n.Parent)
		w.stmts(n.Body)
	case *Import:
		w.exprs(n.X)
	case *ExprStmt:
		w.exprs(n.X)
	case *Emit:
		w.exprs(n.X)
	case *Delete:
		w.exprs(n.Target)
	case *Return:
		w.exprs(n.Value)
	case *Throw:
		w.exprs(n.Value)
	case *Print:
		w.exprs(n.Value)
	case *Block:
		w.stmts(n.Body)
	case *If:
		for _, b := range n.Branches {
			w.exprs(b.Test)
			w.stmts(b.Body)
		}
		w.stmts(n.Else)
	case *Loop:
		w.each(n.Init) // its scope is the whole loop
		w.exprs(n.Test, n.Step)
		w.stmts(n.Body)
	case *Foreach:
		w.exprs(n.List)
		w.stmts(n.Body)
	case *Try:
		w.stmts(n.Body)
		for _, c := range n.Catches {
			w.exprs(c.Class)
			w.stmts(c.Body)
		}
	}
}

func (w walker) exprs(list ...Expr) {
	for _, x := range list {
		w.node(x)
	}
}

func (w walker) stmts(list []Stmt) {
	if w.block == nil {
		w.each(list)
	} else {
		w.block(list, func() { w.each(list) })
	}
}

func (w walker) each(list []Stmt) {
	for _, s := range list {
		w.node(s)
	}
}

func (w walker) call(callee Expr, args []Arg) {
	w.exprs(callee)
	for _, a := range args {
		w.exprs(a.Value)
	}
}
