package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// pages are the docs whose examples are run, from top to bottom, beside a dispatcher.
//
// A block fenced as "```c file=NAME" is written to that file. In a "```console"
// block, each line that starts with "$ " is run by sh, and must print the lines
// under it. Times and the width of columns may differ, and "..." stands for any text.
var pages = []string{"commands.md", "incidents.md", "schedules.md", "comparison.md", "testing.md", "tutorial.md"}

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\S*)(?: file=(\\S+))?\n(.*?)^```$")
	anyTime     = regexp.MustCompile(`\d{4}/\d\d/\d\d \d\d:\d\d:\d\d`)
	blanks      = regexp.MustCompile(`[ \t]+`)
)

func TestDocs(t *testing.T) {
	t.Parallel()
	for _, page := range pages {
		t.Run(page, func(t *testing.T) {
			eachSite(t, func(t *testing.T, s *site) {
				text, err := os.ReadFile(filepath.Join("..", "docs", page))
				s.check(err)
				s.dispatcher()
				ran := 0
				for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
					if language, file, body := block[1], block[2], block[3]; file != "" {
						s.write(file, body)
					} else if language == "console" {
						ran += s.play(body)
					}
				}
				if ran == 0 {
					t.Error("the page has no example")
				}
			})
		})
	}
}

// play runs a console block, and counts its commands.
func (s *site) play(transcript string) int {
	steps := strings.Split("\n"+transcript, "\n$ ")[1:]
	for _, step := range steps {
		line, want, _ := strings.Cut(step, "\n")
		shell := s.start("/bin/sh", "-c", "exec 2>&1; "+line)
		code, got := shell.wait(), shell.stdout.String()
		pattern := strings.ReplaceAll(regexp.QuoteMeta(evenedOut(want)), `\.\.\.`, ".*")
		if !regexp.MustCompile("(?s)^"+pattern+"$").MatchString(evenedOut(got)) || code != 0 && !strings.Contains(want, "bose: ") {
			s.t.Fatalf("$ %s\nexited with %d, and printed:\n%s\nThe page says:\n%s", line, code, got, want)
		}
		s.until("nothing is due", func() bool {
			var status struct{ Queue struct{ Due int } }
			s.json(&status, "status")
			return status.Queue.Due == 0
		})
	}
	return len(steps)
}

func evenedOut(output string) string {
	return strings.TrimSpace(blanks.ReplaceAllString(anyTime.ReplaceAllString(output, "TIME"), " "))
}
