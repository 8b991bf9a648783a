package picture

import (
	"cmp"
	"fmt"
	"image/color"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// defaultFont is where Debian's fonts-ipaexfont-gothic puts a font that has Japanese.
var defaultFont = "/usr/share/fonts/opentype/ipaexfont-gothic/ipaexg.ttf"

// fonts finds a glyph for each character, in one font file or in the Go fonts that are built in.
// A file that was chosen goes before them, and the default one after them.
type fonts struct {
	path                string
	chosen              bool
	file, regular, bold *sfnt.Font // file is nil if the default is not installed
	glyphs              map[glyphKey]glyph
	missing             rune // the first character that no font had
	buffer              sfnt.Buffer
}

type glyphKey struct {
	char rune
	bold bool
}

type glyph struct {
	font    *sfnt.Font
	advance float64 // in ems
}

func loadFonts(chosen string) (*fonts, error) {
	f := &fonts{path: cmp.Or(chosen, defaultFont), chosen: chosen != "", glyphs: map[glyphKey]glyph{}}
	var err error
	f.regular, err = sfnt.Parse(goregular.TTF)
	if err != nil {
		return nil, err
	}
	f.bold, err = sfnt.Parse(gobold.TTF)
	if err != nil {
		return nil, err
	}
	f.file, err = openFont(f.path)
	if err != nil && f.chosen {
		return nil, fmt.Errorf("cannot use the font %s (%w): set [trace] font to a .ttf, .otf or .ttc file, or leave it out", chosen, err)
	}
	return f, nil
}

// openFont gives the first font of a file, which stays open for its glyphs to be read.
func openFont(path string) (*sfnt.Font, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	collection, err := sfnt.ParseCollectionReaderAt(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return collection.Font(0)
}

func (f *fonts) glyph(char rune, bold bool) glyph {
	key := glyphKey{char, bold}
	g, found := f.glyphs[key]
	if found {
		return g
	}
	builtIn := f.regular
	if bold {
		builtIn = f.bold
	}
	if f.chosen {
		g, found = f.search(char, f.file, builtIn)
	} else {
		g, found = f.search(char, builtIn, f.file)
	}
	if !found {
		// No font has it, so it is an empty box, as wide as a viewer of the SVG will draw the real glyph.
		g = glyph{font: builtIn, advance: 1}
		f.missing = cmp.Or(f.missing, char)
	}
	f.glyphs[key] = g
	return g
}

// search gives char's glyph from the first font that has an outline for it.
func (f *fonts) search(char rune, among ...*sfnt.Font) (glyph, bool) {
	const em = 1000
	for _, candidate := range among {
		if candidate == nil {
			continue
		}
		index, err := candidate.GlyphIndex(&f.buffer, char)
		if err != nil || index == 0 {
			continue
		}
		if _, err := candidate.LoadGlyph(&f.buffer, index, fixed.I(1), nil); err != nil {
			continue // a coloured bitmap
		}
		if advance, err := candidate.GlyphAdvance(&f.buffer, index, em, font.HintingNone); err == nil {
			return glyph{candidate, float64(advance) / em}, true
		}
	}
	return glyph{}, false
}

func (f *fonts) warnings() []string {
	if f.missing == 0 {
		return nil
	}
	if f.file == nil {
		return []string{fmt.Sprintf("the picture shows a box for %#U, since %s cannot be read: "+
			"install fonts-ipaexfont-gothic for Japanese, or set [trace] font to a font that has it", f.missing, f.path)}
	}
	return []string{fmt.Sprintf("the picture shows a box for %#U, which %s lacks: set [trace] font to a font that has it, or write the picture as SVG", f.missing, f.path)}
}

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
