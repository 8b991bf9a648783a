package cli

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	columnGap = 2
	// widestColumn keeps one long cell from pushing every other row's text aside.
	widestColumn = 60
)

// A table lines up rows of any text by its width on a terminal, where a
// Japanese character takes two columns. Nothing is printed before flush.
type table struct {
	to     io.Writer
	screen screen
	indent string
	rows   [][]cell
}

type cell struct {
	text   string
	colour colour
}

// table starts a table on standard output, with or without headings.
func (a *app) table(headings ...string) *table {
	t := newTable(a.Stdout, a.stdout)
	if len(headings) > 0 {
		t.row(headings...)
		for column := range headings {
			t.paint(column, bold)
		}
	}
	return t
}

func newTable(to io.Writer, s screen) *table { return &table{to: to, screen: s} }

// row adds a row.
func (t *table) row(texts ...string) {
	cells := make([]cell, len(texts))
	for i, text := range texts {
		cells[i].text = printable(text)
	}
	for len(cells) > 0 && cells[len(cells)-1].text == "" {
		cells = cells[:len(cells)-1]
	}
	t.rows = append(t.rows, cells)
}

// paint colours one cell of the last row.
func (t *table) paint(column int, c colour) {
	if last := t.rows[len(t.rows)-1]; column < len(last) {
		last[column].colour = c
	}
}

func (t *table) flush() {
	var widths []int
	for _, row := range t.rows {
		widths = append(widths, slices.Repeat([]int{0}, max(0, len(row)-len(widths)))...)
		for i, c := range row {
			widths[i] = max(widths[i], min(runewidth.StringWidth(c.text), widestColumn))
		}
	}
	out := bufio.NewWriter(t.to)
	for _, row := range t.rows {
		line := t.indent
		for i, c := range row {
			line += t.screen.paint(c.colour, c.text)
			if i < len(row)-1 {
				line += strings.Repeat(" ", max(0, widths[i]-runewidth.StringWidth(c.text))+columnGap)
			}
		}
		_, _ = out.WriteString(line + "\n") // Run reports a failure of standard output
	}
	_ = out.Flush()
	t.rows = nil
}
