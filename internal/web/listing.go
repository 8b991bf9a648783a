package web

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
)

// A listing is a file's lines, coloured and marked.
type listing struct {
	Index   int // among the script's files
	Name    string
	Lines   []sourceLine
	Partial bool
}

type sourceLine struct {
	Number int
	Pieces []piece
	mark
}

// A piece is a run of text of one colour. Plain text has no class.
type piece struct{ Class, Text string }

// A mark says which subprocesses stand on a line.
type mark struct {
	Failed  bool
	Waiting []string
	More    int // waiting subprocesses that are not named
}

func (m mark) Marked() bool { return m.Failed || len(m.Waiting) > 0 }

// colours finds what is coloured. No match passes the end of its line but a block
// comment, so a quote in a pattern or a here-document spoils one line at most.
var colours = regexp.MustCompile(`(?P<comment>//.*|/\*(?s:.*?)\*/)|(?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|` +
	`\b(?:(?P<flow>flow_\w+)|(?P<number>\d+(?:\.\d+)?)|(?P<keyword>DEFINE_SUBPROCESS|var|static|function|method|object|import|new|this|` +
	`if|else|while|do|for|foreach|switch|case|default|break|continue|goto|return|exit|try|catch|throw|load|delete|declared|defined|undef|eval))\b`)

// mostColoured is the size of the largest text that is worth the time to colour.
const mostColoured = 256 << 10

// list prepares a file. With a window, it keeps that many lines around the first mark.
func list(index int, file model.SourceFile, marks map[int]mark, window int) listing {
	l := listing{Index: index, Name: file.Name}
	lines := strings.Split(strings.TrimSuffix(strings.ReplaceAll(file.Text, "\r\n", "\n"), "\n"), "\n")
	first := 1
	if l.Partial = window > 0 && len(lines) > window; l.Partial {
		if len(marks) > 0 {
			first = max(1, min(slices.Min(slices.Collect(maps.Keys(marks)))-window/4, len(lines)-window+1))
		}
		lines = lines[first-1 : first-1+window]
	}
	l.Lines = []sourceLine{{Number: first, mark: marks[first]}}
	for _, p := range colour(strings.Join(lines, "\n")) {
		for i, text := range strings.Split(p.Text, "\n") {
			if number := first + len(l.Lines); i > 0 {
				l.Lines = append(l.Lines, sourceLine{Number: number, mark: marks[number]})
			}
			if last := &l.Lines[len(l.Lines)-1]; text != "" {
				last.Pieces = append(last.Pieces, piece{p.Class, text})
			}
		}
	}
	return l
}

func colour(text string) (pieces []piece) {
	done := 0
	for _, match := range colours.FindAllStringSubmatchIndex(text[:min(len(text), mostColoured)], -1) {
		for group, class := range colours.SubexpNames() {
			if from, to := match[2*group], match[2*group+1]; class != "" && from >= 0 {
				pieces, done = append(pieces, piece{"", text[done:from]}, piece{class, text[from:to]}), to
			}
		}
	}
	return append(pieces, piece{"", text[done:]})
}
