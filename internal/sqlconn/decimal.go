package sqlconn

import (
	"database/sql/driver"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// A Decimal is an exact number, written as in JSON. Neither driver has such a type.
type Decimal string

const (
	floatDigits = 15 // what any float keeps
	mysqlDigits = 65 // what a MySQL DECIMAL keeps
)

// parse reports false if d takes more digits, written out, than any database computes with.
func (d Decimal) parse() (*apd.Decimal, bool) {
	if len(d) > 2*mysqlDigits {
		return nil, false
	}
	n, _, err := apd.NewFromString(string(d))
	if err != nil {
		return nil, false
	}
	exponent := int64(n.Exponent)
	return n, max(n.NumDigits()+max(exponent, 0), -exponent) <= mysqlDigits
}

// inlineDecimals writes decimals into a MySQL query as literals, which are digits
// alone. Bound as text or as floats, they would make balance + ? a float sum.
func inlineDecimals(query string, params []driver.Value) (string, []driver.Value) {
	if !slices.ContainsFunc(params, func(param driver.Value) bool { _, is := param.(Decimal); return is }) {
		return query, params
	}
	places := placeholders(query, true)
	if len(places) != len(params) {
		places = placeholders(query, false) // the server may have NO_BACKSLASH_ESCAPES
	}
	var inlined strings.Builder
	var bound []driver.Value
	start := 0
	for i, param := range params {
		decimal, is := param.(Decimal)
		if !is {
			bound = append(bound, param)
			continue
		}
		n, ok := decimal.parse()
		if !ok || len(places) != len(params) { // the server will tell of a wrong count
			bound = append(bound, string(decimal))
			continue
		}
		literal := n.Text('f')
		// A whole number past 64 bits may be an id, and a literal would make its comparison with a text column one of floats.
		_, err := n.Int64()
		if mayBeID := err != nil && n.Exponent == 0; mayBeID && !isOperand(query, places[i]) {
			bound = append(bound, literal)
			continue
		}
		inlined.WriteString(query[start:places[i]] + " " + literal + " ")
		start = places[i] + 1
	}
	return inlined.String() + query[start:], bound
}

// isOperand reports whether the placeholder at i stands beside an arithmetic operator.
func isOperand(query string, i int) bool {
	before, behind := strings.TrimRight(query[:i], "( \t\r\n"), strings.TrimLeft(query[i+1:], ") \t\r\n")
	return strings.ContainsAny(before[max(len(before)-1, 0):]+behind[:min(len(behind), 1)], "+-*/%")
}

// placeholders gives the offset of each ? of a MySQL query that is outside quotes and comments.
func placeholders(query string, backslashEscapes bool) (places []int) {
	for i := 0; i < len(query); {
		switch rest := query[i:]; {
		case rest[0] == '#', strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' '):
			i = after(query, i, "\n")
		case strings.HasPrefix(rest, "/*") && !strings.HasPrefix(rest, "/*!") && !strings.HasPrefix(rest, "/*M!"):
			i = after(query, i+2, "*/")
		case rest[0] == '\'' || rest[0] == '"' || rest[0] == '`':
			for i++; i < len(query) && query[i] != rest[0]; i++ {
				if query[i] == '\\' && backslashEscapes && rest[0] != '`' {
					i++
				}
			}
			i++
		case rest[0] == '?':
			places = append(places, i)
			i++
		default:
			i++
		}
	}
	return places
}

// decimalCell takes a cell of a column of exact numbers, which the driver has no type for. SQLite holds
// it as a float, and allows any text there too; MySQL sends digits, which ZEROFILL pads into a code.
func decimalCell(cell driver.Value) driver.Value {
	var text string
	switch cell := cell.(type) {
	case float64:
		text = strconv.FormatFloat(cell, 'g', floatDigits, 64)
	case uint64:
		text = strconv.FormatUint(cell, 10)
	case []byte:
		text = string(cell)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return n
	}
	if strings.Trim(text, "0123456789.e+-") != "" || !json.Valid([]byte(text)) {
		return plainCell(cell)
	}
	return Decimal(text)
}
