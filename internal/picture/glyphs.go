package picture

import (
	"image"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// phases is how many positions within a pixel a glyph may take.
const phases = 4

// A glyphCache paints text. It keeps each glyph's pixels, since turning an outline into pixels is most of the work.
type glyphCache struct {
	fonts *fonts
	masks map[maskKey]*image.Alpha
}

type maskKey struct {
	glyphKey
	size  float64
	phase int
}

func newGlyphCache(f *fonts) *glyphCache { return &glyphCache{f, map[maskKey]*image.Alpha{}} }

// write paints a line whose baseline begins at the pixel (x, y).
func (c *glyphCache) write(onto *image.RGBA, l line, x, y, scale float64) {
	size, color := l.size*scale, image.NewUniform(l.color)
	for _, char := range l.text {
		steps := int(math.Round(x * phases))
		mask := c.mask(maskKey{glyphKey{char, l.bold}, size, steps % phases})
		area := mask.Rect.Add(image.Pt(steps/phases, int(math.Round(y))))
		draw.DrawMask(onto, area, color, image.Point{}, mask, mask.Rect.Min, draw.Over)
		g := c.fonts.glyph(char, l.bold)
		if l.bold && g.font != c.fonts.bold && scale > 1 {
			// The other fonts are used in one weight, and made bold by painting them twice.
			draw.DrawMask(onto, area.Add(image.Pt(1, 0)), color, image.Point{}, mask, mask.Rect.Min, draw.Over)
		}
		x += g.advance * size
	}
}

func (c *glyphCache) mask(key maskKey) *image.Alpha {
	if mask := c.masks[key]; mask != nil {
		return mask
	}
	mask := &image.Alpha{}
	face, err := opentype.NewFace(c.fonts.glyph(key.char, key.bold).font, &opentype.FaceOptions{Size: key.size, DPI: pointsPerInch, Hinting: font.HintingNone})
	if err == nil {
		// For a character that the font lacks, this is the empty box.
		if area, shape, from, _, _ := face.Glyph(fixed.Point26_6{X: fixed.I(key.phase) / phases}, key.char); shape != nil {
			mask = image.NewAlpha(area)
			draw.Draw(mask, area, shape, from, draw.Src)
		}
	}
	c.masks[key] = mask
	return mask
}
