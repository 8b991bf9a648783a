package lang_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bose-workflow/bose/lang"
)

func TestLibraryGivesDescriptions(t *testing.T) {
	const usage = "pay(yen, note?, tags..., via:)"
	library := lang.NewLibrary([]lang.Builtin{{Usage: usage, Help: "Pays."}, {Name: "write"}}, nil)
	want := &lang.Description{
		Name: "pay", Usage: usage, Help: "Pays.", Options: []string{"via"},
		Params: []lang.Param{{Name: "yen"}, {Name: "note", Optional: true}, {Name: "tags", Optional: true, Repeats: true}},
	}
	if diff := cmp.Diff(want, library.Describe("pay")); diff != "" {
		t.Error(diff)
	}
	for _, name := range []string{"write", "argv", "FileEx", "none"} {
		if got := library.Describe(name); got != nil {
			t.Errorf("%s is described as %s", name, got)
		}
	}
}

func TestMalformedUsagePanics(t *testing.T) {
	for _, usage := range []string{"f", "(a)", "f(a", "f(a?, b)", "f(a..., b?)", "f(a:, b)", "f(a..)"} {
		t.Run(usage, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it was accepted")
				}
			}()
			lang.NewLibrary([]lang.Builtin{{Usage: usage}}, nil)
		})
	}
}

func TestBuiltinWithoutUsageTakesAnyArguments(t *testing.T) {
	var got string
	ask := lang.Builtin{Name: "ask", Run: func(c *lang.Call) (lang.Value, error) {
		got = c.Arg(2).Text() + c.Option("to").Text()
		return lang.Value{}, nil
	}}
	program, _, err := lang.Compile("test.spl", []byte(`ask(1, 2, 3, to: "sato");`), lang.Options{Library: lang.NewLibrary([]lang.Builtin{ask}, nil)})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := lang.NewMachine(program, 1, lang.Config{}).Start("").Run(t.Context(), 0); err != nil || got != "3sato" {
		t.Errorf("got %q, %v", got, err)
	}
}
