package check

import (
	"iter"
	"strings"
	"unicode"

	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// usage counts how often each name has been used so far in a walk of the tree. A
// variable is unused if the count of its name stands still while its block is
// walked. So another variable of the same name can hide one, but none is blamed wrongly.
type usage struct {
	reads, writes map[string]int
	// unseenCode counts the texts that are run as code and are not in the script. They may use any variable.
	unseenCode int

	assigned  map[*syntax.Ident]bool // the targets of a plain assignment
	functions map[string]bool        // of the top level
	// globals and exempt hold declarations that code outside the script can reach.
	globals, exempt map[*syntax.VarDecl]bool
}

func newUsage(program *syntax.Program) usage {
	u := usage{
		reads: map[string]int{}, writes: map[string]int{}, assigned: map[*syntax.Ident]bool{}, functions: map[string]bool{},
		globals: map[*syntax.VarDecl]bool{}, exempt: map[*syntax.VarDecl]bool{},
	}
	for _, s := range program.Body {
		switch s := s.(type) {
		case *syntax.FuncDecl:
			u.functions[s.Func.Name] = true
		case *syntax.VarDecl:
			u.globals[s] = true
		}
	}
	// A file that is loaded, or has no main and so may be, keeps its globals for other scripts.
	for v := range u.globals {
		u.exempt[v] = v.File != program.Files[0] || !u.functions["main"]
	}
	return u
}

func (u *usage) note(n syntax.Node) {
	switch n := n.(type) {
	case *syntax.Assign:
		if id, ok := n.Target.(*syntax.Ident); ok && n.Op == syntax.Set {
			u.assigned[id] = true
		}
	case *syntax.Ident:
		if u.assigned[n] {
			u.writes[n.Name]++
		} else {
			u.reads[n.Name]++
		}
	case *syntax.ObjectDecl:
		for _, s := range n.Body {
			if field, ok := s.(*syntax.VarDecl); ok {
				u.exempt[field] = true
			}
		}
	}
}

// noteCode counts the names in an expression that is run as code.
func (u *usage) noteCode(x syntax.Expr) {
	switch x := x.(type) {
	case *syntax.FuncLit:
	case *syntax.StringLit:
		for word := range words(x.Value) {
			u.reads[word]++
		}
	case *syntax.Concat:
		for _, part := range x.Parts {
			u.noteCode(part)
		}
	case *syntax.Ident:
		if !u.functions[x.Name] {
			u.unseenCode++
		}
	default:
		u.unseenCode++
	}
}

// unusedIn walks a block, and gives the variables that it declares and does not use.
func (u *usage) unusedIn(body []syntax.Stmt, walk func()) (unused []*syntax.VarDecl) {
	var declared []*syntax.VarDecl
	var before []int
	for _, s := range body {
		if v, ok := s.(*syntax.VarDecl); ok && !u.exempt[v] && !strings.HasPrefix(v.Name, "_") {
			declared, before = append(declared, v), append(before, u.count(v))
		}
	}
	walk()
	for i, v := range declared {
		if u.count(v) == before[i] {
			unused = append(unused, v)
		}
	}
	return unused
}

// count is the number of uses of v's name so far. Writing a global is one, since a request may read it.
func (u *usage) count(v *syntax.VarDecl) int {
	count := u.reads[v.Name] + u.unseenCode
	if u.globals[v] {
		count += u.writes[v.Name]
	}
	return count
}

// words visits all in a text that could be a name.
func words(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool {
		return r != '_' && (r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	})
}
