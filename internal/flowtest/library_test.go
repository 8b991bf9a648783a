package flowtest

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// A test's library holds every built-in there is, so the docs are checked here.
var (
	referencePages = []string{"modules.md", "functions.md", "testing.md"}
	variables      = []string{"argc", "argv", "environ", "json_false", "json_true"}

	// A function is introduced in the first cell of a table's row, or at the start of a paragraph.
	introduction = regexp.MustCompile("(?m)^\\| [^|]*|\n\n`[^`]*`")
	signature    = regexp.MustCompile("`((\\w+)\\([^`\"]*\\))`")
	flowCall     = regexp.MustCompile(`\b(flow_\w+)\(`)
)

func readReference(t *testing.T) (text string) {
	t.Helper()
	for _, page := range referencePages {
		content, err := os.ReadFile("../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		text += string(content)
	}
	return text
}

func TestEveryFunctionIsDescribedAndInTheDocs(t *testing.T) {
	reference := readReference(t)
	for _, name := range Library().Names() {
		if isClass := unicode.IsUpper(rune(name[0])); isClass || slices.Contains(variables, name) {
			continue
		}
		description := Library().Describe(name)
		if description == nil || !strings.HasSuffix(description.Help, ".") {
			t.Errorf("%s needs a Usage, and a sentence of Help", name)
			continue
		}
		spelling := description.String()
		if encoder, ok := strings.CutPrefix(name, "encode_"); ok {
			spelling = encoder + "::"
		}
		if !strings.Contains(reference, "`"+spelling+"`") {
			t.Errorf("none of %v has `%s`", referencePages, spelling)
		}
	}
}

func TestTheDocsSpellFunctionsAsTheyAreDescribed(t *testing.T) {
	reference := readReference(t)
	for _, match := range signature.FindAllStringSubmatch(strings.Join(introduction.FindAllString(reference, -1), " "), -1) {
		if description := Library().Describe(match[2]); description == nil || description.String() != match[1] {
			t.Errorf("the docs have `%s`, and the description is %v", match[1], description)
		}
	}
	for _, match := range flowCall.FindAllStringSubmatch(reference, -1) {
		if Library().Describe(match[1]) == nil {
			t.Errorf("the docs name %s, which does not exist", match[1])
		}
	}
}
