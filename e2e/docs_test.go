package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

// pages are the docs whose examples are run, from top to bottom, beside a dispatcher.
//
// A block fenced as "```c file=NAME" is written to that file. In a "```console"
// block, each line that starts with "$ " is run by sh, and must print the lines
// under it. Times and the width of columns may differ, and "..." stands for any text.
// A page that names usualAddress gets "bose serve --dispatch", on a port of its own, and
// one that names shopAddress gets that service. A "```sql" block that creates a table is run.
var pages = []string{
	"../README.md", "alerts.md", "api.md", "audit.md", "commands.md", "comparison.md", "console.md", "editors.md", "exploring.md", "finding.md", "guide.md", "incidents.md", "operations.md",
	"people.md", "queues.md", "workers.md", "schedules.md", "secrets.md", "testing.md", "tutorial.md", "upgrading.md", "webhooks.md",
}

const (
	usualAddress = "http://127.0.0.1:8741"
	shopAddress  = "https://shop.example"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\S*)(?: file=(\\S+))?\n(.*?)^```$")
	anyTime     = regexp.MustCompile(`\d{4}/\d\d/\d\d \d\d:\d\d:\d\d`)
	blanks      = regexp.MustCompile(`[ \t]+`)
)

func TestDocs(t *testing.T) {
	t.Parallel()
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			eachSite(t, func(t *testing.T, s *site) {
				text, err := os.ReadFile(filepath.Join("..", "docs", page))
				s.Check(err)
				if bytes.Contains(text, []byte(shopAddress)) {
					text = bytes.ReplaceAll(text, []byte(shopAddress), []byte(s.cardService()))
				}
				s.Env = append(s.Env, "STRIPE_SECRET=whsec_0123456789")
				if bytes.Contains(text, []byte(usualAddress)) {
					text = bytes.ReplaceAll(text, []byte(usualAddress), []byte(s.server()))
				} else {
					s.Dispatcher()
				}
				ran, sharesRows := 0, false
				for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
					language, file, body := block[1], block[2], block[3]
					switch {
					case file != "":
						s.Write(file, body)
					case language == "sql" && strings.HasPrefix(body, "CREATE TABLE"):
						s.execSQL(body)
						sharesRows = true
					case language == "console" && sharesRows && testkit.Sharded(s.DB): // there no table is shared by all processes
						sharesRows = false
					case language == "console":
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

// cardService starts the service that the guide calls, and gives its address.
// It accepts only the key that the site's programs then have in SHOP_KEY.
func (s *site) cardService() string {
	const key = "k-0123456789"
	s.Env = append(s.Env, "SHOP_KEY="+key)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key || r.Header.Get("Idempotency-Key") == "" {
			http.Error(w, "a key is missing", http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, `{"id": "ch_1"}`)
	}))
	s.T.Cleanup(service.Close)
	return service.URL
}

// server runs a whole installation until the test ends, and gives its address.
func (s *site) server() string {
	j := s.Start("bose", "serve", "--dispatch", "--listen", "127.0.0.1:0")
	s.T.Cleanup(func() {
		if code := j.Stop(syscall.SIGTERM); code != 0 || s.T.Failed() {
			s.T.Errorf("the server exited with %d:\n%s", code, &j.Stderr)
		}
	})
	var ready []string
	s.Until("the server is ready", func() bool {
		ready = regexp.MustCompile(`url=(\S+) `).FindStringSubmatch(j.Stderr.String())
		return ready != nil
	})
	return ready[1]
}

func TestTheDocsNameOnlyFilesAndTestsThatExist(t *testing.T) {
	t.Parallel()
	var tests []byte
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, "_test.go") {
			var text []byte
			text, err = os.ReadFile(path)
			tests = append(tests, text...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	docs, _ := filepath.Glob("../docs/*.md")
	topPages, _ := filepath.Glob("../*.md")
	for _, doc := range append(docs, topPages...) {
		text, err := os.ReadFile(doc)
		if err != nil {
			t.Fatal(err)
		}
		prose := fencedBlock.ReplaceAllString(string(text), "")
		for _, name := range regexp.MustCompile("`((?:Test|Benchmark|Fuzz)[A-Z]\\w+)`").FindAllStringSubmatch(prose, -1) {
			if !bytes.Contains(tests, []byte("func "+name[1]+"(")) {
				t.Errorf("%s names %s, which is gone", doc, name[1])
			}
		}
		for _, link := range regexp.MustCompile(`(?:\]\(|src=")([\w./-]+\.(?:md|png|svg))`).FindAllStringSubmatch(prose, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(doc), link[1])); err != nil {
				t.Errorf("%s: %v", doc, err)
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)#([^)]+)\)`).FindAllStringSubmatch(prose, -1) {
			target := filepath.Join(filepath.Dir(doc), cmp.Or(link[1], filepath.Base(doc)))
			if !slices.Contains(anchors(t, target), link[2]) {
				t.Errorf("%s links to %s#%s, which has no such heading", doc, target, link[2])
			}
		}
	}
}

// anchors gives the names by which a link reaches the headings of a page.
func anchors(t *testing.T, page string) (names []string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(text), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

// play runs a console block, and counts its commands.
func (s *site) play(transcript string) int {
	steps := strings.Split("\n"+transcript, "\n$ ")[1:]
	for _, step := range steps {
		line, want, _ := strings.Cut(step, "\n")
		shell := s.Start("/bin/sh", "-c", "exec 2>&1; "+line)
		code, got := shell.Wait(), shell.Stdout.String()
		pattern := strings.ReplaceAll(regexp.QuoteMeta(evenedOut(want)), `\.\.\.`, ".*")
		if !regexp.MustCompile("(?s)^"+pattern+"$").MatchString(evenedOut(got)) || code != 0 && !strings.Contains(want, "bose: ") {
			s.T.Fatalf("$ %s\nexited with %d, and printed:\n%s\nThe page says:\n%s", line, code, got, want)
		}
		s.Until("nothing is due", func() bool {
			var status struct{ Queue struct{ Due int } }
			s.JSON(&status, "status")
			return status.Queue.Due == 0
		})
	}
	return len(steps)
}

func evenedOut(output string) string {
	return strings.TrimSpace(blanks.ReplaceAllString(anyTime.ReplaceAllString(output, "TIME"), " "))
}
