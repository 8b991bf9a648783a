package engine_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

const page = "../../docs/functions.md"

// A block fenced as "```c file=NAME" is written to that file, and one fenced as "```console" is played.
func TestThePagesExamples(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	text, err := os.ReadFile(page)
	s.Check(err)
	played := 0
	for _, block := range regexp.MustCompile("(?ms)^```(\\S*)(?: file=(\\S+))?\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
		switch language, file, body := block[1], block[2], block[3]; {
		case file != "":
			s.write(file, body)
		case language == "console":
			s.play(page, strings.ReplaceAll(body, "$ bose wait", "$ until bose wait --timeout 10ms"), false)
			played++
		default:
			t.Errorf("this example is not run:\n%s", body)
		}
	}
	if played == 0 {
		t.Error("the page has no example")
	}
}
