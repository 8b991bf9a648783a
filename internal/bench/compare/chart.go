package main

import (
	"fmt"
	"math"
	"strings"
)

// bars are the engines of a chart, in order.
var bars = []struct{ label, engine, store string }{
	{"BOSE, SQLite", bose, "sqlite"},
	{"DBOS, SQLite", "dbos", "sqlite"},
	{"go-workflows, SQLite", "go-workflows", "sqlite"},
	{"BOSE, PostgreSQL", bose, "postgres"},
	{"DBOS, PostgreSQL", "dbos", "postgres"},
	{"Temporal, PostgreSQL", "temporal", "postgres"},
}

var panels = []struct{ workload, title string }{
	{"W6", "W6: an order, with four calls and a message"},
	{"W7", "W7: the same, with the calls made by a worker"},
}

// chart draws each engine's rate in each panel's workload, all to one scale.
func chart(all figures) string {
	const width, left, longest, step, heading = 760, 160, 520, 22, 40
	var top float64
	for _, f := range all {
		if f.Workload == panels[0].workload || f.Workload == panels[1].workload {
			top = max(top, f.Value)
		}
	}
	var svg strings.Builder
	height := len(panels)*(heading+len(bars)*step) + step/2
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="sans-serif" font-size="13" fill="#1f2933">`+"\n", width, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	y := 0
	for _, panel := range panels {
		y += heading
		fmt.Fprintf(&svg, `<text x="12" y="%d" font-weight="bold">%s (orders a second)</text>`+"\n", y-10, panel.title)
		for _, bar := range bars {
			value, colour := all.best(choice{bar.engine, bar.store, panel.workload, 0}).Value, "#9aa5b1"
			if bar.engine == bose {
				colour = "#1d5fbf"
			}
			if length := longest * value / top; !math.IsNaN(length) {
				fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/><text x="%.1f" y="%[2]d">%[9]s</text>`+"\n",
					left-8, y+13, bar.label, left, y, length, colour, left+length+6, number(value))
			}
			y += step
		}
	}
	return svg.String() + "</svg>\n"
}
