package symbols

import (
	"strings"

	"github.com/bose-workflow/bose/lang"
)

// declare makes a symbol of the current lexeme. If that is no name, it gives one that is in no scope.
func (r *reader) declare(kind Kind, keyword string) *Symbol {
	name := r.current()
	s := &Symbol{Kind: kind, File: r.File, keyword: keyword, outer: r.scope}
	if name.Kind == lang.LexName {
		s.Name, s.At, s.Whole = name.Text, spanOf(name), spanOf(name)
		r.scope.symbols = append(r.scope.symbols, s)
		r.at++
	}
	return s
}

// finish notes that a declaration runs from start to the last lexeme that was read.
func (r *reader) finish(s *Symbol, start int) { s.Whole = Span{start, r.lexeme(r.at - 1).End()} }

func (r *reader) variables() {
	keyword := r.current()
	r.at++
	for start := keyword.Offset; ; start = r.current().Offset {
		s := r.declare(Variable, keyword.Text)
		if r.accept("=") && r.accept("new") {
			s.class = r.dottedName()
		}
		r.expression()
		r.finish(s, start)
		if !r.accept(",") {
			return
		}
	}
}

func (r *reader) dottedName() (names []string) {
	for more := true; more && r.current().Kind == lang.LexName; more = r.accept(".") {
		names = append(names, r.current().Text)
		r.at++
	}
	return names
}

// function reads a declaration, or a function that is a value.
func (r *reader) function(isDeclaration bool) {
	keyword := r.current()
	r.at++
	s := &Symbol{Kind: Function}
	if isDeclaration {
		s = r.declare(Function, keyword.Text)
	} else if r.current().Kind == lang.LexName {
		r.at++
	}
	if keyword.Text == "method" {
		s.Kind = Method
	}
	r.scoped(s, func() {
		s.Params = r.parameters()
		r.block()
	})
	r.finish(s, keyword.Offset)
}

func (r *reader) parameters() []string {
	params := []string{}
	for more := r.accept("("); more; more = r.accept(",") {
		mark := ""
		if r.accept("@", "%") {
			mark = r.lexeme(r.at - 1).Text
		}
		if r.current().Kind == lang.LexName {
			params = append(params, mark+r.declare(Parameter, "(parameter)").Name)
		}
	}
	r.accept(")")
	return params
}

func (r *reader) object() {
	start := r.current().Offset
	r.at++
	s := r.declare(Object, "object")
	s.class = r.dottedName()
	r.scoped(s, r.block)
	r.finish(s, start)
}

func (r *reader) pragma() {
	pragma := r.current()
	r.at++
	switch {
	case pragma.Text == "#define" && r.current().Kind == lang.LexCode:
		r.macro(pragma.Offset)
	case strings.HasPrefix(pragma.Text, "#file-as-"):
		r.load(func(name string) []string { return []string{name} }, pragma.Text == "#file-as-code")
	case pragma.Text == "#undef" && r.current().Kind == lang.LexName:
		r.at++
	case r.current().Kind == lang.LexText:
		r.literal()
	}
}

// macro reads what follows "#define". A macro belongs to the file, in whatever block it stands.
func (r *reader) macro(start int) {
	inner := r.scope
	r.at++
	r.scope = r.scopes[0]
	s := r.declare(Macro, "")
	r.scope = inner
	r.scoped(nil, func() {
		if r.is(r.at, "(") && r.current().Offset == s.At.End {
			s.Params = r.parameters()
		}
		r.embeddedCode()
	})
	r.finish(s, start)
	r.at = min(r.at+1, len(r.lexemes))
}

// load reads the name of a module or a file. files gives the names that it stands for.
func (r *reader) load(files func(name string) []string, isCode bool) {
	if r.current().Kind != lang.LexText {
		return
	}
	l := r.literal()
	name := r.Text[l.open.End():l.end.Offset]
	r.Loads = append(r.Loads, Load{At: Span{l.open.Offset, l.end.End()}, Files: files(name), IsCode: isCode})
}
