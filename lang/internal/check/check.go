// Package check finds the mistakes in a script that the compiler lets pass.
//
// An error is sure to fail when the script gets there: a call that does not fit its
// built-in, or literal code that does not compile. A warning is only likely to be a
// mistake. Stored versions are never checked, so a new check cannot stop a process.
package check

import (
	"maps"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// Script compiles a script, and adds what the checks find to the result. host,
// unless it is nil, is shown each call of a built-in that fits its description.
func Script(name, src string, options compile.Options, host func(*Call)) compile.Result {
	c := &checker{options: options, host: host}
	c.run(name, src)
	return c.Result
}

// A checker checks one script, or one literal text that a script runs as code.
type checker struct {
	compile.Result
	options compile.Options
	host    func(*Call)
	usage   usage
	depth   int // how many texts stand around this one
}

// maxTextDepth bounds how deep code inside code is checked. Each level is compiled again.
const maxTextDepth = 4

func (c *checker) run(name, src string) {
	c.Result = compile.Script(name, src, c.options)
	if c.Program == nil {
		return
	}
	c.usage = newUsage(c.Program)
	syntax.WalkBlocks(c.Program.Body, c.visit, c.block)
	if len(c.Errors) > 0 {
		c.Unit = nil
	}
}

func (c *checker) refuse(at syntax.Node, message string) {
	if len(c.Errors) < syntax.MaxErrors {
		c.Errors = append(c.Errors, syntax.Errorf(at.Position(), "%s", message))
	}
}

func (c *checker) warn(at syntax.Node, message string) {
	if len(c.Warnings) < compile.MaxWarnings {
		c.Warnings = append(c.Warnings, syntax.Errorf(at.Position(), "%s", message))
	}
}

func (c *checker) visit(n syntax.Node) bool {
	c.usage.note(n)
	switch n := n.(type) {
	case *syntax.Call:
		c.call(n)
	case *syntax.Eval:
		c.code(n.Text, "in the text of eval", true)
	}
	return true
}

func (c *checker) block(body []syntax.Stmt, walk func()) {
	unused := c.usage.unusedIn(body, walk)
	if len(c.Program.Errors) > 0 { // the statements that were left out may hold uses and labels
		return
	}
	for _, v := range unused {
		if c.depth == 0 { // what a text declares may be for the code around it
			c.warn(v, "the variable "+v.Name+" is never used; remove it, or begin its name with _")
		}
	}
	if s := firstUnreachable(body); s != nil {
		c.warn(s, "this code can never be reached")
	}
}

// code checks an expression that a script runs as code. Its findings start with
// where. seesScope says that the code can use the script's variables and no others.
func (c *checker) code(x syntax.Expr, where string, seesScope bool) {
	c.usage.noteCode(x)
	text, isConstant := constant(x)
	if !isConstant || c.depth == maxTextDepth {
		return
	}
	inner := &checker{options: c.options, host: c.host, depth: c.depth + 1}
	inner.options.Syntax = syntax.Options{MaxSize: c.options.Syntax.MaxSize, MaxNesting: c.options.Syntax.MaxNesting}
	maps.Copy(c.Declared, c.options.Around)
	inner.options.Around = c.Declared
	inner.run(compile.TextName, text)
	for _, e := range inner.Errors {
		c.refuse(placeIn(x, text, e), where+": "+e.Msg)
	}
	for _, w := range inner.Warnings {
		if seesScope && len(c.Program.Errors) == 0 {
			c.warn(placeIn(x, text, w), where+": "+w.Msg)
		}
	}
}

// placeIn gives the place in the script of a finding in the text of the literal x.
// Where escapes make that hard to tell, it is the start of the literal.
func placeIn(x syntax.Expr, text string, found *syntax.Error) syntax.Pos {
	pos := x.Position()
	const opening = 64 // the most that stands before the text, as in "<<WORD"
	source := pos.File.Text[pos.Offset:min(len(pos.File.Text), pos.Offset+2*len(text)+opening)]
	parsed := found.Pos.File.Text
	lineStart := strings.LastIndexByte(parsed[:found.Pos.Offset], '\n') + 1
	line, _, _ := strings.Cut(parsed[lineStart:], "\n")
	if at := strings.Index(source, line); at >= 0 && line != "" {
		pos.Offset += at + found.Pos.Offset - lineStart
	}
	return pos
}

// constant gives the text of a literal, or of literals that are joined.
func constant(x syntax.Expr) (string, bool) {
	switch x := x.(type) {
	case *syntax.StringLit:
		return x.Value, true
	case *syntax.IntLit:
		return strconv.FormatInt(x.Value, 10), true
	case *syntax.Concat:
		var joined strings.Builder
		for _, part := range x.Parts {
			text, ok := constant(part)
			if !ok {
				return "", false
			}
			joined.WriteString(text)
		}
		return joined.String(), true
	}
	return "", false
}
