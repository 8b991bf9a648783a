package format

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/syntax"
)

func isSign(piece syntax.Piece, texts ...string) bool {
	return piece.Class == syntax.Sign && slices.Contains(texts, piece.Text)
}

func startsOperand(piece syntax.Piece) bool { return piece.Roles&syntax.StartsOperand != 0 }

// isPrefix reports whether piece i is a sign that belongs to the operand after it.
func isPrefix(pieces []syntax.Piece, i int) bool {
	piece := pieces[i]
	if isSign(piece, "%") { // it spreads or collects named arguments
		return i > 0 && isSign(pieces[i-1], "(", ",")
	}
	return isSign(piece, "@") || startsOperand(piece) && isSign(piece, "-", "+", "!", "*", "++", "--", "#", ".")
}

// spaced reports whether a space stands between piece i and the one before it, when they share a line.
func spaced(pieces []syntax.Piece, i int) bool {
	before, piece := pieces[i-1], pieces[i]
	switch {
	case isSign(piece, ";") && piece.Roles&syntax.StartsBody != 0: // an empty body should be seen
		return true
	case isSign(before, "{["), piece.Roles&syntax.EndsGroup != 0:
		return true
	case isSign(piece, ",", ";", ")", "]"), isSign(before, "(", "["), endsGroup(pieces, i):
		return false
	case isSign(piece, "}"):
		return !isSign(before, "{")
	case piece.Roles&syntax.StartsStatement != 0:
		return true
	case isSign(piece, ":"):
		return piece.Roles&syntax.SplitsChoice != 0
	case isPrefix(pieces, i-1):
		return isSign(before, "-", "+", "--", "++") && piece.Text[0] == before.Text[0] // - -x is not --x
	case isSign(before, ".", "::"), isSign(piece, "::"):
		return false
	case isSign(piece, ".", "++", "--"):
		return startsOperand(piece)
	case isSign(piece, "(", "["):
		return bracketIsSpaced(pieces, i)
	}
	return true
}

// bracketIsSpaced is [spaced] for an opening bracket. That of a call or a subscript has no space before it.
func bracketIsSpaced(pieces []syntax.Piece, i int) bool {
	before, piece := pieces[i-1], pieces[i]
	switch {
	case before.Class == syntax.Keyword && slices.Contains([]string{"function", "method", "DEFINE_SUBPROCESS", "foreach", "this"}, before.Text):
		return false
	case before.Class == syntax.Keyword && slices.Contains([]string{"eval", "pop", "shift", "defined", "declared", "elementsof", "lengthof"}, before.Text),
		before.Class == syntax.Expansion:
		return piece.Before != "" // it may be written as a call or as an operator
	}
	return before.Class == syntax.Keyword || startsOperand(piece) || piece.Roles&syntax.StartsHeader != 0
}
