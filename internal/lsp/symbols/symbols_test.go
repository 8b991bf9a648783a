package symbols

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/lang"
)

var builtins = Builtins(lang.NewLibrary([]lang.Builtin{
	{Usage: "ask(title, more?, until:, who:)", Help: "Asks."}, {Usage: "fork(code, id?)", Help: "Forks."},
}, nil))

const library = "#define PRIVATE 1\nvar shared;\nobject Base { method inherited() {} }\n"

// cursorAt gives the cursor at the "|" of a text that loads the library.
func cursorAt(text string) Cursor {
	before, after, _ := strings.Cut(text, "|")
	file := Read("a.spl", before+after)
	return (&Script{Files: []*File{file, Read("lib.spl", library)}, Builtins: builtins}).At(file, len(before))
}

// In each text, the name at "|" is declared at "^", or else means nothing in the file.
func TestMeanings(t *testing.T) {
	for _, text := range []string{
		"var a; function f(^a) { return |a; }",
		"var ^a; function f() { { var a; } a|; var a; }",
		"function f() { var a; var b = [1, 2], ^a = 2; |a; }",
		"function f() { |g(); } function ^g() {}",
		"function f() { var g = function() { return |later; }; var ^later; }",
		"function f() { {[ var ^a; ]} |a; }",
		"for (var ^i = 0; i < 2; i++) if (x) y(); else z(|i);",
		"for (var i = 0; i < 2; i++) y(); z(|i);",
		"foreach[] ^v (list) { |v; }",
		"foreach v (list) {} |v;",
		"try (^e) { x(); catch Ex: write(|e); }",
		"var ^a; write(\"合計 $|a.b\");",
		"var ^a; write(\"$b. $|a\");",
		"var ^a; write(\"${t[\"k\"] + |a}\");",
		"var a; write(\"|a\");",
		"var a; // |a",
		"var a; f([|a: 1]);",
		"var ^a; x = <<END\n\" $|a\nEND;",
		"var a; x = >>END\n$|a\nEND;",
		"var ^a; x =~ s/[\"{]/$|a/g;",
		"x = <><spl:foreach var=\"[]^job\" list=\"jobs\">it's $|job</spl:foreach></>;",
		"x = <><?spl for (var ^i = 0;;) { ?> $|i <?spl } ?></>;",
		"var ^a; x = <><spl:if code=\"|a > 1\"></spl:if></>;",
		"function ^f(x) {} fork(\"g(\\\"a\\\"); |f(1);\");",
		"function ^f(x) {} eval(<<END\n|f(1);\nEND);",
		"function f(x) {} fork(\"g();\", \"|f\");",
		"#define ^TAX(n) {(n) * 2\nx = |TAX(1);",
		"#define TAX(^n) |n * 2\n",
		"function ^encode_up(x) {} x = |up::y;",
		"object A { var ^n; } object B A { method m() { return |n; } }",
		"object A { method ^m() {} method k() { this.|m(); } } object B { method m() {} }",
		"object A { method m() {} } object B { method ^m() {} } var b = new B(); b.|m();",
		"object A { method ^m() {} } function f(x) { x[0].next.|m(); }",
		"var m; x.|m;",
		"object A B {} object B A {} A.|x;",
		// These do not parse.
		"function f(^a) {\n\tif (|a",
		"function f() {\n\tif (x) {\n\t|g(\n}\nfunction ^g() {}",
		"function f(a) {\n\tif (x) {\n}\nfunction g() { |a; }",
		"function f() {\n\twrite(\"oops\n\tvar ^b = \"x\";\n\t|b;\n}",
		"function f() {\n\twrite(\"${oops\");\n\t|g();\n}\nfunction ^g() {}",
		"function f() {\n\tx.\n\t|g();\n}\nfunction ^g() {}",
		"} ) function ^g() {} |g();",
		"x = \"two\n var a; lines\"; |a;",
	} {
		var want, got []int
		if at := strings.Index(strings.Replace(text, "|", "", 1), "^"); at >= 0 {
			want = []int{at}
		}
		for _, s := range cursorAt(strings.Replace(text, "^", "", 1)).Meanings() {
			got = append(got, s.At.Start)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got the offsets %v, want %v", text, got, want)
		}
	}
}

// A name with a minus must not be offered, and "" stands for nothing at all.
func TestChoices(t *testing.T) {
	for text, want := range map[string]string{
		"function f(p) { var a; | var b; } var c;":    "p a c f shared ask -b -PRIVATE -until:",
		"function f(p) {} |":                          "f -p",
		"ask(\"t\", |":                                "until: who: shared",
		"ask(\"t\", who: 1, un|\nvar x;":              "until: -who:",
		"ask(\"t\", |, until: 1)":                     "who: -until:",
		"ask(\"t\", who: |":                           "shared -until:",
		"ask(\"t\", [|":                               "-until:",
		"ask(trim(|":                                  "-until:",
		"ask(\"t\", function() { |":                   "-until:",
		"fork(\"ask(1, |\");":                         "until:",
		"function f() {\n\tfork(\"|\n}":               "f",
		"object A Base { var n; } var a = new A; a.|": "n inherited -shared",
		"order.item; order.size; other.x; order.it|":  "item size -it -x",
		"var order; order.item; write(\"$order.|":     "item",
		"var a; write(\"合計$|\")":                      "a -ask",
		"x = new |":                                   "Base -shared",
		"write(\"a |\")":                              "",
		"write(\"$$|\")":                              "",
		"// a|":                                       "",
		"var na|":                                     "",
		"x = 1.|":                                     "",
	} {
		choices := cursorAt(text).Choices()
		got := slices.Concat(choices.Options, choices.Members)
		for _, s := range choices.Symbols {
			got = append(got, s.Name)
		}
		if want == "" && (len(got) > 0 || choices.InCode) {
			t.Errorf("%q offers %d names", text, len(got))
		}
		for word := range strings.FieldsSeq(want) {
			name, unwanted := strings.CutPrefix(word, "-")
			if slices.Contains(got, name) == unwanted {
				t.Errorf("%q: wanted %s, and got %.8q", text, word, got[:min(8, len(got))])
			}
		}
	}
}

func TestCall(t *testing.T) {
	for text, want := range map[string]string{
		"ask(|":                                  "ask title",
		"ask(\"a, b|\")":                         "ask title",
		"ask([1, 2], f(1, 2), |":                 "ask until:",
		"ask(1, [1, |":                           "ask more?",
		"ask(who: 1, |)":                         "ask title",
		"ask(1, 2, wh|":                          "ask who:",
		"ask(1, who: x ? y : |":                  "ask who:",
		"ask(1, fork(|))":                        "fork code",
		"ask(1, fork(2)|)":                       "ask more?",
		"fork(1, 2, |":                           "fork ",
		"fork(\"ask(1, |\")":                     "ask more?",
		"function f(a, @b, %c) {} f(1, 2, |":     "f @b",
		"function f(a, @b, %c) {} f(1, k: |":     "f %c",
		"#define M(a, b) a\nM(1, |":              "M b",
		"object A { method init(n) {} } new A(|": "init n",
		"ask(1)|":                                "",
		"ask(1;\n|":                              "",
		"fork(function() { |":                    "",
		"function f(|":                           "",
	} {
		got := ""
		if callee, active := cursorAt(text).Call(); callee != nil {
			got = callee.Name + " " + append(slices.Clone(callee.Params), "")[active]
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestComments(t *testing.T) {
	var got []string
	for _, s := range Read("", "#!/bin/bose\nvar a; // of a\nvar b;\n// apart\n\n// one\n/* two */\nfunction f(x, @y) {}\nobject B A.C {}").Symbols() {
		got = append(got, s.Comment()+"|"+s.Declaration())
	}
	if want := []string{"// of a|var a", "|var b", "// one\n/* two */|function f(x, @y)", "|object B A.C"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// soundScripts gives each script of the project and of the language's tests that compiles by itself.
func soundScripts(t *testing.T, visit func(text string, program *lang.Program, warnings []*lang.Diagnostic)) {
	count := 0
	err := filepath.WalkDir("../../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".spl" {
			return err
		}
		saved, err := os.ReadFile(path)
		for section := range strings.SplitSeq(string(saved), "\n=== ") {
			if len(section) < len(saved) {
				_, section, _ = strings.Cut(section, "\n")
				section, _, _ = strings.Cut(section, "\n--- ")
			}
			text, _ := lang.Decode("a.spl", []byte(section), lang.Options{})
			if program, warnings, err := lang.Compile("a.spl", []byte(text), lang.Options{Decoded: true}); err == nil {
				count++
				visit(text, program, warnings)
			}
		}
		return err
	})
	if err != nil || count < 300 {
		t.Fatalf("%d scripts: %v", count, err)
	}
}

func TestItAgreesWithTheCompiler(t *testing.T) {
	soundScripts(t, func(text string, program *lang.Program, warnings []*lang.Diagnostic) {
		if strings.Contains(text, "#define") || strings.Contains(text, "#file-as-code") {
			return // they may declare anything
		}
		file := Read("a.spl", text)
		var functions []string
		for _, s := range file.Symbols() {
			if s.Params != nil && !slices.Contains(functions, s.Name) {
				functions = append(functions, s.Name)
			}
		}
		if !slices.Equal(functions, program.Functions()) {
			t.Errorf("got the functions %v, want %v, in\n%s", functions, program.Functions(), text)
		}
		// Each function that is called is found, unless the compiler has not found it either.
		script := &Script{Files: []*File{file}, Builtins: builtins}
		for _, site := range file.calls {
			name := file.lexemes[site.callee]
			isKnown := name.Kind == lang.LexName && !file.is(site.callee-1, ".", "function", "method") && !strings.Contains(fmt.Sprint(warnings), `"`+name.Text+`"`)
			if isKnown && len(script.At(file, name.Offset).Meanings()) == 0 && !strings.Contains(text, "import ") {
				t.Errorf("%s at %d is not found in\n%s", name.Text, name.Offset, text)
			}
		}
	})
}

// askEverything holds that no question at an offset panics, or gives a place outside the text.
func askEverything(t *testing.T, file *File, offset int) {
	c := (&Script{Files: []*File{file}}).At(file, offset)
	c.Call()
	for _, s := range slices.Concat(c.Meanings(), c.Choices().Symbols) {
		if s.Comment(); s.Declaration() == "" || file.Text[s.At.Start:s.At.End] != s.Name || !s.Whole.Holds(s.At.Start) || !s.Whole.Holds(s.At.End) {
			t.Fatalf("%+v in %q", s, file.Text)
		}
	}
	if end := file.EndOf(offset); end < offset || end > len(file.Text) {
		t.Fatalf("what starts at %d ends at %d in %q", offset, end, file.Text)
	}
}

const everyForm = "#!x\nload \"a\";\n#define M(a) a \\\n{\nobject A B.C { static n = new A; method m(@r, %h) { this.n; } }\n" +
	"for (var i;;) foreach[] v (l) try (e) { eval(\"f(\\\"$a.b ${c} $(d;) $[e]\\\")\"); catch E: x =~ s/a/$1/g; }\n" +
	"f(k: <<E:\n$税\nE, <:><spl:var name=\"x\"><?spl if (a) { ?><spl:code>1</spl:code><?spl } ?></>, #file-as-const '*r'); /* c */\n#embedded-file r E\nE\n"

func TestEachStageOfTypingCanBeRead(t *testing.T) {
	for at := range len(everyForm) {
		_, below, _ := strings.Cut(everyForm[at:], "\n")
		for _, rest := range []string{"", "\n" + below, everyForm[at+1:]} {
			askEverything(t, Read("", everyForm[:at]+rest), at)
		}
	}
}

func TestAnyOrderOfPiecesCanBeRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		var text string
		for range 1 + random.IntN(8) {
			start := random.IntN(len(everyForm))
			text += everyForm[start:min(len(everyForm), start+1+random.IntN(20))]
		}
		askEverything(t, Read("", text), random.IntN(len(text)+1))
	}
}

func TestDeepTextNeedsLittleStack(t *testing.T) {
	for _, piece := range []string{"(", "{", "if (a) ", "\"${", "'$(", "<><?spl ", "<<A\n", "/* \n", "function f() {\n", "object A A {"} {
		text := strings.Repeat(piece, 5000)
		askEverything(t, Read("", text), len(text)/2)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(everyForm, uint(120))
	f.Fuzz(func(t *testing.T, text string, offset uint) {
		askEverything(t, Read("", text), int(offset%uint(len(text)+1)))
	})
}
