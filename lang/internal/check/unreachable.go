package check

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// firstUnreachable gives the first statement of a block that no way leads to, or nil.
func firstUnreachable(body []syntax.Stmt) syntax.Stmt {
	reached := true
	for _, s := range body {
		switch s.(type) {
		case *syntax.FuncDecl, *syntax.ObjectDecl: // at the top level, they exist without being reached
			continue
		}
		if !reached && !holdsLabel(s) {
			return s
		}
		reached = !neverEnds(s)
	}
	return nil
}

// neverEnds reports whether the statement after s can never run next.
func neverEnds(s syntax.Stmt) bool {
	switch s := s.(type) {
	case *syntax.Return, *syntax.Throw, *syntax.Exit, *syntax.Break, *syntax.Continue, *syntax.Goto:
		return true
	case *syntax.Print:
		return s.Word == "panic"
	case *syntax.Block:
		return lastNeverEnds(s.Body)
	case *syntax.If:
		return lastNeverEnds(s.Else) && !slices.ContainsFunc(s.Branches, func(b syntax.Branch) bool { return !lastNeverEnds(b.Body) })
	case *syntax.Try:
		return lastNeverEnds(s.Body) && !slices.ContainsFunc(s.Catches, func(c syntax.Catch) bool { return !lastNeverEnds(c.Body) })
	case *syntax.Loop:
		always, isNumber := s.Test.(*syntax.IntLit)
		return (s.Test == nil || isNumber && always.Value != 0) && !slices.ContainsFunc(s.Body, breaks)
	}
	return false
}

func lastNeverEnds(body []syntax.Stmt) bool { return len(body) > 0 && neverEnds(body[len(body)-1]) }

// breaks reports whether s holds a break of the loop around it.
func breaks(s syntax.Stmt) (found bool) {
	syntax.Walk(s, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.Break:
			found = true
		case *syntax.Loop, *syntax.Foreach, syntax.Expr:
			return false
		}
		return !found
	})
	return found
}

// holdsLabel reports whether a goto may lead into s.
func holdsLabel(s syntax.Stmt) (found bool) {
	syntax.Walk(s, func(n syntax.Node) bool {
		_, isLabel := n.(*syntax.Label)
		_, isExpr := n.(syntax.Expr)
		found = found || isLabel
		return !found && !isExpr
	})
	return found
}
