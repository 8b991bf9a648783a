package picture

import (
	"image/color"
	"math"
	"strings"
)

const lineWidth = 1.4

func arrow(e *edge) group {
	const length, half = 8, 4
	g := group{class: "edge"}
	last := len(e.path) - 1
	tip := e.path[last]
	if e.to.state != "" && e.to.isBox() {
		tip.y -= haloWidth
	}
	dx, dy := tip.x-e.path[last-1].x, tip.y-e.path[last-1].y
	size := math.Hypot(dx, dy)
	dx, dy = dx/size, dy/size
	base := point{tip.x - dx*length, tip.y - dy*length}
	g.polyline(paint{stroke: arrowInk, width: lineWidth, dashed: e.dashed}, 6, append(e.path[:last:last], base)...)
	g.polygon(paint{fill: arrowInk}, 0, tip, point{base.x - dy*half, base.y + dx*half}, point{base.x + dy*half, base.y - dx*half})
	return g
}

func figure(n *node) group {
	g := group{class: strings.TrimSpace("node " + n.shape + " " + n.state)}
	x := n.lane.x
	g.write(n.guardText, x+asideGap, n.y-n.up-rowGap/2, fromLeft)
	switch {
	case n.isBox():
		box(&g, n)
		g.write(n.text, x, n.y-n.text.height/2, centred)
	case n.isBar():
		look := paint{fill: ink}
		if n.state != "" {
			look = paint{fill: paleAmber, stroke: amber, width: 2} // hollow, as it has not been passed
		}
		g.rectangle(look, 2, n.left, n.y-barHeight/2.0, n.right, n.y+barHeight/2.0)
		top := n.y + barHeight
		if n.shape == shapeFork {
			top = n.y - barHeight - n.text.height
		}
		g.write(n.text, x+asideGap, top, fromLeft)
	default:
		smallShape(&g, n)
		g.write(n.text, n.right+asideGap, n.y-n.text.height/2, fromLeft)
	}
	return g
}

func smallShape(g *group, n *node) {
	centre, radius := point{n.lane.x, n.y}, n.height/2
	hollow := paint{fill: white, stroke: ink, width: lineWidth}
	switch n.shape {
	case shapeStart:
		g.circle(paint{fill: ink}, centre, radius)
	case shapeEnd:
		g.circle(hollow, centre, radius)
		g.circle(paint{fill: ink}, centre, radius-4)
	case shapeKilled:
		g.circle(hollow, centre, radius)
		cross(g, centre, radius/math.Sqrt2, paint{stroke: ink, width: lineWidth})
	case shapeDecision:
		g.polygon(paint{fill: white, stroke: blue, width: lineWidth}, 0,
			point{centre.x, n.y - radius}, point{n.right, n.y}, point{centre.x, n.y + radius}, point{n.left, n.y})
	default:
		g.circle(hollow, centre, radius)
	}
}

// box draws a shape that has its text inside. One with a state differs in more than colour:
// it has a double outline, an icon and a badge, and a failure is light on dark.
func box(g *group, n *node) {
	look := paint{fill: paleBlue, stroke: blue, width: lineWidth}
	switch {
	case n.state == stateFailed:
		look = paint{fill: red, stroke: darkRed, width: 2}
	case n.state == stateWaiting:
		look = paint{fill: paleAmber, stroke: amber, width: 2}
	case n.shape == shapeError:
		look = paint{fill: white, stroke: darkRed, width: 1, dashed: true}
	case n.shape == shapeEvent || n.shape == shapeTimer || n.shape == shapeSend:
		look.fill = white
	}
	left, top, right, bottom := n.left, n.y-n.height/2, n.right, n.y+n.height/2
	if n.state != "" {
		boxOutline(g, n.shape, paint{fill: white, stroke: look.stroke, width: 2.5}, left-haloWidth, top-haloWidth, right+haloWidth, bottom+haloWidth)
	} else if n.shape == shapeFold {
		for _, shift := range []float64{2 * stackStep, stackStep} {
			boxOutline(g, n.shape, paint{fill: white, stroke: blue, width: 1}, left+shift, top+shift, right+shift, bottom+shift)
		}
	}
	boxOutline(g, n.shape, look, left, top, right, bottom)

	icon := point{left + notch + 12, n.y}
	switch {
	case n.state == stateFailed:
		icon.x -= 3
		g.circle(paint{fill: white}, icon, 10)
		cross(g, icon, 4, paint{stroke: red, width: 2.5})
	case n.shape == shapeTimer:
		hourglass(g, icon, look.stroke)
	case n.state == stateWaiting: // the sign for pause
		g.rectangle(paint{fill: amberInk}, 1, icon.x-6, icon.y-8, icon.x-2, icon.y+8)
		g.rectangle(paint{fill: amberInk}, 1, icon.x+2, icon.y-8, icon.x+6, icon.y+8)
	}
}

func boxOutline(g *group, shape string, look paint, left, top, right, bottom float64) {
	middle := (top + bottom) / 2
	switch shape {
	case shapeEvent, shapeTimer:
		g.polygon(look, 0, point{left, top}, point{right, top}, point{right, bottom}, point{left, bottom}, point{left + notch, middle})
	case shapeSend:
		g.polygon(look, 0, point{left, top}, point{right - notch, top}, point{right, middle}, point{right - notch, bottom}, point{left, bottom})
	case shapeError:
		const cut = 10
		g.polygon(look, 0, point{left + cut, top}, point{right - cut, top}, point{right, top + cut}, point{right, bottom - cut},
			point{right - cut, bottom}, point{left + cut, bottom}, point{left, bottom - cut}, point{left, top + cut})
	default:
		g.rectangle(look, 13, left, top, right, bottom)
	}
}

func cross(g *group, centre point, reach float64, look paint) {
	for _, slope := range []float64{reach, -reach} {
		g.polyline(look, 0, point{centre.x - reach, centre.y - slope}, point{centre.x + reach, centre.y + slope})
	}
}

func hourglass(g *group, centre point, stroke color.RGBA) {
	const dx, dy = 6, 9
	g.polygon(paint{fill: white, stroke: stroke, width: lineWidth}, 0, centre, point{centre.x - dx, centre.y - dy}, point{centre.x + dx, centre.y - dy})
	g.polygon(paint{fill: stroke, stroke: stroke, width: lineWidth}, 0, centre, point{centre.x - dx, centre.y + dy}, point{centre.x + dx, centre.y + dy})
}
