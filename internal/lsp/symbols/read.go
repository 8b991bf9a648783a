package symbols

import (
	"strings"

	"github.com/bose-workflow/bose/lang"
)

// Read finds the declarations, calls and loads in a text whose lines end in "\n".
func Read(path, text string) *File {
	all := lang.Skim(text)
	r := &reader{File: &File{Path: path, Text: text, lexemes: all[:0]}}
	for _, l := range all {
		if l.Kind == lang.LexComment {
			r.comments = append(r.comments, l)
			continue
		}
		r.lexemes = append(r.lexemes, l)
		if l.Kind == lang.LexSign {
			r.unclosed += strings.Count(l.Text, "{") - strings.Count(l.Text, "}")
		}
	}
	r.scoped(nil, func() {
		for r.at < len(r.lexemes) {
			r.statements()
			r.at++ // a brace that closes nothing
		}
		r.reached = len(text)
	})
	return r.File
}

// A reader follows the grammar as far as the text does, and passes over the rest.
type reader struct {
	*File
	at       int // the index of the current lexeme
	scope    *scope
	reached  int // the offset at which the last statement or list was closed, or left open
	unclosed int // how many braces lack their "}"
	depth    int
}

// maxDepth bounds the recursion. What is nested deeper does not compile.
const maxDepth = 1000

func (r *reader) current() lang.Lexeme { return r.lexeme(r.at) }

func (r *reader) accept(texts ...string) bool {
	if !r.is(r.at, texts...) {
		return false
	}
	r.at++
	return true
}

func (r *reader) close(closer string) {
	r.reached = r.current().Offset
	r.accept(closer)
}

// nested runs read for a construct inside another, or else passes over one lexeme.
func (r *reader) nested(read func()) {
	if r.depth == maxDepth {
		r.at = min(r.at+1, len(r.lexemes))
		return
	}
	r.depth++
	read()
	r.depth--
}

func (r *reader) scoped(owner *Symbol, read func()) {
	s := &scope{outer: r.scope, owner: owner}
	if r.at > 0 {
		s.Start = r.lexeme(r.at - 1).End()
	}
	if owner != nil {
		owner.body = s
	}
	r.scope, r.scopes = s, append(r.scopes, s)
	read()
	r.scope, s.End = s.outer, r.reached
}

func (r *reader) atEndOfBlock() bool { return r.current().Kind == lang.LexEnd || r.is(r.at, "}") }

func (r *reader) statements() {
	for !r.atEndOfBlock() {
		r.statement()
	}
}

// block reads statements in braces. Where some brace is not closed, it trusts the indentation of declarations.
func (r *reader) block() {
	open := r.current().Offset
	if !r.accept("{") {
		r.reached = open
		return
	}
	for !r.atEndOfBlock() {
		if r.unclosed > 0 && r.declaresOutside(open) {
			r.unclosed--
			break
		}
		r.statement()
	}
	r.close("}")
}

// declaresOutside reports whether a declaration starts here that is not indented as a part of the block at open.
func (r *reader) declaresOutside(open int) bool {
	if !r.atFunction() && !r.is(r.at, "object", "var", "load") {
		return false
	}
	offset := r.current().Offset
	margin := r.Text[len(strings.TrimRight(r.Text[:offset], " \t")):offset]
	if !strings.HasSuffix(r.Text[:offset-len(margin)], "\n") {
		return false
	}
	return margin == "" || !r.is(r.at, "var") && strings.HasPrefix(r.Text[r.lineStart(open):], margin)
}

var functionWords = []string{"function", "method", "DEFINE_SUBPROCESS"}

// atFunction reports whether the declaration of a function starts here.
func (r *reader) atFunction() bool {
	if !r.is(r.at, functionWords...) || r.lexeme(r.at+1).Kind != lang.LexName {
		return false
	}
	// A function that is a value may have a name too. One that starts a line more likely follows an unfinished line.
	return !r.is(r.at-1, "=", "(", ",", "[", "return") || strings.Contains(r.Text[r.lexeme(r.at-1).End():r.current().Offset], "\n")
}

// atStatement reports whether the current lexeme can only start a statement, and so ends an unfinished one.
func (r *reader) atStatement() bool {
	return r.atFunction() || r.is(r.at, "var", "static", "object", "load", "if", "else", "while", "do", "for", "foreach",
		"switch", "case", "default", "try", "catch", "return", "throw")
}

func (r *reader) statement() { r.nested(r.anyStatement) }

func (r *reader) anyStatement() {
	switch {
	case r.atEndOfBlock():
		r.reached = r.current().Offset
	case r.is(r.at, "{") && r.is(r.at+1, "["):
		r.at += 2
		r.statements()
		r.close("}")
	case r.is(r.at, "{"):
		r.scoped(nil, r.block)
	case r.current().Kind == lang.LexPragma:
		r.pragma()
	case r.is(r.at, "var", "static"):
		r.variables()
		r.close(";")
	case r.atFunction():
		r.function(true)
	case r.is(r.at, "object"):
		r.object()
	case r.accept("load"):
		r.load(lang.ModuleFiles, true)
	case r.accept("if", "while"):
		r.header()
		r.statement()
		if r.accept("else") && !r.is(r.at, "if") {
			r.statement()
		}
	case r.accept("for"):
		r.scoped(nil, r.forLoop)
	case r.accept("foreach"):
		r.scoped(nil, r.foreachLoop)
	case r.accept("try"):
		r.scoped(nil, r.try)
	case r.accept("else", "do", "switch", ")", "]", ","):
	default:
		r.accept("case", "default", "catch", "return", "throw")
		r.expression()
		r.close(";")
	}
}

func (r *reader) header() {
	if r.is(r.at, "(") {
		r.list(")")
	}
}

func (r *reader) forLoop() {
	if r.accept("(") {
		if r.is(r.at, "var") {
			r.variables()
		}
		for range 3 {
			r.expression()
			r.accept(";")
		}
		r.accept(")")
	}
	r.statement()
}

func (r *reader) foreachLoop() {
	r.accept("[")
	r.accept("]")
	r.declare(Parameter, "foreach")
	r.header()
	r.statement()
}

func (r *reader) try() {
	if r.accept("(") {
		r.declare(Parameter, "try")
		r.accept(")")
	}
	r.block()
}

// expression reads up to a comma, a closing bracket or the end of the statement.
func (r *reader) expression() {
	for !r.atEndOfBlock() && !r.is(r.at, ";", ",", ")", "]") && !r.atStatement() {
		r.nested(r.operand)
	}
}

func (r *reader) operand() {
	switch kind := r.current().Kind; {
	case kind == lang.LexText, kind == lang.LexCode:
		r.literal()
	case kind == lang.LexPragma:
		r.pragma()
	case r.is(r.at, "("):
		r.list(")")
	case r.is(r.at, "["):
		r.list("]")
	case r.is(r.at, "{"):
		r.scoped(nil, r.block)
	case r.is(r.at, functionWords...):
		r.function(false)
	default:
		r.at++
	}
}

// list reads expressions in brackets, and notes them if they are the arguments of a call.
func (r *reader) list(closer string) {
	c := &call{Span: Span{Start: r.current().End()}, callee: r.at - 1}
	if closer == ")" && (r.lexeme(c.callee).Kind == lang.LexName || r.is(c.callee, "eval")) {
		r.calls = append(r.calls, c)
	}
	for more := true; more; more = r.is(r.at, ",") {
		arg := argument{start: r.current().End()}
		r.at++
		if r.current().Kind == lang.LexName && r.is(r.at+1, ":") {
			arg.name = r.current().Text
		}
		c.args = append(c.args, arg)
		r.expression()
	}
	r.close(closer)
	c.End = r.reached
}

// literal reads a string or the like, or code that stands in one.
func (r *reader) literal() *literal {
	l := &literal{open: r.current()}
	r.literals = append(r.literals, l)
	r.at++
	if l.open.Kind == lang.LexCode {
		r.scoped(nil, r.embeddedCode)
	}
	for r.current().Kind != lang.LexEnd {
		if r.current().Kind == lang.LexKeyword { // an attribute of a template's tag
			r.at++
			r.declare(Parameter, "var")
		} else {
			r.nested(r.operand)
		}
	}
	l.end = r.current()
	r.at = min(r.at+1, len(r.lexemes))
	return l
}

func (r *reader) embeddedCode() {
	for r.statements(); r.accept("}"); {
		r.statements()
	}
	r.reached = r.current().Offset
}
