package syntax

import (
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/lang/internal/pattern"
)

const matchFlags = "gimsxRASNPIEL"

// match parses "=~" or "!~" and the pattern after it.
func (p *parser) match(subject Expr) Expr {
	op := p.tok
	m := &Match{Pos: op.pos, X: subject, Negate: op.text == "!~"}
	verb, closer := p.patternOpening()
	in, pos := p.in, p.tok.pos
	m.Pattern = p.patternText(pos, closer)
	if verb == "s" {
		b := &textBuilder{pos: in.pos()}
		if !p.escapedText(b, closer) {
			failAt(pos, "the replacement of this pattern is never closed by %q", string(closer))
		}
		m.Replace = b.expr()
	}
	m.Flags = p.flags(verb != "")
	p.checkPattern(m)
	p.next()
	if verb == "e" {
		m.Replace = p.exprFrom(precCat)
		if p.tok.kind == '?' || p.tok.kind == tOperator && p.tok.precedence() == precCompare {
			p.fail("it is unclear whether %s belongs to the replacement of e///; add parentheses", p.tok)
		}
	}
	if verb != "" && !strings.Contains(m.Flags, "R") && !isTarget(subject) {
		failAt(op.pos, "%s/// changes its left side, which is no variable; add the flag R to get the changed text instead", verb)
	}
	return m
}

// patternOpening reads "/", or "s" or "e" and a delimiter.
func (p *parser) patternOpening() (verb string, closer byte) {
	for {
		in, start := p.in, p.in.off
		in.whiteSpace() // but no comment, since "//" is the empty pattern
		p.noteGap(start)
		p.notePiece(Word)
		p.tok.pos = in.pos()
		if in.atEnd() && in != p.floor {
			p.in = in.outer
			continue
		}
		if in.skip("/") {
			return "", '/'
		}
		verb = in.word()
		if (verb == "s" || verb == "e") && strings.IndexByte("/,:!#%|@=+*^~&", in.peek(0)) >= 0 {
			return verb, in.take(1)[0]
		}
		if !p.expand(verb, p.tok.pos) {
			p.fail("expected /pattern/, s/pattern/text/ or e/pattern/; for a pattern held in a variable, write /$name/")
		}
	}
}

// patternText reads a pattern up to and including closer. Its backslashes stay,
// and a "$" that begins no name, number or "${" is an anchor.
func (p *parser) patternText(pos Pos, closer byte) Expr {
	in := p.in
	b := &textBuilder{pos: pos}
	for {
		switch c := in.peek(0); {
		case in.atEnd():
			failAt(pos, "this pattern is never closed by %q", string(closer))
		case c == closer:
			in.off++
			return b.expr()
		case c == '\\' && len(in.rest()) > 1:
			b.write(in.take(2))
		case c == '$' && (isWordByte(in.peek(1)) || in.peek(1) == '{' || in.peek(1) == '$'):
			p.substitution(b)
		default:
			b.write(in.take(1))
		}
	}
}

func (p *parser) flags(replaces bool) string {
	in := p.in
	pos, flags := in.pos(), ""
	for isWordByte(in.peek(0)) {
		at, flag := in.pos(), in.take(1)
		if !strings.Contains(matchFlags, flag) {
			failAt(at, `unknown pattern flag %q; the flags are %s, and a "/" inside a pattern is written "\/"`, flag, matchFlags)
		}
		if !strings.Contains(flags, flag) {
			flags += flag
		}
	}
	switch {
	case replaces && strings.ContainsAny(flags, "AS"):
		failAt(pos, "the flags A and S go with a plain match, not with a replacement")
	case !replaces && strings.Contains(flags, "R"):
		failAt(pos, "the flag R goes with s/// or e///, not with a plain match")
	case strings.Contains(flags, "A") && strings.Contains(flags, "S"):
		failAt(pos, "a match gives either the matches (flag A) or the pieces between them (flag S), not both")
	}
	return flags
}

// groupName finds the named groups in a part of a pattern.
var groupName = lazy.Regexp(`\(\?P?[<']([A-Za-z_]\w*)[>']`)

// checkPattern compiles a constant pattern, and lists the names for flag I.
func (p *parser) checkPattern(m *Match) {
	var names []string
	switch x := m.Pattern.(type) {
	case *StringLit:
		re, err := pattern.Compile(x.Value, pattern.ParseFlags(m.Flags))
		if err != nil {
			failAt(x.Pos, "%v", err)
		}
		names = re.Names()
	case *Concat:
		for _, part := range x.Parts {
			if lit, ok := part.(*StringLit); ok {
				for _, group := range groupName().FindAllStringSubmatch(lit.Value, -1) {
					names = append(names, group[1])
				}
			}
		}
	}
	if !strings.Contains(m.Flags, "I") {
		return
	}
	for _, name := range names {
		if name != "" {
			m.Imports = append(m.Imports, &Ident{Pos: m.Pos, Name: name})
		}
	}
}
