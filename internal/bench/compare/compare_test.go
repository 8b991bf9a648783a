package main

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
)

func sample(t *testing.T) figures {
	t.Helper()
	var lines strings.Builder
	add := func(engine, store, workload string, n int, unit string, values ...float64) {
		for _, value := range values {
			fmt.Fprintf(&lines, `{"engine":%q,"store":%q,"workload":%q,"n":%d,"value":%v,"unit":%q}`+"\n", engine, store, workload, n, value, unit)
		}
	}
	add(bose, "sqlite", "W1", 1000, rate, 9000, 90_000, 8000)
	add(bose, "sqlite", "W1", 10_000, rate, 12_000, 11_000, 13_000)
	add("dbos", "sqlite", "W1", 1000, rate, 1000)
	add("go-workflows", "sqlite", "W1", 1000, rate, 400)
	add("dbos", "postgres", "W1", 1000, rate, 2000)
	add(bose, "postgres", "W1", 1000, rate, 9000)
	add(bose, "sqlite", "W4-p50", 200, "ms", 3)
	add("dbos", "sqlite", "W4-p50", 20, "ms", 900)
	add("go-workflows", "sqlite", "W4-p50", 200, "ms", 1)
	add("go-workflows", "sqlite", "W4-p50", 199, "ms", 2, 2.5)
	add(bose, "postgres", "W7", 1000, rate, 600)
	add("dbos", "postgres", "W7", 1000, rate, 100)
	add("temporal", "postgres", "W7", 1000, rate, 40)
	add(bose, "postgres", "W8-p99", 5000, "ms", 30)
	add("dbos", "postgres", "W8-p99", 5000, "ms", 90)
	add(bose, "sqlite", "forks", 1000, "ms", 10)
	add(bose, "sqlite", "forks", 10_000, "ms", 130)
	all, err := read(strings.NewReader(lines.String()))
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestTableComparesTheBetterMedianWithTheBestPeer(t *testing.T) {
	got := table(sample(t))
	for _, want := range []string{
		"| W1 on SQLite | 12,000 /s | 1,000 /s (dbos, sqlite) | 12x | 10x or more | yes |",
		"| W1 on PostgreSQL | 9,000 /s | 2,000 /s (dbos, postgres) | 4.5x | 5x or more | **no** |",
		"| W4, p50 | 3 ms | 2 ms (go-workflows, sqlite) | 0.667x | 1x or more | **no** |",
		"| 10,000 forks | 130 ms | 10 ms (forks, n = 1,000) | 13x the time | 12x or less | **no** |",
		"| W7 on PostgreSQL | 600 /s | 100 /s (dbos, postgres) | 6x | 5x or more | yes |",
		"| W7 on PostgreSQL | 600 /s | 40 /s (temporal, postgres) | 15x | 20x or more | **no** |",
		"| W8 on PostgreSQL, p99 | 30 ms | 90 ms (dbos, postgres) | 3x | 2x or more | yes |",
		"| W1 on MySQL | | | | 1x or more | not measured |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the table lacks\n%s\n\n%s", want, got)
		}
	}
}

func TestChartHasABarToScaleForEachFigure(t *testing.T) {
	var svg struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(chart(sample(t))), &svg); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(svg.Rects), "[{100%} {520.0} {86.7} {34.7}]"; got != want {
		t.Errorf("the widths are %s, want %s", got, want)
	}
}

func TestABrokenLineIsNamed(t *testing.T) {
	if _, err := read(strings.NewReader("{}\nsome warning\n")); err == nil || !strings.Contains(err.Error(), "figure 2") {
		t.Errorf("got %v", err)
	}
}
