package lang

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bose-workflow/bose/lang/internal/syntax"
)

func TestFormatHasOneStyle(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, text, want string }{
		{"operators", "var a=1,b=-a*( a+2 )#/3;a=b?- -a:!b;a ++;-- b;", "var a = 1, b = -a * (a + 2) #/ 3;\na = b ? - -a : !b;\na++;\n--b;\n"},
		{"paths", "f ( a . b [ 1 ] . 0 , k : [ next : .5 , 2=>3 ] , @ l , % h , url :: x.if , # ( y ) ) ;", "f(a.b[1].0, k: [next: .5, 2 => 3], @l, %h, url::x.if, #(y));\n"},
		{"blocks", "function f (a,@r)\n{\n\n  if(a)\n  {\n g();h(); }\n  else\n  {g();}\n\n\n\n  foreach [] v(r){g(v);}\n\n}",
			"function f(a, @r) {\n\tif (a) {\n\t\tg();\n\t\th();\n\t} else { g(); }\n\n\tforeach[] v (r) { g(v); }\n}\n"},
		{"bodies without braces", "if (a)\nif (b)\nx();\nelse\ny();\nelse z();\ndo\nx();\nwhile(a);\nfor(;;);",
			"if (a)\n\tif (b)\n\t\tx();\n\telse\n\t\ty();\nelse z();\ndo\n\tx();\nwhile (a);\nfor (;;) ;\n"},
		{"clauses", "function f() {\ntry(e){\nagain :\nswitch{\ncase a : x();\ndefault :\ny();\n}\ncatch E :\ngoto again;}}",
			"function f() {\n\ttry (e) {\n\tagain:\n\t\tswitch {\n\t\tcase a: x();\n\t\tdefault:\n\t\t\ty();\n\t\t}\n\tcatch E:\n\t\tgoto again;\n\t}\n}\n"},
		{"long statements", "if (a &&\nb) {\nx = f(1,\ng(function() {\nreturn [\n1,\n];\n})) ~\n2;\n}",
			"if (a &&\n\tb) {\n\tx = f(1,\n\t\tg(function() {\n\t\t\treturn [\n\t\t\t\t1,\n\t\t\t];\n\t\t})) ~\n\t\t2;\n}\n"},
		{"comments", "#!/bin/bose exec\n\n\n  // top  \nif (a) {   // why\n/*\n* how\n*/\nx(/* none */);\n    // last\n}\n/* end */",
			"#!/bin/bose exec\n\n// top\nif (a) { // why\n\t/*\n\t * how\n\t */\n\tx( /* none */);\n\t// last\n}\n/* end */\n"},
		{"text stays", "{\nx=\"a  ${ 1+2 }\"~<<END\n  b  $( return  1 ; )\n  END ;\ny=<:>\n  : <?spl z=1 ?>\n  </>=~s/a  b/ c/gR;\n}",
			"{\n\tx = \"a  ${ 1+2 }\" ~ <<END\n  b  $( return  1 ; )\n  END;\n\ty = <:>\n  : <?spl z=1 ?>\n  </> =~ s/a  b/ c/gR;\n}\n"},
		{"macros stay", "  #define TAX(n)  (n*2)\n#define BEGIN {\n{[x=TAX( 1+2 )*3;]}\nif (x) BEGIN y(); }",
			"#define TAX(n)  (n*2)\n#define BEGIN {\n{[ x = TAX( 1+2 ) * 3; ]}\nif (x) BEGIN\ny(); }\n"},
		{"a module is not read", `load  "absent" ;`, "load \"absent\";\n"},
		{"a mark and line ends", "\ufeffa=1;\r\nb=\"x\r\ny\";", "\ufeffa = 1;\r\nb = \"x\r\ny\";\r\n"},
		{"Shift_JIS", "#encoding shift_jis\na=\"\x95\x5c\";", "#encoding shift_jis\na = \"\x95\x5c\";\n"},
		{"UTF-16", "\xff\xfea\x00=\x001\x00", "\xff\xfea\x00 \x00=\x00 \x001\x00\n\x00"},
		{"nothing", " \n", ""},
	} {
		got, err := Format("test.spl", []byte(test.text), Options{})
		if string(got) != test.want || err != nil {
			t.Errorf("%s: %v\n%s\nwant:\n%s", test.name, err, got, test.want)
		}
		checkFormatting(t, test.name, test.text, Options{})
	}
}

func TestFormatRefusesWhatItCannotKeep(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a = 1;\nb = ;": "test.spl:2:5: expected a value",
		"a = 5 . 0;":    "cannot be formatted without changing its meaning",
	} {
		if got, err := Format("test.spl", []byte(text), Options{}); got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

// checkFormatting holds that formatting a sound text keeps its code, and that doing it again changes nothing.
func checkFormatting(t *testing.T, name, text string, options Options) {
	t.Helper()
	code := func(src []byte) []byte {
		program, _, err := Compile("test.spl", src, options)
		if err != nil {
			return nil
		}
		unit := program.code.Unit()
		for _, f := range unit.Funcs {
			f.Lines = nil
		}
		return unit.Marshal()
	}
	before := code([]byte(text))
	once, err := Format("test.spl", []byte(text), options)
	if err != nil {
		if before != nil {
			t.Errorf("%s: %v\n%s", name, err, text)
		}
		return
	}
	if !bytes.Equal(code(once), before) {
		t.Errorf("%s: the code has changed:\n%s\nbecame:\n%s", name, text, once)
	}
	if twice, err := Format("test.spl", once, options); !bytes.Equal(twice, once) {
		t.Errorf("%s: %v\n%s\nbecame:\n%s", name, err, once, twice)
	}
	if strings.Count(string(once), "/") != strings.Count(text, "/") {
		t.Errorf("%s: a comment is lost:\n%s\nbecame:\n%s", name, text, once)
	}
}

func TestFormattingTheProjectKeepsItsCode(t *testing.T) {
	t.Parallel()
	var count int
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".spl" {
			return err
		}
		scripts := []scriptTest{{script: readText(t, path)}}
		if strings.Contains("\n"+scripts[0].script, "\n=== ") {
			scripts = readScriptTests(t, path)
		}
		for _, test := range scripts {
			count++
			checkFormatting(t, path+" "+test.name, test.script, Options{ReadFile: func(name string) ([]byte, error) {
				if text, ok := test.sections["file "+name]; ok {
					return []byte(text), nil
				}
				if text, err := os.ReadFile(filepath.Join(filepath.Dir(path), name)); err == nil {
					return text, nil
				}
				return os.ReadFile(filepath.Join(filepath.Dir(path), "lib", name))
			}})
		}
		return nil
	})
	if err != nil || count < 300 {
		t.Fatalf("%d scripts: %v", count, err)
	}
}

// scrambled puts random white space and comments between the pieces of a script.
func scrambled(t *testing.T, script string, random *rand.Rand) string {
	pieces, _, err := syntax.Layout("test.spl", script, syntax.Options{})
	if err != nil {
		t.Fatal(err)
	}
	gaps := []string{" ", " ", " ", "\t ", "\n", "\n\n\n  ", " // why\n", " /* how */ ", "\n/* two\n * lines */"}
	var out strings.Builder
	for i, piece := range pieces {
		out.WriteString(piece.Before)
		if i == 0 || pieces[i-1].Text != "=~" { // no comment may stand before a pattern
			out.WriteString(gaps[random.IntN(len(gaps))])
		}
		out.WriteString(piece.Text)
	}
	return out.String()
}

func TestFormattingGeneratedProgramsKeepsTheirCode(t *testing.T) {
	t.Parallel()
	programs := rapid.Custom(func(t *rapid.T) string { return generate(t, generatedProgram, 3) })
	for seed := range 40 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		for _, script := range []string{programs.Example(seed), randomProgram(uint64(seed))(&edition{})} {
			checkFormatting(t, "as generated", script, Options{})
			checkFormatting(t, "scrambled", scrambled(t, script, random), Options{})
		}
		if t.Failed() {
			t.Fatal("seed", seed)
		}
	}
}

// FuzzFormatAndDiagnose holds that no text makes either panic, and that formatting keeps the diagnostics.
func FuzzFormatAndDiagnose(f *testing.F) {
	for _, seed := range []string{"if (a) { b = ; } else c(1);", "#define A {\nA x = <<E\n$y\nE; }", "l: switch { case 1: {[ goto l ]} }", `eval("f(");`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		before := Diagnose("test.spl", []byte(text), Options{})
		once, err := Format("test.spl", []byte(text), Options{})
		if err != nil {
			return
		}
		if twice, err := Format("test.spl", once, Options{}); !bytes.Equal(twice, once) {
			t.Errorf("%q became %q, %v", once, twice, err)
		}
		isError := func(d *Diagnostic) bool { return !d.Warning }
		if after := Diagnose("test.spl", once, Options{}); slices.ContainsFunc(after, isError) != slices.ContainsFunc(before, isError) {
			t.Errorf("%v became %v", before, after)
		}
	})
}
