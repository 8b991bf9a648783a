package picture

import (
	"math"
	"slices"
)

const (
	rowGap     = 24
	trackGap   = 10
	portOffset = 28 // from the spine to where an arrow from another lane meets a shape
	barOverrun = 30 // from the last arrow on a stretched bar to its end
)

// obstacle is what an arrow may not pass through on its way down: a lane or a stretched bar.
type obstacle struct {
	left, right float64
	first, last int // rows
	lane        *lane
}

// run is a horizontal piece of some arrows, in the gap above a row.
type run struct {
	row         int
	left, right float64
	track       int
}

// runKey lets the arrows of one fork, or of one join, share their run.
type runKey struct {
	row  int
	bar  *node
	edge *edge
}

// A course is an arrow's path before the rows have their heights: it goes down each x in turn, with a run from one to
// the next.
type course struct {
	xs   []float64
	runs []*run
}

type router struct {
	*diagram
	obstacles []obstacle
	stretched map[*node]bool
	runs      map[runKey]*run
	byRow     [][]*run
}

// route stretches the bars, finds each arrow's path, and gives everything its y.
func route(d *diagram) {
	r := router{diagram: d, stretched: map[*node]bool{}, runs: map[runKey]*run{}, byRow: make([][]*run, len(d.rows))}
	for _, l := range d.lanes {
		r.obstacles = append(r.obstacles, obstacle{l.x - l.left, l.x + l.right, l.headRow, l.footRow, l})
	}
	r.stretchBars()
	courses := make([]course, len(d.edges))
	for i, e := range d.edges {
		courses[i] = r.course(e)
	}
	r.assignTracks()
	stackRows(d)
	for i, e := range d.edges {
		e.path = r.path(e, courses[i])
	}
}

// free reports whether the area holds no obstacle besides the lane own.
func (r *router) free(left, right float64, first, last int, own *lane) bool {
	return first > last || !slices.ContainsFunc(r.obstacles, func(o obstacle) bool {
		return (own == nil || o.lane != own) && o.left <= right && left <= o.right && o.first <= last && first <= o.last
	})
}

// stretchBars extends each bar over the spines of its branches, if no other lane is between.
func (r *router) stretchBars() {
	var bars []*node
	spines := map[*node][]float64{}
	for _, e := range r.edges {
		bar, branch := e.from, e.to.lane
		if e.kind == edgeJoin {
			bar, branch = e.to, e.from.lane
		}
		if (e.kind == edgeFork || e.kind == edgeJoin) && bar.isBar() {
			if spines[bar] == nil {
				bars = append(bars, bar)
			}
			spines[bar] = append(spines[bar], branch.x)
		}
	}
	for _, bar := range bars {
		left, right := min(bar.lane.x, slices.Min(spines[bar]))-barOverrun, max(bar.lane.x, slices.Max(spines[bar]))+barOverrun
		if r.free(left, right, bar.row, bar.row, bar.lane) {
			bar.left, bar.right, r.stretched[bar] = left, right, true
			r.obstacles = append(r.obstacles, obstacle{left: left, right: right, first: bar.row, last: bar.row})
		}
	}
}

// ports gives the x at which an arrow leaves its tail, and the x down which it nears its head.
func (r *router) ports(e *edge) (out, in float64) {
	out, in = e.from.lane.x, e.to.lane.x
	if e.kind == edgeDown {
		return out, in
	}
	toward := math.Copysign(portOffset, in-out)
	switch {
	case e.kind == edgeFork && r.stretched[e.from]:
		out = in
	case e.kind == edgeJoin:
	case e.from.shape == shapeJoin:
		out -= portOffset // its text is on the right
	case e.from.isBox() || e.from.isBar():
		out += toward
	}
	switch {
	case e.kind == edgeFork:
	case e.kind == edgeJoin && r.stretched[e.to]:
		in = out
	case e.to.guard != "" || !e.to.isBox() && !e.to.isBar():
		in -= portOffset // likewise
	default:
		in -= toward
	}
	return out, in
}

func (r *router) course(e *edge) course {
	out, in := r.ports(e)
	if e.kind == edgeDown {
		return course{xs: []float64{out}}
	}
	// The rows between are first to last. Below its last node, a lane is free for its own arrow.
	first, last := e.from.row+1, e.to.row-1
	key, own := runKey{edge: e}, (*lane)(nil)
	switch e.kind {
	case edgeFork:
		key, last = runKey{bar: e.from}, e.to.lane.headRow-1
	case edgeJoin:
		key, own = runKey{bar: e.to}, e.from.lane
	}
	c := course{xs: []float64{out}}
	cross := func(row int, x float64) {
		from := c.xs[len(c.xs)-1]
		if x == from {
			return
		}
		key.row = row
		shared := r.runs[key]
		if shared == nil {
			shared = &run{row: row, left: x, right: x}
			r.runs[key], r.byRow[row] = shared, append(r.byRow[row], shared)
		}
		shared.left, shared.right = min(shared.left, from, x), max(shared.right, from, x)
		c.xs, c.runs = append(c.xs, x), append(c.runs, shared)
	}
	switch {
	case r.free(out, out, first, last, own):
	case r.free(in, in, first, last, nil):
		cross(first, in)
	default:
		cross(first, r.gutter(out, in, first, last))
	}
	cross(last+1, in)
	return c
}

// gutter finds the free way down, beside some lane, with the shortest detour.
func (r *router) gutter(out, in float64, first, last int) float64 {
	detour := func(x float64) float64 { return math.Abs(x-out) + math.Abs(x-in) }
	best := r.width + laneGap/2
	for _, l := range r.lanes {
		for _, x := range []float64{l.x - l.left - laneGap/2, l.x + l.right + laneGap/2} {
			if detour(x) < detour(best) && r.free(x, x, first, last, nil) {
				best = x
			}
		}
	}
	return best
}

// assignTracks puts runs that overlap on different levels.
func (r *router) assignTracks() {
	for i, runs := range r.byRow {
		slices.SortStableFunc(runs, func(a, b *run) int { return int(a.left - b.left) })
		var ends []float64
		for _, next := range runs {
			next.track = slices.IndexFunc(ends, func(end float64) bool { return end+trackGap < next.left })
			if next.track < 0 {
				next.track, ends = len(ends), append(ends, 0)
			}
			ends[next.track] = next.right
		}
		r.rows[i].tracks = len(ends)
	}
}

// stackRows gives each row, node and lane its y. A row that holds nothing takes no room.
func stackRows(d *diagram) {
	headings := 0.0
	for _, l := range d.lanes {
		for _, n := range l.nodes {
			r := &d.rows[n.row]
			r.up, r.down = max(r.up, n.up), max(r.down, n.down)
		}
		headings = max(headings, l.headingHeight())
	}
	for _, l := range d.lanes {
		if r := &d.rows[l.headRow]; !d.fullHeight {
			r.down = max(r.down, l.headingHeight()-r.up)
		}
	}
	y := -float64(rowGap)
	if d.fullHeight {
		y = headings
	}
	for i := range d.rows {
		r := &d.rows[i]
		if r.up+r.down > 0 || r.tracks > 0 {
			y += rowGap + float64(r.tracks+min(r.tracks, 1))*trackGap
		}
		r.top, r.y = y, math.Round(y+r.up)
		y += r.up + r.down
	}
	d.height = y + lanePad
	for _, l := range d.lanes {
		for _, n := range l.nodes {
			n.y = d.rows[n.row].y
		}
		l.top, l.bottom = d.rows[l.headRow].top, l.last().y+l.last().down+rowGap/2
		if d.fullHeight {
			l.top, l.bottom, l.heading.height = 0, d.height, headings-2*boxPadY
		}
	}
}

func (r *router) path(e *edge, c course) []point {
	path := []point{{c.xs[0], e.from.y + e.from.height/2}}
	for i, piece := range c.runs {
		y := r.rows[piece.row].top - rowGap + 2 - float64(piece.track)*trackGap
		path = append(path, point{c.xs[i], y}, point{c.xs[i+1], y})
	}
	x := c.xs[len(c.xs)-1]
	if x < e.to.left {
		return append(path, point{x, e.to.y}, point{e.to.left, e.to.y})
	}
	return append(path, point{x, e.to.y - e.to.height/2})
}
