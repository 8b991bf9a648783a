package picture

import (
	"cmp"
	"image/color"
	"math"
)

const margin = 24

// scene is a picture as plain marks, which each format paints in order.
type scene struct {
	description string
	title, body sheet
	cuts        []float64 // heights at which the body can be cut without cutting a shape
}

// sheet is marks, with the origin at its top left.
type sheet struct {
	groups        []group
	width, height float64
}

// group is the marks of one thing. Its outlines are painted before its texts.
type group struct {
	class    string
	outlines []outline
	texts    []text
}

// paint is how an outline is painted. A colour that is zero is not.
type paint struct {
	fill, stroke color.RGBA
	width        float64
	dashed       bool
}

// outline is a circle if it has a radius, else a line through its points.
type outline struct {
	paint
	points []point
	radius float64
	round  float64 // how far from a corner it begins to turn
	closed bool
}

// text is a line whose baseline begins at a point.
type text struct {
	line
	at point
}

// pen receives an outline's line.
type pen interface {
	MoveTo(x, y float64)
	LineTo(x, y float64)
	QuadraticTo(x1, y1, x2, y2 float64)
	ClosePath()
}

func (o outline) trace(p pen) {
	n := len(o.points)
	for i, corner := range o.points {
		draw := p.LineTo
		if i == 0 {
			draw = p.MoveTo
		}
		if o.round == 0 || !o.closed && (i == 0 || i == n-1) {
			draw(corner.x, corner.y)
			continue
		}
		before, after := corner.toward(o.points[(i+n-1)%n], o.round), corner.toward(o.points[(i+1)%n], o.round)
		draw(before.x, before.y)
		p.QuadraticTo(corner.x, corner.y, after.x, after.y)
	}
	if o.closed {
		p.ClosePath()
	}
}

// toward gives the point at a distance along the way to q, but no more than halfway.
func (p point) toward(q point, distance float64) point {
	part := min(0.5, distance/math.Hypot(q.x-p.x, q.y-p.y))
	return point{p.x + (q.x-p.x)*part, p.y + (q.y-p.y)*part}
}

func (g *group) polygon(p paint, round float64, points ...point) {
	g.outlines = append(g.outlines, outline{paint: p, points: points, round: round, closed: true})
}

func (g *group) rectangle(p paint, round, left, top, right, bottom float64) {
	g.polygon(p, round, point{left, top}, point{right, top}, point{right, bottom}, point{left, bottom})
}

func (g *group) circle(p paint, centre point, radius float64) {
	g.outlines = append(g.outlines, outline{paint: p, points: []point{centre}, radius: radius})
}

func (g *group) polyline(p paint, round float64, points ...point) {
	g.outlines = append(g.outlines, outline{paint: p, points: points, round: round})
}

// These say how a line of text is aligned with its x.
const (
	fromLeft = 0.0
	centred  = 0.5
)

func (g *group) write(b block, x, top, align float64) {
	for _, l := range b.lines {
		g.texts = append(g.texts, text{l, point{x - l.width*align, top + l.size*1.03}})
		top += l.size * lineSpacing
	}
}

func compose(d *diagram, f *fonts) *scene {
	s := &scene{
		description: "Activity diagram of " + d.heading + ", " + d.status,
		title:       titleSheet(d, f),
		body:        sheet{width: d.width, height: d.height},
	}
	add := func(g group) { s.body.groups = append(s.body.groups, g) }
	for _, l := range d.lanes {
		g := group{class: "lane"}
		g.rectangle(paint{fill: laneFill, stroke: laneEdge, width: 1}, 6, l.x-l.left, l.top, l.x+l.right, l.bottom)
		add(g)
	}
	for _, e := range d.edges {
		add(arrow(e))
	}
	for _, l := range d.lanes {
		// A fork's arrow passes behind the heading.
		g := group{class: "heading"}
		g.rectangle(paint{fill: headFill, stroke: laneEdge, width: 1}, 6, l.x-l.left, l.top, l.x+l.right, l.top+l.headingHeight())
		g.write(l.heading, l.x+(l.right-l.left)/2, l.top+boxPadY, centred)
		add(g)
		for _, n := range l.nodes {
			add(figure(n))
		}
	}
	for _, r := range d.rows {
		s.cuts = append(s.cuts, r.top-rowGap/2)
	}
	return s
}

var statusColors = map[string]color.RGBA{"error": red, "done": green, "sleeping": amber, "running": blue}

func titleSheet(d *diagram, f *fonts) sheet {
	const pillPad, pillGap = 10, 12
	limit := min(max(d.width, 420), 900)
	var heading, status, rest block
	f.set(&status, d.status, style{size: 13, bold: true, color: white}, limit)
	pillWidth := status.width + 2*pillPad
	f.set(&heading, d.heading, style{size: 20, bold: true, color: ink}, limit-pillGap-pillWidth)
	f.set(&rest, d.subtitle, style{size: 12, color: softInk}, limit)
	for _, alert := range d.alerts {
		f.set(&rest, alert, style{size: 12, bold: true, color: ink}, limit)
	}
	g := group{class: "title"}
	g.write(heading, 0, 0, fromLeft)
	left := heading.width + pillGap
	g.rectangle(paint{fill: cmp.Or(statusColors[d.status], softInk)}, 11, left, 3, left+pillWidth, 25)
	g.write(status, left+pillPad, 5, fromLeft)
	g.write(rest, 0, heading.height+4, fromLeft)
	return sheet{groups: []group{g}, width: max(left+pillWidth, rest.width), height: math.Ceil(heading.height + rest.height + 20)}
}
