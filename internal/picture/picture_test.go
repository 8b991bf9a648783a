package picture

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/font/gofont/gomono"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/trace"
	"github.com/bose-workflow/bose/internal/trace/tracetest"
)

const main = tracetest.Main

func drawn(t *testing.T, p trace.Process) *Picture {
	t.Helper()
	picture, err := New(t.Context(), trace.DOT(p, false), "")
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

func pixels(t *testing.T, p *Picture) (image.Image, []string) {
	t.Helper()
	var file bytes.Buffer
	warnings, err := p.WritePNG(&file)
	if err != nil {
		t.Fatal(err)
	}
	img, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	return img, warnings
}

// checkLayout fails if lanes overlap, or if an arrow slants, misses its ends or crosses a shape.
func checkLayout(t testing.TB, d *diagram) {
	t.Helper()
	for i, a := range d.lanes {
		for _, b := range d.lanes[:i] {
			if a.x-a.left < b.x+b.right && b.x-b.left < a.x+a.right && a.top < b.bottom && b.top < a.bottom {
				t.Fatalf("the lanes %q and %q overlap", a.label, b.label)
			}
		}
	}
	meets := func(n *node, p, q point) bool {
		const slack = 0.01
		return max(p.x, q.x) > n.left-slack && min(p.x, q.x) < n.right+slack &&
			max(p.y, q.y) > n.y-n.height/2-slack && min(p.y, q.y) < n.y+n.height/2+slack
	}
	for _, e := range d.edges {
		if e.kind == edgeUnseen {
			continue
		}
		if first, last := e.path[0], e.path[len(e.path)-1]; !meets(e.from, first, first) || !meets(e.to, last, last) {
			t.Fatalf("the arrow from %q to %q misses one of them: %v", e.from.label, e.to.label, e.path)
		}
		for i, q := range e.path[1:] {
			p := e.path[i]
			if p.x != q.x && p.y != q.y || q.y < p.y {
				t.Fatalf("the arrow to %q slants or rises: %v", e.to.label, e.path)
			}
			for _, l := range d.lanes {
				for _, n := range l.nodes {
					if n != e.from && n != e.to && meets(n, p, q) {
						t.Fatalf("the arrow from %q to %q crosses %q", e.from.label, e.to.label, n.label)
					}
				}
			}
		}
	}
}

func TestThePNGHasInkAlongEveryArrow(t *testing.T) {
	for name, process := range tracetest.Samples() {
		t.Run(name, func(t *testing.T) {
			p := drawn(t, process)
			checkLayout(t, p.diagram)
			img, _ := pixels(t, p)
			for _, e := range p.diagram.edges {
				inked, looked := 0, 0
				for i := 1; i < len(e.path); i++ {
					from, to := e.path[i-1], e.path[i]
					length := math.Hypot(to.x-from.x, to.y-from.y)
					for along := 8.0; along < length-8; along++ {
						x, y := from.x+(to.x-from.x)*along/length, from.y+(to.y-from.y)*along/length
						if l := e.to.lane; e.kind == edgeFork && y > l.top-1 && y < l.top+l.headingHeight()+1 {
							continue // behind the heading
						}
						at := img.At(int((margin+x)*bestScale), int((margin+p.scene.title.height+y)*bestScale))
						if looked++; color.GrayModel.Convert(at).(color.Gray).Y < 140 {
							inked++
						}
					}
				}
				share := float64(inked) / float64(looked)
				if e.kind != edgeUnseen && (looked == 0 || e.dashed && (share < 0.3 || share > 0.8) || !e.dashed && share < 0.85) {
					t.Errorf("the arrow from %q to %q has ink at %d of %d points", e.from.label, e.to.label, inked, looked)
				}
			}
		})
	}
}

// withLabel paints a diagram whose only label is this one.
func withLabel(t *testing.T, label string) ([]byte, []string) {
	t.Helper()
	img, warnings := pixels(t, drawn(t, tracetest.New().Act(main, label).Process))
	return img.(*image.RGBA).Pix, warnings
}

func TestJapaneseIsDrawnWithGlyphs(t *testing.T) {
	order, warnings := withLabel(t, "注文")
	if len(warnings) > 0 {
		if os.Getenv("CI") == "true" {
			t.Fatal(warnings)
		}
		t.Skip("SKIPPED, for want of a font: ", warnings)
	}
	// Boxes would all be alike.
	if shipping, _ := withLabel(t, "出荷"); bytes.Equal(order, shipping) {
		t.Error("two words give the same pixels")
	}
	for _, l := range drawn(t, tracetest.Samples()["japanese"]).diagram.lanes {
		for _, n := range l.nodes {
			for _, line := range n.text.lines {
				if strings.HasPrefix(line.text, "倉庫") && (math.Abs(line.width-line.size*float64(len([]rune(line.text)))) > 1 || line.width > n.width) {
					t.Errorf("%q is measured as %v wide, in a box of %v", line.text, line.width, n.width)
				}
			}
		}
	}

	if _, warnings := withLabel(t, "주문"); len(warnings) != 1 || !strings.Contains(warnings[0], "주") || !strings.Contains(warnings[0], "[trace] font") {
		t.Errorf("for a character that the font lacks, the warnings are %q", warnings)
	}

	defer func(installed string) { defaultFont = installed }(defaultFont)
	defaultFont = t.TempDir() + "/absent.ttf"
	boxes, warnings := withLabel(t, "注文")
	if len(warnings) != 1 || !strings.Contains(warnings[0], "fonts-ipaexfont-gothic") || !strings.Contains(warnings[0], "注") {
		t.Errorf("with no fonts, the warnings are %q", warnings)
	}
	if others, _ := withLabel(t, "出荷"); !bytes.Equal(boxes, others) || bytes.Equal(boxes, order) {
		t.Error("with no fonts, the words are not drawn as boxes")
	}
	if _, warnings := withLabel(t, "Café → 1 × 2 … 3 – 4 · Ω"); len(warnings) > 0 {
		t.Errorf("Latin text needs a font: %q", warnings)
	}
}

func TestTheChosenFont(t *testing.T) {
	path := t.TempDir() + "/mono.ttf"
	dot := trace.DOT(tracetest.New().Process, false)
	for _, content := range [][]byte{nil, []byte("no font")} {
		if content != nil {
			must(t, os.WriteFile(path, content, 0o600))
		}
		if _, err := New(t.Context(), dot, path); err == nil || !strings.Contains(err.Error(), "[trace] font") {
			t.Errorf("a font of %q gives %v", content, err)
		}
	}
	must(t, os.WriteFile(path, gomono.TTF, 0o600))
	p, err := New(t.Context(), dot, path)
	must(t, err)
	if narrow, wide := p.fonts.width("i", nameStyle), p.fonts.width("W", nameStyle); narrow != wide {
		t.Errorf("in a monospaced font, i is %v wide and W %v", narrow, wide)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheSVGHoldsOnlyShapesAndText(t *testing.T) {
	hostile := []string{`<script>alert(1)</script>`, `" onload="x`, `a"]; b -> c; \N\n\`, `&lt; & ]]> <!--`}
	l := tracetest.New().Act(main, hostile...).Act(main, strings.Repeat("W", 10_000), "\x00\x1b\ufffe")
	l.Decide(main, "?", hostile[1]).Fork(main, hostile[0]).Fail(main, hostile[2])
	l.ID, l.Script = `</title><style>`, hostile[3]
	p := drawn(t, l.Process)
	if p.scene.body.width > 800 {
		t.Errorf("the picture is %v wide", p.scene.body.width)
	}
	var svg bytes.Buffer
	must(t, p.WriteSVG(&svg))

	allowed := strings.Fields(`svg title rect g path circle text xmlns width height viewBox font-family font-size font-weight class transform
		d x y cx cy r fill stroke stroke-width stroke-dasharray stroke-linejoin textLength lengthAdjust`)
	var texts []string
	for decoder := xml.NewDecoder(&svg); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			for _, attribute := range append(token.Attr, xml.Attr{Name: token.Name}) {
				if !slices.Contains(allowed, attribute.Name.Local) || strings.Contains(attribute.Value, "NaN") {
					t.Errorf("the SVG has %v", attribute)
				}
			}
		case xml.CharData:
			texts = append(texts, string(token))
		}
	}
	for _, want := range append(hostile, l.ID, "["+hostile[1]+"]", "FAILED") {
		if !slices.Contains(texts, want) {
			t.Errorf("the text %q is not among %q", want, texts)
		}
	}
}

func actions(n int) trace.Process {
	l := tracetest.New()
	for i := range n {
		l.Act(main, fmt.Sprint("step ", i))
	}
	return l.End(main).Process
}

func TestATallPNGIsCutIntoColumns(t *testing.T) {
	p, err := New(t.Context(), trace.DOT(actions(200), true), "")
	must(t, err)
	cuts := p.scene.columns()
	if len(cuts) < 3 {
		t.Fatalf("a body %v tall is cut at %v", p.scene.body.height, cuts)
	}
	for _, n := range p.diagram.lanes[0].nodes {
		if slices.ContainsFunc(cuts, func(y float64) bool { return math.Abs(y-n.y) < n.height/2 }) {
			t.Errorf("%q is cut", n.label)
		}
	}
}

func TestRefusals(t *testing.T) {
	wide := tracetest.New()
	wide.FanOut(maxLanes, func(_ int, id string) { wide.Wait(id, model.WaitSleep, "") })
	const title = `digraph { label="a\nb\nc"; `
	for dot, want := range map[string]string{
		"":                                    "not",
		"digraph {":                           "not DOT",
		"digraph { a -> b }":                  "not a trace",
		title + "subgraph x { a } a -> b }":   "not a trace",
		title + "subgraph x { a; b } b -> a}": "not a trace",
		string(trace.DOT(wide.Process, true)): "more than 500 lanes: leave out --full",
	} {
		if _, err := New(t.Context(), []byte(dot), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", dot, err, want)
		}
	}
	huge := &scene{body: sheet{width: 70_000, height: 100}}
	if err := writePNG(io.Discard, huge, nil); err == nil || !strings.Contains(err.Error(), "write it as .svg") {
		t.Errorf("too wide a PNG gives %v", err)
	}
}

func BenchmarkTenThousandSteps(b *testing.B) {
	process := actions(10_000)
	for _, c := range []struct {
		name      string
		full, svg bool
	}{{"folded PNG", false, false}, {"full SVG", true, true}, {"full PNG", true, false}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				p, err := New(b.Context(), trace.DOT(process, c.full), "")
				must(b, err)
				if c.svg {
					err = p.WriteSVG(io.Discard)
				} else {
					_, err = p.WritePNG(io.Discard)
				}
				must(b, err)
			}
		})
	}
}
