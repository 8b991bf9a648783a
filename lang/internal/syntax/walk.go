package syntax

// Walk calls visit for n and, if that returns true, walks each child of n in
// source order. Names that a node declares are not visited, so every [Ident]
// met is a use.
func Walk(n Node, visit func(Node) bool) {
	if n == nil || !visit(n) {
		return
	}
	w := walker(visit)
	switch n := n.(type) {
	case Expr:
		w.inExpr(n)
	case Stmt:
		w.inStmt(n)
	}
}

type walker func(Node) bool

func (w walker) exprs(list ...Expr) {
	for _, x := range list {
		Walk(x, w)
	}
}

func (w walker) stmts(list []Stmt) {
	for _, s := range list {
		Walk(s, w)
	}
}

func (w walker) call(callee Expr, args []Arg) {
	w.exprs(callee)
	for _, a := range args {
		w.exprs(a.Value)
	}
}

func (w walker) inExpr(n Expr) {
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
	}
}

func (w walker) inStmt(n Stmt) {
	switch n := n.(type) {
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
	case *Debug:
		w.exprs(n.Value)
	case *Warning:
		w.exprs(n.Value)
	case *Panic:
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
		w.stmts(n.Init)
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
