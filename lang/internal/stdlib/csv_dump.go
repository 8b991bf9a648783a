package stdlib

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/stdlib/csvtable"
	"github.com/bose-workflow/bose/lang/internal/value"
)

func csvDump(c *builtin.Call) (value.Value, error) {
	options, err := csvOptions(c)
	if err != nil {
		return value.Undef, err
	}
	output, err := builtin.RecoderFor(c.Option("encoding"))
	if err != nil {
		return value.Undef, err
	}
	rows, err := csvRecords(c)
	if err != nil {
		return value.Undef, err
	}
	header, err := csvHeader(rows, options.Columns)
	if err != nil {
		return value.Undef, err
	}
	out := &boundedText{limit: c.MaxText()}
	if c.Option("bom").Truth() {
		out.add("\ufeff")
	}
	w := csvWriter{csv.NewWriter(out), header, cmp.Or(options.Notation.Decimal, ".")}
	w.records.Comma = cmp.Or(options.Separator, ',')
	if header != nil && !options.NoHeader {
		err = w.write(header)
	}
	for i := 0; i < len(rows) && err == nil; i++ {
		err = w.writeRow(i, rows[i])
	}
	w.records.Flush()
	if err := cmp.Or(err, w.records.Error()); err != nil {
		return value.Undef, err
	}
	text, err := output.Encode(out.text.String())
	return value.Text(text), err
}

// Write lets an encoder of another package add to the text.
func (b *boundedText) Write(bytes []byte) (int, error) {
	b.add(string(bytes))
	return len(bytes), b.err
}

// A csvRecord is a row to write: a list of cells, or cells under the names of their columns.
type csvRecord struct {
	cells  *value.Table
	isList bool
}

func csvRecords(c *builtin.Call) ([]csvRecord, error) {
	given, err := entries(c)
	if err != nil {
		return nil, err
	}
	var rows []csvRecord
	for i, v := range given.Values() {
		cells := v.Table()
		if cells == nil {
			return nil, fmt.Errorf(`row %d is %s: give an array of rows, as in [[sku: "A-1", qty: 2]]`, i+1, v.Describe())
		}
		if cells.Has(value.Object) {
			cells = fields(cells)
		}
		rows = append(rows, csvRecord{cells, isJSONArray(cells)})
	}
	return rows, nil
}

// csvHeader gives the chosen columns, or else every name that a row has, in the order in which they appear.
func csvHeader(rows []csvRecord, chosen []csvtable.Column) ([]value.Value, error) {
	used := value.NewTable()
	for _, row := range rows {
		for name := range row.cells.All() {
			if !row.isList {
				used.Set(name, value.Undef)
			}
		}
	}
	if used.Len() == 0 && chosen == nil {
		return nil, nil
	}
	if chosen == nil {
		return used.Keys(), nil
	}
	header := make([]value.Value, len(chosen))
	for i, column := range chosen {
		header[i] = value.Text(column.Name)
		if _, found := used.Get(header[i]); !found && used.Len() > 0 {
			var names []string
			for name := range used.All() {
				names = append(names, name.Text())
			}
			return nil, fmt.Errorf("no row has the column %.40q%s: for an empty column, set it to undef in a row", column.Name, spell.Hint(column.Name, names))
		}
	}
	return header, nil
}

type csvWriter struct {
	records *csv.Writer
	header  []value.Value
	decimal string
}

func (w csvWriter) writeRow(index int, row csvRecord) error {
	cells := make([]value.Value, len(w.header))
	switch {
	case !row.isList || row.cells.Len() == 0:
		for i, name := range w.header {
			cells[i], _ = row.cells.Get(name)
		}
	case w.header != nil && row.cells.Len() != len(w.header):
		return fmt.Errorf("row %d has %d cells for %d columns: give one for each, or give them by name", index+1, row.cells.Len(), len(w.header))
	case row.cells.Has(value.List):
		cells = row.cells.Values()
	default: // it has the keys 0 to n-1, in any order
		cells = make([]value.Value, row.cells.Len())
		for at, cell := range row.cells.All() {
			cells[at.Int()] = cell
		}
	}
	if err := w.write(cells); err != nil {
		return fmt.Errorf("row %d: %w", index+1, err)
	}
	return nil
}

func (w csvWriter) write(cells []value.Value) error {
	texts := make([]string, len(cells))
	for i, given := range cells {
		switch cell := given.Scalar(); {
		case cell.IsSecret():
			return secretRefused(fmt.Sprint("cell ", i+1), cell)
		case builtin.IsContainer(given) || cell.Func() != nil:
			return fmt.Errorf("cell %d is %s: use one of its members, array_join or json_dump", i+1, given.Describe())
		case cell.Kind() == value.KindDecimal || cell.Kind() == value.KindFloat:
			texts[i] = csvtable.Guard(strings.Replace(cell.Text(), ".", w.decimal, 1))
		default:
			texts[i] = csvtable.Guard(cell.Text())
		}
	}
	return w.records.Write(texts)
}
