package syntax

import "strings"

// A Piece is a stretch of a file that must stay as it is: a
// token, a whole string, pattern or template, the use of a macro, or a pragma.
type Piece struct {
	// Before is the white space and the comments that precede it.
	Before string
	Text   string
	Class  Class
	Roles  Role
	// Owner is, for a piece that [Continues], the index of the first piece of its statement.
	Owner int
}

// A Class says what kind of text a [Piece] is.
type Class uint8

// The classes.
const (
	Word      Class = iota // a name or a literal
	Keyword                // a reserved word that is used as one
	Sign                   // an operator, a bracket or other punctuation
	Expansion              // the use of a macro or a file, which may stand for anything
	Directive              // a pragma that has its lines to itself, or the "#!" line
)

// A Role says what the grammar makes of a [Piece].
type Role uint8

// The roles. A piece may have several.
const (
	StartsStatement Role = 1 << iota
	StartsBody           // of an if or a loop that has no braces
	StartsClause         // a label, case, default or catch
	StartsOperand        // so a sign here is no infix operator, call or subscript
	Continues            // the else of an if, or the while of a do
	SplitsChoice         // the ":" of "?:"
	StartsHeader         // the "(" before the list of a foreach
	EndsGroup            // the "]" of "]}"
)

// Layout parses one file, without those that it loads, and cuts it into pieces.
// The last piece has no text, and holds what follows the code.
func Layout(name, src string, opts Options) ([]Piece, *File, error) {
	l := &layout{starts: map[int]*Piece{}, gaps: map[int]int{}}
	prog, err := parse(name, src, opts, l)
	if err != nil {
		return nil, nil, err
	}
	return l.pieces(), prog.Files[0], nil
}

// A layout records the pieces of a file while it is parsed. Its methods do nothing on a nil one.
type layout struct {
	root *input
	// starts holds the pieces by their offsets. Their Owners are offsets too, until the end.
	starts map[int]*Piece
	// gaps gives the end of each stretch of white space and comments, by its start.
	gaps map[int]int
}

// records reports whether the code that is being read lies in the file itself, outside any string.
func (e *expander) records() bool { return e.layout != nil && e.in == e.layout.root && e.inText == 0 }

// noteGap notes that all from the offset start up to here was white space and comments.
func (e *expander) noteGap(start int) {
	if e.records() && start < e.in.off {
		e.layout.gaps[start] = e.in.off
	}
}

// notePiece notes that a piece starts here, and gives it if it is recorded.
func (e *expander) notePiece(class Class) *Piece {
	if !e.records() {
		return nil
	}
	piece := &Piece{Class: class}
	e.layout.starts[e.in.off] = piece
	return piece
}

func (p *Piece) setClass(class Class) {
	if p != nil {
		p.Class = class
	}
}

// at gives the piece that starts at pos, or nil.
func (l *layout) at(pos Pos) *Piece {
	if l == nil || pos.File != l.root.file {
		return nil
	}
	return l.starts[pos.Offset]
}

// mark gives a role to the piece that starts at pos.
func (l *layout) mark(pos Pos, role Role) {
	if piece := l.at(pos); piece != nil {
		piece.Roles |= role
	}
}

// markContinues notes that the piece at pos goes on with the statement at owner.
func (l *layout) markContinues(pos, owner Pos) {
	if piece := l.at(pos); piece != nil && l.at(owner) != nil {
		piece.Roles, piece.Owner = piece.Roles|Continues, owner.Offset
	}
}

// fuse makes the piece at pos a part of the one before it.
func (l *layout) fuse(pos Pos) {
	if piece := l.at(pos); piece != nil && piece.Class == Sign {
		delete(l.starts, pos.Offset)
	}
}

func (t token) class() Class {
	switch t.kind {
	case tKeyword:
		return Keyword
	case tName, tNumber, tQuote, tDollar:
		return Word
	case tFileAs:
		return Expansion
	}
	return Sign
}

func (l *layout) pieces() []Piece {
	text := l.root.text
	var pieces []Piece
	indexes := map[int]int{} // of the pieces, by their offsets
	for end := 0; ; {
		start := end
		for l.gaps[start] > 0 {
			start = l.gaps[start]
		}
		piece := Piece{Class: Directive} // only the "#!" line is never noted
		if noted := l.starts[start]; noted != nil {
			piece = *noted
		}
		piece.Before, piece.Owner, indexes[start] = text[end:start], indexes[piece.Owner], len(pieces)
		if start == len(text) {
			return append(pieces, Piece{Before: piece.Before})
		}
		end = start + 1
		for end < len(text) && l.gaps[end] == 0 && l.starts[end] == nil {
			end++
		}
		piece.Text = text[start:end]
		if piece.Class != Directive { // the end of a here-document takes the blanks after it
			piece.Text = strings.TrimRight(piece.Text, " \t\f\v\u3000")
		}
		pieces = append(pieces, piece)
	}
}
