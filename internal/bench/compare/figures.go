package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/bench"
)

// figures holds one median for each engine, store, workload and size.
type figures []bench.Figure

func read(from io.Reader) (figures, error) {
	var medians figures
	runs := map[bench.Figure][]float64{} // by the figure without its value
	for lines, n := json.NewDecoder(from), 1; lines.More(); n++ {
		var f bench.Figure
		if err := lines.Decode(&f); err != nil {
			return nil, fmt.Errorf("figure %d cannot be read: %w", n, err)
		}
		value := f.Value
		f.Value = 0
		if strings.HasPrefix(f.Workload, "W4") {
			f.N = 0 // how many samples there was time for
		}
		if runs[f] == nil {
			medians = append(medians, f)
		}
		runs[f] = append(runs[f], value)
	}
	for i, f := range medians {
		values := slices.Sorted(slices.Values(runs[f]))
		medians[i].Value = (values[len(values)/2] + values[(len(values)-1)/2]) / 2
	}
	return medians, nil
}

// A choice picks figures. A member that is left out matches any.
type choice struct {
	engine, store, workload string
	n                       int
}

const (
	bose    = "bose"
	anyPeer = "peer"
	rate    = "workflows/s"
)

// best gives the highest rate or the lowest cost among the chosen. Its value is NaN if there is none.
func (all figures) best(c choice) bench.Figure {
	best := bench.Figure{Value: math.NaN()}
	for _, f := range all {
		chosen := f.Workload == c.workload && cmp.Or(c.store, f.Store) == f.Store && cmp.Or(c.n, f.N) == f.N &&
			(f.Engine == c.engine || c.engine == anyPeer && f.Engine != bose)
		if chosen && (math.IsNaN(best.Value) || (f.Value > best.Value) == (f.Unit == rate)) {
			best = f
		}
	}
	return best
}

// number writes a value with three figures, or all those before the point.
func number(value float64) string {
	if math.IsNaN(value) {
		return "-"
	}
	if math.Abs(value) < 100 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	digits := strconv.FormatFloat(value, 'f', 0, 64)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
