package syntax

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// A scanner cuts what its expander reads into tokens.
type scanner struct {
	expander
	tok token
}

// next reads a token into s.tok, obeying pragmas and expanding macros.
func (s *scanner) next() {
	for {
		s.skipSpace()
		in := s.in
		s.tok = token{pos: in.pos()}
		piece := s.notePiece(Expansion)
		switch c := in.peek(0); {
		case in.atEnd():
			s.tok.kind = tEOF
		case isLetter(c):
			word := in.word()
			if s.expand(word, s.tok.pos) {
				continue
			}
			s.scanWord(word)
		case isDigit(c):
			s.scanNumber()
		case c == '"' || c == '\'':
			s.tok.kind, s.tok.text = tQuote, in.take(1)
		case c == '$':
			s.scanDollar()
		case c == '#' && isLetter(in.peek(1)):
			if !in.has("#file-as-") {
				piece.setClass(Directive)
			}
			if s.pragma() {
				continue
			}
		default:
			s.scanOperator()
		}
		piece.setClass(s.tok.class())
		return
	}
}

// skipSpace moves past white space, comments and the ends of inner inputs.
func (e *expander) skipSpace() {
	for {
		in, start := e.in, e.in.off
		in.whiteSpace()
		more := e.skipComment() || in.skip("\\\n")
		e.noteGap(start)
		switch {
		case more:
		case in.atEnd() && in != e.floor:
			e.in = in.outer
		default:
			return
		}
	}
}

// skipComment moves past a comment if one comes next.
func (e *expander) skipComment() bool {
	if e.in.comment() {
		return true
	}
	if e.in.has("/*") {
		failAt(e.in.pos(), `this comment is never closed by "*/"`)
	}
	return false
}

// colonFollows reports whether the token after the current word is ":".
func (s *scanner) colonFollows() bool {
	s.skipSpace()
	return s.in.has(":") && !s.in.has("::") && !s.in.has(":=")
}

func (s *scanner) scanWord(word string) {
	t := &s.tok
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
	case word == "_" && (s.in.has(`"`) || s.in.has("'")):
		s.fail(`_"..." is not supported: BOSE leaves out gettext; remove the "_"`)
	default:
		t.kind = tName
	}
}

// scanNumber reads what should be a number, and leaves checking it to number.
func (s *scanner) scanNumber() {
	in := s.in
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
	s.tok.kind, s.tok.text = tNumber, in.text[start:in.off]
}

// number turns the current token into a literal. Sign is "-" or empty.
func (s *scanner) number(pos Pos, sign string) Expr {
	text := s.tok.text
	if strings.Contains(text, "_") {
		s.fail(`%s is not a number; write it without "_"`, s.tok)
	}
	base := 10 // even after a leading 0
	if len(text) > 1 && text[0] == '0' && strings.IndexByte("xXoObB", text[1]) >= 0 {
		base = 0
	}
	n, err := strconv.ParseInt(sign+text, base, 64)
	var lit Expr = &IntLit{Pos: pos, Value: n}
	if err != nil && base == 10 {
		lit = &DecimalLit{Pos: pos, Value: sign + text}
		_, err = strconv.ParseFloat(text, 64)
		if errors.Is(err, strconv.ErrRange) {
			err = nil // only the spelling matters
		}
	}
	if errors.Is(err, strconv.ErrRange) {
		s.fail("the number %s does not fit in 64 bits; put it in quotes if it is an id", s.tok)
	} else if err != nil {
		s.fail("%s is not a number, and a name cannot begin with a digit", s.tok)
	}
	s.next()
	return lit
}

func (s *scanner) scanDollar() {
	in := s.in
	start := in.off
	in.off++
	if !in.skip("[") && !in.skip("]") && !in.skip("#") && captureName(in) == "" {
		s.fail(`"$" marks a variable only inside a string; here, write the name without it`)
	}
	s.tok.kind, s.tok.text = tDollar, in.text[start:in.off]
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

func (s *scanner) scanOperator() {
	in := s.in
	n := 1
	for n < longestOperator && strings.IndexByte("=<>+-*/%!~:&|)", in.peek(n)) >= 0 {
		n++
	}
	switch {
	case in.has("~<>"), in.has("~<:>"), in.has("~<<"), in.has("~>>"), in.has("=>>"):
		n = 1 // a template or a here-document follows
	case in.has("==="), in.has("!=="):
		s.fail(`there is no %q; compare numbers with "==", text with "~==" and identity with "^=="`, in.rest()[:3])
	}
	for ; n > 0; n-- {
		if t, ok := operators[in.rest()[:n]]; ok {
			t.pos, t.text = s.tok.pos, in.take(n)
			s.tok = t
			return
		}
	}
	s.failCharacter()
}

func (s *scanner) failCharacter() {
	r, _ := utf8.DecodeRuneInString(s.in.rest())
	switch narrow := width.LookupRune(r).Narrow(); {
	case r == '&' || r == '|' || r == '^':
		s.fail("there is no operator %q; use &&, ||, or bits_and, bits_or and bits_xor", string(r))
	case narrow > ' ' && narrow < utf8.RuneSelf:
		s.fail("unexpected full-width %q; write %q", string(r), string(narrow))
	case r == '`' || unicode.In(r, unicode.Pi, unicode.Pf):
		s.fail(`unexpected %q; a string is written between plain quotes, " or '`, string(r))
	case unicode.IsLetter(r):
		s.fail(`unexpected %q; a name has only ASCII letters, digits and "_", and other text needs quotes`, string(r))
	}
	s.fail("unexpected character %q (%U); remove it, or put it in a string", string(r), r)
}

// fail reports a fault at the current token.
func (s *scanner) fail(format string, args ...any) {
	failAt(s.tok.pos, format, args...)
}

func (s *scanner) failExpected(what string) {
	s.fail("expected %s, found %s", what, s.tok)
}

// accept moves past the current token if it is of kind k.
func (s *scanner) accept(k kind) bool {
	if s.tok.kind != k {
		return false
	}
	s.next()
	return true
}

// expect moves past a token of kind k, which the message would call what.
func (s *scanner) expect(k kind, what string) {
	if !s.accept(k) {
		s.failExpected(what)
	}
}

// atClose checks that the current token is the bracket that closes open.
func (s *scanner) atClose(closer kind, open token) {
	if s.tok.kind == closer {
		return
	}
	if s.tok.kind == tEOF {
		failAt(open.pos, "this %q is never closed by %q", open.text, string(rune(closer)))
	}
	s.failExpected(fmt.Sprintf("%q to close the %q of line %d", string(rune(closer)), open.text, open.pos.Line()))
}

// closing moves past the bracket that closes open.
func (s *scanner) closing(closer kind, open token) {
	s.atClose(closer, open)
	s.next()
}

// within runs parse on another input, then goes back to where it was.
func (s *scanner) within(in *input, parse func()) {
	outer, floor, tok := s.in, s.floor, s.tok
	s.push(in, tok.pos)
	s.floor = in
	parse()
	s.in, s.floor, s.tok = outer, floor, tok
}
