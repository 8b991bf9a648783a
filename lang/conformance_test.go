package lang

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/lang/internal/builtin"
)

// A file of tests in testdata holds any number of scripts:
//
//	=== the rule that this script checks
//	show(1 + 1);
//	--- output
//	2
//
// These sections may follow a script:
//
//	--- output          all that it writes; a last newline is optional
//	--- stderr          pieces of what debug and warning print, one on each line
//	--- warning         pieces of the compiler's warnings; without it, none is allowed
//	--- compile error   pieces of the error
//	--- error           pieces of the runtime error, with its stack
//	--- stdin           what read reads
//	--- args            argv, one on each line
//	--- file NAME       a file beside the script
//	--- in memory       why the script cannot be saved between its statements
//
// The script is called test.spl, and runs in an empty directory at 10:30:05 on
// Friday 2027-04-02 in Japan. It has three more built-ins: show writes its
// arguments as a line, wait stops it as a flow's sleep would, and is_secret tells
// a reference to a secret from text. Some variables called PLANTED_* are set.
type scriptTest struct {
	name, script string
	sections     map[string]string
}

func TestConformance(t *testing.T) {
	files, err := filepath.Glob("testdata/*/*.spl")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		if strings.HasPrefix(file, "testdata/formats/") {
			continue
		}
		t.Run(strings.TrimSuffix(strings.TrimPrefix(file, "testdata/"), ".spl"), func(t *testing.T) {
			t.Parallel()
			for _, test := range readScriptTests(t, file) {
				t.Run(test.name, test.check)
			}
		})
	}
}

func readText(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readScriptTests(t *testing.T, file string) []scriptTest {
	var tests []scriptTest
	for _, chunk := range strings.Split("\n"+readText(t, file), "\n=== ")[1:] {
		parts := strings.Split(strings.TrimRight(chunk, "\n"), "\n--- ")
		test := scriptTest{sections: map[string]string{}}
		test.name, test.script, _ = strings.Cut(parts[0], "\n")
		for _, part := range parts[1:] {
			title, text, _ := strings.Cut(part, "\n")
			test.sections[title] = text
		}
		if len(test.sections) == 0 {
			t.Fatalf("%s: %q expects nothing", file, test.name)
		}
		tests = append(tests, test)
	}
	return tests
}

// TestDocExamples runs each "spl" block of the manual's pages on the language.
// The blocks directly after it are its sections, by their titles.
func TestDocExamples(t *testing.T) {
	for _, page := range []string{"language.md", "modules.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			tests := readDocExamples(t, filepath.Join("..", "docs", page))
			if len(tests) == 0 {
				t.Fatal("the page has no examples")
			}
			for _, test := range tests {
				t.Run(test.name, test.check)
			}
		})
	}
}

func readDocExamples(t *testing.T, file string) []scriptTest {
	var tests []scriptTest
	pieces := strings.Split(readText(t, file), "\n```")
	line, inExample := 1, false
	for i, piece := range pieces {
		title, text, _ := strings.Cut(piece, "\n")
		switch isBlock := i%2 == 1; {
		case !isBlock:
			inExample = inExample && strings.TrimSpace(piece) == ""
		case title == "spl":
			tests = append(tests, scriptTest{name: fmt.Sprint("line ", line), script: text, sections: map[string]string{}})
			inExample = true
		case inExample:
			tests[len(tests)-1].sections[title] = text
		}
		line += strings.Count(piece, "\n") + 1
	}
	return tests
}

// check runs the script in memory, then saved and restored at every statement.
func (test scriptTest) check(t *testing.T) {
	t.Run("in memory", func(t *testing.T) { test.checkRun(t, false) })
	if _, skip := test.sections["in memory"]; !skip {
		t.Run("restored", func(t *testing.T) { test.checkRun(t, true) })
	}
}

func (test scriptTest) checkRun(t *testing.T, restore bool) {
	got := test.run(t, restore)
	if want := test.sections["output"]; strings.TrimSuffix(got["output"], "\n") != want {
		t.Errorf("output:\n%s\nwant:\n%s", got["output"], want)
	}
	for _, title := range []string{"stderr", "warning", "compile error", "error"} {
		pieces, expected := test.sections[title]
		if expected != (got[title] != "") {
			t.Errorf("%s: %q, want %q", title, got[title], pieces)
			continue
		}
		for piece := range strings.SplitSeq(pieces, "\n") {
			if !strings.Contains(got[title], piece) {
				t.Errorf("%s lacks %q:\n%s", title, piece, got[title])
			}
		}
	}
}

var scriptTestLibrary = NewLibrary([]Builtin{
	{Name: "wait", Run: (*Call).Wait},
	{Name: "is_secret", KeepsSecret: builtin.Always, Run: func(c *Call) (Value, error) { return Bool(c.Arg(0).IsSecret()), nil }},
	{Name: "show", Run: func(c *Call) (Value, error) {
		words := make([]string, c.NumArgs())
		for i := range words {
			if words[i] = c.Arg(i).Text(); !c.Arg(i).Defined() {
				words[i] = "undef"
			}
		}
		_, err := fmt.Fprintln(c.Data().(io.Writer), strings.Join(words, " "))
		return Value{}, err
	}},
}, nil)

// run gives what the script did, by the titles of the sections that describe it.
func (test scriptTest) run(t *testing.T, restore bool) map[string]string {
	dir := t.TempDir()
	var output, stderr strings.Builder
	zone := time.FixedZone("JST", 9*60*60)
	config := Config{
		Stdout: &output, Stderr: &stderr, Data: &output, Dir: dir, Location: zone,
		Env: []string{"PLANTED_KEY=a b'c/0123456789-planted", "PLANTED_URL=mysql://u:pw@db/shop", "PLANTED_NOTE=plain", "PLANTED_MAX_TOKENS=100"},
		Now: func() time.Time { return time.Date(2027, 4, 2, 10, 30, 5, 0, zone) },
	}
	for title, text := range test.sections {
		switch name, isFile := strings.CutPrefix(title, "file "); {
		case isFile:
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		case title == "stdin":
			config.Stdin = strings.NewReader(text + "\n")
		case title == "args":
			config.Args = strings.Split(text, "\n")
		case !strings.Contains("|output|stderr|warning|compile error|error|in memory|", "|"+title+"|"):
			t.Fatalf("unknown section %q", title)
		}
	}

	options := Options{
		Library: scriptTestLibrary, ReservedPrefix: "flow_", pauses: restore,
		ReadFile: func(name string) ([]byte, error) { return fs.ReadFile(os.DirFS(dir), name) },
	}
	program, warnings, err := Compile("test.spl", []byte(test.script), options)
	if err != nil {
		return map[string]string{"compile error": err.Error()}
	}
	got := map[string]string{}
	for _, warning := range warnings {
		got["warning"] += warning.Error() + "\n"
	}
	if restore {
		if program, err = Load(program.Marshal(), options); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	err = program.run(ctx, config, restore)
	if failure, ok := errors.AsType[*Error](err); ok {
		got["error"] = failure.Trace()
	} else if err != nil {
		t.Fatal(err)
	}
	got["output"], got["stderr"] = output.String(), stderr.String()
	return got
}
