package csvtable

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/bose-workflow/bose/internal/lazy"
)

// What encoding/csv and this package hold for a cell and for a row, in bytes, beside the text.
const (
	cellSize = 48
	rowSize  = 48
)

// separatorLine is the first line by which a file tells Excel its separator.
var separatorLine = lazy.Regexp(`^(?i)"?sep=([,;|\t])"?[,;|\t]*\n`)

// readRows gives the rows that are not empty, and the separator.
func readRows(text string, o Options) (rows []Row, separator rune, err error) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if err := checkText(text); err != nil {
		return nil, 0, err
	}
	separator = o.Separator
	if told := separatorLine().FindStringSubmatch(text); told != nil {
		text = text[len(told[0])-1:] // the line end stays, so that lines keep their numbers
		if separator == 0 {
			separator = rune(told[1][0])
		}
	}
	if separator == 0 {
		separator, err = findSeparator(text)
	}
	if err == nil {
		err = o.Alloc(len(text) + strings.Count(text, string(separator))*cellSize)
	}
	if err != nil {
		return nil, 0, err
	}
	records, place, lastLine := newReader(text, separator), cursor{rest: text, line: 1}, 0
	for {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return rows, separator, nil
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, 0, fmt.Errorf("line %d: %w: put a cell that holds a quote in quotes, and double that quote", malformed.StartLine, malformed.Err)
		}
		if err != nil {
			return nil, 0, err
		}
		row := Row{Cells: cells}
		row.line, _ = records.FieldPos(0)
		for i, cell := range cells {
			if !place.isQuote(records.FieldPos(i)) {
				cell = strings.TrimSpace(cell)
			}
			cells[i] = unguard(tidy(cell))
		}
		if row.width() == 0 {
			continue
		}
		if err := o.Alloc(rowSize); err != nil {
			return nil, 0, err
		}
		row.afterGap, lastLine = row.line > lastLine+1, place.line+strings.Count(cells[len(cells)-1], "\n")
		rows = append(rows, row)
	}
}

func checkText(text string) error {
	if strings.HasPrefix(text, "PK\x03\x04") || strings.HasPrefix(text, "\xd0\xcf\x11\xe0") {
		return errors.New("this is a workbook or an archive, not CSV: save the sheet as CSV")
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || number == 1 && strings.Contains(line, "\x00") {
			return fmt.Errorf(`line %d is not UTF-8 text: name the file's encoding, as in encoding: "shift_jis", "windows-1252" or "utf-16"`, number)
		}
	}
	return nil
}

func newReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord = separator, -1
	r.TrimLeadingSpace = !unicode.IsSpace(separator) // or it would take empty cells for blanks
	return r
}

// A cursor follows a reader through its text, since the reader does not tell which cells were in quotes.
type cursor struct {
	rest string // from the start of line
	line int
}

func (c *cursor) isQuote(line, column int) bool {
	for ; c.line < line; c.line++ {
		_, c.rest, _ = strings.Cut(c.rest, "\n")
	}
	return column <= len(c.rest) && c.rest[column-1] == '"'
}

// How much of a text is looked at to find its separator.
const (
	sampleBytes = 256 << 10
	sampleRows  = 100
)

// findSeparator gives the separator that cuts the most rows into the same number of cells.
func findSeparator(text string) (rune, error) {
	best, rival, most := ',', rune(0), 0
	for _, separator := range ",;\t|" {
		switch rows := evenRows(text[:min(len(text), sampleBytes)], separator); {
		case rows > most:
			best, rival, most = separator, 0, rows
		case rows == most && rows > 0:
			rival = separator
		}
	}
	if rival != 0 {
		return 0, fmt.Errorf("the separator may be %q or %q: pass separator: with the right one", string(best), string(rival))
	}
	return best, nil
}

// evenRows counts the rows that have the commonest number of cells above one.
// It gives 0 for a single column in which a few cells hold the separator.
func evenRows(sample string, separator rune) (most int) {
	records, rowsOfWidth, firstWidth, total := newReader(sample, separator), map[int]int{}, 0, 0
	for ; total < sampleRows; total++ {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if total == 0 {
			firstWidth = len(cells)
		}
		if err == nil && len(cells) > 1 {
			rowsOfWidth[len(cells)]++
			most = max(most, rowsOfWidth[len(cells)])
		}
	}
	if firstWidth == 1 && 3*most <= total {
		return 0
	}
	return most
}

// tidy removes two differences that nobody can see: a no-break space, and an accent
// that is a character of its own. Plain NFC would also replace the rare kanji of names.
func tidy(cell string) string {
	cell = strings.ReplaceAll(cell, "\u00a0", " ")
	if norm.NFC.IsNormalString(cell) {
		return cell
	}
	var composed strings.Builder
	for cell != "" {
		letter := cell[:norm.NFC.NextBoundaryInString(cell, true)]
		cell = cell[len(letter):]
		if utf8.RuneCountInString(letter) > 1 {
			letter = norm.NFC.String(letter)
		}
		composed.WriteString(letter)
	}
	return composed.String()
}
