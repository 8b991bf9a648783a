package xmldoc

import (
	"fmt"
	"strings"

	"github.com/antchfx/xpath"

	"github.com/bose-workflow/bose/internal/quote"
)

// Text gives the node's own text, or all the text below an element.
func (n *Node) Text() string {
	if n.Type != xpath.ElementNode && n.Type != xpath.RootNode {
		return n.Data
	}
	var b strings.Builder
	for _, below := range n.doc.Nodes[n.Index:n.end] {
		if below.Type == xpath.TextNode {
			b.WriteString(below.Data)
		}
	}
	return b.String()
}

// Path gives an XPath that selects this node and no other.
func (n *Node) Path() string {
	if n.parent == nil {
		return "/"
	}
	var b strings.Builder
	n.writePath(&b)
	return b.String()
}

func (n *Node) writePath(b *strings.Builder) {
	if n.parent == nil {
		return
	}
	n.parent.writePath(b)
	if n.Type == xpath.AttributeNode {
		b.WriteString("/@" + n.Name)
		return
	}
	fmt.Fprintf(b, "/%s[%d]", n.nodeTest(), n.Ordinal+1)
}

func (n *Node) nodeTest() string {
	switch n.Type {
	case xpath.TextNode:
		return "text()"
	case xpath.CommentNode:
		return "comment()"
	default:
		return n.Name
	}
}

// XML gives the markup of the node and what it holds.
func (n *Node) XML() string {
	var b strings.Builder
	n.write(&b)
	return b.String()
}

// InnerXML gives the markup of the node's children.
func (n *Node) InnerXML() string {
	var b strings.Builder
	n.writeChildren(&b)
	return b.String()
}

// The decoder has refused every character that the quoting could.
func (n *Node) write(b *strings.Builder) {
	switch n.Type {
	case xpath.RootNode:
		n.writeChildren(b)
	case xpath.CommentNode:
		b.WriteString("<!--" + n.Data + "-->")
	case xpath.TextNode:
		text, _ := quote.XMLContent(n.Data)
		b.WriteString(text)
	case xpath.AttributeNode:
		text, _ := quote.XML(n.Data)
		b.WriteString(n.Name + `="` + text + `"`)
	default:
		b.WriteString("<" + n.Name)
		for _, attr := range n.Attrs {
			b.WriteByte(' ')
			attr.write(b)
		}
		if len(n.Children) == 0 {
			b.WriteString("/>")
			return
		}
		b.WriteByte('>')
		n.writeChildren(b)
		b.WriteString("</" + n.Name + ">")
	}
}

func (n *Node) writeChildren(b *strings.Builder) {
	for _, child := range n.Children {
		child.write(b)
	}
}
