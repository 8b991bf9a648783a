package stdlib

import (
	"encoding/json"
	"errors"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bose-workflow/bose/lang/internal/value"
)

var unchangedJSON = []string{
	`{}`, `[]`, `null`, `true`, `""`, `"0"`, `-0.5`, `[{},[],null,false,0,"\"\\\n\u0001表😀"]`,
	`{"b":1,"a":{"0":"x","1":"y"},"":null,"007":7}`,
	`[9223372036854775807,-9223372036854775808,12345678901234567890,0.30000000000000004,1e400,1e-400,1358023.7]`,
	strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth),
}

var refusedJSON = map[string]string{
	``:                 "unexpected end",
	"{\n \"表\": tru }": "line 2, column 10",
	`[1,]`:             "column 4",
	`1 2`:              "after top-level value",
	"\"\xff\"":         "not UTF-8",
	strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1): "more than 1000 deep",
	strings.Repeat("[", 100000):                                       "more than 1000 deep",
}

func TestJSONComesBackAsItWentIn(t *testing.T) {
	for _, text := range unchangedJSON {
		v, err := parseJSON("\ufeff "+text+"\r\n", maxDepth, unlimited)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := DumpJSON(v, 1<<20); err != nil || got != text {
			t.Errorf("%s came back as %s, %v", text, got, err)
		}
	}
}

func TestParseJSONRefuses(t *testing.T) {
	for text, want := range refusedJSON {
		if _, err := parseJSON(text, maxDepth, unlimited); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestDecodersStopAtTheMemoryLimit(t *testing.T) {
	full, used := errors.New("full"), 0
	alloc := func(bytes int) error {
		if used += bytes; used > 10000 {
			return full
		}
		return nil
	}
	if _, err := parseJSON("["+strings.Repeat("0,", 1000)+"0]", maxDepth, alloc); !errors.Is(err, full) {
		t.Errorf("JSON: got %v", err)
	}
	used = 0
	if _, err := parseINI(strings.Repeat("a=1\n", 1000), value.Undef, alloc); !errors.Is(err, full) {
		t.Errorf("INI: got %v", err)
	}
}

func TestDumpJSONStopsAtTheLimitOfAValueSharedManyTimes(t *testing.T) {
	v := value.NewTable().Value()
	for range 100 {
		v = value.NewList(v, v).Value()
	}
	if _, err := DumpJSON(v, 10000); err == nil || !strings.Contains(err.Error(), "limit of 10000 bytes") {
		t.Errorf("got %v", err)
	}
}

// meaning reads a document with the standard library, numbers made comparable.
func meaning(t *testing.T, text string) (tree any) {
	decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return exactNumbers(tree)
}

func exactNumbers(tree any) any {
	switch node := tree.(type) {
	case json.Number:
		if exact, ok := new(big.Rat).SetString(string(node)); ok {
			return json.Number(exact.String())
		} else if mantissa, _, _ := strings.Cut(strings.ToLower(string(node)), "e"); strings.Trim(mantissa, "-0.") == "" {
			return json.Number("0/1")
		}
	case []any:
		for i, item := range node {
			node[i] = exactNumbers(item)
		}
	case map[string]any:
		for key, item := range node {
			node[key] = exactNumbers(item)
		}
	}
	return tree
}

func FuzzJSON(f *testing.F) {
	for _, text := range append(unchangedJSON, ` { "a" : [ 1.0 , 1E3, -0, 0e999 ] , "a" : "\ufffd\/" } `,
		`"\ud83e"`, `["\ud83e\u0041\udc00\ud83e\ud83e\udd14\ud83e\n"]`, `[1}`, `{1:2}`, strings.Repeat("[", 10000)+strings.Repeat("]", 10000)) {
		f.Add(text)
	}
	for text := range refusedJSON {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := parseJSON(text, maxDepth, unlimited)
		if _, err := ParseHostJSON(text); err != nil && json.Valid([]byte(text)) && utf8.ValidString(text) {
			t.Errorf("%s is refused, though a connector takes it: %v", text, err)
		}
		if err != nil {
			return
		}
		dumped, err := DumpJSON(v, 1<<30)
		if err != nil || !reflect.DeepEqual(meaning(t, dumped), meaning(t, text)) {
			t.Errorf("%s came back as %s, %v", text, dumped, err)
		}
	})
}

func FuzzINI(f *testing.F) {
	for _, text := range []string{"\ufefftop=1\r\n; c\r\n[a] ; c\r\nk = \" v \"\r\n[b]\n[a]\n0=#x\\", "[", "=", "a=1\n[a]", `a=""x""`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := parseINI(text, value.Undef, unlimited)
		if err != nil {
			return
		}
		dumped, err := dumpINI(v.Table(), 1<<30)
		if err != nil && strings.Contains(text, "\ufeff") {
			return // a key cannot start with it
		}
		again, againErr := parseINI(dumped.Text(), value.Undef, unlimited)
		if err != nil || againErr != nil || !sameTree(v, again) {
			t.Errorf("%q came back as %q: %v, %v", text, dumped.Text(), err, againErr)
		}
	})
}

func sameTree(a, b value.Value) bool {
	for key, v := range a.Table().All() {
		if !sameTree(v, entry(b.Table(), key)) {
			return false
		}
	}
	return a.Kind() == b.Kind() && a.Text() == b.Text() && a.Table().Len() == b.Table().Len()
}

func BenchmarkParseJSON(b *testing.B) {
	const order = `{"id":12345,"item":"green tea","price":19.99,"paid":true,"tags":["a","b"],"note":null}`
	for name, text := range map[string]string{"order": order, "orders": "[" + strings.Repeat(order+",", 999) + order + "]"} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := parseJSON(text, maxDepth, unlimited); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
