package dialect

import (
	"slices"
	"strings"
)

// caseRows is the most rows in one UPDATE. For each, the server tries the arms of a CASE one by one.
const caseRows = 100

// updateForMySQL is [Dialect.Update]. The server does it sooner than an INSERT that meets each row.
func updateForMySQL(u Update, args []any) (statements []Statement) {
	for rows := range slices.Chunk(args, caseRows*len(u.Columns())) {
		statements = append(statements, updateByCase(u, rows))
	}
	return statements
}

// updateByCase sends a column that is the same in all rows once, and each other as a CASE on the key.
func updateByCase(u Update, args []any) Statement {
	columns, key := u.Columns(), u.Key[0]
	width := len(columns)
	rows, keys := len(args)/width, every(args, slices.Index(columns, key), width)
	var sets []string
	var passed []any
	for _, column := range u.Set {
		values := every(args, slices.Index(columns, column), width)
		if isConstant(values, 1) {
			sets, passed = append(sets, column+" = ?"), append(passed, values[0])
			continue
		}
		sets = append(sets, column+" = CASE "+key+strings.Repeat(" WHEN ? THEN ?", rows)+" END")
		for i, value := range values {
			passed = append(passed, keys[i], value)
		}
	}
	return Statement{"UPDATE " + u.Table + " /*+ BY KEY */ SET " + strings.Join(sets, ", ") + " WHERE " + key + " IN (" + Placeholders(rows) + ")", append(passed, keys...)}
}

// every gives one column of rows that have width values each.
func every(args []any, column, width int) []any {
	values := make([]any, 0, len(args)/width)
	for i := column; i < len(args); i += width {
		values = append(values, args[i])
	}
	return values
}
