package picture

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-graphviz"
)

// An empty label comes back from the parser as \N.
var dotUnescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\N`, "", "&amp;", "&")

func labelLines(label string) []string { return strings.Split(dotUnescaper.Replace(label), "\n") }

var errNoTrace = errors.New("the input is not a trace: give the DOT that `bose trace ID -o FILE.dot` writes")

func readDiagram(dot []byte) (*diagram, error) {
	g, err := graphviz.ParseBytes(dot)
	if err != nil {
		return nil, fmt.Errorf("the input is not DOT: %w", err)
	}
	if g == nil {
		return nil, errNoTrace
	}
	defer g.Close()

	title := labelLines(g.GetStr("label"))
	if len(title) < 3 {
		return nil, errNoTrace
	}
	d := &diagram{heading: title[0], status: title[1], subtitle: title[2], alerts: title[3:]}
	nodes := map[string]*node{}
	cluster, err := g.FirstSubGraph()
	for ; err == nil && cluster != nil; cluster, err = cluster.NextSubGraph() {
		l, err := readLane(cluster, nodes)
		if err != nil {
			return nil, err
		}
		d.lanes = append(d.lanes, l)
		if len(d.lanes) > maxLanes {
			return nil, tooLarge(maxLanes, "lanes")
		}
	}
	if err != nil {
		return nil, err
	}
	if len(d.lanes) == 0 {
		return nil, errNoTrace
	}
	if err := readEdges(g, d, nodes); err != nil {
		return nil, err
	}
	if downLanes := len(nodes) - len(d.lanes); len(d.edges)-downLanes > maxCrossings {
		return nil, tooLarge(maxCrossings, "arrows between lanes")
	}
	return d, nil
}

func tooLarge(limit int, what string) error {
	return fmt.Errorf("%w, with more than %d %s: leave out --full, or write it as .dot", ErrTooLarge, limit, what)
}

func readLane(cluster *graphviz.Graph, nodes map[string]*node) (*lane, error) {
	l := &lane{label: labelLines(cluster.GetStr("label"))}
	n, err := cluster.FirstNode()
	for ; err == nil && n != nil; n, err = cluster.NextNode(n) {
		name, err := n.Name()
		if err != nil {
			return nil, err
		}
		shape, state, _ := strings.Cut(n.GetStr("class"), " ")
		nodes[name] = &node{lane: l, shape: shape, state: state, label: labelLines(n.GetStr("label"))}
		l.nodes = append(l.nodes, nodes[name])
		if len(nodes) > maxShapes {
			return nil, tooLarge(maxShapes, "shapes")
		}
	}
	if err == nil && len(l.nodes) == 0 {
		return nil, errNoTrace
	}
	return l, err
}

// readEdges also puts the lanes in the order of their declaration, which the parser keeps only for nodes.
func readEdges(g *graphviz.Graph, d *diagram, nodes map[string]*node) error {
	find := func(n *graphviz.Node) (*node, error) {
		name, err := n.Name()
		if err == nil && nodes[name] == nil {
			return nil, errNoTrace
		}
		return nodes[name], err
	}
	order := map[*lane]int{}
	tail, err := g.FirstNode()
	for i := 0; err == nil && tail != nil; tail, err = g.NextNode(tail) {
		from, err := find(tail)
		if err != nil {
			return err
		}
		order[from.lane], i = i, i+1
		e, err := g.FirstOut(tail)
		for ; err == nil && e != nil; e, err = g.NextOut(e) {
			head, err := e.Head()
			if err != nil {
				return err
			}
			to, err := find(head)
			if err != nil {
				return err
			}
			to.guard = cmp.Or(to.guard, dotUnescaper.Replace(e.GetStr("label")))
			d.edges = append(d.edges, &edge{from: from, to: to, kind: edgeKinds[e.GetStr("class")], dashed: e.GetStr("style") == "dashed"})
		}
		if err != nil {
			return err
		}
	}
	slices.SortFunc(d.lanes, func(a, b *lane) int { return order[a] - order[b] })
	return err
}

var edgeKinds = map[string]edgeKind{"fork": edgeFork, "join": edgeJoin, "signal": edgeSignal, "later": edgeUnseen}
