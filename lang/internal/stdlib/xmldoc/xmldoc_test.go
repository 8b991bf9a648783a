package xmldoc

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

const order = `<?xml version="1.0" encoding="Shift_JIS"?><!-- head -->
<order xmlns="urn:o" xmlns:p="urn:p" id="7">
  <item sku="A" p:tax="8"><price>100</price><name>ねじ</name></item>
  <item sku="B"><price>250.5</price><name>a<![CDATA[<&>]]>b</name></item>
  <p:note>x<!--c-->y<?pi z?></p:note>
</order>`

var roomy = Limits{Depth: 1000, Alloc: func(int) error { return nil }}

func mustParse(t *testing.T, text string) *Node {
	t.Helper()
	doc, err := Parse(text, roomy)
	if err != nil {
		t.Fatal(err)
	}
	return doc.Nodes[0]
}

func TestSelect(t *testing.T) {
	root := mustParse(t, order)
	for query, want := range map[string]string{
		"/order/@id":                     "7",
		"//item/@sku":                    "A|B",
		"//item[price > 200]/name":       "a<&>b",
		"//item[name = 'a<&>b']/@sku":    "B",
		"//item[last()]/price":           "250.5",
		"//name | //price":               "100|ねじ|250.5|a<&>b",
		"//price/../../@id":              "7",
		"//p:note/text()":                "x|y",
		"//@p:tax":                       "8",
		"//item[2]/preceding::name":      "ねじ",
		"//missing":                      "",
		"count(/*/@*)":                   "1",
		"count(//@*)":                    "4",
		"name(/*/@*[1])":                 "id",
		"count(//item)":                  "2",
		"sum(//price)":                   "350.5",
		"count(//item) = 2":              "1",
		"namespace-uri(//p:note)":        "urn:p",
		"concat(//name, '-', //@sku)":    "ねじ-A",
		"//*[local-name()='note']":       "xy",
		"//item[@sku='A']/name/text()":   "ねじ",
		"/order/item[1]/price/self::*":   "100",
		"/order/p:note[1]/comment()[1]":  "c",
		"//item[not(@p:tax)]/price[1]/.": "250.5",
	} {
		selection, err := root.Select(t.Context(), query, 1<<20)
		got := selection.Value
		for _, n := range selection.Nodes {
			got += "|" + n.Text()
		}
		if got = strings.TrimPrefix(got, "|"); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", query, got, err, want)
		}
	}
}

func TestTotalsAreExact(t *testing.T) {
	root := mustParse(t, `<a x="1" y="2"><a><b>0.1</b><b> 0.2 </b><b/></a><c>12345678901234567890.5</c><count>-3</count></a>`)
	for query, want := range map[string]string{
		"count(//a//b)":                 "3",
		"count (//b/..)":                "1",
		"count(/a/@x/@*)":               "0",
		"sum(//a//b)":                   "0.3",
		"sum(//c | //b)":                "12345678901234567890.8",
		"sum(//b) div count(//b)":       "0.1",
		"1 -sum(/a/count)":              "4",
		"sum(//b[. != ')'])":            "0.3",
		"count(//a[count(b) = 3])":      "1",
		"concat('sum(', count(//none))": "sum(0",
	} {
		if got, err := root.Select(t.Context(), query, 1<<20); err != nil || got.Value != want {
			t.Errorf("%s: got %q, %v; want %q", query, got.Value, err, want)
		}
	}
}

func TestPathSelectsItsNode(t *testing.T) {
	root := mustParse(t, order)
	for _, n := range root.doc.Nodes {
		if n.declaresNamespace() { // no query gives one
			continue
		}
		selection, err := n.Select(t.Context(), n.Path(), 0)
		if err != nil || len(selection.Nodes) != 1 || selection.Nodes[0] != n {
			t.Errorf("%s gives %d nodes, %v", n.Path(), len(selection.Nodes), err)
		}
	}
}

func TestDeclaredEncoding(t *testing.T) {
	for text, want := range map[string]string{
		"<?xml version='1.0' encoding='Shift_JIS'?><a>\x82\xcb</a>": "shift_jis",
		"\n<?xml version='1.0' encoding='ISO-8859-1'?><a/>":         "windows-1252",
		`<?xml version="1.0" encoding="utf-16"?><a/>`:               "",
		`<a encoding="euc-jp"/>`:                                    "",
	} {
		if got := DeclaredEncoding(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

var refused = map[string]string{
	"":                          "no element",
	"<a>":                       "<a> is never closed",
	"<a>\n</b>":                 "line 2: <a> is closed by </b>",
	"</a>":                      "closes nothing",
	"<a/><b/>":                  "only one",
	"<a/>x":                     "text outside",
	`<a x="1" x="2"/>`:          "attribute x twice",
	"<a>\x00</a>":               "illegal character",
	strings.Repeat("<a>", 1001): "more than 1000 deep",
	`<!DOCTYPE a [<!ENTITY x "xx">]><a>&x;</a>`:                    "entity &x;",
	`<!DOCTYPE a [<!ENTITY x SYSTEM "xmldoc_test.go">]><a>&x;</a>`: "entity &x;",
}

func TestParseRefuses(t *testing.T) {
	for text, want := range refused {
		if _, err := Parse(text, roomy); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestParseStopsAtTheMemoryLimit(t *testing.T) {
	full, used := errors.New("full"), 0
	_, err := Parse("<a>"+strings.Repeat("<b/>", 100000)+"</a>", Limits{Depth: 10, Alloc: func(n int) error {
		if used += n; used > 1<<20 {
			return full
		}
		return nil
	}})
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestSelectRefuses(t *testing.T) {
	root := mustParse(t, order)
	for _, query := range []string{"", "//[", "$x", "sum('a')", "sum(//name)", "//item]x", "//item[1] price", "1 div 0", "replace (., 'a', 'aa')", "concat(/, /, /, /)", strings.Repeat("(", 5000)} {
		if _, err := root.Select(t.Context(), query, 500); err == nil {
			t.Errorf("%.40q was accepted", query)
		}
	}
}

func TestSelectIsInterrupted(t *testing.T) {
	root := mustParse(t, "<a>"+strings.Repeat("<b/>", 2000)+"</a>")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := root.Select(ctx, "//*[count(//*[count(//*[count(//*) > 0]) > 0]) > 0]", 0); err == nil || ctx.Err() == nil {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(order, "//item[1]/@sku")
	for text := range refused {
		f.Add(text, "count(//*)")
	}
	f.Fuzz(func(t *testing.T, text, query string) {
		doc, err := Parse(text, roomy)
		if err != nil {
			return
		}
		root := doc.Nodes[0]
		if again := mustParse(t, root.XML()); again.Text() != root.Text() || len(again.doc.Nodes) != len(doc.Nodes) {
			t.Errorf("%q came back as %q", root.XML(), again.XML())
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, _ = root.Select(ctx, query, 1<<20) // any query must end, and not by a panic
	})
}
