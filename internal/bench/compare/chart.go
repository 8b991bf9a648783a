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
	{"BOSE, MySQL", bose, "mysql"},
	{"go-workflows, MySQL", "go-workflows", "mysql"},
	{"BOSE, PostgreSQL", bose, "postgres"},
	{"DBOS, PostgreSQL", "dbos", "postgres"},
}

var titles = []string{"W1: start and finish", "W2: start, signal and finish", "W3: ten durable steps in parallel"}

// chart draws each engine's better rate in each workload, all to one scale.
func chart(all figures) string {
	const width, left, longest, step, heading = 760, 160, 520, 22, 40
	var top float64
	for _, f := range all {
		if f.Unit == rate && len(f.Workload) == len("W1") {
			top = max(top, f.Value)
		}
	}
	var svg strings.Builder
	height := len(throughputs)*(heading+len(bars)*step) + step/2
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="sans-serif" font-size="13" fill="#1f2933">`+"\n", width, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	y := 0
	for i, workload := range throughputs {
		y += heading
		fmt.Fprintf(&svg, `<text x="12" y="%d" font-weight="bold">%s (workflows a second)</text>`+"\n", y-10, titles[i])
		for _, bar := range bars {
			value, colour := all.best(choice{bar.engine, bar.store, workload, 0}).Value, "#9aa5b1"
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
