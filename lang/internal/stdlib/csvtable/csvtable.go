// Package csvtable reads a table from CSV text as spreadsheets save it and as
// people type it. What could be read in two ways is an error that names the
// option of csv_parse which decides it. The package knows nothing of SPL's values.
package csvtable

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
)

// Options are what the caller knows of a file. The zero value of each leaves it to the file.
type Options struct {
	// Columns are the ones to give. With none, all are given as text.
	Columns   []Column
	NoHeader  bool
	Separator rune
	Notation  Notation
	Totals    Totals
	// Alloc is asked before memory is taken.
	Alloc func(bytes int) error
}

// Totals says what to do with a last row that is labelled as a total.
type Totals int

// The choices.
const (
	RefuseTotals Totals = iota
	KeepTotals
	DropTotals
)

// A Column is a name and a type.
type Column struct {
	Name string
	Type Type
}

// A Table has a cell in each row for each column. Without a header and named
// columns it has no Columns, and its rows may differ in length.
type Table struct {
	Columns []Column
	Rows    []Row
}

// A Row is a record that is not empty. An empty cell is "".
type Row struct {
	Cells []string
	line  int
	// afterGap says that an empty row comes just before this one.
	afterGap bool
}

// Parse reads a table from UTF-8 text.
func Parse(text string, o Options) (Table, error) {
	rows, separator, err := readRows(text, o)
	if err != nil {
		return Table{}, err
	}
	if o.NoHeader && o.Columns == nil {
		return Table{Rows: rows}, nil
	}
	t := Table{Columns: o.Columns}
	header := Row{Cells: names(o.Columns)}
	if !o.NoHeader {
		header, rows, err = cutHeader(rows, o.Columns)
	}
	if err != nil {
		return Table{}, err
	}
	if t.Columns == nil {
		t.Columns = textColumns(header)
	}
	t.Rows, err = withoutTotals(rows, o.Totals)
	if err == nil {
		err = t.pick(header, o.Columns != nil)
	}
	if err == nil {
		err = t.convert(o.Notation, separator)
	}
	return t, err
}

func names(columns []Column) []string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = column.Name
	}
	return list
}

func textColumns(header Row) (columns []Column) {
	for _, name := range header.Cells {
		if name != "" {
			columns = append(columns, Column{name, Text})
		}
	}
	return columns
}

// headerWithin is how many rows may stand above the header.
const headerWithin = 30

// cutHeader gives the row of names, and the rows below it.
func cutHeader(rows []Row, wanted []Column) (header Row, rest []Row, err error) {
	if len(rows) == 0 {
		return header, nil, errors.New("the text is empty, so it has no header: check the export, or pass header: 0 if it may be empty")
	}
	at := countTitles(rows)
	if wanted != nil {
		at = rowWithMostOf(wanted, rows[:min(len(rows), headerWithin)])
	}
	header = rows[at]
	for i, name := range header.Cells {
		header.Cells[i] = strings.TrimSpace(name)
	}
	return header, rows[at+1:], nil
}

// countTitles counts the rows above a header whose names are not known. Each has
// one cell, and they start with # or an empty row sets them off.
func countTitles(rows []Row) int {
	at := slices.IndexFunc(rows, func(r Row) bool { return r.width() > 1 })
	if at <= 0 || at > headerWithin || slices.ContainsFunc(rows[at].Cells, isNumber) {
		return 0
	}
	plain := slices.ContainsFunc(rows[:at], func(r Row) bool { return !strings.HasPrefix(r.Cells[0], "#") })
	if plain && (!rows[at].afterGap || at == len(rows)-1) {
		return 0
	}
	return at
}

// width counts the cells up to the last one that is filled.
func (r Row) width() int {
	n := len(r.Cells)
	for n > 0 && r.Cells[n-1] == "" {
		n--
	}
	return n
}

func rowWithMostOf(wanted []Column, rows []Row) (best int) {
	most := 0
	for i, row := range rows {
		places, found := placesOf(row, fold), 0
		for _, column := range wanted {
			found += min(len(places[fold(column.Name)]), 1)
		}
		if found > most {
			best, most = i, found
		}
	}
	return best
}

// fold gives a name in the form in which names are compared.
func fold(name string) string { return strings.ToLower(strings.Join(strings.Fields(tidy(name)), " ")) }

func placesOf(header Row, key func(string) string) map[string][]int {
	places := map[string][]int{}
	for i, name := range header.Cells {
		places[key(name)] = append(places[key(name)], i)
	}
	return places
}

// pick leaves in each row the cells of t's columns. If the caller has chosen
// these, it has no use for the others, which then need no names.
func (t *Table) pick(header Row, chosen bool) error {
	places, err := t.findColumns(header)
	if err != nil {
		return err
	}
	width := header.width()
	for i, row := range t.Rows {
		if len(row.Cells) < width {
			return fmt.Errorf("line %d has only %d of the %d cells of a row: add the missing separators, or remove the line", row.line, len(row.Cells), width)
		}
		for at, cell := range row.Cells {
			if cell != "" && (at >= width || !chosen && header.Cells[at] == "") {
				return namelessCell(header, row, at, chosen)
			}
		}
		t.Rows[i].Cells = make([]string, len(places))
		for to, from := range places {
			t.Rows[i].Cells[to] = row.Cells[from]
		}
	}
	return nil
}

func namelessCell(header, row Row, at int, chosen bool) error {
	problem := fmt.Sprintf("line %d has %.40q in column %d, which has no name", row.line, row.Cells[at], at+1)
	if chosen {
		return fmt.Errorf("%s: put a cell that holds the separator in quotes, or name that column", problem)
	}
	return fmt.Errorf("%s on line %d: put a cell that holds the separator in quotes, or pass columns: if that line is a title and not the header", problem, header.line)
}

// findColumns gives the place of each column in the header. The exact spelling goes before another letter case.
func (t *Table) findColumns(header Row) ([]int, error) {
	exact, folded := placesOf(header, func(name string) string { return name }), placesOf(header, fold)
	places := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		found := exact[column.Name]
		if found == nil {
			found = folded[fold(column.Name)]
		}
		switch len(found) {
		case 0:
			return nil, fmt.Errorf("the header on line %d has no column %.40q%s: it has %.200q", header.line, column.Name,
				spell.Hint(column.Name, header.Cells), strings.Join(header.Cells, ", "))
		case 1:
			places[i] = found[0]
		default:
			return nil, fmt.Errorf("the header on line %d has %.40q in columns %d and %d: rename one, or pass header: 0", header.line, column.Name, found[0]+1, found[1]+1)
		}
	}
	return places, nil
}

var totalLabels = []string{"total", "totals", "grand total", "sum", "合計", "総計", "総合計", "計"}

// withoutTotals deals with the row of sums that a report may end in, which would otherwise count as one more record.
func withoutTotals(rows []Row, totals Totals) ([]Row, error) {
	if len(rows) < 2 || totals == KeepTotals {
		return rows, nil
	}
	last := rows[len(rows)-1]
	label := last.Cells[slices.IndexFunc(last.Cells, func(cell string) bool { return cell != "" })]
	switch {
	case !slices.Contains(totalLabels, strings.TrimRight(fold(label), ":：")) || !slices.ContainsFunc(last.Cells, isNumber):
		return rows, nil
	case totals == DropTotals:
		return rows[:len(rows)-1], nil
	}
	return nil, fmt.Errorf("line %d, %q, may be a row of totals or a record: pass totals: 1 to drop it, or totals: 0 to keep it", last.line, label)
}
