package xmldoc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/antchfx/xpath"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// maxQueryLength keeps the recursion of the XPath compiler within bounds.
const maxQueryLength = 64 << 10

// A Selection is what a query gives: nodes in document order, or the text of a
// value such as count(//item).
type Selection struct {
	Nodes []*Node
	Value string
}

// Text gives the text of the first node, as XPath's string() does, or the value.
func (s Selection) Text() string {
	if len(s.Nodes) > 0 {
		return s.Nodes[0].Text()
	}
	return s.Value
}

// Select evaluates an XPath from this node. Names match as they are written in
// the document, prefix included. A query that could build more than room bytes
// of text is refused.
func (n *Node) Select(ctx context.Context, query string, room int) (Selection, error) {
	if err := checkGrowth(query, n.doc.size, room); err != nil {
		return Selection{}, err
	}
	// The library stops at the first thing that it cannot read, and drops the
	// rest in silence. Inside brackets it has to read to the end.
	if _, err := xpath.Compile("*[(" + query + ")]"); err != nil {
		if _, cause := xpath.Compile(query); cause != nil {
			return Selection{}, cause
		}
		return Selection{}, errors.New("it goes on past the end of an expression")
	}
	query, err := n.withTotals(ctx, query)
	if err != nil {
		return Selection{}, err
	}
	// A lone total keeps the digits that the library's float would lose.
	digits := strings.Trim(query, "() ")
	if number, whole := value.ParseNumber(digits); whole {
		return Selection{Value: number.Text()}, nil
	}
	return n.evaluate(ctx, query)
}

func (n *Node) evaluate(ctx context.Context, query string) (selection Selection, err error) {
	// The library reports a wrong argument by panicking, and a panic is the
	// navigator's only way to stop it.
	defer func() {
		if fault := recover(); fault != nil {
			selection, err = Selection{}, fmt.Errorf("%v", fault)
		}
	}()
	expr, err := xpath.Compile(query)
	if err != nil {
		return Selection{}, err
	}
	switch result := expr.Evaluate(&navigator{node: n, done: ctx.Done()}).(type) {
	case *xpath.NodeIterator:
		return Selection{Nodes: collect(expr.Select(&navigator{node: n, done: ctx.Done()}))}, nil
	case float64:
		return Selection{Value: value.Float(result).Text()}, finite(result)
	case bool:
		return Selection{Value: value.Flag(result).Text()}, nil
	default:
		return Selection{Value: fmt.Sprint(result)}, nil
	}
}

func finite(f float64) error {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return errors.New("the result is not a number")
	}
	return nil
}

// checkGrowth refuses the functions whose text can outgrow the document.
func checkGrowth(query string, documentSize, room int) error {
	if len(query) > maxQueryLength {
		return fmt.Errorf("it is longer than %d bytes", maxQueryLength)
	}
	compact := strings.Join(strings.Fields(query), "")
	for _, name := range []string{"replace", "string-join"} {
		if strings.Contains(compact, name+"(") {
			return fmt.Errorf("%s() is not part of XPath 1.0", name)
		}
	}
	if strings.Contains(compact, "concat(") && strings.Count(query, ",")*documentSize > room {
		return errors.New("concat() on a document of this size could pass the memory limit; join the parts with ~")
	}
	return nil
}

// collect gives each node once, in document order; the library promises neither.
func collect(it *xpath.NodeIterator) []*Node {
	found := map[*Node]bool{}
	for it.MoveNext() {
		found[it.Current().(*navigator).node] = true
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b *Node) int { return a.Index - b.Index })
}

// A navigator is the cursor through which the XPath library sees a document.
type navigator struct {
	node *Node
	done <-chan struct{}
	// amongAttributes is set once it has moved to an attribute. A copy starts
	// afresh, and finds that an attribute has no attributes of its own.
	amongAttributes bool
}

func (v *navigator) NodeType() xpath.NodeType { return v.node.Type }
func (v *navigator) Value() string            { v.checkTime(); return v.node.Text() }
func (v *navigator) MoveToRoot()              { v.move(v.node.doc.Nodes[0]) }
func (v *navigator) MoveToParent() bool       { return v.move(v.node.parent) }
func (v *navigator) MoveToChild() bool        { return v.move(at(v.node.Children, 0)) }
func (v *navigator) MoveToFirst() bool        { return v.node.place > 0 && v.moveToSibling(0) }
func (v *navigator) MoveToNext() bool         { return v.moveToSibling(v.node.place + 1) }
func (v *navigator) MoveToPrevious() bool     { return v.moveToSibling(v.node.place - 1) }

func (v *navigator) Copy() xpath.NodeNavigator { return &navigator{node: v.node, done: v.done} }

func (v *navigator) MoveTo(other xpath.NodeNavigator) bool {
	return v.move(other.(*navigator).node)
}

func (v *navigator) LocalName() string {
	return v.node.Name[strings.IndexByte(v.node.Name, ':')+1:]
}

func (v *navigator) Prefix() string {
	return v.node.Name[:max(0, strings.IndexByte(v.node.Name, ':'))]
}

// NamespaceURL serves namespace-uri().
func (v *navigator) NamespaceURL() string {
	declaration := "xmlns"
	if prefix := v.Prefix(); prefix != "" {
		declaration += ":" + prefix
	} else if v.node.Type != xpath.ElementNode {
		return ""
	}
	for n := v.node; n != nil; n = n.parent {
		for _, attr := range n.Attrs {
			if attr.Name == declaration {
				return attr.Data
			}
		}
	}
	return ""
}

// MoveToNextAttribute passes over xmlns and xmlns:p, which XPath does not count as attributes.
func (v *navigator) MoveToNextAttribute() bool {
	rest := v.node.Attrs
	if v.node.Type == xpath.AttributeNode && v.amongAttributes {
		rest = v.node.parent.Attrs[v.node.place+1:]
	}
	v.amongAttributes = true
	return v.move(at(rest, slices.IndexFunc(rest, func(attr *Node) bool { return !attr.declaresNamespace() })))
}

func (v *navigator) moveToSibling(place int) bool {
	if v.node.parent == nil || v.node.Type == xpath.AttributeNode {
		return false
	}
	return v.move(at(v.node.parent.Children, place))
}

func (v *navigator) move(to *Node) bool {
	v.checkTime()
	if to != nil {
		v.node = to
	}
	return to != nil
}

func (v *navigator) checkTime() {
	select {
	case <-v.done:
		panic("the query was interrupted")
	default:
	}
}

func at(nodes []*Node, i int) *Node {
	if i < 0 || i >= len(nodes) {
		return nil
	}
	return nodes[i]
}
