package syntax

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

// What programs mean is tested by the scripts in lang/testdata. These tests
// cover what a script there cannot show: bytes, limits, places and messages.

var testFiles = fstest.MapFS{
	"lib.spl":   {Data: []byte("load 'mod';\nfunction f() {}")},
	"mod.spl":   {Data: []byte("#define HIDDEN 1\nvar m;")},
	"json.spl":  {Data: []byte("var mine;")},
	"bad.spl":   {Data: []byte("\nvar = 1;")},
	"self.spl":  {Data: []byte("#file-as-code other.spl")},
	"other.spl": {Data: []byte("#file-as-code self.spl")},
	"self.tpl":  {Data: []byte("${#file-as-template self.tpl}")},
	"raw.bin":   {Data: []byte("\ufeffa\r\n\xff")},
	"big.txt":   {Data: make([]byte, 1<<20)},
	"dir/x":     {},
}

var withFiles = Options{ReadFile: testFiles.ReadFile}

func mustParse(t *testing.T, src string, opts Options) *Program {
	t.Helper()
	prog, err := Parse("t.spl", src, opts)
	if err != nil {
		t.Fatalf("%.80q: %v", src, err)
	}
	return prog
}

func sameTree(t *testing.T, got *Program, plain string) {
	t.Helper()
	want := mustParse(t, plain, Options{})
	if diff := cmp.Diff(want.Body, got.Body, cmpopts.IgnoreTypes(Pos{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%.80q differs from %q:\n%s", got.Files[0].Text, plain, diff)
	}
}

var sugarTests = []struct{ sugar, plain string }{
	{`a = b ? c : d || e && f < g ~ h + i * j ** -k`, `a = (b ? c : (d || (e && (f < (g ~ (h + (i * (j ** (-k)))))))))`},
	{`a =~ /x/ == b`, `(a =~ /x/) == b`},
	{`a =~ e/x/ b + 1 && c`, `(a =~ e/x/ (b + 1)) && c`},
	{`a =~ s/x//R ~ b`, `(a =~ s/x//R) ~ b`},
	{`a =~ //Sg`, `a =~ //SgS`},
	{`x::y::a.b ~ c`, `encode_x(encode_y(a.b)) ~ c`},
	{`"a$b.c${d}"`, `"a" ~ b.c ~ d`},
	{`"a" 'b' "\x63\
"`, `"abc"`},
	{`t.[k] . m`, `t[k].m`},
	{`f(a ? b : c, d: e)`, `f((a ? b : c), d : e,)`},
	{`switch { a; case b: c; default: d; }`, `{ a; if (b) c; else d; }`},
	{`while (a) b;`, `for (; a;) { b }`},
	{`if (a) {[ b; c ]}`, `if (a) { b; c }`},
	{`if (a) l: b;`, `if (a) { l: b }`},
	{"a=>>E\n$x\nE", `a = "\$x\n"`},
	{"#define A B\n#define B(x) x + A\nA(1)", `1 + A`},
	{"#define F(x)\n#define G() 2\nF(1) F + G()", `F + 2`},
	{"#define F(x) \"$x\"\nF(a /* , */ + 1)", `"${a + 1}"`},
	{"#define P /a/i\nx =~ P", `x =~ /a/i`},
	{`load "lib"; HIDDEN`, `var m; function f() {} HIDDEN`},
	{`a; if (b) { load "mod.spl" }`, `a; var m; if (b) {}`},
	{`load "json"; load "mail"; load "t"`, `var mine`},
	{`#file-as-const raw.bin`, `"a\r\n\xff"`},
	{"#file-as-code *c\n#embedded-file c E\nx = 1;\nE", `x = 1`},
	{"x = <<E\n#encoding euc-jp\nE", `x = "#encoding euc-jp\n"`},
}

func TestSugarIsLowered(t *testing.T) {
	for _, test := range sugarTests {
		sameTree(t, mustParse(t, test.sugar, withFiles), test.plain)
	}
}

var errorTests = []struct{ src, want string }{
	{`f(1`, `1:2: this "(" is never closed by ")"`},
	{"function f() {\nif (a) {\n}", `1:14: this "{" is never closed`},
	{"f(1,\n2];", `2:2: expected ")" to close the "(" of line 1, found "]"`},
	{`}`, `1:1: expected a value, found "}"`},
	{`x = "abc`, `1:5: this string is never closed`},
	{`x = "${a"`, `expected "}" to close the "${"`},
	{`x = "$[a"`, `"$[" comment is never closed`},
	{`/* a`, `1:1: this comment is never closed`},
	{"x = <<E\na", `never closed by a line with "E"`},
	{`x = <>a`, `1:5: this template is never closed by "</>"`},
	{`x = <><?spl { ?></>`, `expected "}"`},
	{`x = <></spl:if></>`, `expected "</>", found "</spl:if>"`},
	{`x = <><spl:iff></>`, `unknown tag "<spl:iff>"`},
	{`x = <><spl:else></>`, `directly after </spl:if>`},
	{`x = <><spl:foreach var="k"></>`, `needs var="..." and list="..."`},
	{`x = <><spl:if code="a b"></>`, `1:23: expected the end of the expression`},
	{`x = <><?spl function f() { ?>a<?spl } ?></>`, `cannot do from here`},
	{`while (1) x = <><?spl break; ?></>`, `"break" is in no loop`},
	{`while (1) f(function() { continue; })`, `"continue" is in no loop`},
	{`1 = 2`, `1:3: "=" needs a variable`},
	{`f()++`, `"++" needs a variable`},
	{`delete f()`, `"delete" needs a variable`},
	{`function f(a, a) {}`, `two parameters called "a"`},
	{`function f(@a, b) {}`, `plain parameters come first`},
	{`switch { default: case 1: }`, `must be the last`},
	{`if (a); b; else c;`, `follows no "if"`},
	{`*f;`, `needs a call`},
	{`x = 0x8000000000000000`, `does not fit in 64 bits`},
	{`x = 12ab`, `"12ab" is not a number`},
	{`x = 0x`, `"0x" is not a number`},

	// Habits from other languages, and from Japanese keyboards.
	{`let x = 1`, `1:1: unexpected name "let"; a declaration begins with "var"`},
	{`$x = 1`, `write the name without it`},
	{`a === b`, `compare numbers with "=="`},
	{`x = {a: 1}`, `a hash is written [key: value]`},
	{`push(a, 1)`, `push takes no parentheses`},
	{`x = "a" . "b"`, `to join text, use "~"`},
	{`for (var k in t) {}`, `use foreach`},
	{`# note`, `a comment begins with "//"`},
	{`#include <x>`, `unknown pragma "#include"`},
	{`f(1)；`, `1:5: unexpected full-width "；"; write ";"`},
	{`x = “a”`, `plain quotes`},
	{`var 名前`, `only ASCII letters`},
	{"x\u00a0= 1", `(U+00A0)`},

	{`a =~ b`, `write /$name/`},
	{`a =~ /x`, `1:6: this pattern is never closed`},
	{`a =~ s/x/y`, `replacement of this pattern is never closed`},
	{`a =~ /usr/bin/`, `1:11: unknown pattern flag "b"`},
	{`a =~ /x/AS`, `not both`},
	{`a =~ /x/R`, `flag R goes with`},
	{`a =~ e/x/ b ? c : d`, `add parentheses`},

	{"#define F(a) a\nF(1, 2)", `2:1: wrong number of arguments for the macro F(a)`},
	{"#define F(a) a\nF(1", `never closed`},
	{"#define BAD var\n\nx = BAD", `3:5: expected a value`},
	{"#define END }\nx = \"${1 END\"", `a macro may not close`},
	{`load name`, `constant name`},
	{`load "bad"`, `bad.spl:2:5: expected the name of a variable`},
	{`load "qt"`, `qt is not supported`},
	{`#file-as-code self.spl`, `other.spl:1:1: the file "self.spl" includes itself`},
	{`x = #file-as-template self.tpl`, `includes itself`},
	{`x = #file-as-const none`, `cannot find the file "none"`},
	{`x = #file-as-const dir`, `cannot read "dir"`},
	{`x = #file-as-const *none`, `no complete #embedded-file called "none"`},
	{"a;\n#encoding euc-jp", `2:1: #encoding takes one name`},
	{"#encoding klingon", `1:11: there is no encoding "klingon"`},
	{"a;\r\nx = '\x93\xfa';", `2:6: this line is not valid UTF-8; name the file's encoding with --encoding`},
	{"#encoding shift_jis\n\n'\x93'", `3:2: this line is not valid shift_jis`},
}

func TestErrorsNameCauseAndPlace(t *testing.T) {
	for _, test := range errorTests {
		if _, err := Parse("t.spl", test.src, withFiles); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.src, err, test.want)
		}
	}
}

func TestExcerpt(t *testing.T) {
	for _, test := range []struct{ src, want string }{
		{"\u3000x = '注文ｶﾅ' @ y\nz", "  \u3000x = '注文ｶﾅ' @ y\n  " + strings.Repeat(" ", 15) + "^"},
		{"\tx @ '\x1b'", "   x @ ' '\n     ^"},
		{
			"'" + strings.Repeat("語", 500) + "'@" + strings.Repeat("y", 500),
			"  ..." + strings.Repeat("語", 59) + "'@" + strings.Repeat("y", 39) + "...\n  " + strings.Repeat(" ", 3+2*59+1) + "^",
		},
	} {
		_, err := Parse("t.spl", test.src, Options{})
		if e, ok := errors.AsType[*Error](err); !ok || e.Excerpt != test.want {
			t.Errorf("got\n%v\nwant\n%s", err, test.want)
		}
	}
}

func TestSavedFormsOfAFileAreAlike(t *testing.T) {
	// In Shift_JIS, the second byte of 表 and of ソ is a backslash.
	const clean = "#!/bin/bose\n// 予定表\n\u3000x = \"表\nソ\";\ny = <<E\n語\nE;\n"
	encode := func(enc encoding.Encoding, text string) string {
		bytes, err := enc.NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return bytes
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	named := strings.Replace(crlf, "\u3000", "#encoding EUC_JP\r\n", 1)
	for _, test := range []struct{ src, encoding string }{
		{"\ufeff" + crlf, ""},
		{"\ufeff" + clean, "shift_jis"},
		{strings.ReplaceAll(clean, "\n", "\r"), "utf8"},
		{encode(japanese.ShiftJIS, crlf), "Shift_JIS"},
		{encode(japanese.ISO2022JP, clean), "iso-2022-jp"},
		{encode(japanese.EUCJP, named), "shift_jis"},
		{encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf), ""},
	} {
		sameTree(t, mustParse(t, test.src, Options{Encoding: test.encoding}), clean)
	}
}

func TestFilesAreListedOnce(t *testing.T) {
	var names []string
	for _, file := range mustParse(t, `load "lib"; load "mod"; #file-as-const raw.bin; #file-as-const raw.bin`, withFiles).Files {
		names = append(names, file.Name)
	}
	if got := strings.Join(names, " "); got != "t.spl lib.spl mod.spl raw.bin" {
		t.Errorf("got %s", got)
	}
}

// depth measures a tree.
func depth(n Node) int {
	deepest := 0
	Walk(n, func(child Node) bool {
		if child != n {
			deepest = max(deepest, depth(child))
		}
		return child == n
	})
	return deepest + 1
}

func TestNestingIsLimited(t *testing.T) {
	for _, form := range [][3]string{
		{"(", "a", ")"}, {"[", "a", "]"}, {"{ ", "a", "}"}, {"!", "a", ""}, {"a = ", "a", ""}, {"f(", "a", ")"},
		{"", "a", "+a"}, {"", "a", ".b"}, {"", "a", "[0]"}, {"", "a", "()"}, {"", "a", " =~ /x/"}, {"a**", "a", ""},
		{"e::", "a", ""}, {"if (a) ", "a", ""}, {"a ? a : ", "a", ""}, {`"${`, "a", `}"`}, {`"$(`, "a", `)"`},
		{"<>${", "a", "}</>"}, {"function f() {", "a", "}"}, {"{[", "a", "]}"},
	} {
		nest := func(n int) string { return strings.Repeat(form[0], n) + form[1] + strings.Repeat(form[2], n) }
		mustParse(t, nest(300), Options{})
		if _, err := Parse("t.spl", nest(100_000), Options{}); err == nil || !strings.Contains(err.Error(), "nested more than 1000 deep") {
			t.Errorf("%s: got %v", nest(2), err)
		}
	}
}

func TestLongFlatCodeIsNotNested(t *testing.T) {
	for _, src := range []string{
		"a" + strings.Repeat(" ~ a", 5000),
		"if (a) a;" + strings.Repeat(" else if (a) a;", 5000),
		"switch {" + strings.Repeat("case a: a;", 5000) + "}",
		"x = <>" + strings.Repeat("<?spl a ?>$a", 5000) + "</>",
	} {
		if n := depth(mustParse(t, src, Options{}).Body[0]); n > 10 {
			t.Errorf("%.30s... is %d deep", src, n)
		}
	}
}

func TestBombsAreRefused(t *testing.T) {
	doubling, chain := "#define M0 a;\n", "#define M0 a\n"
	for i := range 200 {
		doubling += fmt.Sprintf("#define M%d M%d M%[2]d\n", i+1, i)
		chain += fmt.Sprintf("#define M%d M%d\n", i+1, i)
	}
	for _, test := range []struct{ src, want string }{
		{strings.Repeat(" ", DefaultMaxSize+1), "over the limit of 4194304"},
		{doubling + "M60", "passes the limit of 4194304"},
		{chain + "M200", "macros are nested more than 100 deep"},
		{"#define D(x) x x\n" + strings.Repeat("D(", 60) + "a;" + strings.Repeat(")", 60), "passes the limit"},
		{strings.Repeat("#file-as-const big.txt;", 5), "passes the limit"},
		{strings.Repeat("(", 50) + "a" + strings.Repeat(strings.Repeat("+a", 50)+")", 50), "nested more than 1000"},
		{`"$a` + strings.Repeat(".a", 2000) + `"`, "nested more than 1000"},
		{"new a" + strings.Repeat(".a", 2000), "nested more than 1000"},
		{"x = <>" + strings.Repeat(`<spl:if code="1">`, 2000), "nested more than 1000"},
	} {
		if _, err := Parse("t.spl", test.src, withFiles); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40q: got %v, want %q", test.src, err, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, test := range sugarTests {
		f.Add(test.sugar)
	}
	for _, test := range errorTests {
		f.Add(test.src)
	}
	files, _ := filepath.Glob("../../testdata/language/*.spl")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		for _, chunk := range strings.Split(string(data), "=== ")[1:] {
			_, script, _ := strings.Cut(chunk, "\n")
			script, _, _ = strings.Cut(script, "\n--- ")
			f.Add(script)
		}
	}
	const nesting = 20
	read := func(name string) ([]byte, error) { return fs.ReadFile(testFiles, name) }
	f.Fuzz(func(t *testing.T, src string) {
		prog, err := Parse("t.spl", src, Options{ReadFile: read, MaxSize: 1 << 16, MaxNesting: nesting})
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.Line < 1 || strings.Contains(e.Msg, "%!") && !strings.Contains(src, "%") {
				t.Fatalf("malformed error %#v", err)
			}
			return
		}
		for _, s := range prog.Body {
			Walk(s, func(n Node) bool { return Errorf(n.Position(), "every node has a place") != nil })
			if n := depth(s); n > 4*nesting {
				t.Fatalf("the tree is %d deep", n)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	const line = "function f(a) { if (a.total > 100) write(\"big $a.id\\n\"); }\n"
	for name, src := range map[string]string{"eval text": "item_id=123", "1 MiB": strings.Repeat(line, 1<<20/len(line))} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(src)))
			for b.Loop() {
				if _, err := Parse("t.spl", src, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
