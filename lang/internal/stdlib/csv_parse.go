package stdlib

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/stdlib/csvtable"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var csvModule = builtin.Module{
	Throws: "CsvEx",
	Funcs: []builtin.Func{
		{Usage: "csv_parse(text, columns:, header:, separator:, encoding:, decimal:, dates:, totals:)",
			Help: "Gives the rows of CSV text, each keyed by the header's names.", Run: csvParse, KeepsSecret: builtin.Always},
		{Usage: "csv_dump(rows, columns:, header:, separator:, encoding:, decimal:, bom:)",
			Help: "Gives rows as CSV text, in which no cell is a formula.", Run: csvDump, KeepsSecret: builtin.Always},
	},
}

func csvParse(c *builtin.Call) (value.Value, error) {
	options, err := csvOptions(c)
	if err != nil {
		return value.Undef, err
	}
	if c.Arg(0).IsSecret() {
		return value.Undef, secretRefused("the text", c.Arg(0))
	}
	bytes, err := requiredText("the text", c.Arg(0))
	if err != nil {
		return value.Undef, err
	}
	input, err := builtin.RecoderFor(c.Option("encoding"))
	if err != nil {
		return value.Undef, err
	}
	text, err := input.Text(c, bytes)
	if err != nil {
		return value.Undef, err
	}
	table, err := csvtable.Parse(text.Text(), options)
	if err != nil {
		return value.Undef, err
	}
	return csvRows(table, c.Alloc)
}

// csvOptions reads the options of both functions.
func csvOptions(c *builtin.Call) (o csvtable.Options, err error) {
	o.Alloc, o.Notation.Zone = c.Alloc, c.Host().Location
	o.NoHeader = c.Option("header").Defined() && !c.Option("header").Truth()
	switch totals := c.Option("totals"); {
	case totals.Truth():
		o.Totals = csvtable.DropTotals
	case totals.Defined():
		o.Totals = csvtable.KeepTotals
	}
	if separator := c.Option("separator"); separator.Defined() {
		o.Separator, _ = utf8.DecodeRuneInString(separator.Text())
		if string(o.Separator) != separator.Text() || strings.ContainsRune("\"\r\n\x00\ufffd", o.Separator) {
			return o, fmt.Errorf(`separator: takes one character, such as ";" or "\t", and not %.40q`, separator.Text())
		}
	}
	o.Notation.Decimal, err = oneOf(c, "decimal", ".", ",")
	if err == nil {
		o.Notation.Dates, err = oneOf(c, "dates", csvtable.DayFirst, csvtable.MonthFirst)
	}
	if err == nil && c.Option("columns").Defined() {
		o.Columns, err = csvColumns(c.Option("columns").Table())
	}
	return o, err
}

// csvColumns reads a list of names, or a container that gives each name its type.
func csvColumns(given *value.Table) (columns []csvtable.Column, err error) {
	if given.Len() == 0 {
		return nil, errors.New(`columns: takes names, as in ["sku", "price"], or names with types, as in [sku: "text", price: "number"]`)
	}
	onlyNames := isJSONArray(given)
	for key, v := range given.All() {
		column := csvtable.Column{Name: key.Text(), Type: csvtable.Type(v.Text())}
		if onlyNames {
			column = csvtable.Column{Name: v.Text(), Type: csvtable.Text}
		}
		if strings.TrimSpace(column.Name) == "" {
			return nil, errors.New("columns: has an empty name")
		}
		if !slices.Contains([]csvtable.Type{csvtable.Text, csvtable.Number, csvtable.Date}, column.Type) {
			return nil, fmt.Errorf(`the column %.40q has the type %.40q: give "text", "number" or "date"`, column.Name, column.Type)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func csvRows(table csvtable.Table, alloc func(int) error) (value.Value, error) {
	keys := make([]value.Value, len(table.Columns))
	for i, column := range table.Columns {
		keys[i] = part(column.Name)
	}
	rows := make([]value.Value, len(table.Rows))
	for n, row := range table.Rows {
		if err := alloc(value.TableSize + len(row.Cells)*value.EntrySize); err != nil {
			return value.Undef, err
		}
		record := value.NewList()
		if table.Columns != nil {
			record = value.NewTable().Flag(value.JSONObject)
		}
		for i, cell := range row.Cells {
			if table.Columns == nil {
				record.Push(csvValue(cell, csvtable.Text))
			} else {
				record.Set(keys[i], csvValue(cell, table.Columns[i].Type))
			}
		}
		rows[n] = record.Value()
	}
	return value.NewList(rows...).Value(), nil
}

func csvValue(cell string, kind csvtable.Type) value.Value {
	switch {
	case cell == "":
		return value.Null()
	case kind == csvtable.Number:
		number, _ := value.ParseNumber(cell)
		return number
	}
	return part(cell)
}
