package xmldoc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/antchfx/xmlquery"
	"github.com/antchfx/xpath"
)

// Each row is data that xmlquery's tree loses, and ours keeps. Once the library
// gets them all right, it should take the place of this package's tree.
func TestXmlqueryLosesWhatWeKeep(t *testing.T) {
	for _, test := range []struct{ loses, document, query, want string }{
		{"the text of a CDATA section", `<a><![CDATA[1200]]></a>`, "string(/a/text())", "1200"},
		{"the text of the whole document", `<a>1200</a>`, "string(/)", "1200"},
		{"a blank between elements", `<a><b>x</b> <b>y</b></a>`, "count(/a/text())", "1"},
		{"an element's prefix", `<a xmlns:p="u"><b xmlns:q="u"/><p:c>1200</p:c></a>`, "string(/a/p:c)", "1200"},
		{"an attribute's prefix", `<a xmlns:p="u" xmlns="u" p:yen="1200"/>`, "string(/*/@p:yen)", "1200"},
		{"the first element, behind an instruction", `<a><?p x?><b>1200</b></a>`, "string(/a/*[1])", "1200"},
	} {
		ours, err := mustParse(t, test.document).Select(t.Context(), test.query, 1<<20)
		if err != nil || ours.Text() != test.want {
			t.Errorf("%s: we give %q, %v; want %q", test.loses, ours.Text(), err, test.want)
		}
		tree, err := xmlquery.Parse(strings.NewReader(test.document))
		if err != nil {
			t.Fatal(err)
		}
		if theirs := xpath.MustCompile(test.query).Evaluate(xmlquery.CreateXPathNavigator(tree)); fmt.Sprint(theirs) == test.want {
			t.Errorf("xmlquery no longer loses %s", test.loses)
		}
	}
}
