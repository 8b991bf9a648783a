package xmldoc

import (
	"context"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// The XPath library counts a node once for each way that leads to it. Its sum
// adds floats, and passes over text that it cannot read, such as " 100 ". So
// count() and sum() are worked out here, and the library is given their results.
// Inside a predicate they differ from node to node, and stay the library's.

// queryToken matches a literal, a name with the "(" of its call, or any one character.
var queryToken = lazy.Regexp(`(?s)"[^"]*"|'[^']*'|[\pL_][\pL\pN_.:-]*(?:\s*\()?|.`)

// withTotals gives query with a number in place of each count() and sum() that
// stands outside a predicate.
func (n *Node) withTotals(ctx context.Context, query string) (string, error) {
	var out strings.Builder
	tokens := queryToken().FindAllString(query, -1)
	for i, predicates := 0, 0; i < len(tokens); i++ {
		name, isCall := strings.CutSuffix(tokens[i], "(")
		name = strings.TrimSpace(name)
		switch {
		case name == "[":
			predicates++
		case name == "]":
			predicates--
		case isCall && predicates == 0 && (name == "count" || name == "sum"):
			end := closingToken(tokens, i)
			total, err := n.total(ctx, name, strings.Join(tokens[i+1:end], ""))
			if err != nil {
				return "", err
			}
			out.WriteString("(" + total.Text() + ")")
			i = end
			continue
		}
		out.WriteString(tokens[i])
	}
	return out.String(), nil
}

// closingToken finds the ")" of the call at start, in a query that compiles.
func closingToken(tokens []string, start int) int {
	depth := 0
	for i := start; i < len(tokens); i++ {
		if strings.HasSuffix(tokens[i], "(") {
			depth++
		} else if tokens[i] == ")" {
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return len(tokens)
}

func (n *Node) total(ctx context.Context, function, path string) (value.Value, error) {
	selection, err := n.evaluate(ctx, path)
	switch {
	case err != nil:
		return value.Undef, err
	case selection.Value != "":
		return value.Undef, fmt.Errorf("%s() takes a path to nodes", function)
	case function == "count":
		return value.Int(int64(len(selection.Nodes))), nil
	}
	sum := value.Int(0)
	for _, node := range selection.Nodes {
		text := strings.TrimSpace(node.Text())
		if text == "" {
			continue
		}
		number, whole := value.ParseNumber(text)
		if !whole {
			return value.Undef, fmt.Errorf("%s holds %.40q, which is not a number; loop over the nodes, and read each with to_number", node.Path(), text)
		}
		sum, err = value.Add(sum, number)
		if err != nil {
			return value.Undef, err
		}
	}
	return sum, nil
}
