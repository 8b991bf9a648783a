package picture

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	findfont "github.com/flopp/go-findfont"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// fonts finds a glyph for each character: in the chosen font, else in the Go fonts that
// are built in, else in the first system font that has it.
type fonts struct {
	chosen, regular, bold *sfnt.Font
	system                []*sfnt.Font // read when a character first needs them
	listed                bool
	glyphs                map[glyphKey]glyph
	missing               map[string]rune // a character for each package that would supply some
	buffer                sfnt.Buffer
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
	f := &fonts{glyphs: map[glyphKey]glyph{}, missing: map[string]rune{}}
	var err error
	if f.regular, err = sfnt.Parse(goregular.TTF); err != nil {
		return nil, err
	}
	if f.bold, err = sfnt.Parse(gobold.TTF); err != nil {
		return nil, err
	}
	if chosen != "" {
		if f.chosen, err = openFont(chosen); err != nil {
			return nil, fmt.Errorf("cannot use the font %s (%w): set [trace] font to a .ttf, .otf or .ttc file, or leave it out", chosen, err)
		}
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

// preferred are parts of the names of font files that match the Go fonts, best first.
var preferred = []string{"ipaexg", "notosanscjk-regular", "ipag", "dejavusans.", "sans-regular", "gothic", "sans"}

func systemFonts() []*sfnt.Font {
	rank := func(path string) uint {
		name := strings.ToLower(filepath.Base(path))
		return uint(slices.IndexFunc(preferred, func(part string) bool { return strings.Contains(name, part) })) // none: the greatest
	}
	paths := findfont.List()
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	var all []*sfnt.Font
	for _, path := range paths {
		if f, err := openFont(path); err == nil {
			all = append(all, f)
		}
	}
	return all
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
	if g, found = f.search(char, f.chosen, builtIn); !found {
		if !f.listed {
			f.system, f.listed = systemFonts(), true
		}
		g, found = f.search(char, f.system...)
	}
	if !found {
		// The empty box, given the room that a viewer of the SVG will need for the real glyph.
		g = glyph{font: builtIn, advance: 1}
		if name := packageFor(char); f.missing[name] == 0 {
			f.missing[name] = char
		}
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

// packageFor names the Debian package that is likeliest to have char.
func packageFor(char rune) string {
	cjkPunctuation := char >= 0x3000 && char <= 0x33ff || char >= 0xff00 && char <= 0xffef
	switch {
	case unicode.In(char, unicode.Hangul, unicode.Bopomofo):
		return "fonts-noto-cjk"
	case cjkPunctuation || unicode.In(char, unicode.Hiragana, unicode.Katakana, unicode.Han):
		return "fonts-ipaexfont-gothic (for Chinese, fonts-noto-cjk)"
	case unicode.IsSymbol(char):
		return "fonts-symbola"
	}
	return "fonts-noto-core"
}

func (f *fonts) warnings() []string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(f.missing)) {
		all = append(all, fmt.Sprintf("no font has %#U, so the picture shows a box: install the package %s, or set [trace] font", f.missing[name], name))
	}
	return all
}
