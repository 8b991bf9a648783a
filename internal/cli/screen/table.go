package screen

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

// A Table lines up rows of any text by its width on a terminal, where a
// Japanese character takes two columns. Nothing is printed before flush.
type Table struct {
	to     io.Writer
	screen Screen
	Indent string
	rows   [][]cell
}

type cell struct {
	text   string
	colour Colour
}

func NewTable(to io.Writer, s Screen) *Table { return &Table{to: to, screen: s} }

// Row adds a row.
func (t *Table) Row(texts ...string) {
	cells := make([]cell, len(texts))
	for i, text := range texts {
		cells[i].text = Printable(text)
	}
	for len(cells) > 0 && cells[len(cells)-1].text == "" {
		cells = cells[:len(cells)-1]
	}
	t.rows = append(t.rows, cells)
}

// Paint colours one cell of the last row.
func (t *Table) Paint(column int, c Colour) {
	if last := t.rows[len(t.rows)-1]; column < len(last) {
		last[column].colour = c
	}
}

func (t *Table) Flush() {
	var widths []int
	for _, row := range t.rows {
		widths = append(widths, slices.Repeat([]int{0}, max(0, len(row)-len(widths)))...)
		for i, c := range row {
			widths[i] = max(widths[i], min(runewidth.StringWidth(c.text), widestColumn))
		}
	}
	out := bufio.NewWriter(t.to)
	for _, row := range t.rows {
		line := t.Indent
		for i, c := range row {
			line += t.screen.Paint(c.colour, c.text)
			if i < len(row)-1 {
				line += strings.Repeat(" ", max(0, widths[i]-runewidth.StringWidth(c.text))+columnGap)
			}
		}
		_, _ = out.WriteString(line + "\n") // Run reports a failure of standard output
	}
	_ = out.Flush()
	t.rows = nil
}
