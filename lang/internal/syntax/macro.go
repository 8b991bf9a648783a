package syntax

import (
	"slices"
	"strings"
)

// These keep the work for each name small, however macros are combined.
const (
	maxMacroDepth  = 100
	maxMacroParams = 100
)

// A macro is what #define made. Using it switches the input to its body, where
// the name of a parameter in turn switches the input to the argument.
type macro struct {
	hasParams bool
	params    []string
	body      *input
}

// A macroCall is one use of a macro.
type macroCall struct {
	macro *macro
	args  []*input
	pos   Pos
	outer *macroCall // the call in whose body this one was written
	depth int
}

// define reads the rest of a #define line.
func (p *parser) define() {
	in := p.in
	name := p.macroName("#define")
	m := &macro{hasParams: in.skip("(")}
	for in.blanks(); m.hasParams && !in.skip(")"); in.blanks() {
		if len(m.params) > 0 && !in.skip(",") {
			p.failAt(in.pos(), `expected "," or ")" after the macro's parameter`)
		}
		if len(m.params) == maxMacroParams {
			p.failAt(in.pos(), "a macro may have at most %d parameters", maxMacroParams)
		}
		m.params = append(m.params, p.macroName(`"(" or ","`))
	}
	start := in.off
	for strings.HasSuffix(in.restOfLine(), `\`) && in.has("\n") {
		in.off++
	}
	m.body = in.slice(start, in.off)
	if p.macros == nil {
		p.macros = map[string]*macro{}
	}
	p.macros[name] = m
}

func (p *parser) macroName(after string) string {
	p.in.blanks()
	if !isLetter(p.in.peek(0)) {
		p.failAt(p.in.pos(), "expected a name after %s", after)
	}
	return p.in.word()
}

// expand switches the input to what the word just read stands for, if anything.
func (p *parser) expand(word string, pos Pos) bool {
	in := p.expansion(word, pos)
	if in != nil {
		p.charge(in, pos)
		p.push(in, pos)
	}
	return in != nil
}

// expansion returns what the word just read stands for, or nil. It reads the
// arguments of a macro that has parameters.
func (p *parser) expansion(word string, pos Pos) *input {
	outer := p.in.call
	if outer != nil {
		if i := slices.Index(outer.macro.params, word); i >= 0 {
			arg := *outer.args[i]
			return &arg
		}
	}
	m := p.macros[word]
	if m == nil {
		return nil
	}
	for c := outer; c != nil; c = c.outer {
		if c.macro == m {
			return nil // as in C, a macro's name is a plain name inside it
		}
	}
	call := &macroCall{macro: m, pos: pos, outer: outer}
	if outer != nil {
		if call.depth = outer.depth + 1; call.depth >= maxMacroDepth {
			p.failAt(pos, "macros are nested more than %d deep here; use a function", maxMacroDepth)
		}
	}
	if m.hasParams {
		if !p.argumentsFollow() {
			return nil
		}
		call.args = p.macroArguments(word, m, pos)
	}
	body := *m.body
	body.call = call
	return &body
}

// argumentsFollow moves past a "(" if that comes next, be it after the end of
// the macro that gave the name.
func (p *parser) argumentsFollow() bool {
	for in := p.in; ; in = in.outer {
		ahead := *in
		ahead.whiteSpace()
		if ahead.skip("(") {
			in.off, p.in = ahead.off, in
			return true
		}
		if !ahead.atEnd() || in == p.floor {
			return false
		}
	}
}

// macroArguments splits the text up to the closing ")" at its outermost commas.
func (p *parser) macroArguments(name string, m *macro, pos Pos) []*input {
	in := p.in
	if len(m.params) == 0 {
		if in.whiteSpace(); in.skip(")") {
			return nil
		}
	}
	var args []*input
	start, depth := in.off, 0
	var inQuote byte
	for !in.atEnd() {
		if inQuote == 0 && p.skipComment() {
			continue
		}
		switch c := in.take(1)[0]; {
		case c == '\\' && !in.atEnd():
			in.off++
		case inQuote != 0:
			if c == inQuote {
				inQuote = 0
			}
		case c == '"' || c == '\'':
			inQuote = c
		case depth == 0 && (c == ',' || c == ')'):
			args = append(args, in.slice(start, in.off-1))
			start = in.off
			if len(args) > len(m.params) || c == ')' && len(args) < len(m.params) {
				p.failAt(pos, "wrong number of arguments for the macro %s(%s)", name, strings.Join(m.params, ", "))
			}
			if c == ')' {
				return args
			}
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		}
	}
	p.failAt(pos, `the arguments of the macro %s are never closed by ")"`, quote(name))
	return nil
}

// push makes in the input, until it ends.
func (p *parser) push(in *input, pos Pos) {
	in.outer, in.depth = p.in, p.in.depth+1
	if in.depth > p.opts.MaxNesting {
		p.failAt(pos, "macros and files are nested more than %d deep here, the limit", p.opts.MaxNesting)
	}
	p.in = in
}

// charge counts text that a macro or file adds against the script's size.
func (p *parser) charge(in *input, pos Pos) {
	if p.budget -= len(in.rest()); p.budget < 0 {
		p.failAt(pos, "with its macros and files, the script passes the limit of %d bytes here; use functions for what repeats", p.opts.MaxSize)
	}
}
