package stdlib

import (
	"encoding/xml"
	"strconv"
	"strings"

	"github.com/antchfx/xpath"

	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/stdlib/xmldoc"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var formatXMLModule = builtin.Module{
	Throws: "FormatXmlEx",
	Funcs: []builtin.Func{
		{Usage: "format_xml_parse(text, encoding?)", Help: "Reads XML as plain containers.", Run: func(c *builtin.Call) (value.Value, error) {
			doc, err := parseXML(c)
			if err != nil {
				return value.Undef, err
			}
			if err := c.Alloc(len(doc.tree.Nodes) * (value.TableSize + value.EntrySize)); err != nil {
				return value.Undef, err
			}
			return xmlTree(doc.tree.Nodes[0]), nil
		}},
		{Usage: "format_xml_dump(tree)", Help: "Writes as XML what format_xml_parse gives.", Run: onEntries(func(c *builtin.Call, tree *value.Table) (value.Value, error) {
			w := xmlTreeWriter{boundedText{limit: c.MaxText()}, map[string]bool{}}
			w.content(tree, 0)
			return w.result()
		})},
	},
}

// xmlTree gives A:name for each attribute, Cn for text and En:name for elements.
func xmlTree(n *xmldoc.Node) value.Value {
	tree := value.NewTable()
	for _, attr := range n.Attrs {
		tree.SetField("A:"+attr.Name, value.Text(attr.Data))
	}
	for _, child := range n.Children {
		if ordinal := strconv.Itoa(child.Ordinal); child.Type == xpath.TextNode {
			tree.SetField("C"+ordinal, value.Text(child.Data))
		} else if child.Type == xpath.ElementNode {
			tree.SetField("E"+ordinal+":"+child.Name, xmlTree(child))
		}
	}
	return tree.Value()
}

type xmlTreeWriter struct {
	boundedText
	checked map[string]bool // the names found to be sound
}

func (w *xmlTreeWriter) content(tree *value.Table, depth int) {
	for key, v := range tree.All() {
		kind, name, _ := strings.Cut(key.Text(), ":")
		switch letter := strings.TrimRight(kind, "0123456789"); {
		case w.err != nil:
			return
		case kind == "A" && depth > 0:
		case letter == "C":
			w.scalar(quote.XMLContent, v)
		case letter == "E":
			w.element(name, v, depth+1)
		default:
			w.fail("the key %.40q is none of E0:name, C0 and, inside an element, A:name", key.Text())
		}
	}
}

func (w *xmlTreeWriter) element(name string, v value.Value, depth int) {
	if depth > maxDepth {
		w.fail("the tree holds itself, or nests more than %d deep", maxDepth)
		return
	}
	w.add("<")
	w.name(name)
	hasContent := v.Scalar().Defined()
	for key, attr := range v.Table().All() {
		attrName, isAttr := strings.CutPrefix(key.Text(), "A:")
		hasContent = hasContent || !isAttr
		if isAttr {
			w.add(" ")
			w.name(attrName)
			w.add(`="`)
			w.scalar(quote.XML, attr)
			w.add(`"`)
		}
	}
	if !hasContent {
		w.add("/>")
		return
	}
	w.add(">")
	w.scalar(quote.XMLContent, v.Scalar())
	w.content(v.Table(), depth)
	w.add("</", name, ">")
}

func (w *xmlTreeWriter) scalar(encode encoder, v value.Value) {
	if v.IsSecret() {
		w.addSecret(secret.XML, v)
		return
	}
	text, err := builtin.ScalarText("text or an attribute", v)
	w.note(err)
	w.addEncoded(encode, text)
}

// name checks with the XML reader that a key is a valid name, so that a key cannot add markup.
func (w *xmlTreeWriter) name(name string) {
	if w.err == nil && !w.checked[name] {
		token, _ := xml.NewDecoder(strings.NewReader("<" + name + "/>")).RawToken()
		tag, _ := token.(xml.StartElement)
		if name == "" || name != tag.Name.Local && name != tag.Name.Space+":"+tag.Name.Local {
			w.fail("%.40q cannot be a name in XML", name)
		}
		w.checked[name] = true
	}
	w.add(name)
}
