package syntax

import (
	"strconv"
	"strings"
)

// A textBuilder collects constant text and substitutions into one expression.
type textBuilder struct {
	pos   Pos
	parts []Expr
	text  strings.Builder // what follows the parts
}

func (b *textBuilder) write(s string) { b.text.WriteString(s) }

func (b *textBuilder) add(x Expr) {
	b.flush()
	b.parts = append(b.parts, x)
}

func (b *textBuilder) flush() {
	if b.text.Len() > 0 {
		b.parts = append(b.parts, &StringLit{Pos: b.pos, Value: b.text.String()})
		b.text.Reset()
	}
}

func (b *textBuilder) empty() bool { return len(b.parts) == 0 && b.text.Len() == 0 }

func (b *textBuilder) expr() Expr {
	if len(b.parts) == 0 {
		return &StringLit{Pos: b.pos, Value: b.text.String()}
	}
	b.flush()
	return &Concat{Pos: b.pos, Parts: b.parts}
}

// quoted parses one string literal, or several that stand side by side.
func (p *parser) quoted() Expr {
	b := &textBuilder{pos: p.tok.pos}
	for p.tok.kind == tQuote {
		open := p.tok
		if !p.escapedText(b, open.text[0]) {
			failAt(open.pos, "this string is never closed by %s", open.text)
		}
		p.next()
	}
	return b.expr()
}

// escapedText reads text with escapes and substitutions, up to and including
// closer. It reports whether it found that.
func (p *parser) escapedText(b *textBuilder, closer byte) bool {
	in := p.in
	for {
		b.write(in.span(func(c byte) bool { return c != closer && c != '\\' && c != '$' }))
		switch {
		case in.atEnd():
			return false
		case in.peek(0) == closer:
			in.off++
			return true
		case in.peek(1) == closer: // an escaped closer, or a "$" at the end
			in.skip(`\`)
			b.write(in.take(1))
		case in.has("$"):
			p.substitution(b)
		default:
			b.write(escape(in))
		}
	}
}

// escape reads a backslash and what it escapes. One that begins no escape of
// C's stands for itself, so that "\d" can go into a pattern.
func escape(in *input) string {
	in.off++
	const letters, values = `abefnrtv\$?"'`, "\a\b\x1b\f\n\r\t\v\\$?\"'"
	if i := strings.IndexByte(letters, in.peek(0)); i >= 0 {
		in.off++
		return values[i : i+1]
	}
	if in.skip("\n") {
		return ""
	}
	if n, ok := escapedNumber(in, "", 8, 1, 3); ok && n <= 0xff {
		return string([]byte{byte(n)})
	} else if ok {
		return string(rune(n))
	}
	if n, ok := escapedNumber(in, "x", 16, 1, 2); ok {
		return string([]byte{byte(n)})
	}
	if n, ok := escapedNumber(in, "u", 16, 4, 4); ok {
		return string(rune(n))
	}
	if n, ok := escapedNumber(in, "U", 16, 8, 8); ok {
		return string(rune(n))
	}
	return `\`
}

// escapedNumber reads prefix and as many digits as it may, or else nothing.
func escapedNumber(in *input, prefix string, base, fewest, most int) (uint64, bool) {
	digits, ok := strings.CutPrefix(in.rest(), prefix)
	for size := min(most, len(digits)); ok && size >= fewest; size-- {
		if n, err := strconv.ParseUint(digits[:size], base, 31); err == nil {
			in.off += len(prefix) + size
			return n, true
		}
	}
	return 0, false
}

// substitution reads a "$" form. A "$" that begins none stands for itself.
func (p *parser) substitution(b *textBuilder) {
	in := p.in
	pos := in.pos()
	in.off++
	switch c := in.peek(0); {
	case c == '$' || c == ':':
		b.write(in.take(1))
	case c == '[':
		if in.until("]") == nil {
			failAt(pos, `this "$[" comment is never closed by "]"; for a dollar sign, write "$$"`)
		}
	case c == '{':
		p.embeddedCode(token{pos: pos, text: "${"}, '}', func() { b.add(p.expr()) })
	case c == '(':
		p.embeddedCode(token{pos: pos, text: "$("}, ')', func() { b.add(p.inline(pos)) })
	case isLetter(c):
		b.add(p.dottedVariable())
	default:
		if name := captureName(in); name != "" {
			b.add(&Capture{Pos: pos, Name: name})
		} else {
			b.write("$")
		}
	}
}

// embeddedCode parses the code between a pair of brackets in text.
func (p *parser) embeddedCode(open token, closer kind, parse func()) {
	in, floor := p.in, p.floor
	p.floor = in
	p.inText++
	in.off++
	p.next()
	parse()
	p.atClose(closer, open)
	if p.in != in {
		p.fail("a macro may not close a %q that it did not open", open.text)
	}
	p.floor = floor
	p.inText--
}

func (p *parser) inline(pos Pos) Expr {
	x := &Inline{Pos: pos}
	p.sealed(func() { x.Body = p.plainStatements(nil) })
	return x
}

// dottedVariable reads the name.member.member after a "$".
func (p *parser) dottedVariable() Expr {
	in := p.in
	pos := in.pos()
	p.tok.pos = pos
	defer p.leave(p.enter())
	name := in.word()
	var x Expr = &Ident{Pos: pos, Name: name}
	if name == "this" {
		x = &This{Pos: pos}
	} else if m := p.macros[name]; m == nil || !m.hasParams {
		if text := p.expansion(name, pos); text != nil {
			p.charge(text, pos)
			x = p.wholeExpr(text)
		}
	}
	for in.has(".") && isLetter(in.peek(1)) {
		p.deepen()
		in.off++
		x = &Member{Pos: in.pos(), X: x, Name: in.word()}
	}
	return x
}

// wholeExpr parses all of in as one expression.
func (p *parser) wholeExpr(in *input) (x Expr) {
	p.within(in, func() {
		p.next()
		x = p.expr()
		if p.tok.kind != tEOF {
			p.failExpected("the end of the expression")
		}
	})
	return x
}

// hereDocument parses what follows "<<" or ">>".
func (p *parser) hereDocument() Expr {
	in, open := p.in, p.tok
	word := in.word()
	mode := &textMode{indented: in.skip(":"), literal: open.text == ">"}
	in.blanks()
	if word == "" || !in.skip("\n") {
		p.fail("a here-document begins with %s%[1]sWORD and the end of the line", open.text)
	}
	body := in.linesUntil(word)
	if body == nil {
		p.fail("this here-document is never closed by a line with %s", quote(word))
	}
	b := &textBuilder{pos: open.pos}
	p.within(body, func() {
		for !body.atEnd() {
			p.textPiece(b, mode)
		}
	})
	p.next()
	return b.expr()
}

// A textMode tells how to read a here-document or template, which have no
// escapes, and where in a line the reading is.
type textMode struct {
	indented bool // only what follows a line's colon is laid out as written
	literal  bool // no substitutions
	line     lineState
}

type lineState uint8

const (
	inMargin   lineState = iota // nothing but blanks and tags so far
	afterColon                  // all is kept, the newline too
	noColon                     // the blanks at the end and the newline are dropped
)

// textPiece reads some text: at least a byte, but no "<" other than the first.
func (p *parser) textPiece(b *textBuilder, mode *textMode) {
	in := p.in
	if mode.indented && mode.line != afterColon {
		if blanks := in.blanks(); blanks != "" {
			if mode.line == noColon && !in.has("\n") && !in.has("</") {
				b.write(blanks)
			}
			return
		}
		switch {
		case in.skip("\n"):
			mode.line = inMargin
			return
		case mode.line == inMargin && in.skip(":"):
			in.skip(" ")
			mode.line = afterColon
			return
		case mode.literal || !in.has("$["):
			mode.line = noColon
		}
	}
	switch {
	case in.has("$") && !mode.literal:
		p.substitution(b)
	case in.has("\n"):
		b.write(in.take(1))
		mode.line = inMargin
	default:
		b.write(in.take(1))
	}
}
