package dialect

import (
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// Many rows go to PostgreSQL as one array for each column. So one short prepared statement serves any number of them.

// rowsForPostgres is [Dialect.Rows]. One row is quicker as it is.
func rowsForPostgres(head, row string, width int, args []any) (string, []any) {
	if len(args) == width {
		return plainRows(head, row, width, args)
	}
	table, columns, _ := strings.Cut(strings.TrimPrefix(head, "INSERT INTO "), " (")
	return unnest(table, strings.Split(strings.TrimSuffix(columns, ")"), ","), nil, args)
}

// updateForPostgres is [Dialect.Update]. It is quicker than an INSERT that meets each row.
func updateForPostgres(u Update, args []any) []Statement {
	equal := func(prefix string, columns []string, separator string) string {
		pairs := make([]string, len(columns))
		for i, column := range columns {
			pairs[i] = prefix + column + " = u." + column
		}
		return strings.Join(pairs, separator)
	}
	rows, arrays := unnest(u.Table, u.Columns(), u.Required, args)
	return []Statement{{"UPDATE " + u.Table + " t SET " + equal("", u.Set, ", ") + " FROM (" + rows + ") u WHERE " + equal("t.", u.Key, " AND "), arrays}}
}

// unnest gives a SELECT of the rows in args, without some of their columns, and its arguments.
func unnest(table string, columns, without []string, args []any) (string, []any) {
	var selected []string
	var arrays []any
	for i, column := range columns {
		if slices.Contains(without, column) {
			continue
		}
		// The COALESCE only tells the server the array's type, which is that of the table's column.
		selected = append(selected, "unnest(COALESCE(?, ARRAY[(NULL::"+table+")."+column+"])) AS "+column)
		arrays = append(arrays, arrayOf(args[i:], len(columns)))
	}
	return "SELECT " + strings.Join(selected, ", "), arrays
}

// A postgresArray is an argument that is ready to be sent.
type postgresArray struct {
	encoded []byte
	format  int16
	err     error
}

// arrayOf makes an array of the first value, and of each that is a multiple of step after it.
func arrayOf(values []any, step int) postgresArray {
	text := append(make([]byte, 0, 8*len(values)/step), '{')
	for i := 0; i < len(values); i += step {
		value, err := driver.DefaultParameterConverter.ConvertValue(values[i])
		if err != nil {
			return postgresArray{err: err}
		}
		switch value := value.(type) {
		case nil:
			text = append(text, "NULL"...)
		case []byte:
			return byteaArrayOf(values, step)
		case string:
			text = append(append(append(text, '"'), arrayEscapes.Replace(escapeText(value))...), '"')
		default:
			text = appendNumber(text, value)
		}
		text = append(text, ',')
	}
	text[len(text)-1] = '}'
	return postgresArray{encoded: text}
}

// byteaArrayOf is arrayOf in the binary form, which does not double the bytes.
func byteaArrayOf(values []any, step int) postgresArray {
	const dimensions, mayHaveNulls, lowerBound, null = 1, 1, 1, 1<<32 - 1
	var encoded []byte
	for _, n := range []int{dimensions, mayHaveNulls, pgtype.ByteaOID, (len(values) + step - 1) / step, lowerBound} {
		encoded = binary.BigEndian.AppendUint32(encoded, uint32(n))
	}
	for i := 0; i < len(values); i += step {
		value, isBytes := values[i].([]byte)
		switch {
		case !isBytes && values[i] != nil:
			return postgresArray{err: fmt.Errorf("a column of bytes was given a %T", values[i])}
		case value == nil:
			encoded = binary.BigEndian.AppendUint32(encoded, null)
		default:
			encoded = append(binary.BigEndian.AppendUint32(encoded, uint32(len(value))), value...)
		}
	}
	return postgresArray{encoded: encoded, format: pgtype.BinaryFormatCode}
}
