package picture

import (
	"bufio"
	"fmt"
	"html"
	"image/color"
	"io"
	"math"
)

// The viewer's fonts differ from those that measured the text, so each line also states its length.
const fontFamilies = "'Helvetica Neue', Arial, 'Liberation Sans', 'Hiragino Sans', Meiryo, 'Noto Sans CJK JP', IPAexGothic, sans-serif"

// svgWriter leaves errors to the final Flush.
type svgWriter struct{ *bufio.Writer }

func writeSVG(out io.Writer, s *scene) error {
	w := svgWriter{bufio.NewWriter(out)}
	width, height := math.Ceil(max(s.title.width, s.body.width)+2*margin), math.Ceil(s.title.height+s.body.height+2*margin)
	w.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" font-family="%s" stroke-linejoin="round">`+"\n",
		width, height, fontFamilies)
	w.printf("<title>%s</title>\n", html.EscapeString(s.description))
	w.printf(`<rect width="100%%" height="100%%" fill="%s"/>`+"\n", hex(white))
	w.sheet(s.title, margin)
	w.sheet(s.body, margin+s.title.height)
	w.printf("</svg>\n")
	return w.Flush()
}

func (w svgWriter) printf(format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

func (w svgWriter) sheet(s sheet, top float64) {
	w.printf(`<g transform="translate(%d %.0f)">`+"\n", margin, top)
	for _, g := range s.groups {
		w.printf(`<g class="%s">`, html.EscapeString(g.class))
		for _, o := range g.outlines {
			w.outline(o)
		}
		for _, t := range g.texts {
			w.printf(`<text x="%.1f" y="%.1f" font-size="%g" fill="%s" textLength="%.1f" lengthAdjust="spacingAndGlyphs"`,
				t.at.x, t.at.y, t.size, hex(t.color), t.width)
			if t.bold {
				w.printf(` font-weight="bold"`)
			}
			w.printf(">%s</text>", html.EscapeString(t.text))
		}
		w.printf("</g>\n")
	}
	w.printf("</g>\n")
}

func (w svgWriter) outline(o outline) {
	if o.radius > 0 {
		w.printf(`<circle cx="%.1f" cy="%.1f" r="%.1f"`, o.points[0].x, o.points[0].y, o.radius)
	} else {
		w.printf(`<path d="`)
		o.trace(w)
		w.printf(`"`)
	}
	w.printf(` fill="%s"`, hex(o.fill))
	if o.width > 0 {
		w.printf(` stroke="%s" stroke-width="%g"`, hex(o.stroke), o.width)
	}
	if o.dashed {
		w.printf(` stroke-dasharray="%d"`, dashLength)
	}
	w.printf("/>")
}

func (w svgWriter) MoveTo(x, y float64) { w.printf("M%.1f %.1f", x, y) }
func (w svgWriter) LineTo(x, y float64) { w.printf("L%.1f %.1f", x, y) }
func (w svgWriter) ClosePath()          { w.printf("Z") }

func (w svgWriter) QuadraticTo(x1, y1, x2, y2 float64) {
	w.printf("Q%.1f %.1f %.1f %.1f", x1, y1, x2, y2)
}

func hex(c color.RGBA) string {
	if c.A == 0 {
		return "none"
	}
	return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
}
