package engine_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bose-workflow/bose/internal/testkit"
)

// TestRules plays testdata/*.txtar from top to bottom, on each store, and with every snapshot in parts.
// A section whose name has a blank states a rule, and holds a transcript; any other is a file.
func TestRules(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatal("no transcripts", err)
	}
	server := newServer(t)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			playAll := func(_ *testing.T, s *site) {
				s.Env = []string{"SERVER=" + server}
				archive, err := txtar.ParseFile(file)
				s.Check(err)
				for _, section := range archive.Files {
					if strings.Contains(section.Name, " ") {
						s.play(section.Name, string(section.Data), true)
					} else {
						s.write(section.Name, string(section.Data))
					}
				}
			}
			t.Run("parts", func(t *testing.T) {
				t.Parallel()
				s := newSite(t, testkit.SQLite(t))
				s.partsFrom = 1
				playAll(t, s)
			})
			eachSite(t, playAll)
		})
	}
}

// newServer starts the web server that scripts call, and gives its URL.
func newServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(answer))
	t.Cleanup(server.Close)
	return server.URL
}

func answer(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/echo":
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Order", r.Header.Get("X-Order"))
		fmt.Fprintln(w, r.Method, r.Header.Get("Content-Type"), r.Header.Get("Idempotency-Key"), string(body))
	case "/busy":
		w.Header().Set("Retry-After", "60")
		http.Error(w, "later", http.StatusServiceUnavailable)
	default:
		http.NotFound(w, r)
	}
}

// play runs a transcript. A line that starts with "$ " holds commands, parted by
// " ; ". A new dispatcher then runs until it is idle, unless the line ends in " &".
// The lines below must be what the commands print, followed with echo by what
// scripts write. The width of blanks may differ, and "..." stands for any text
// within a line, or on a line of its own for any lines.
//
//	[bose] ARG...   a command; start prints nothing unless bose is spelt out
//	clock DURATION  move the clock on
//	sql STATEMENT   run it on the store
//	cat FILE        print a file of the home
//	as FILE ARG...  a command, with the environment that a launch has saved there
//	until ...       repeat the line until it prints what is expected
func (s *site) play(rule, transcript string, echo bool) {
	s.T.Helper()
	for _, step := range strings.Split("\n"+transcript, "\n$ ")[1:] {
		line, want, _ := strings.Cut(step, "\n")
		commands, repeat := strings.CutPrefix(line, "until ")
		commands, queueOnly := strings.CutSuffix(commands, " &")
		for deadline := time.Now().Add(testkit.Patience / 6); ; time.Sleep(20 * time.Millisecond) {
			got, changed := "", repeat
			for command := range strings.SplitSeq(commands, " ; ") {
				args := words(command)
				got += s.command(args)
				changed = changed || !onlyLooks.MatchString(command)
			}
			if changed && !queueOnly {
				if written := s.settle(); echo {
					got += written
				}
			}
			if matches(want, got) {
				break
			}
			if !repeat || time.Now().After(deadline) {
				s.T.Errorf("%s\n$ %s\n%s\nwant:\n%s", rule, line, got, want)
				break
			}
		}
	}
}

var onlyLooks = regexp.MustCompile(`^(bose )?(ps|show|log|wait|locks|status|cat|sql 'SELECT|failed|state|held)\b`)

// shorthands are the looks at the store that most rules need.
var shorthands = map[string]string{
	"state":  "SELECT status, result FROM bose_process WHERE process_id = '?'",
	"failed": "SELECT kind, incident, cause FROM bose_event WHERE process_id = '?' AND ACTIVATE_FG = 'E' ORDER BY event_id",
	"held":   "SELECT lock_id, subprocess_id FROM bose_grant WHERE process_id = '?' ORDER BY grant_key",
}

func (s *site) command(args []string) string {
	s.T.Helper()
	if statement, found := shorthands[args[0]]; found {
		return s.query(strings.ReplaceAll(statement, "?", args[1]))
	}
	var env []string
	switch args[0] {
	case "clock":
		d, err := time.ParseDuration(args[1])
		s.Check(err)
		s.clock.Advance(d)
		return ""
	case "sql":
		return s.query(args[1])
	case "cat":
		return s.read(args[1])
	case "start", "retry", "discard", "cancel":
		if output, code := s.bose(nil, args...); code != 0 {
			return output
		}
		return ""
	case "as":
		env, args = strings.Split(s.read(args[1]), "\n"), args[2:]
	case "bose":
		args = args[1:]
	}
	output, _ := s.bose(env, args...)
	return output
}

// read gives a file of the home, or why it cannot.
func (s *site) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.Home, name))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

var (
	word   = regexp.MustCompile(`'[^']*'|\S+`)
	blanks = regexp.MustCompile(`[ \t]+`)
	edges  = regexp.MustCompile(`(?m)^ | $`)
)

func words(command string) []string {
	list := word.FindAllString(command, -1)
	for i := range list {
		list[i] = strings.Trim(list[i], "'")
	}
	return list
}

func matches(want, got string) bool {
	even := func(text string) string {
		return edges.ReplaceAllString(blanks.ReplaceAllString(strings.TrimSpace(text), " "), "") + "\n"
	}
	pattern := ""
	for line := range strings.Lines(even(want)) {
		if line == "...\n" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")
		}
	}
	return regexp.MustCompile("^" + pattern + "$").MatchString(even(got))
}
