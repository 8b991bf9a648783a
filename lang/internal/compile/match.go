package compile

import (
	"strings"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

var matchFlags = map[rune]int{
	'g': bytecode.MatchAll, 'A': bytecode.MatchArray, 'S': bytecode.MatchSplit,
	'N': bytecode.MatchNumbered, 'P': bytecode.MatchNamed, 'E': bytecode.MatchAround, 'L': bytecode.MatchAround,
	'i': bytecode.MatchIgnoreCase, 'm': bytecode.MatchMultiline, 's': bytecode.MatchDotAll, 'x': bytecode.MatchExtended,
}

func (f *function) capture(name string, to int) {
	// The text around a match may be large, so it is kept only if it is used.
	f.keepAround = f.keepAround || name == "-" || name == "+"
	f.read(f.resolve(bytecode.CapturesName), bytecode.Quiet, to)
	f.emit(bytecode.GetMember, bytecode.KeyConst|bytecode.Quiet, to, to, f.text(name))
}

func (f *function) match(x *syntax.Match, to int) {
	flags := 0
	for _, letter := range x.Flags {
		flags |= matchFlags[letter]
	}
	if f.keepAround {
		flags |= bytecode.MatchAround
	}
	if x.Replace != nil {
		flags |= bytecode.MatchReplace
	}
	var subject path
	var result int
	inPlace := x.Replace != nil && !strings.Contains(x.Flags, "R")
	if inPlace {
		subject = f.path(x.X, x.Pattern, x.Replace)
		result = f.load(subject)
	} else {
		result = f.copyOf(x.X)
	}
	found := f.copyOf(x.Pattern)
	f.at(x).emit(bytecode.Match, 0, result, flags, 0)

	switch {
	case x.Replace == nil:
		f.land(f.setCaptures(x, found))
	case inPlace:
		text := f.replace(x, found)
		unchanged := f.emit(bytecode.JumpIf, bytecode.Negated, result, 0, 0)
		f.store(subject, text)
		f.land(unchanged)
	case x.Negate:
		f.replace(x, found)
	default:
		result = f.replace(x, found)
	}
	if x.Negate {
		f.emit(bytecode.Unary, bytecode.Not, to, result, 0)
	} else {
		f.move(to, result)
	}
}

// setCaptures makes the captures in a register the function's. It gives a jump
// that is taken instead if there are none.
func (f *function) setCaptures(x *syntax.Match, captures int) (noMatch int) {
	noMatch = f.emit(bytecode.JumpIf, bytecode.Negated, captures, 0, 0)
	f.write(f.resolve(bytecode.CapturesName), 0, captures)
	for _, id := range x.Imports {
		f.needScope()
		f.known[id.Name] = true
		group := f.temp()
		f.capture(id.Name, group)
		f.write(f.resolve(id.Name), bytecode.Declare, group)
		f.free(group)
	}
	return noMatch
}

// replace joins the pieces that Match left, with the replacement for each
// match between them. It is a loop in bytecode, so the replacement can wait.
func (f *function) replace(x *syntax.Match, pieces int) (text int) {
	text = f.temp()
	f.loadText("", text)
	piece := f.temp()
	start := f.emit(bytecode.Unary, bytecode.Shift, piece, pieces, 0)
	f.emit(bytecode.Concat, 0, text, text, piece)
	f.emit(bytecode.Unary, bytecode.Shift, piece, pieces, 0)
	done := f.setCaptures(x, piece)
	f.outline.holds(pieces-1, MatchCount, x, 0)
	f.outline.holds(pieces, MatchPieces, x, 0)
	f.outline.holds(text, MatchReplaced, x, 0)
	f.expr(x.Replace, piece)
	f.at(x).emit(bytecode.Concat, 0, text, text, piece)
	f.emit(bytecode.Jump, 0, 0, 0, start)
	f.land(done)
	return text
}
