package format

import (
	"strings"

	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A printer writes pieces, and decides where lines break and how far they are indented.
type printer struct {
	out    strings.Builder
	pieces []syntax.Piece
	// spansLines marks the opening brackets that are closed on a later line.
	spansLines map[int]bool
	open       []bracket // the file itself, and then those that are open
	// indent is that of the current line. Once a bracket is closed, it is that of the line that opened it.
	indent  int
	indents []int // what indent was at each piece so far
}

// A bracket is one that is open. Indents count tabs.
type bracket struct {
	text   string
	indent int // of the line on which it was opened
	// statement is the indent of the latest statement in it.
	statement int
	// broken marks a block in which each statement starts a line.
	broken bool
}

func layOut(pieces []syntax.Piece) string {
	p := &printer{pieces: pieces, spansLines: findSpans(pieces), open: []bracket{{indent: -1, broken: true}}}
	for i := range pieces {
		p.write(i)
	}
	return p.out.String()
}

func opens(piece syntax.Piece) bool { return isSign(piece, "(", "[", "{", "{[") }

func closes(piece syntax.Piece) bool { return isSign(piece, ")", "]", "}") }

// endsGroup reports whether piece i is the brace of the "]}" that closes a "{[". Its "]" counts for both.
func endsGroup(pieces []syntax.Piece, i int) bool {
	return i > 0 && isSign(pieces[i], "}") && pieces[i-1].Roles&syntax.EndsGroup != 0
}

func findSpans(pieces []syntax.Piece) map[int]bool {
	type opener struct{ index, line int }
	var open []opener
	spans, line := map[int]bool{}, 0
	for i, piece := range pieces {
		line += strings.Count(piece.Before, "\n")
		switch last := len(open) - 1; {
		case opens(piece):
			open = append(open, opener{i, line})
		case closes(piece) && !endsGroup(pieces, i) && last >= 0: // a macro may have opened it
			spans[open[last].index], open = open[last].line < line, open[:last]
		}
		line += strings.Count(piece.Text, "\n")
	}
	return spans
}

func (p *printer) innermost() *bracket { return &p.open[len(p.open)-1] }

func (p *printer) write(i int) {
	piece := p.pieces[i]
	comments, newlines := splitGap(piece.Before)
	isCloser := closes(piece) && !endsGroup(p.pieces, i) && len(p.open) > 1
	indent := p.indentOf(i, isCloser)
	commentIndent := indent
	if isCloser || piece.Class == syntax.Directive {
		commentIndent = p.innermost().indent + 1
	}
	// No empty line follows an opening bracket, or precedes a closing one.
	mayBeEmpty := i > 0 && !opens(p.pieces[i-1])
	for _, c := range comments {
		p.separate(c.newlines, mayBeEmpty, commentIndent, true)
		p.out.WriteString(c.indented(commentIndent))
		mayBeEmpty = mayBeEmpty || c.newlines > 0 || i == 0
	}
	switch {
	case piece.Text == "":
		p.separate(1, false, 0, false)
		return
	case p.startsLine(i, isCloser):
		newlines = max(newlines, 1)
	case len(comments) == 0 && p.joinsLine(i):
		newlines = 0
	}
	p.separate(newlines, mayBeEmpty && !isCloser, indent, i > 0 && spaced(p.pieces, i) || len(comments) > 0 && !closes(piece) && !isSign(piece, ",", ";"))
	p.out.WriteString(piece.Text)

	if isCloser {
		p.indent, p.open = p.innermost().indent, p.open[:len(p.open)-1]
	}
	if piece.Roles&(syntax.StartsStatement|syntax.StartsClause|syntax.Continues) != 0 {
		p.innermost().statement = p.indent
	}
	if opens(piece) {
		p.open = append(p.open, bracket{piece.Text, p.indent, p.indent, piece.Text[0] == '{' && p.spansLines[i]})
	}
	p.indents = append(p.indents, p.indent)
}

// separate writes what stands before a piece or a comment: a new line, perhaps after an empty one, or else perhaps a space.
func (p *printer) separate(newlines int, mayBeEmpty bool, indent int, space bool) {
	switch {
	case p.out.Len() == 0:
	case newlines > 0:
		if newlines > 1 && mayBeEmpty {
			p.out.WriteByte('\n')
		}
		p.out.WriteString("\n" + strings.Repeat("\t", indent))
		p.indent = indent
	case space:
		p.out.WriteByte(' ')
	}
}

// indentOf gives the indent that piece i has if it starts a line.
func (p *printer) indentOf(i int, isCloser bool) int {
	piece, inner := p.pieces[i], p.innermost()
	switch {
	case piece.Class == syntax.Directive, piece.Text == "":
		return 0
	case isCloser, piece.Roles&syntax.StartsClause != 0:
		return max(inner.indent, 0)
	case piece.Roles&syntax.Continues != 0:
		return p.indents[piece.Owner]
	case piece.Roles&syntax.StartsBody != 0:
		return inner.statement + 1
	case piece.Roles&syntax.StartsStatement != 0, inner.text == "(", inner.text == "[":
		return inner.indent + 1
	case isSign(piece, "{"), endsGroup(p.pieces, i):
		return inner.statement
	case piece.Class == syntax.Expansion && (i == 0 || isSign(p.pieces[i-1], ";", "{", "}")): // it stands for no statement
		return inner.indent + 1
	}
	return inner.statement + 1
}

// startsLine reports whether piece i must start a line.
func (p *printer) startsLine(i int, isCloser bool) bool {
	piece := p.pieces[i]
	switch {
	case i == 0 || !p.innermost().broken:
		return false
	case isCloser, piece.Roles&syntax.StartsClause != 0 && piece.Roles&syntax.StartsBody == 0:
		return true
	}
	// A short statement may share the line of its label, its case or its condition.
	return piece.Roles&syntax.StartsStatement != 0 && piece.Roles&syntax.StartsBody == 0 && !isSign(piece, ";") && !isSign(p.pieces[i-1], ":")
}

// joinsLine reports whether piece i belongs on the line of the piece before it.
func (p *printer) joinsLine(i int) bool {
	if i == 0 || !p.innermost().broken {
		return false
	}
	piece, before := p.pieces[i], p.pieces[i-1]
	switch {
	case before.Class == syntax.Directive, before.Class == syntax.Expansion:
		return false
	case piece.Roles&syntax.Continues != 0:
		return isSign(before, "}") && p.endedBrokenBlock(i-1)
	}
	return isSign(piece, "{") && piece.Roles&syntax.StartsStatement == 0
}

// endedBrokenBlock reports whether the "}" at i, which was written last, stands alone on its line.
func (p *printer) endedBrokenBlock(i int) bool {
	written := p.out.String()
	return strings.TrimLeft(written[strings.LastIndexByte(written, '\n')+1:], "\t") == p.pieces[i].Text
}

// A comment is one of those between two pieces.
type comment struct {
	text     string
	newlines int // before it
}

// splitGap gives the comments in the text between two pieces, and counts the line ends after the last.
func splitGap(gap string) (comments []comment, newlines int) {
	for {
		space, _, found := strings.Cut(gap, "/")
		newlines = strings.Count(space, "\n")
		if !found {
			return comments, newlines
		}
		gap = gap[len(space):]
		text, _, _ := strings.Cut(gap, "\n")
		if inside, isBlock := strings.CutPrefix(gap, "/*"); isBlock {
			text = gap[:strings.Index(inside, "*/")+len("/**/")]
		}
		comments, gap = append(comments, comment{strings.TrimRight(text, " \t"), newlines}), gap[len(text):]
	}
}

// indented gives the comment's text. If it has a column of stars, that moves with its first line.
func (c comment) indented(indent int) string {
	lines := strings.Split(c.text, "\n")
	for i := 1; i < len(lines); i++ {
		starred := strings.TrimLeft(lines[i], " \t")
		if !strings.HasPrefix(starred, "*") {
			return c.text
		}
		lines[i] = strings.Repeat("\t", indent) + " " + starred
	}
	return strings.Join(lines, "\n")
}
