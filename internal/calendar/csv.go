package calendar

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bose-workflow/bose/internal/calendar/spelling"
	"github.com/bose-workflow/bose/internal/lazy"
)

// The patterns match cells that normalize has been over.
var (
	// likeADate finds a cell that was meant as a date, so that its row is not taken for a title.
	likeADate = lazy.Regexp(`^\d{1,4}[-/.]\d{1,2}(?:[-/.]\d|$)|^\d\d?[-/ ][a-z]+[-/ ]\d\d|^\d{5}$`)
	yearLast  = lazy.Regexp(`(?:^|[^\d/])(\d\d?)/(\d\d?)/\d{4}`)
	midnight  = lazy.Regexp(`[ t]0?0:00(?::00(?:\.0+)?)?$`)
)

var errNoDateInRow = errors.New("the row has no date with its year, such as 2027/1/1 or 2027/8/13-2027/8/16")

// readCSV reads a list of holidays. Each row has a date or a range, and may have
// a name. The rows above the first date are titles and headings.
func (f *cnf) readCSV(text string) error {
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma, rows.Comment, rows.FieldsPerRecord = separatorOf(text), '#', -1
	var order dateOrder
	for {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return f.errorAt(malformed.StartLine, fmt.Errorf("%w: put a cell that holds a quote in quotes, and double that quote", malformed.Err))
		}
		line, _ := rows.FieldPos(0)
		if err := f.readRow(cells); err != nil {
			return f.errorAt(line, err)
		}
		order.see(line, cells)
	}
	if order.doubted != "" && !order.proven {
		return f.errorAt(order.line, fmt.Errorf("%s could have the month or the day first: write the year first, as in 2027/1/31", order.doubted))
	}
	if len(f.listed) == 0 {
		return fmt.Errorf("%s: it lists no holidays: each row needs a date with its year, as in 2027/1/1,New Year", f.path)
	}
	return nil
}

// separatorOf gives the separator that the most lines hold.
func separatorOf(text string) rune {
	best, most := ',', 0
	for _, separator := range "\t;|," {
		lines := 0
		for line := range strings.Lines(text) {
			if strings.ContainsRune(line, separator) {
				lines++
			}
		}
		if lines > most {
			best, most = separator, lines
		}
	}
	return best
}

func (f *cnf) readRow(cells []string) error {
	var found []span
	var name string
	empty := true
	for _, cell := range cells {
		cell = strings.Join(strings.Fields(cell), " ")
		days, isDate, err := daysOfCell(cell)
		switch {
		case err != nil && len(found) == 0:
			return fmt.Errorf("%q: %w", excerpt(cell), err)
		case isDate && (len(found) == 0 || found[0] != days):
			found = append(found, days)
		case !isDate && name == "" && !spelling.IsDigits(cell) && !isWeekday(cell):
			name = cell
		}
		empty = empty && cell == ""
	}
	switch {
	case len(found) > 1:
		return errors.New("the row has two dates, and the second may or may not be a day off: write a range in one cell, as in 2027/8/13-2027/8/16")
	case len(found) == 1:
		f.listed = append(f.listed, listedDays{found[0], name})
		f.lastYear = max(f.lastYear, found[0].first.Year())
	case !empty && len(f.listed) > 0:
		return errNoDateInRow
	}
	return nil
}

func isWeekday(cell string) bool {
	return spelling.WeekdayNamed(cell) != 0 || spelling.WeekdayNamed(spelling.JapaneseWords[cell]) != 0 || spelling.WeekdayNamed(spelling.Normalize(cell)) != 0
}

// daysOfCell reads a date or a range that has its year.
func daysOfCell(cell string) (days span, isDate bool, err error) {
	if len(cell) > maxDateText {
		return span{}, false, nil
	}
	text := midnight().ReplaceAllString(spelling.Normalize(cell), "")
	spec, ok := parseDateSpec(strings.Fields(text))
	r := dateRange{spec, spec}
	if !ok {
		r, ok = parseRange(text)
	}
	switch {
	case ok && r.first.shortYear:
		return span{}, false, errShortYear
	case ok && r.hasYear():
		days, err = r.startingIn(0)
		return days, err == nil, err
	case likeADate().MatchString(text):
		return span{}, false, errors.New("write the date with its year first, as in 2027/1/31")
	}
	return span{}, false, nil
}

// A dateOrder learns whether a file's dates like 4/5/2027 have the month first.
// Spreadsheets write them either way.
type dateOrder struct {
	proven  bool   // some day is past 12
	doubted string // the first date that could be read both ways
	line    int
}

func (o *dateOrder) see(line int, cells []string) {
	for _, cell := range cells {
		for _, m := range yearLast().FindAllStringSubmatch(spelling.Normalize(cell), -1) {
			o.proven = o.proven || spelling.Atoi(m[2]) > 12
			if o.doubted == "" && spelling.Atoi(m[1]) != spelling.Atoi(m[2]) {
				o.doubted, o.line = strings.TrimSpace(cell), line
			}
		}
	}
}
