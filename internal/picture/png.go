package picture

import (
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"io"
	"math"
	"slices"

	"github.com/fogleman/gg"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

const (
	dashLength = 4
	// A PNG has two pixels to each of the scene's, or as many as its limits leave.
	bestScale  = 2
	leastScale = 0.5 // below this the text cannot be read
	maxPixels  = 50_000_000
	maxSide    = 30_000
	// A body that is taller is cut into columns, read from left to right.
	maxColumnHeight = 10_000
)

func writePNG(w io.Writer, s *scene, f *fonts) error {
	cuts := s.columns()
	pitch, tallest := s.body.width+laneGap, 0.0
	for i := 1; i < len(cuts); i++ {
		tallest = max(tallest, cuts[i]-cuts[i-1])
	}
	width := max(s.title.width, float64(len(cuts)-1)*pitch-laneGap) + 2*margin
	height := s.title.height + tallest + 2*margin
	scale := min(bestScale, math.Sqrt(maxPixels/(width*height)), maxSide/max(width, height))
	if scale < leastScale {
		return fmt.Errorf("%w to be read in a PNG of at most %d megapixels and %d pixels a side: write it as .svg, or leave out --full",
			ErrTooLarge, maxPixels/1_000_000, maxSide)
	}

	img := image.NewRGBA(image.Rect(0, 0, int(width*scale), int(height*scale)))
	draw.Draw(img, img.Rect, image.White, image.Point{}, draw.Src)
	c := canvas{image: img, scale: scale, fonts: f, masks: map[maskKey]*image.Alpha{}}
	c.paint(s.title, point{margin, margin}, 0, s.title.height)
	for i := 1; i < len(cuts); i++ {
		c.paint(s.body, point{margin + float64(i-1)*pitch, margin + s.title.height + cuts[0]}, cuts[i-1], cuts[i])
	}
	return png.Encode(w, img)
}

// columns gives the heights at which the body's columns begin, and then its end.
func (s *scene) columns() []float64 {
	cuts := []float64{-1} // the outlines of the lanes reach past the body
	if s.body.height > maxColumnHeight {
		square := math.Sqrt(s.body.width * s.body.height)
		height := s.body.height / math.Ceil(s.body.height/max(square, maxColumnHeight/2))
		for _, y := range s.cuts {
			if y >= float64(len(cuts))*height {
				cuts = append(cuts, y)
			}
		}
	}
	return append(cuts, s.body.height+1)
}

type canvas struct {
	image *image.RGBA
	scale float64
	fonts *fonts
	// masks keeps each glyph's pixels, since turning an outline into pixels is most of the work.
	masks map[maskKey]*image.Alpha
}

// paint paints the part of a sheet between top and bottom, with that top at a point of the picture.
func (c canvas) paint(s sheet, at point, top, bottom float64) {
	// gg wants an image that begins at (0, 0). This one is a band of the picture, and clips to it.
	band := c.image.SubImage(image.Rect(0, int(at.y*c.scale), c.image.Rect.Dx(), int((at.y+bottom-top)*c.scale))).(*image.RGBA)
	band.Rect = band.Rect.Sub(band.Rect.Min)
	pen := gg.NewContextForRGBA(band)
	pen.Scale(c.scale, c.scale)
	pen.Translate(at.x, -top)
	pen.SetLineCapButt()

	const reach = 40 // of any circle or line of text from its point
	for _, g := range s.groups {
		for _, o := range g.outlines {
			below := slices.ContainsFunc(o.points, func(p point) bool { return p.y > top-reach })
			if !below || !slices.ContainsFunc(o.points, func(p point) bool { return p.y < bottom+reach }) {
				continue
			}
			// Only vertical lines are long, so a line can be cut off outside the band without changing what is seen.
			o.points = slices.Clone(o.points)
			for i, p := range o.points {
				o.points[i].y = min(max(p.y, top-maxColumnHeight/10), bottom+maxColumnHeight/10)
			}
			c.outline(pen, o)
		}
		for _, t := range g.texts {
			if t.at.y > top-reach && t.at.y < bottom+reach {
				x, y := pen.TransformPoint(t.at.x, t.at.y)
				c.write(band, t.line, x, y)
			}
		}
	}
}

func (c canvas) outline(pen *gg.Context, o outline) {
	if o.radius > 0 {
		pen.DrawCircle(o.points[0].x, o.points[0].y, o.radius)
	} else {
		o.trace(pen)
	}
	if o.fill.A > 0 {
		pen.SetColor(o.fill)
		pen.FillPreserve()
	}
	if o.width > 0 {
		// The library gg scales coordinates, but not the widths of lines.
		pen.SetColor(o.stroke)
		pen.SetLineWidth(o.width * c.scale)
		pen.SetDash()
		if o.dashed {
			pen.SetDash(dashLength * c.scale)
		}
		pen.StrokePreserve()
	}
	pen.ClearPath()
}

// phases is how many positions within a pixel a glyph may take.
const phases = 4

type maskKey struct {
	glyphKey
	size  float64
	phase int
}

// write paints a line whose baseline begins at the pixel (x, y).
func (c canvas) write(onto *image.RGBA, l line, x, y float64) {
	size, color := l.size*c.scale, image.NewUniform(l.color)
	for _, char := range l.text {
		steps := int(math.Round(x * phases))
		mask := c.mask(maskKey{glyphKey{char, l.bold}, size, steps % phases})
		area := mask.Rect.Add(image.Pt(steps/phases, int(math.Round(y))))
		draw.DrawMask(onto, area, color, image.Point{}, mask, mask.Rect.Min, draw.Over)
		g := c.fonts.glyph(char, l.bold)
		if l.bold && g.font != c.fonts.bold && c.scale > 1 {
			// The other fonts are used in one weight, and made bold by painting them twice.
			draw.DrawMask(onto, area.Add(image.Pt(1, 0)), color, image.Point{}, mask, mask.Rect.Min, draw.Over)
		}
		x += g.advance * size
	}
}

func (c canvas) mask(key maskKey) *image.Alpha {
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
