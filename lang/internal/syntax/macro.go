package syntax

import (
	"slices"
	"strings"
)

// An expander chooses the text that is read next: the script, a macro's body or
// an included file. It keeps the whole within the limit on size.
type expander struct {
	opts Options

	in     *input  // what is being read
	floor  *input  // the input whose end is the end of the text, for now
	budget int     // bytes that files and macros may still add
	inText int     // how many strings and templates stand around the code that is being read
	layout *layout // nil unless the text is to be formatted

	macros   map[string]*macro
	files    []*File
	read     map[fileKey]*File
	embedded map[*File]map[string]*input
}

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
func (e *expander) define() {
	in := e.in
	name := e.macroName("#define")
	m := &macro{hasParams: in.skip("(")}
	for in.blanks(); m.hasParams && !in.skip(")"); in.blanks() {
		if len(m.params) > 0 && !in.skip(",") {
			failAt(in.pos(), `expected "," or ")" after the macro's parameter`)
		}
		if len(m.params) == maxMacroParams {
			failAt(in.pos(), "a macro may have at most %d parameters", maxMacroParams)
		}
		m.params = append(m.params, e.macroName(`"(" or ","`))
	}
	start := in.off
	for strings.HasSuffix(in.restOfLine(), `\`) && in.has("\n") {
		in.off++
	}
	m.body = in.slice(start, in.off)
	e.macros[name] = m
}

func (e *expander) macroName(after string) string {
	e.in.blanks()
	if !isLetter(e.in.peek(0)) {
		failAt(e.in.pos(), "expected a name after %s", after)
	}
	return e.in.word()
}

// expand switches the input to what the word just read stands for, if anything.
func (e *expander) expand(word string, pos Pos) bool {
	in := e.expansion(word, pos)
	if in != nil {
		e.charge(in, pos)
		e.push(in, pos)
	}
	return in != nil
}

// expansion returns what the word just read stands for, or nil. It reads the
// arguments of a macro that has parameters.
func (e *expander) expansion(word string, pos Pos) *input {
	outer := e.in.call
	if outer != nil {
		if i := slices.Index(outer.macro.params, word); i >= 0 {
			arg := *outer.args[i]
			return &arg
		}
	}
	m := e.macros[word]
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
		call.depth = outer.depth + 1
		if call.depth >= maxMacroDepth {
			failAt(pos, "macros are nested more than %d deep here; use a function", maxMacroDepth)
		}
	}
	if m.hasParams {
		if !e.argumentsFollow() {
			return nil
		}
		call.args = e.macroArguments(word, m, pos)
	}
	body := *m.body
	body.call = call
	return &body
}

// argumentsFollow moves past a "(" if that comes next, be it after the end of
// the macro that gave the name.
func (e *expander) argumentsFollow() bool {
	for in := e.in; ; in = in.outer {
		ahead := *in
		ahead.whiteSpace()
		if ahead.skip("(") {
			in.off, e.in = ahead.off, in
			return true
		}
		if !ahead.atEnd() || in == e.floor {
			return false
		}
	}
}

// macroArguments splits the text up to the closing ")" at its outermost commas.
func (e *expander) macroArguments(name string, m *macro, pos Pos) []*input {
	in := e.in
	if len(m.params) == 0 {
		in.whiteSpace()
		if in.skip(")") {
			return nil
		}
	}
	var args []*input
	start, depth := in.off, 0
	var inQuote byte
	for !in.atEnd() {
		if inQuote == 0 && e.skipComment() {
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
				failAt(pos, "wrong number of arguments for the macro %s(%s)", name, strings.Join(m.params, ", "))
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
	failAt(pos, `the arguments of the macro %s are never closed by ")"`, quote(name))
	return nil
}

// push makes in the input, until it ends.
func (e *expander) push(in *input, pos Pos) {
	in.outer, in.depth = e.in, e.in.depth+1
	if in.depth > e.opts.MaxNesting {
		failAt(pos, "macros and files are nested more than %d deep here, the limit", e.opts.MaxNesting)
	}
	e.in = in
}

// charge counts text that a macro or file adds against the script's size.
func (e *expander) charge(in *input, pos Pos) {
	e.budget -= len(in.rest())
	if e.budget < 0 {
		failAt(pos, "with its macros and files, the script passes the limit of %d bytes here; use functions for what repeats", e.opts.MaxSize)
	}
}
