package lang

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

var checkedLibrary = NewLibrary([]Builtin{{Usage: "nap()"}, {Usage: "nap_until(time, label:)"}}, nil)

// Each line of a script that must have a finding ends with "//! " for an error or "//? " for a
// warning, and a piece of the message. No other line may have one.
var diagnosed = map[string]string{
	"the parser goes on": `
		var a = ; //! expected a value
		function f() {
			if (a +) { g(); } else { h(); } //! expected a value
			for (var i = 0; i <; i++) { g(); } //! expected a value
			write("a;}" ~ ); //! expected a value
			write((1); //! expected ")"
			a =~ /;}/ + ; //! expected a value
			write(<<END, ,);  //! a here-document begins
			nap(1); //! too many arguments
			switch { case 1: a = * ; //! expected a value
			default: break; } //! is in no loop
		}
		} //! expected a value
		＠; //! full-width
		write("${ 1 + }"); //! expected a value
		a =~ /(/; //! pattern
		goto nowhere; undeclared();`,
	"an open bracket is told once": `
		function f() { if (1) {  //! never closed
			write(1);`,
	"the compiler goes on": `
		write($#); //! only inside a foreach
		goto nowhere; //! no label
		l: l: //! already has a label
		crypt(1); //! leaves out crypt
		try { catch this: } //! without "this"`,
	"calls of built-ins": `
		nap_until(1, lable: 2); //! no option "lable" (did you mean "label"?)
		nap_until(); //! "time" is missing
		nap(5); //! did you mean "nap_until"?
		nap(1, @argv); //! too many
		nap_until(@argv, %environ); nap(@argv);
		function own(trim) { trim(1, 2, 3, 4, 5); }`,
	"literal code": `
		function work(n) { var here = n;
			task_create("a", "work(here);");
			task_create("b", "work(here;"); //! task_create: in its code: expected ")"
			task_create("c", "wrok(here);"); //? did you mean "work"?
			task_create("d", "member();", [member: work]);
			task_create("e", "work($n;");
			eval(>>END
				write(1);
				nap(1); //! in the text of eval: nap: too many
			END);
		}`,
	"unused variables": `
		var read, written, idle; //? idle is never used
		object O { var field; }
		function main(parameter) {
			var set = 1; //? set is never used
			var in_text, in_closure, in_code, _meant, filled;
			set = written = read;
			filled.x = "$in_text";
			for (var i = 0; ; ) return function() { eval("in_code"); return in_closure; };
		}`,
	"code from outside may use any variable": `function f(code) { var for_it; eval(code); }`,
	"a library keeps its globals":            `var for_others;`,
	"unreachable code": `
		function a(x) {
			if (x) return 1; else throw 2;
			write(1); //? never be reached
			write(2);
		}
		function b(x) {
			while (1) { if (x) break; }
			goto on;
			{ on: write(1); }
			while (1) { foreach k (x) break; }
			write(2); //? never be reached
		}
		exit;
		function c() {}`,
}

func TestDiagnose(t *testing.T) {
	t.Parallel()
	for name, script := range diagnosed {
		t.Run(name, func(t *testing.T) {
			lines := strings.Split(script, "\n")
			found := map[int]bool{}
			for _, d := range Diagnose("test.spl", []byte(script), Options{Library: checkedLibrary}) {
				_, want, expected := strings.Cut(lines[d.Line-1], map[bool]string{false: "//! ", true: "//? "}[d.Warning])
				if !expected || found[d.Line] || !strings.Contains(d.Message, want) {
					t.Errorf("unexpected: %v", d)
				}
				found[d.Line] = true
			}
			for i, line := range lines {
				if (strings.Contains(line, "//! ") || strings.Contains(line, "//? ")) && !found[i+1] {
					t.Errorf("nothing was found in line %d: %s", i+1, line)
				}
			}
		})
	}
}

func TestCompileChecksOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	script := []byte("nap(1);\nnap_until(\"never\");")
	if _, _, err := Compile("test.spl", script, Options{Library: checkedLibrary}); err != nil {
		t.Fatal(err)
	}
	_, _, err := Compile("test.spl", script, Options{Library: checkedLibrary, Check: true, CheckCall: func(c *CallSite) {
		if when, isLiteral := c.Text("time"); isLiteral {
			c.Refuse("time", when+" is no time")
		}
	}})
	first, _ := errors.AsType[*Diagnostic](err)
	if first == nil || first.Line != 1 || first.Next == nil || !strings.Contains(err.Error(), "test.spl:2:11: nap_until: never is no time") {
		t.Errorf("got %v", err)
	}
}

func TestAStoredVersionThatTheCheckerRefusesRunsAndIsUpgraded(t *testing.T) {
	t.Parallel()
	const script = `function main() { wait(); show("on"); if (0) %s }`
	old := fmt.Sprintf(script, `{ trim(); eval("("); }`)
	options := Options{Library: scriptTestLibrary, Check: true, Sources: func() ([]Source, error) { return []Source{{Name: "test.spl", Text: old}}, nil }}
	if _, _, err := Compile("test.spl", []byte(old), options); err == nil {
		t.Fatal("the checker lets it pass")
	}
	stored, err := Load(compileTest(t, old).Marshal(), options)
	if err != nil {
		t.Fatal(err)
	}
	startSleeper(t, stored, Config{}).finish("on")
	s := startSleeper(t, stored, Config{})
	if _, err := s.upgrade(fmt.Sprintf(script, `{} show("new");`), Choices{}); err != nil {
		t.Fatal(err)
	}
	s.finish("on\nnew")
}

func TestErrorsAreBounded(t *testing.T) {
	t.Parallel()
	if found := Diagnose("test.spl", []byte(strings.Repeat("a = ;\n", 5000)), Options{}); len(found) != 100 {
		t.Errorf("got %d errors", len(found))
	}
}

func BenchmarkDiagnose2000Lines(b *testing.B) {
	var script strings.Builder
	for i := range 400 {
		fmt.Fprintf(&script, "function f%d(a) {\n\tvar b = trim(a) ~ \"$a\";\n\ttask_create(a, \"f%[1]d(b);\");\n\tif (b =~ /x(\\d)/) return $1;\n}\n", i)
	}
	for b.Loop() {
		if found := Diagnose("test.spl", []byte(script.String()), Options{}); len(found) > 0 {
			b.Fatal(found[0])
		}
	}
}
