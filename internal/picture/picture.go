// Package picture paints an activity diagram, given in DOT, as PNG or SVG.
//
// Labels are measured with the fonts that paint them. Graphviz gets boxes of those
// sizes, and decides each shape's row and each lane's place. The arrows are then run
// at right angles between the rows, and both formats are painted from one scene.
//
// It reads the DOT that package trace writes:
//
//   - The graph's label has the lines: heading, status, subtitle, alerts.
//   - Each cluster is a lane, labelled with its name and perhaps a note. Its nodes run
//     down it in the order in which they were declared.
//   - A node's class is its shape, followed by "waiting" or "failed" if it has a state.
//     Its label has the lines: badge (only with a state), name, notes.
//   - An edge may have a label and the style dashed. One between lanes has the class
//     fork, join, signal or later (which is not drawn). No edges form a cycle.
//
// Only bose-draw may import this package: Graphviz slows the start of any program that
// links it, and loads machine code from TMPDIR.
package picture

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// These limits bound a diagram. Graphviz takes seconds at this size, and its time grows faster than the size does.
const (
	maxShapes    = 20_000
	maxLanes     = 500
	maxCrossings = 1_500 // arrows between lanes
)

// ErrTooLarge is the cause when a diagram passes a limit.
var ErrTooLarge = errors.New("it is too large")

// Picture is a diagram that has been laid out.
type Picture struct {
	fonts   *fonts
	scene   *scene
	diagram *diagram
}

// New lays out the diagram dot. fontFile is the font for its labels, or "" for the default.
func New(ctx context.Context, dot []byte, fontFile string) (*Picture, error) {
	fonts, err := loadFonts(fontFile)
	if err != nil {
		return nil, err
	}
	d, err := readDiagram(dot)
	if err != nil {
		return nil, err
	}
	measure(d, fonts)
	if err := place(ctx, d); err != nil {
		return nil, fmt.Errorf("cannot lay out the diagram: %w", err)
	}
	route(d)
	return &Picture{fonts: fonts, diagram: d, scene: compose(d, fonts)}, nil
}

// WritePNG writes the picture as PNG. It gives a warning if the font lacks a character.
func (p *Picture) WritePNG(w io.Writer) (warnings []string, err error) {
	return p.fonts.warnings(), writePNG(w, p.scene, p.fonts)
}

// WriteSVG writes the picture as SVG that holds only shapes and text: no script,
// style, link or id. Its text is painted with the viewer's fonts.
func (p *Picture) WriteSVG(w io.Writer) error { return writeSVG(w, p.scene) }

// A diagram holds what was read from DOT, and then the places that the layout gives it. Lengths are in CSS pixels.
type diagram struct {
	heading, status, subtitle string
	alerts                    []string
	lanes                     []*lane
	edges                     []*edge

	rows          []row
	fullHeight    bool // each lane has a column to itself, from top to bottom
	width, height float64
}

type lane struct {
	label []string
	nodes []*node

	heading          block
	left, right      float64 // how far it reaches on each side of its spine
	x                float64 // of the spine
	headRow, footRow int
	top, bottom      float64
}

func (l *lane) last() *node { return l.nodes[len(l.nodes)-1] }

type node struct {
	lane         *lane
	shape, state string
	label        []string
	guard        string // the label of the edge that leads here

	text, guardText block
	width, height   float64 // of the shape alone
	up, down        float64 // how far it reaches from its centre, with its texts
	row             int
	y               float64 // of the centre
	left, right     float64 // the shape's edges; a bar may stretch over other lanes
}

type edge struct {
	from, to *node
	kind     edgeKind
	dashed   bool
	path     []point
}

type edgeKind int

const (
	edgeDown   edgeKind = iota // to the next node of a lane
	edgeFork                   // to the first node of another lane, past its heading
	edgeJoin                   // from the last node of a lane into another lane
	edgeSignal                 // from any node to one in another lane
	edgeUnseen                 // only keeps a lane below a node
)

// row is a band across the diagram. Arrows cross from lane to lane only in the gaps above rows.
type row struct {
	up, down float64
	tracks   int // how many levels the arrows in the gap above it need
	top, y   float64
}

type point struct{ x, y float64 }
