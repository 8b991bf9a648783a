// Package listing lays out a script's source for a page: coloured, with marks at the lines where subprocesses stand.
package listing

import (
	"maps"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/model"
)

// A Listing is a file's lines, coloured and marked.
type Listing struct {
	Index   int // among the page's listings
	Version int // of the script
	Name    string
	Lines   []Line
	Partial bool
}

type Line struct {
	Number int
	Pieces []Piece
	Mark
}

// A Piece is a run of text of one colour. Plain text has no class.
type Piece struct{ Class, Text string }

// A Mark says which subprocesses stand on a line.
type Mark struct {
	Failed  bool
	Waiting []string
	More    int // waiting subprocesses that are not named
	// On a script's page, a mark counts processes instead.
	Waits, Failures Count
}

// A Count is a number of processes, with the address of their list.
type Count struct {
	N    int
	Link string
}

func (m Mark) Marked() bool { return m.Failed || len(m.Waiting) > 0 || m.Waits.N > 0 }

// colours finds what is coloured. No match passes the end of its line but a block
// comment, so a quote in a pattern or a here-document spoils one line at most.
var colours = lazy.Regexp(`(?P<comment>//.*|/\*(?s:.*?)\*/)|(?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|` +
	`\b(?:(?P<flow>flow_\w+)|(?P<number>\d+(?:\.\d+)?)|(?P<keyword>DEFINE_SUBPROCESS|var|static|function|method|object|import|new|this|` +
	`if|else|while|do|for|foreach|switch|case|default|break|continue|goto|return|exit|try|catch|throw|load|delete|declared|defined|undef|eval))\b`)

// mostColoured is the size of the largest text that is worth the time to colour.
const mostColoured = 256 << 10

// Of prepares a file. With a window, it keeps that many lines around the first mark.
func Of(index int, file model.SourceFile, marks map[int]Mark, window int) Listing {
	l := Listing{Index: index, Name: file.Name}
	lines := strings.Split(strings.TrimSuffix(strings.ReplaceAll(file.Text, "\r\n", "\n"), "\n"), "\n")
	first := 1
	l.Partial = window > 0 && len(lines) > window
	if l.Partial {
		if len(marks) > 0 {
			first = max(1, min(slices.Min(slices.Collect(maps.Keys(marks)))-window/4, len(lines)-window+1))
		}
		lines = lines[first-1 : first-1+window]
	}
	l.Lines = []Line{{Number: first, Mark: marks[first]}}
	for _, p := range colour(strings.Join(lines, "\n")) {
		for i, text := range strings.Split(p.Text, "\n") {
			if number := first + len(l.Lines); i > 0 {
				l.Lines = append(l.Lines, Line{Number: number, Mark: marks[number]})
			}
			if last := &l.Lines[len(l.Lines)-1]; text != "" {
				last.Pieces = append(last.Pieces, Piece{p.Class, text})
			}
		}
	}
	return l
}

func colour(text string) (pieces []Piece) {
	done := 0
	for _, match := range colours().FindAllStringSubmatchIndex(text[:min(len(text), mostColoured)], -1) {
		for group, class := range colours().SubexpNames() {
			if from, to := match[2*group], match[2*group+1]; class != "" && from >= 0 {
				pieces, done = append(pieces, Piece{"", text[done:from]}, Piece{class, text[from:to]}), to
			}
		}
	}
	return append(pieces, Piece{"", text[done:]})
}
