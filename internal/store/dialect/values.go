package dialect

import (
	"slices"
	"strconv"
	"strings"
)

// An Update describes a change of many rows that exist. Each row gives values for Key, Required and Set, in that order.
type Update struct {
	Table string
	// Required are the other columns that an INSERT needs. They are not changed.
	Key, Required, Set []string
}

// Columns gives all three lists as one.
func (u Update) Columns() []string { return slices.Concat(u.Key, u.Required, u.Set) }

func plainRows(_, row string, width int, args []any) (string, []any) {
	return "VALUES " + strings.Repeat("("+row+"),", len(args)/width-1) + "(" + row + ")", args
}

// shareFrom is the fewest rows that share arguments. Fewer agree by chance, and would fill the cache of statements with variants.
const shareFrom = 8

// rowsForSQLite is [Dialect.Rows]. Each argument is a call into SQLite, so a column that has one value in all rows is passed once.
func rowsForSQLite(head, row string, width int, args []any) (string, []any) {
	rows := len(args) / width
	if rows < shareFrom {
		return plainRows(head, row, width, args)
	}
	later := make([]string, width)
	var varying []int
	for column := range later {
		if isConstant(args[column:], width) {
			later[column] = "?" + strconv.Itoa(column+1)
		} else {
			later[column], varying = "?", append(varying, column)
		}
	}
	passed := append(make([]any, 0, width+(rows-1)*len(varying)), args[:width]...)
	for start := width; start < len(args); start += width {
		for _, column := range varying {
			passed = append(passed, args[start+column])
		}
	}
	return "VALUES (" + row + ")" + strings.Repeat(",("+strings.Join(later, ",")+")", rows-1), passed
}

// isConstant says whether every value that is a multiple of step after the first equals it.
func isConstant(values []any, step int) bool {
	switch values[0].(type) {
	case nil, string, int64:
	default: // it may not be comparable, and bytes mostly differ
		return false
	}
	for i := step; i < len(values); i += step {
		if values[i] != values[0] {
			return false
		}
	}
	return true
}
