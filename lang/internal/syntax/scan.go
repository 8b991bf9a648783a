package syntax

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// next reads a token into p.tok, obeying pragmas and expanding macros.
func (p *parser) next() {
	for {
		p.skipSpace()
		in := p.in
		p.tok = token{pos: in.pos()}
		switch c := in.peek(0); {
		case in.atEnd():
			p.tok.kind = tEOF
		case isLetter(c):
			word := in.word()
			if p.expand(word, p.tok.pos) {
				continue
			}
			p.scanWord(word)
		case isDigit(c):
			p.scanNumber()
		case c == '"' || c == '\'':
			p.tok.kind, p.tok.text = tQuote, in.take(1)
		case c == '$':
			p.scanDollar()
		case c == '#' && isLetter(in.peek(1)):
			if p.pragma() {
				continue
			}
		default:
			p.scanOperator()
		}
		return
	}
}

// skipSpace moves past white space, comments and the ends of inner inputs.
func (p *parser) skipSpace() {
	for {
		in := p.in
		in.whiteSpace()
		switch {
		case in.atEnd() && in != p.floor:
			p.in = in.outer
		case p.skipComment(), in.skip("\\\n"):
		default:
			return
		}
	}
}

// skipComment moves past a comment if one comes next.
func (p *parser) skipComment() bool {
	if p.in.comment() {
		return true
	}
	if p.in.has("/*") {
		p.failAt(p.in.pos(), `this comment is never closed by "*/"`)
	}
	return false
}

// colonFollows reports whether the token after the current word is ":".
func (p *parser) colonFollows() bool {
	p.skipSpace()
	return p.in.has(":") && !p.in.has("::") && !p.in.has(":=")
}

func (p *parser) scanWord(word string) {
	t := &p.tok
	t.text = word
	switch {
	case word == "and":
		t.kind, t.op = tOperator, And
	case word == "or":
		t.kind, t.op = tOperator, Or
	case word == "not":
		t.kind = '!'
	case isKeyword(word):
		t.kind = tKeyword
	case word == "_" && (p.in.has(`"`) || p.in.has("'")):
		p.fail(`_"..." is not supported: BOSE leaves out gettext; remove the "_"`)
	default:
		t.kind = tName
	}
}

// scanNumber reads what should be a number, and leaves checking it to number.
func (p *parser) scanNumber() {
	in := p.in
	start := in.off
	in.span(isDigit)
	// The dot of 2.*x belongs to the operator.
	if in.has(".") && (isDigit(in.peek(1)) || strings.IndexByte(" \n;,)]}", in.peek(1)) >= 0) {
		in.off++
		in.span(isDigit)
	}
	if in.skip("e") || in.skip("E") {
		_ = in.skip("+") || in.skip("-")
	}
	in.word()
	p.tok.kind, p.tok.text = tNumber, in.text[start:in.off]
}

// number turns the current token into a literal. Sign is "-" or empty.
func (p *parser) number(pos Pos, sign string) Expr {
	text := p.tok.text
	if strings.Contains(text, "_") {
		p.fail(`%s is not a number; write it without "_"`, p.tok)
	}
	base := 10 // even after a leading 0
	if len(text) > 1 && text[0] == '0' && strings.IndexByte("xXoObB", text[1]) >= 0 {
		base = 0
	}
	n, err := strconv.ParseInt(sign+text, base, 64)
	var lit Expr = &IntLit{Pos: pos, Value: n}
	if err != nil && base == 10 {
		lit = &DecimalLit{Pos: pos, Value: sign + text}
		if _, err = strconv.ParseFloat(text, 64); errors.Is(err, strconv.ErrRange) {
			err = nil // only the spelling matters
		}
	}
	if errors.Is(err, strconv.ErrRange) {
		p.fail("the number %s does not fit in 64 bits; put it in quotes if it is an id", p.tok)
	} else if err != nil {
		p.fail("%s is not a number, and a name cannot begin with a digit", p.tok)
	}
	p.next()
	return lit
}

func (p *parser) scanDollar() {
	in := p.in
	start := in.off
	in.off++
	if !in.skip("[") && !in.skip("]") && !in.skip("#") && captureName(in) == "" {
		p.fail(`"$" marks a variable only inside a string; here, write the name without it`)
	}
	p.tok.kind, p.tok.text = tDollar, in.text[start:in.off]
}

// captureName reads what follows the "$" of a capture. If no capture comes
// next, it reads nothing and returns "".
func captureName(in *input) string {
	switch c := in.peek(0); {
	case isDigit(c):
		digits := in.span(isDigit)
		return digits[len(digits)-max(1, len(strings.TrimLeft(digits, "0"))):]
	case c == '-' || c == '+':
		return in.take(1)
	case c == '<' && isLetter(in.peek(1)):
		start := in.off
		in.off++
		if name := in.word(); in.skip(">") {
			return name
		}
		in.off = start
	}
	return ""
}

func (p *parser) scanOperator() {
	in := p.in
	n := 1
	for n < longestOperator && strings.IndexByte("=<>+-*/%!~:&|)", in.peek(n)) >= 0 {
		n++
	}
	switch {
	case in.has("~<>"), in.has("~<:>"), in.has("~<<"), in.has("~>>"), in.has("=>>"):
		n = 1 // a template or a here-document follows
	case in.has("==="), in.has("!=="):
		p.fail(`there is no %q; compare numbers with "==", text with "~==" and identity with "^=="`, in.rest()[:3])
	}
	for ; n > 0; n-- {
		if t, ok := operators[in.rest()[:n]]; ok {
			t.pos, t.text = p.tok.pos, in.take(n)
			p.tok = t
			return
		}
	}
	p.failCharacter()
}

func (p *parser) failCharacter() {
	r, _ := utf8.DecodeRuneInString(p.in.rest())
	switch narrow := width.LookupRune(r).Narrow(); {
	case r == '&' || r == '|' || r == '^':
		p.fail("there is no operator %q; use &&, ||, or bits_and, bits_or and bits_xor", string(r))
	case narrow > ' ' && narrow < utf8.RuneSelf:
		p.fail("unexpected full-width %q; write %q", string(r), string(narrow))
	case r == '`' || unicode.In(r, unicode.Pi, unicode.Pf):
		p.fail(`unexpected %q; a string is written between plain quotes, " or '`, string(r))
	case unicode.IsLetter(r):
		p.fail(`unexpected %q; a name has only ASCII letters, digits and "_", and other text needs quotes`, string(r))
	}
	p.fail("unexpected character %q (%U); remove it, or put it in a string", string(r), r)
}
