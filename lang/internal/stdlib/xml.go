package stdlib

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/charset"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/stdlib/xmldoc"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const (
	xmlEx            = "XmlEx"
	xmlDocumentType  = "xml document"
	xmlNodeType      = "xml node"
	xmlSelectionType = "xml selection"
)

var xmlModule = builtin.Module{
	Throws: xmlEx,
	Funcs: []builtin.Func{
		{Usage: "xml_parse(text, encoding?)", Help: "Gives a document, whose subscripts are XPaths.", Run: func(c *builtin.Call) (value.Value, error) {
			doc, err := parseXML(c)
			if err != nil {
				return value.Undef, err
			}
			return value.NewNative(doc), nil
		}},
		{Usage: "xml_dump(doc)", Help: "Gives the markup of a document, a selection or a node.", Run: xmlDump},
	},
	Codecs: []builtin.Codec{
		{TypeName: xmlDocumentType, Saves: 1, Restore: restoreXMLDocument},
		{TypeName: xmlNodeType, Saves: 2, Restore: restoreXMLNode},
		{TypeName: xmlSelectionType, Restore: restoreXMLSelection},
	},
}

// parseXML reads the first argument in the encoding that the second names,
// or else in the one that the document declares.
func parseXML(c *builtin.Call) (*xmlDocument, error) {
	bytes, err := builtin.ScalarText("the document", c.Arg(0))
	if err != nil {
		return nil, err
	}
	input, err := builtin.RecoderFor(c.Arg(1))
	if err == nil && input.Name == "" {
		input.Charset, err = charset.Declared(xmldoc.DeclaredEncoding(bytes))
	}
	if err != nil {
		return nil, err
	}
	text, err := input.Text(c, bytes)
	if err != nil {
		return nil, err
	}
	return newXMLDocument(text.Text(), c.Alloc)
}

func xmlDump(c *builtin.Call) (value.Value, error) {
	switch x := c.Arg(0).Native().(type) {
	case *xmlDocument:
		return value.Text(x.tree.Nodes[0].XML()), nil
	case *xmlNode:
		return value.Text(x.node.XML()), nil
	case *xmlSelection:
		markup, _, err := x.Get(c, value.Text("xml"))
		return markup, err
	}
	return value.Undef, fmt.Errorf("the argument must come from xml_parse, not be %s", c.Arg(0).Describe())
}

// An xmlDocument is stored as its text.
type xmlDocument struct {
	source string
	tree   *xmldoc.Document
	size   int
}

func newXMLDocument(source string, alloc func(int) error) (doc *xmlDocument, err error) {
	doc = &xmlDocument{source: source, size: len(source)}
	doc.tree, err = xmldoc.Parse(source, xmldoc.Limits{Depth: maxDepth, Alloc: func(bytes int) error {
		doc.size += bytes
		return alloc(bytes)
	}})
	return doc, err
}

// restoreXMLDocument parses a stored document again. It needs no limit, since the tree is in proportion to the
// snapshot, which has one.
func restoreXMLDocument(_ *builtin.Host, saved []value.Value) (value.Native, error) {
	source := saved[0].Text()
	// Format 1 stored a document undecoded, and let bad bytes pass as U+FFFD. ESC marks ISO-2022-JP.
	if !utf8.ValidString(source) || strings.Contains(source, "\x1b") {
		declared, _ := charset.Lookup(xmldoc.DeclaredEncoding(source))
		source, _ = declared.Decode(source)
	}
	return newXMLDocument(source, unlimited)
}

func (d *xmlDocument) TypeName() string             { return xmlDocumentType }
func (d *xmlDocument) Text() string                 { return "/" }
func (d *xmlDocument) Size() (int, value.Native)    { return d.size, nil }
func (d *xmlDocument) Save() ([]value.Value, error) { return []value.Value{value.Text(d.source)}, nil }

func (d *xmlDocument) Get(c *builtin.Call, key value.Value) (value.Value, bool, error) {
	return (&xmlNode{d, d.tree.Nodes[0]}).Get(c, key)
}

// query evaluates an XPath from a node; from nil it selects nothing.
func (d *xmlDocument) query(c *builtin.Call, from *xmldoc.Node, path string) (value.Value, bool, error) {
	result, err := builtin.Throwing(xmlEx, func(c *builtin.Call) (_ value.Value, err error) {
		selection := &xmlSelection{doc: d}
		if from != nil {
			selection.Selection, err = from.Select(c.Context, path, c.MaxText())
			if err != nil {
				return value.Undef, fmt.Errorf("the XPath %.200q: %w", path, err)
			}
		}
		size, _ := selection.Size()
		return value.NewNative(selection), c.Alloc(size)
	})(c)
	return result, true, err
}

// An xmlNode is stored as its document and its number there.
type xmlNode struct {
	doc  *xmlDocument
	node *xmldoc.Node
}

func restoreXMLNode(_ *builtin.Host, saved []value.Value) (value.Native, error) {
	doc, nodes, err := restoreXMLNodes(saved[0], saved[1:])
	if err != nil {
		return nil, err
	}
	return &xmlNode{doc, nodes[0]}, nil
}

func restoreXMLNodes(document value.Value, numbers []value.Value) (doc *xmlDocument, nodes []*xmldoc.Node, err error) {
	doc, ok := document.Native().(*xmlDocument)
	if !ok {
		return nil, nil, builtin.ErrDamaged
	}
	for _, number := range numbers {
		if number.Int() < 0 || number.Int() >= int64(len(doc.tree.Nodes)) {
			return nil, nil, builtin.ErrDamaged
		}
		nodes = append(nodes, doc.tree.Nodes[number.Int()])
	}
	return doc, nodes, nil
}

func (n *xmlNode) TypeName() string          { return xmlNodeType }
func (n *xmlNode) Text() string              { return n.node.Path() }
func (n *xmlNode) Size() (int, value.Native) { return value.EntrySize, n.doc }

func (n *xmlNode) Save() ([]value.Value, error) {
	return []value.Value{value.NewNative(n.doc), value.Int(int64(n.node.Index))}, nil
}

// Get takes an XPath. As n.data and n["data"] are one thing in SPL, a child
// element of that name comes before the member, and "name" is always a path.
func (n *xmlNode) Get(c *builtin.Call, key value.Value) (value.Value, bool, error) {
	path := key.Text()
	if read := xmlMembers[path]; read != nil && !slices.ContainsFunc(n.node.Children, func(child *xmldoc.Node) bool { return child.Name == path }) {
		return value.Text(read(n.node)), true, nil
	}
	return n.doc.query(c, n.node, path)
}

var xmlMembers = map[string]func(*xmldoc.Node) string{"data": (*xmldoc.Node).Text, "xml": (*xmldoc.Node).XML, "innerxml": (*xmldoc.Node).InnerXML}

// An xmlSelection is stored as its document, its value and its nodes' numbers.
type xmlSelection struct {
	doc *xmlDocument
	xmldoc.Selection
}

func restoreXMLSelection(_ *builtin.Host, saved []value.Value) (value.Native, error) {
	if len(saved) < 2 {
		return nil, builtin.ErrDamaged
	}
	doc, nodes, err := restoreXMLNodes(saved[0], saved[2:])
	return &xmlSelection{doc, xmldoc.Selection{Nodes: nodes, Value: saved[1].Text()}}, err
}

func (s *xmlSelection) TypeName() string { return xmlSelectionType }

func (s *xmlSelection) Size() (int, value.Native) {
	const pointerSize = 8
	return value.EntrySize + len(s.Value) + pointerSize*len(s.Nodes), s.doc
}

func (s *xmlSelection) Save() ([]value.Value, error) {
	saved := []value.Value{value.NewNative(s.doc), value.Text(s.Value)}
	for _, node := range s.Nodes {
		saved = append(saved, value.Int(int64(node.Index)))
	}
	return saved, nil
}

// Truth is XPath's: a selection is true if it has a node, or a true value.
func (s *xmlSelection) Truth() bool { return len(s.Nodes) > 0 || value.Text(s.Value).Truth() }

// Get gives a member, or evaluates an XPath from the first node.
func (s *xmlSelection) Get(c *builtin.Call, key value.Value) (value.Value, bool, error) {
	var first *xmldoc.Node
	if len(s.Nodes) > 0 {
		first = s.Nodes[0]
	}
	name := key.Text()
	switch read := xmlMembers[name]; {
	case key.IsInt():
		return value.Undef, false, errors.New("a selection has no numbered entries; its nodes are in .nodes")
	case name == "nodes":
		nodes, err := s.List(c)
		return nodes.Value(), true, err
	case read == nil && name != "node" && name != "name":
		return s.doc.query(c, first, name)
	case first == nil && name == "data" && s.Value != "":
		return value.Text(s.Value), true, nil
	case first == nil:
		return value.Undef, true, nil
	case name == "node":
		return value.NewNative(&xmlNode{s.doc, first}), true, nil
	case name == "name":
		return value.Text(first.Name), true, nil
	default:
		return value.Text(read(first)), true, nil
	}
}

// List gives the nodes, so foreach and elementsof need no .nodes.
func (s *xmlSelection) List(c *builtin.Call) (*value.Table, error) {
	if err := c.Alloc(len(s.Nodes) * value.EntrySize); err != nil {
		return nil, err
	}
	nodes := value.NewTable()
	for _, node := range s.Nodes {
		nodes.Push(value.NewNative(&xmlNode{s.doc, node}))
	}
	return nodes, nil
}
