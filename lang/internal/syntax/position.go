package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// A File is one source text.
type File struct {
	Name string
	// Text is UTF-8 with no byte order mark, and its lines end in "\n". Only a
	// file read by #file-as-const keeps its bytes as they are.
	Text string

	// Encoding is the name that #encoding or the options gave. A byte order mark outranks it.
	Encoding string

	pragma   string // the name on its #encoding line
	newlines []int  // the offset of each "\n"
}

func newFile(name, text string) *File {
	f := &File{Name: name, Text: text}
	for i := range len(text) {
		if text[i] == '\n' {
			f.newlines = append(f.newlines, i)
		}
	}
	return f
}

// A Pos is a place in a source text. What a macro expands to is at the place
// where the macro was used.
type Pos struct {
	File   *File
	Offset int // in bytes of File.Text
}

// Position returns p, so that a node that embeds a Pos is a [Node].
func (p Pos) Position() Pos { return p }

// Line returns the number of the line, from 1.
func (p Pos) Line() int {
	n, _ := slices.BinarySearch(p.File.newlines, p.Offset)
	return n + 1
}

// An Error is a compile error or warning.
type Error struct {
	Pos          Pos
	File         string
	Line, Column int // from 1; Column counts characters
	Msg          string
	// Excerpt is two indented lines: the source line, clipped when long, and a
	// caret under the place.
	Excerpt string
}

// Errorf returns an error at pos.
func Errorf(pos Pos, format string, args ...any) *Error {
	text := pos.File.Text
	before := text[strings.LastIndexByte(text[:pos.Offset], '\n')+1 : pos.Offset]
	after, _, _ := strings.Cut(text[pos.Offset:], "\n")
	return &Error{
		Pos:     pos,
		File:    pos.File.Name,
		Line:    pos.Line(),
		Column:  utf8.RuneCountInString(before) + 1,
		Msg:     fmt.Sprintf(format, args...),
		Excerpt: excerpt(before, after),
	}
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s\n%s", e.File, e.Line, e.Column, e.Msg, e.Excerpt)
}

// How many characters an excerpt keeps on each side of the place.
const (
	keptBefore = 60
	keptAfter  = 40
)

// columns measures text the same way in every locale, because a message is
// often read far from where it was made.
var columns = runewidth.Condition{StrictEmojiNeutral: true}

func excerpt(before, after string) string {
	start := len(before)
	for range keptBefore {
		_, size := utf8.DecodeLastRuneInString(before[:start])
		start -= size
	}
	if start > 0 {
		before = "..." + before[start:]
	}
	before, after = printable(before), printable(clip(after, keptAfter))
	return "  " + before + after + "\n  " + strings.Repeat(" ", columns.StringWidth(before)) + "^"
}

// clip keeps the first n characters of s, and marks the cut.
func clip(s string, n int) string {
	for i := range s {
		if n == 0 {
			return s[:i] + "..."
		}
		n--
	}
	return s
}

// printable replaces what would move a terminal's cursor unpredictably.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

// failAt ends the parsing of a statement, by a panic with an [*Error].
func failAt(pos Pos, format string, args ...any) { panic(Errorf(pos, format, args...)) }
