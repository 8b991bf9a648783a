// Package xmldoc reads XML into a tree and answers XPath 1.0 queries on it.
// It fetches nothing and expands no declared entity. A tree is never changed
// once read, and reading the same text again numbers the nodes alike, so that
// a text and a number are enough to store a node.
//
// The tree is our own because antchfx/xmlquery loses data; library_test.go shows how.
package xmldoc

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/antchfx/xpath"
	"golang.org/x/text/encoding/htmlindex"
)

// nodeSize is about what one node takes in memory, besides its text.
const nodeSize = 200

// A Document is the nodes of one XML text, in document order. The first is the
// root, whose child is the outermost element.
type Document struct {
	Nodes []*Node
	size  int // of the text
}

// A Node is the root, an element, an attribute, a run of text or a comment.
type Node struct {
	Type     xpath.NodeType
	Name     string // with its prefix, as written
	Data     string // of an attribute, text or comment
	Index    int    // in Document.Nodes
	Ordinal  int    // from 0, among the siblings of the same type and name
	Attrs    []*Node
	Children []*Node

	doc    *Document
	parent *Node
	place  int // in the parent's Attrs or Children
	end    int // the Index after the last descendant
}

func (n *Node) declaresNamespace() bool {
	return n.Name == "xmlns" || strings.HasPrefix(n.Name, "xmlns:")
}

// Limits bounds what Parse builds.
type Limits struct {
	Depth int
	Alloc func(bytes int) error // asked before memory is taken; its error ends the work
}

// Parse reads one well-formed document from UTF-8 text, whatever that declares.
// See [DeclaredEncoding].
func Parse(text string, limits Limits) (*Document, error) {
	// The decoder holds a whole start tag before we see any of it.
	if err := limits.Alloc(len(text) + nodeSize*strings.Count(text, `="`) + nodeSize*strings.Count(text, `='`)); err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	doc := &Document{size: len(text)}
	doc.Nodes = []*Node{{Type: xpath.RootNode, doc: doc}}
	b := builder{limits: limits, doc: doc, open: doc.Nodes[0]}
	for {
		token, err := decoder.RawToken() // Token would lose the prefixes
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = b.take(token)
		}
		if err != nil {
			return nil, locate(decoder, err)
		}
	}
	if b.depth > 0 {
		return nil, locate(decoder, fmt.Errorf("<%s> is never closed", b.open.Name))
	}
	if !b.hasElement {
		return nil, errors.New("the text holds no element")
	}
	b.close()
	return doc, nil
}

// DeclaredEncoding gives the encoding that the bytes of a document say they are
// in, or "" for UTF-8.
func DeclaredEncoding(bytes string) (name string) {
	decoder := xml.NewDecoder(strings.NewReader(strings.TrimSpace(bytes)))
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		name = label
		return r, nil
	}
	_, _ = decoder.RawToken() // Parse reports what is malformed
	// The web's reading of a name is the usual one in XML: ISO-8859-1 stands for windows-1252.
	if encoding, err := htmlindex.Get(name); err == nil {
		name, _ = htmlindex.Name(encoding)
	}
	if strings.HasPrefix(name, "utf-16") { // it could not have been read, if it still were
		return ""
	}
	return name
}

func locate(decoder *xml.Decoder, err error) error {
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %s", syntax.Line, syntax.Msg)
	}
	line, _ := decoder.InputPos()
	return fmt.Errorf("line %d: %w", line, err)
}

type builder struct {
	limits     Limits
	doc        *Document
	open       *Node
	depth      int
	text       strings.Builder // plain text and CDATA since the last node
	hasElement bool
}

func (b *builder) take(token xml.Token) error {
	switch t := token.(type) {
	case xml.CharData:
		if b.depth > 0 {
			b.text.Write(t)
		} else if strings.TrimSpace(string(t)) != "" {
			return errors.New("there is text outside the outermost element")
		}
	case xml.Comment:
		b.flushText()
		b.add(xpath.CommentNode, "", string(t))
		return b.limits.Alloc(2 * nodeSize) // with the text that may follow
	case xml.StartElement:
		return b.start(t)
	case xml.EndElement:
		if name := qualified(t.Name); b.depth == 0 {
			return fmt.Errorf("</%s> closes nothing", name)
		} else if name != b.open.Name {
			return fmt.Errorf("<%s> is closed by </%s>", b.open.Name, name)
		}
		b.close()
	}
	return nil
}

func (b *builder) start(tag xml.StartElement) error {
	name := qualified(tag.Name)
	if b.depth == 0 && b.hasElement {
		return fmt.Errorf("<%s> follows the outermost element; a document has only one", name)
	}
	if b.depth == b.limits.Depth {
		return fmt.Errorf("elements nest more than %d deep", b.limits.Depth)
	}
	b.flushText()
	b.open, b.hasElement = b.add(xpath.ElementNode, name, ""), true
	b.depth++
	seen := map[xml.Name]bool{}
	for _, attr := range tag.Attr {
		if seen[attr.Name] {
			return fmt.Errorf("<%s> has the attribute %s twice", name, qualified(attr.Name))
		}
		seen[attr.Name] = true
		b.add(xpath.AttributeNode, qualified(attr.Name), attr.Value)
	}
	return b.limits.Alloc(2 * nodeSize) // with the text in or around it
}

func (b *builder) close() {
	b.flushText()
	counts := map[string]int{}
	for _, child := range b.open.Children {
		test := child.nodeTest()
		child.Ordinal = counts[test]
		counts[test]++
	}
	b.open.end = len(b.doc.Nodes)
	b.open = b.open.parent
	b.depth--
}

func (b *builder) flushText() {
	if b.text.Len() > 0 {
		b.add(xpath.TextNode, "", b.text.String())
		b.text.Reset()
	}
}

func (b *builder) add(kind xpath.NodeType, name, data string) *Node {
	siblings := &b.open.Children
	if kind == xpath.AttributeNode {
		siblings = &b.open.Attrs
	}
	index := len(b.doc.Nodes)
	n := &Node{Type: kind, Name: name, Data: data, Index: index, doc: b.doc, parent: b.open, place: len(*siblings), end: index + 1}
	*siblings = append(*siblings, n)
	b.doc.Nodes = append(b.doc.Nodes, n)
	return n
}

func qualified(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}
