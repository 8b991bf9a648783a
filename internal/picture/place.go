package picture

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-graphviz"
)

const (
	pointsPerInch = 72
	laneGap       = 12
	// Lanes of full height have their headings at the top. Past this many rows, that would be too far from their steps.
	maxFullHeightRows = 32
)

// minRun is how many nodes in a row, with no arrow to another lane, become one box for
// Graphviz. Its time grows with the square of the ranks that arrows pass.
const minRun = 12

// slot is a node's place in the graph that Graphviz lays out: a box, and how far down in it.
type slot struct {
	box    string
	offset int
}

// place has Graphviz give each node its row, and each lane its rows and its x.
func place(ctx context.Context, d *diagram) error {
	slots := findSlots(d)
	at, err := layOut(ctx, skeleton(d, slots))
	if err != nil {
		return err
	}
	// Each of Graphviz's ranks, known by its y, becomes as many rows as its fullest box has nodes.
	sizes, firstRows := map[float64]int{}, map[float64]int{}
	for _, p := range at {
		sizes[p.y] = 1
	}
	for _, s := range slots {
		sizes[at[s.box].y] = max(sizes[at[s.box].y], s.offset+1)
	}
	for _, y := range slices.Backward(slices.Sorted(maps.Keys(sizes))) {
		firstRows[y] = len(d.rows)
		d.rows = append(d.rows, make([]row, sizes[y])...)
	}
	for _, l := range d.lanes {
		for _, n := range l.nodes {
			n.row = firstRows[at[slots[n].box].y] + slots[n].offset
		}
		head := at["head_"+slots[l.nodes[0]].box]
		l.x = head.x*pointsPerInch + (l.left-l.right)/2
		l.headRow, l.footRow = firstRows[head.y], l.last().row
		if foot, has := at["foot_"+slots[l.last()].box]; has {
			l.footRow = firstRows[foot.y] + sizes[foot.y] - 1
		}
	}
	for _, e := range d.edges {
		if e.from.row >= e.to.row {
			return errNoTrace
		}
	}
	d.edges = slices.DeleteFunc(d.edges, func(e *edge) bool { return e.kind == edgeUnseen }) // they have done their work
	packLanes(d)
	return nil
}

func findSlots(d *diagram) map[*node]slot {
	linked := map[*node]bool{}
	for _, e := range d.edges {
		if e.kind != edgeDown {
			linked[e.from], linked[e.to] = true, true
		}
	}
	slots := map[*node]slot{}
	for _, l := range d.lanes {
		for rest := l.nodes; len(rest) > 0; {
			run := slices.IndexFunc(rest, func(n *node) bool { return linked[n] })
			if run < 0 {
				run = len(rest)
			}
			if run < minRun {
				run = 1
			}
			box := fmt.Sprint("n", len(slots))
			for offset, n := range rest[:run] {
				slots[n] = slot{box, offset}
			}
			rest = rest[run:]
		}
	}
	return slots
}

// skeleton is the graph that Graphviz lays out: blank boxes, each as wide as its lane.
// A lane also gets a box for its heading and, if it is joined, one for its foot, which
// keeps its column free down to the bar. Weights say which edges to keep short. Only the
// order of the lanes is used, so nslimit spares Graphviz the search for their best x.
func skeleton(d *diagram, slots map[*node]slot) []byte {
	var dot bytes.Buffer
	dot.WriteString(`digraph { newrank=true; splines=none; nslimit=0.001; ranksep=0.2; nodesep=0.1;
		node [shape=box, fixedsize=true, height=0.1, label=" "];` + "\n")
	joined, waits := map[*node]bool{}, map[*node]bool{}
	for _, e := range d.edges {
		joined[e.from] = joined[e.from] || e.kind == edgeJoin
		waits[e.to] = waits[e.to] || e.kind != edgeDown
	}
	for i, l := range d.lanes {
		fmt.Fprintf(&dot, "subgraph cluster_%d { margin=%d; node [width=%.3f];\n", i, laneGap/2, (l.left+l.right)/pointsPerInch)
		above := "head_" + slots[l.nodes[0]].box
		for j, n := range l.nodes {
			weight := 50
			switch {
			case slots[n].offset > 0:
				continue
			case j == 0:
				weight = 3 // the heading stays by the fork, however late the first step is
			case waits[n]:
				weight = 2 // a lane stretches where it waits for another
			}
			fmt.Fprintf(&dot, "%s -> %s [weight=%d];\n", above, slots[n].box, weight)
			above = slots[n].box
		}
		if joined[l.last()] {
			fmt.Fprintf(&dot, "%s -> foot_%[1]s [weight=1];\n", above)
		}
		dot.WriteString("}\n")
	}
	for _, e := range d.edges {
		from, to, weight := slots[e.from].box, slots[e.to].box, 1
		switch e.kind {
		case edgeDown:
			continue
		case edgeFork:
			to, weight = "head_"+to, 5
		case edgeJoin:
			from, weight = "foot_"+from, 2
		case edgeUnseen:
			to, weight = "head_"+to, 4
		}
		fmt.Fprintf(&dot, "%s -> %s [weight=%d];\n", from, to, weight)
	}
	dot.WriteString("}\n")
	return dot.Bytes()
}

// layOut gives the centre of each node, in inches, with y upwards.
func layOut(ctx context.Context, dot []byte) (map[string]point, error) {
	engine, err := graphviz.New(ctx)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	g, err := graphviz.ParseBytes(dot)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	var plain strings.Builder
	if err := engine.Render(ctx, g, "plain", &plain); err != nil {
		return nil, err
	}
	at := map[string]point{}
	for line := range strings.Lines(plain.String()) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[0] == "node" {
			x, errX := strconv.ParseFloat(fields[2], 64)
			y, errY := strconv.ParseFloat(fields[3], 64)
			if err := cmp.Or(errX, errY); err != nil {
				return nil, err
			}
			at[fields[1]] = point{x, y}
		}
	}
	return at, nil
}

// packLanes closes the gaps that Graphviz left between lanes for its own curves, keeping
// their order. If no lane then stands under another, all get the full height.
func packLanes(d *diagram) {
	slices.SortStableFunc(d.lanes, func(a, b *lane) int { return cmp.Compare(a.x, b.x) })
	// Graphviz has no reason to prefer a layout to its mirror image. Readers begin at the left.
	first := slices.IndexFunc(d.lanes, func(l *lane) bool { return l.nodes[0].shape == shapeStart })
	if first > (len(d.lanes)-1)/2 {
		slices.Reverse(d.lanes)
	}
	taken := make([]float64, len(d.rows)) // how far each row is filled from the left
	d.fullHeight = len(d.rows) <= maxFullHeightRows || len(d.lanes) == 1
	for _, l := range d.lanes {
		left := slices.Max(taken[l.headRow : l.footRow+1])
		d.fullHeight = d.fullHeight && left >= d.width
		l.x = math.Round(left + l.left)
		right := l.x + l.right + laneGap
		for r := l.headRow; r <= l.footRow; r++ {
			taken[r] = right
		}
		d.width = max(d.width, right)
		for _, n := range l.nodes {
			n.left, n.right = l.x-n.width/2, l.x+n.width/2
		}
	}
	d.width -= laneGap
}
