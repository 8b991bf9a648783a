package sqlconn

import (
	"database/sql/driver"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
)

// bindDecimals puts a value that SQLite knows in place of each decimal.
//
// A decimal that no float holds has no one right form. As text it keeps its digits, but SQLite
// orders any text after every number. As a float it compares and computes, but loses digits in
// a TEXT column. So the form follows from where its placeholder stands, and a doubt is an error.
func bindDecimals(query string, args []driver.NamedValue) error {
	var uses map[int]use
	for i, arg := range args {
		decimal, ok := arg.Value.(Decimal)
		if !ok {
			continue
		}
		if number, exact := decimal.exactInSQLite(); exact {
			args[i].Value = number
			continue
		}
		if uses == nil {
			uses = placeholderUses(query)
		}
		nearest, err := strconv.ParseFloat(string(decimal), 64)
		mayBeID := !strings.ContainsAny(string(decimal), ".eE") // which a float would not order among texts
		switch use := uses[i+1]; {
		case use == keptWhole:
			args[i].Value = string(decimal)
		case err == nil && (use == computed || use == ordered && !mayBeID):
			args[i].Value = nearest
		default:
			return fmt.Errorf(`parameter %d has more than the %d digits that SQLite computes with, and the statement does not show whether it is meant as a number or as text; `+
				`pass round(x, 2) or .(x) for a number, or "$x" for text`, i+1, floatDigits)
		}
	}
	return nil
}

// exactInSQLite gives d as a float or an integer, if that keeps every digit.
func (d Decimal) exactInSQLite() (driver.Value, bool) {
	f, err := strconv.ParseFloat(string(d), 64)
	mantissa, _, _ := strings.Cut(strings.ToLower(string(d)), "e")
	digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	writtenOut := len(mantissa) == len(d) && math.Abs(f) >= 1e15 // a float would turn it into 1.0e+20
	if err == nil && len(digits) <= floatDigits && !writtenOut && (digits == "" || math.Abs(f) > 1e-300) {
		return f, true
	}
	n, err := strconv.ParseInt(string(d), 10, 64)
	return n, err == nil
}

// A use is what a statement does with a parameter.
type use int

const (
	unclear   use = iota
	keptWhole     // it is stored, cast, selected, or tested for equality with a column
	computed      // it is an operand of arithmetic, or is compared with the result of some
	ordered       // it is an operand of <, >, <=, >= or BETWEEN
)

var sqliteToken = lazy.Regexp(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|'[^']*'|(?:"[^"]*"|` + "`[^`]*`" + `|\[[^\]]*\]|[\w.[:^ascii:]])+|[?:@$]\w*|[<>=!]+|\S`)

// placeholderUses gives the use of each parameter of one statement, by its number from 1.
func placeholderUses(query string) map[int]use {
	tokens := slices.DeleteFunc(sqliteToken().FindAllString(strings.ToUpper(query), -1), func(token string) bool {
		return strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")
	})
	uses, numbers, highest := map[int]use{}, map[string]int{}, 0
	lists := []use{unclear} // the use of an item in each bracket that is open
	for i, token := range tokens {
		at := neighbours{tokens, i}
		switch {
		case token == "(":
			lists = append(lists, at.itemUse(lists[len(lists)-1]))
		case token == ")" && len(lists) > 1:
			lists = lists[:len(lists)-1]
		case token == "VALUES", token == "SELECT":
			lists[len(lists)-1] = keptWhole
		case token == "FROM":
			lists[len(lists)-1] = unclear
		case strings.ContainsAny(token[:1], "?:@$"):
			number, err := strconv.Atoi(strings.TrimPrefix(token, "?"))
			if err != nil {
				if token == "?" || numbers[token] == 0 {
					numbers[token] = highest + 1
				}
				number = numbers[token]
			}
			highest = max(highest, number)
			here := at.placeholderUse(lists[len(lists)-1])
			if earlier, seen := uses[number]; seen && earlier != here {
				here = unclear
			}
			uses[number] = here
		}
	}
	return uses
}

// neighbours are the tokens around the one at index i.
type neighbours struct {
	tokens []string
	i      int
}

// is reports whether the token at that distance is one of words. Past either end there is a ";".
func (n neighbours) is(distance int, words ...string) bool {
	if i := n.i + distance; 0 <= i && i < len(n.tokens) {
		return slices.Contains(words, n.tokens[i])
	}
	return slices.Contains(words, ";")
}

func (n neighbours) isArithmetic(distance int) bool { return n.is(distance, "+", "-", "*", "/", "%") }

// isColumn reports whether the operand that ends at that distance before the token is a bare name.
func (n neighbours) isColumn(distance int) bool {
	return !n.is(distance, ")", "END", "?") && !n.isArithmetic(distance-1) && !n.is(distance-1, "|")
}

// itemUse gives the use of an item in the bracket that opens here.
func (n neighbours) itemUse(outer use) use {
	switch {
	case n.is(-1, "VALUES", "CAST"), n.is(-1, ",") && outer == keptWhole:
		return keptWhole
	case n.is(-1, "IN") && (n.is(-2, "NOT") && n.isColumn(-3) || !n.is(-2, "NOT") && n.isColumn(-2)):
		return keptWhole
	}
	return unclear
}

// placeholderUse gives the use of the placeholder that stands here, in a list whose items have the use item.
func (n neighbours) placeholderUse(item use) use {
	orderings, equalities := []string{"<", ">", "<=", ">="}, []string{"=", "==", "!=", "<>", "IS"}
	switch {
	case n.isArithmetic(-1), n.isArithmetic(1), n.is(-1, slices.Concat(orderings, equalities)...) && n.isArithmetic(-3):
		return computed
	case n.is(-1, orderings...), n.is(1, orderings...), n.is(-1, "BETWEEN"), n.is(1, "BETWEEN"), n.is(-1, "AND") && n.is(-3, "BETWEEN"):
		return ordered
	case n.is(-1, equalities...) && n.isColumn(-2):
		return keptWhole
	case n.is(-1, "(", ",", "SELECT") && n.is(1, ")", ",", ";", "AS", "FROM", "WHERE"):
		return item
	}
	return unclear
}
