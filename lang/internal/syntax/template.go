package syntax

import (
	"slices"
	"strings"
)

// A template is parsed as a list of statements that begins in text. Text is a
// statement that runs from "?>" to "<?spl" or to a closing tag. That is what
// lets a brace open in one <?spl ?> and close in a later one.

// templateLit parses what follows "<>" or "<:>".
func (p *parser) templateLit(mode *textMode) Expr {
	open, floor := p.tok, p.floor
	open.text = "template"
	p.floor = p.in
	x := p.templateBody(mode, open, "</>")
	p.floor = floor
	p.next()
	return x
}

// templateBody parses text up to the tag closer as a template of its own.
func (p *parser) templateBody(mode *textMode, open token, closer string) Expr {
	x := &Template{Pos: open.pos}
	p.inText++
	p.sealed(func() {
		p.template = mode
		x.Body = p.tagBody(open, closer)
	})
	p.inText--
	return x
}

// tagBody parses text up to the tag closer, or to the end if that is empty.
func (p *parser) tagBody(open token, closer string) []Stmt {
	defer p.leave(p.enter())
	body := p.plainStatements(p.templateText(nil))
	switch {
	case p.tok.text == closer:
	case p.tok.kind == tEOF || p.tok.text == "</>" && closer != "":
		failAt(open.pos, "this %s is never closed by %q", open.text, closer)
	case closer == "":
		p.fail("%s closes nothing", p.tok)
	default:
		p.failExpected(quote(closer))
	}
	return body
}

// templateText parses text, and the tags that open in it. The current token is
// then the first of some code, a closing tag, or the end.
func (p *parser) templateText(list []Stmt) []Stmt {
	in := p.in
	if p.template == nil || in != p.floor {
		p.fail(`"?>" goes back to a template's text, which it cannot do from here`)
	}
	for {
		b := &textBuilder{pos: in.pos()}
		for !in.atEnd() && !atTag(in) {
			p.textPiece(b, p.template)
		}
		if !b.empty() {
			list = append(list, &Emit{Pos: b.pos, X: b.expr()})
		}
		p.tok = token{pos: in.pos()}
		switch {
		case in.atEnd():
			p.tok.kind = tEOF
			return list
		case in.skip("<?spl"):
			p.next()
			return list
		case in.has("</"):
			p.tok.kind, p.tok.text = tEndTag, tagName(in)+">"
			p.endOfTag()
			return list
		}
		list = p.tag(list)
	}
}

func atTag(in *input) bool {
	return in.peek(0) == '<' && (in.has("</>") || in.has("<spl:") || in.has("</spl:") ||
		in.has("<splcall:") || in.has("<splif:") || in.has("<?spl") && !isWordByte(in.peek(len("<?spl"))))
}

// tagName reads the "<spl:if" or "</spl:if" that begins a tag.
func tagName(in *input) string {
	start := in.off
	in.off++
	in.skip("/")
	in.span(func(c byte) bool { return isWordByte(c) || c == ':' })
	return in.text[start:in.off]
}

func (p *parser) endOfTag() {
	p.in.whiteSpace()
	if !p.in.skip(">") {
		failAt(p.in.pos(), `expected ">" to end the tag`)
	}
}

// tag parses an <spl:...> tag with all that it encloses.
func (p *parser) tag(list []Stmt) []Stmt {
	name := tagName(p.in)
	p.tok.text = name + ">"
	open, closer := p.tok, "</"+name[1:]+">"
	switch name {
	case "<spl:if":
		test := p.wholeExpr(p.attributes(open, "code")[0])
		s := &If{Pos: open.pos, Branches: []Branch{{Test: test, Body: p.tagBody(open, closer)}}}
		s.Else = p.elseTag()
		return append(list, s)
	case "<spl:foreach":
		attrs := p.attributes(open, "var", "list")
		loop := &Foreach{Pos: open.pos, Values: attrs[0].skip("[]")}
		loop.Var, loop.List = p.variableIn(attrs[0]), p.wholeExpr(attrs[1])
		inLoop := p.inLoop
		p.inLoop = true
		loop.Body = p.tagBody(open, closer)
		p.inLoop = inLoop
		return append(list, loop)
	case "<spl:var":
		id := p.variableIn(p.attributes(open, "name")[0])
		return append(list, &VarDecl{Pos: id.Pos, Name: id.Name, Value: p.templateBody(p.template, open, closer)})
	case "<spl:code":
		emit := &Emit{Pos: open.pos}
		p.within(p.rawTagBody(open, closer), func() {
			p.next()
			emit.X = p.inline(open.pos)
			if p.tok.kind != tEOF {
				p.failExpected(quote(closer))
			}
		})
		return append(list, emit)
	case "<spl:comment":
		p.rawTagBody(open, closer)
		return list
	case "<spl:else":
		p.fail("<spl:else> must come directly after </spl:if>")
	}
	p.fail("unknown tag %s; the tags are spl:if, spl:else, spl:foreach, spl:var, spl:code and spl:comment", open)
	return nil
}

// elseTag parses the <spl:else> that may follow </spl:if>.
func (p *parser) elseTag() []Stmt {
	ahead := *p.in
	between := ahead.whiteSpace()
	open := token{pos: ahead.pos(), text: "<spl:else>"}
	if !ahead.skip(open.text) {
		return nil
	}
	p.in.off = ahead.off
	if strings.Contains(between, "\n") {
		p.template.line = inMargin
	}
	return p.tagBody(open, "</spl:else>")
}

// rawTagBody returns what a tag without attributes encloses.
func (p *parser) rawTagBody(open token, closer string) *input {
	p.endOfTag()
	body := p.in.until(closer)
	if body == nil {
		failAt(open.pos, "this %s is never closed by %q", open.text, closer)
	}
	return body
}

// attributes reads the rest of an opening tag, which must have just the
// attributes named, and returns their values in that order.
func (p *parser) attributes(open token, names ...string) []*input {
	in := p.in
	values := make([]*input, len(names))
	for range names {
		in.whiteSpace()
		pos, name := in.pos(), in.word()
		in.whiteSpace()
		var value *input
		if in.skip("=") {
			in.whiteSpace()
			if in.has(`"`) || in.has("'") {
				value = in.until(in.take(1))
			}
		}
		i := slices.Index(names, name)
		if value == nil || i < 0 || values[i] != nil {
			failAt(pos, `%s needs %s="..."`, open.text, strings.Join(names, `="..." and `))
		}
		values[i] = value
	}
	p.endOfTag()
	return values
}

// variableIn parses an attribute that names a variable.
func (p *parser) variableIn(attr *input) *Ident {
	pos := attr.pos()
	id, ok := p.wholeExpr(attr).(*Ident)
	if !ok {
		failAt(pos, "expected the name of a variable")
	}
	return id
}
