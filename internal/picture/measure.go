package picture

import "image/color"

// The classes of nodes. Any other is drawn as an action.
const (
	shapeStart    = "start"
	shapeEnd      = "end"
	shapeKilled   = "killed"
	shapePassage  = "passage"
	shapeDecision = "decision"
	shapeFork     = "fork"
	shapeJoin     = "join"
	shapeEvent    = "event"
	shapeTimer    = "timer"
	shapeSend     = "send"
	shapeError    = "error"
	shapeFold     = "fold"

	stateWaiting = "waiting"
	stateFailed  = "failed"
)

const (
	boxTextWidth  = 210
	wideTextWidth = 270 // in a fold or an error
	asideWidth    = 150 // beside a small shape or an arrow
	minBoxWidth   = 120
	boxPadX       = 14
	boxPadY       = 8
	notch         = 11 // the depth of an event's notch and of a send's point
	iconRoom      = 22
	asideGap      = 9
	lanePad       = 18
	barWidth      = 110
	barHeight     = 7
	stackStep     = 4 // between the sheets of a fold
	haloWidth     = 5
)

func rgb(hex uint32) color.RGBA {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

var (
	white     = rgb(0xffffff)
	ink       = rgb(0x1c2733)
	softInk   = rgb(0x55616e)
	arrowInk  = rgb(0x3b4754)
	blue      = rgb(0x2f5f9e)
	paleBlue  = rgb(0xe6effb)
	green     = rgb(0x1f7a45)
	amber     = rgb(0xb36200)
	paleAmber = rgb(0xffe49a)
	amberInk  = rgb(0x5c3400)
	red       = rgb(0xb3261e)
	darkRed   = rgb(0x6e120d)
	laneFill  = rgb(0xf8f9fb)
	laneEdge  = rgb(0xc9d1db)
	headFill  = rgb(0xe4e9f0)
)

var (
	nameStyle  = style{size: 13, color: ink}
	noteStyle  = style{size: 10.5, color: softInk}
	guardStyle = style{size: 12, bold: true, color: blue}
	laneStyle  = style{size: 13, bold: true, color: ink}
)

// smallShapes have their text beside them. The number is their height.
var smallShapes = map[string]float64{shapeStart: 18, shapeEnd: 22, shapeKilled: 22, shapePassage: 11, shapeDecision: 30}

func (n *node) isBar() bool { return n.shape == shapeFork || n.shape == shapeJoin }

// isBox reports whether the text is inside the shape. A step that waits is always a box, so that it stands out.
func (n *node) isBox() bool { return !n.isBar() && (smallShapes[n.shape] == 0 || n.state != "") }

// measure sets the texts, and finds the sizes of the shapes and the widths of the lanes.
func measure(d *diagram, f *fonts) {
	for _, l := range d.lanes {
		boxWidth := 0.0
		for _, n := range l.nodes {
			f.set(&n.guardText, n.guard, guardStyle, asideWidth)
			setLabel(n, f)
			sizeNode(n)
			if n.isBox() {
				boxWidth = max(boxWidth, n.width)
			}
		}
		half, right := float64(minBoxWidth/2), 0.0
		for _, n := range l.nodes {
			switch {
			case n.isBox():
				n.width = boxWidth
			case n.isBar():
				right = max(right, asideGap+n.text.width)
			default:
				right = max(right, n.width/2+asideGap+n.text.width)
			}
			half, right = max(half, n.width/2), max(right, asideGap+n.guardText.width)
		}
		l.left, l.right = half+lanePad, max(half, right)+lanePad

		for i, text := range l.label {
			f.set(&l.heading, text, [...]style{laneStyle, noteStyle}[min(i, 1)], max(l.left+l.right-lanePad, boxTextWidth))
		}
		spare := max(0, l.heading.width+lanePad-l.left-l.right)
		l.left, l.right = l.left+spare/2, l.right+spare/2
	}
}

func (l *lane) headingHeight() float64 { return l.heading.height + 2*boxPadY }

func setLabel(n *node, f *fonts) {
	badge, name, note := style{size: 12, bold: true, color: amberInk}, nameStyle, noteStyle
	name.bold = n.shape == shapeFold
	switch {
	case n.state == stateFailed:
		badge.color, name.color, note.color = white, white, white
	case n.state == stateWaiting:
		note.color = amberInk
	case n.shape == shapeError:
		name.size, name.color = 11.5, darkRed
	}
	limit := float64(boxTextWidth)
	switch {
	case n.shape == shapeFold:
		limit, note.size = wideTextWidth, 11.5
	case n.shape == shapeError:
		limit = wideTextWidth
	case !n.isBox() && n.state == "":
		limit = asideWidth
	}
	styles := []style{name, note}
	if n.state != "" {
		styles = []style{badge, name, note}
	}
	for i, text := range n.label {
		f.set(&n.text, text, styles[min(i, len(styles)-1)], limit)
	}
}

// sidePad is the room between a box's text and each of its sides.
func (n *node) sidePad() float64 {
	switch {
	case n.state != "" || n.shape == shapeTimer:
		return boxPadX + iconRoom
	case n.shape == shapeEvent || n.shape == shapeSend:
		return boxPadX + notch/2
	}
	return boxPadX
}

func sizeNode(n *node) {
	switch {
	case n.isBox():
		n.width, n.height = max(minBoxWidth, n.text.width+2*n.sidePad()), max(32, n.text.height+2*boxPadY)
		n.up, n.down = n.height/2, n.height/2
	case n.isBar():
		// The text goes on the side where no branch's arrow is.
		n.width, n.height = barWidth, barHeight
		n.up, n.down = barHeight/2+n.text.height, barHeight/2
		if n.shape == shapeJoin {
			n.up, n.down = n.down, n.up
		}
	default:
		n.width, n.height = smallShapes[n.shape], smallShapes[n.shape]
		if n.shape == shapeDecision {
			n.width = 42
		}
		n.up = max(n.height, n.text.height) / 2
		n.down = n.up
	}
	if n.state != "" || n.shape == shapeFold {
		n.down += haloWidth
	}
	n.up += n.guardText.height
}
