package dialect

import (
	"strconv"
	"strings"
)

// shareFrom is the fewest rows that share arguments. Fewer agree by chance, and would fill the cache of statements with variants.
const shareFrom = 8

// Values gives the list of an INSERT's rows, and its arguments. row is the SQL of one row, with a ? for each of width values.
// Each argument is a call into SQLite, so there a column that has one value in all rows is passed once.
func (d *Dialect) Values(row string, width int, args []any) (string, []any) {
	rows := len(args) / width
	if !d.numberedArguments || rows < shareFrom {
		return strings.Repeat("("+row+"),", rows-1) + "(" + row + ")", args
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
	return "(" + row + ")" + strings.Repeat(",("+strings.Join(later, ",")+")", rows-1), passed
}

// isConstant says whether every value that is a multiple of step after the first equals it.
func isConstant(values []any, step int) bool {
	switch values[0].(type) {
	case nil, string, int64:
	default: // it may not be comparable
		return false
	}
	for i := step; i < len(values); i += step {
		if values[i] != values[0] {
			return false
		}
	}
	return true
}
