package picture

import (
	"image/color"
	"strings"

	"github.com/rivo/uniseg"
)

const lineSpacing = 1.35

// style is how text is set.
type style struct {
	size  float64
	bold  bool
	color color.RGBA
}

// line is text that fits on one line.
type line struct {
	style
	text  string
	width float64
}

// block is lines, one under another.
type block struct {
	lines         []line
	width, height float64
}

func (f *fonts) width(text string, s style) float64 {
	ems := 0.0
	for _, char := range text {
		ems += f.glyph(char, s.bold).advance
	}
	return ems * s.size
}

// set adds text to b, in lines no wider than limit. It breaks where Unicode allows,
// which Japanese does between most characters, and within a word that is too long.
func (f *fonts) set(b *block, text string, s style, limit float64) {
	current := ""
	flush := func() {
		current = strings.TrimRight(current, " ")
		if current != "" {
			l := line{s, current, f.width(current, s)}
			b.lines = append(b.lines, l)
			b.width, b.height = max(b.width, l.width), b.height+s.size*lineSpacing
		}
		current = ""
	}
	fits := func(text string) bool { return f.width(strings.TrimRight(text, " "), s) <= limit }
	add := func(piece string) {
		if !fits(current + piece) {
			flush()
		}
		current += piece
	}
	for state := -1; text != ""; {
		var word string
		word, text, _, state = uniseg.FirstLineSegmentInString(text, state)
		if fits(word) {
			add(word)
			continue
		}
		for characters := uniseg.NewGraphemes(word); characters.Next(); {
			add(characters.Str())
		}
	}
	flush()
}
