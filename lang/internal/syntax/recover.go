package syntax

import "strings"

// MaxErrors bounds the errors of one script. Past it, the rest is not read.
const MaxErrors = 100

// listedStatement parses one statement of a list. With [Options.Recover], one
// that has a fault is left out, and parsing goes on after it.
func (p *parser) listedStatement(list []Stmt) []Stmt {
	p.recovering(func() { list = p.statement(list) })
	return list
}

// recovering runs parse, which starts at the current token. After a fault it
// notes the error, and moves to the token after the statement at fault.
func (p *parser) recovering(parse func()) {
	if !p.opts.Recover || p.inText > 0 { // the statement that holds the text recovers
		parse()
		return
	}
	in, nesting := p.floor, p.nesting
	start := in.off
	if p.tok.pos.File == in.file {
		start = min(start, p.tok.pos.Offset)
	}
	for fault := FaultOf(parse); fault != nil; fault = FaultOf(p.next) {
		if !p.gaveUp {
			p.errors = append(p.errors, fault)
		}
		past := in.off
		if fault.Pos.File == in.file {
			past = min(past, fault.Pos.Offset)
		}
		p.in, p.floor, p.nesting, p.inText = in, in, nesting, 0
		in.off = start
		found := skipStatement(in, past)
		// Once the text has run out, each bracket that is open would add an error.
		if p.gaveUp || !found || p.budget < 0 || len(p.errors) == MaxErrors {
			p.gaveUp, in.off = true, len(in.text)
		}
		start = in.off
	}
}

// FaultOf runs work, and gives the [*Error] with which it panicked, or nil.
func FaultOf(work func()) (fault *Error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			fault = failure
		default:
			panic(failure)
		}
	}()
	work()
	return nil
}

// skipStatement moves from the start of a statement to its likely end, which lies
// beyond the offset past. It reports false if the text ends first. It trusts only
// braces and semicolons, since the fault may be a missing parenthesis.
func skipStatement(in *input, past int) bool {
	start, braces, parentheses := in.off, 0, 0
	isFor := in.word() == "for"
	for !in.atEnd() {
		if in.comment() || skipText(in) {
			continue
		}
		beyond := in.off >= past
		switch in.take(1) {
		case "(":
			parentheses++
		case ")":
			parentheses--
		case "{":
			braces++
		case "}":
			braces--
			if braces < 0 && in.off > start+1 {
				in.off-- // it closes the block around the statement
			}
			if braces < 0 || braces == 0 && beyond && !goesOn(*in) {
				return true
			}
		case ";":
			if braces == 0 && beyond && (!isFor || parentheses <= 0) && !goesOn(*in) {
				return true
			}
		}
	}
	return false
}

// goesOn reports whether what comes next can only belong to the statement before it.
func goesOn(ahead input) bool {
	ahead.whiteSpace()
	for ahead.comment() {
		ahead.whiteSpace()
	}
	return strings.IndexByte(",)]", ahead.peek(0)) >= 0 || ahead.word() == "else"
}

// skipText moves past a string, a pattern, a template or a here-document, if one
// comes next. A string that its line does not close is taken to be the fault.
func skipText(in *input) bool {
	switch {
	case in.skip("<>"), in.skip("<:>"):
		in.until("</>")
	case in.skip("<<"), in.skip(">>"):
		word, ahead := in.word(), *in
		ahead.restOfLine()
		if word != "" && ahead.linesUntil(word) != nil {
			*in = ahead
		}
	case in.skip("=~"), in.skip("!~"):
		in.blanks()
		verb := in.word()
		if in.skip("/") && skipInLine(in, '/') && verb == "s" {
			skipInLine(in, '/')
		}
	case in.has(`"`), in.has("'"):
		skipInLine(in, in.take(1)[0])
	default:
		return false
	}
	return true
}

// skipInLine moves past the next closer that is not escaped, if the line has one.
func skipInLine(in *input, closer byte) bool {
	for n := 0; n < len(in.rest()) && in.peek(n) != '\n'; n++ {
		switch in.peek(n) {
		case '\\':
			n++
		case closer:
			in.off += n + 1
			return true
		}
	}
	return false
}
