package csvtable

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/bose-workflow/bose/internal/amount"
	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
	"github.com/bose-workflow/bose/internal/lazy"
)

// A Type says how a column's cells are read.
type Type string

// The types.
const (
	Text   Type = "text"
	Number Type = "number" // spelt as JSON would, with all of its digits
	Date   Type = "date"   // as 2027-04-01, or with a time of day as RFC 3339
)

// A Notation is how a file writes numbers and dates. What is left empty is learnt from the file's cells.
type Notation struct {
	// Decimal is "." or ",".
	Decimal string
	// Dates is DayFirst or MonthFirst.
	Dates string
	// Zone is that of a time with no offset.
	Zone *time.Location
}

// The orders of a date whose year comes last.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// convert respells the cells of numbers and dates.
func (t *Table) convert(n Notation, separator rune) error {
	if n.Decimal == "" {
		n.Decimal = decimalMarkOf(t.cellsOf(Number))
	}
	if n.Decimal == "" && separator == ',' { // where the comma is the decimal mark, spreadsheets separate with semicolons
		n.Decimal = "."
	}
	if n.Dates == "" {
		n.Dates = dateOrderOf(t.cellsOf(Date))
	}
	for _, row := range t.Rows {
		for i, column := range t.Columns {
			if column.Type == Text {
				continue
			}
			cell, err := n.read(column.Type, strings.TrimSpace(row.Cells[i]))
			if err != nil {
				return fmt.Errorf("line %d, column %.40q: %w", row.line, column.Name, err)
			}
			row.Cells[i] = cell
		}
	}
	return nil
}

// maxTyped bounds the cell of a number or a date.
const maxTyped = 1000

func (n Notation) read(kind Type, cell string) (string, error) {
	switch {
	case cell == "":
		return "", nil
	case len(cell) > maxTyped:
		return "", fmt.Errorf("the cell is longer than %d bytes, so it is no %s", maxTyped, kind)
	case kind == Number:
		return n.number(cell)
	}
	return n.date(cell)
}

func (t *Table) cellsOf(kind Type) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i, column := range t.Columns {
			for _, row := range t.Rows {
				if column.Type == kind && len(row.Cells[i]) <= maxTyped && !yield(row.Cells[i]) {
					return
				}
			}
		}
	}
}

var (
	swapMarks = strings.NewReplacer(",", ".", ".", ",")
	// spacedThousands finds the spaces or apostrophes that some countries put between groups of digits.
	spacedThousands = lazy.Regexp(`(\d)[\pZ'’](\d)`)
)

// readNumber reads a cell under one decimal mark.
func readNumber(cell, decimal string) (string, error) {
	cell = width.Fold.String(cell)
	if decimal == "," {
		cell = swapMarks.Replace(cell)
	}
	digits, err := amount.Read(cell)
	if errors.Is(err, amount.ErrNoNumber) {
		return amount.Read(spacedThousands().ReplaceAllString(cell, "$1,$2"))
	}
	return digits, err
}

// readings gives what a cell is under a decimal point and under a decimal comma, or "" where it is no number.
func readings(cell string) (withPoint, withComma string) {
	withPoint, _ = readNumber(cell, ".")
	withComma, _ = readNumber(cell, ",")
	return withPoint, withComma
}

func isNumber(cell string) bool {
	if len(cell) > maxTyped {
		return false
	}
	withPoint, withComma := readings(cell)
	return withPoint != "" || withComma != ""
}

// decimalMarkOf gives the mark that the cells prove, or "" if they prove neither. If they
// prove both, it gives the point, under which the cells with a comma are errors.
func decimalMarkOf(cells iter.Seq[string]) (mark string) {
	for cell := range cells {
		if spelling.IsDigits(cell) {
			continue
		}
		switch withPoint, withComma := readings(cell); {
		case withPoint != "" && withComma == "":
			return "."
		case withPoint == "" && withComma != "":
			mark = ","
		}
	}
	return mark
}

func (n Notation) number(cell string) (string, error) {
	if spelling.IsDigits(cell) {
		return cell, nil
	}
	digits, err := readNumber(cell, n.Decimal)
	switch {
	case err != nil && isNumber(cell):
		return "", fmt.Errorf("%.40q does not fit the decimal mark %q: write all numbers alike, or pass decimal: with the right mark", cell, n.Decimal)
	case err != nil:
		return "", fmt.Errorf("%.40q %w", cell, amount.ErrNoNumber)
	case n.Decimal != "":
		return digits, nil
	}
	if _, other := readings(cell); other != digits {
		return "", fmt.Errorf(`%.40q may be %s or %s: pass decimal: "." or decimal: ","`, cell, digits, other)
	}
	return digits, nil
}

var yearLast = lazy.Regexp(`^\s*(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})\b(.*)$`)

// dateOrderOf gives the order that the first date with a day past 12 proves, or "".
func dateOrderOf(cells iter.Seq[string]) string {
	for cell := range cells {
		switch parts := yearLast().FindStringSubmatch(width.Fold.String(cell)); {
		case parts == nil:
		case spelling.Atoi(parts[1]) > 12:
			return DayFirst
		case spelling.Atoi(parts[2]) > 12:
			return MonthFirst
		}
	}
	return ""
}

func (n Notation) date(cell string) (string, error) {
	text := width.Fold.String(cell)
	if parts := yearLast().FindStringSubmatch(text); parts != nil {
		month, day := parts[1], parts[2]
		if n.Dates == "" && spelling.Atoi(month) != spelling.Atoi(day) {
			return "", fmt.Errorf(`%.40q may have the day or the month first: pass dates: %q or dates: %q`, cell, DayFirst, MonthFirst)
		}
		if n.Dates == DayFirst {
			month, day = day, month
		}
		text = parts[3] + "/" + month + "/" + day + parts[4]
	}
	if spelling.IsDigits(text) && len(text) != len("20270401") {
		return "", fmt.Errorf("%.40q is a number, not a date: give the column a date format before you save the sheet", cell)
	}
	at, err := calendar.Instant(text, n.Zone)
	switch {
	case err != nil:
		return "", err
	case at.Format("15:04:05.999999999") == "00:00:00":
		return at.Format(time.DateOnly), nil
	}
	return at.Format(time.RFC3339Nano), nil
}
