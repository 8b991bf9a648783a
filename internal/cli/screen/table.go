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
	// A table with a Title is a section, which is left out if it has no rows but its headings.
	Title  string
	rows   [][]cell
	filled bool // it has a row besides the headings
}

type cell struct {
	text   string
	colour Colour
}

// NewTable starts a table, with or without headings.
func NewTable(to io.Writer, s Screen, headings ...string) *Table {
	t := &Table{to: to, screen: s}
	if len(headings) > 0 {
		t.Row(headings...)
		for column := range headings {
			t.Paint(column, Bold)
		}
	}
	t.filled = false
	return t
}

// Row adds a row.
func (t *Table) Row(texts ...string) {
	cells := make([]cell, len(texts))
	for i, text := range texts {
		cells[i].text = Printable(text)
	}
	for len(cells) > 0 && cells[len(cells)-1].text == "" {
		cells = cells[:len(cells)-1]
	}
	t.rows, t.filled = append(t.rows, cells), true
}

// Fact adds a row with a name and its value, unless that is "".
func (t *Table) Fact(name, value string) {
	if value != "" {
		t.Row(name, value)
	}
}

// Paint colours one cell of the last row.
func (t *Table) Paint(column int, c Colour) {
	if last := t.rows[len(t.rows)-1]; column < len(last) {
		last[column].colour = c
	}
}

func (t *Table) Flush() {
	if t.Title != "" {
		if !t.filled {
			return
		}
		t.screen.PrintTitle(t.to, Bold, t.Title)
	}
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
