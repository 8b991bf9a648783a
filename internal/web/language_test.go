package web

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/web/words"
)

// phrasesInUse finds the English that the code and the templates pass to be translated.
func phrasesInUse(t *testing.T) map[string]bool {
	const literal = `("(?:[^"\\]|\\.)*"|` + "`[^`]*`)"
	used := map[string]bool{}
	const inCode = `(?:\.Say\(|\bPhrase\(|\.Refuse\([\w.]+, )`
	for files, call := range map[string]string{
		"words/*.go": `\.Say\(`, "*.go": inCode, "frame/*.go": inCode, "inbox/*.go": inCode, "templates/*.html": `[{(]t `, "templates/pages/*.html": `[{(]t `, "../waits/*.go": `\bsay\(`,
	} {
		paths, _ := filepath.Glob(files)
		for _, path := range slices.DeleteFunc(paths, func(p string) bool { return strings.HasSuffix(p, "_test.go") }) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, found := range regexp.MustCompile(call+literal).FindAllSubmatch(text, -1) {
				phrase, err := strconv.Unquote(string(found[1]))
				if err != nil {
					t.Fatal(path, err)
				}
				used[phrase] = true
			}
		}
	}
	return used
}

func TestJapaneseHasEveryPhraseAndNoOther(t *testing.T) {
	t.Parallel()
	used := phrasesInUse(t)
	verb := regexp.MustCompile(`%(?:\[\d\])?[.\d]*([a-z])`)
	verbs := func(format string) (letters []string) {
		for _, v := range verb.FindAllStringSubmatch(format, -1) {
			letters = append(letters, v[1])
		}
		return slices.Sorted(slices.Values(letters))
	}
	for phrase := range maps.Keys(used) {
		if translated, ok := words.JapanesePhrases[phrase]; !ok || !slices.Equal(verbs(translated), verbs(phrase)) {
			t.Errorf("%q is translated as %q", phrase, translated)
		}
	}
	for phrase := range maps.Keys(words.JapanesePhrases) {
		if !used[phrase] {
			t.Errorf("%q is not used", phrase)
		}
	}
}

func TestThePageSpeaksTheBrowsersLanguage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.order("odr_1", "")
	s.settle()
	for header, want := range map[string]string{"": "en", "ja-JP": "ja", "fr, ja;q=0.8, en;q=0.5": "ja", "ja;q=0.3, en-GB": "en", ";;;": "en", "zh": "en"} {
		got := s.get("/processes", "Accept-Language", header).is(200, `<html lang="`+want+`"`)
		if want == "ja" {
			got.is(200, "待機中").lacks("Where it stands")
		}
	}
}

func TestWaitsAreWordedInBothLanguagesFromEitherFormat(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		s := siteOn(t, db)
		s.compile("late.spl", `function main() {
			flow_fork_subprocess("flow_sleep();", "side");
			flow_receive("100%; paid", until: "2100/01/01 09:00:00");
		}`)
		s.start("late", "p", "", "")
		s.settle()
		s.start("late", "unserved", "", "")
		s.get("/process?id=p", "Accept-Language", "ja").is(200, "<p>続行待ち</p>", "メッセージ 100%; paid 待ち（2100/01/01 09:00:00 まで）").lacks("for the message", "for a continue")
		s.get("/processes", "Accept-Language", "ja").is(200, "start: ディスパッチャー待ち")
		s.get("/processes").is(200, "main: for the message 100%; paid until 2100/01/01 09:00:00; side: for a continue")
		if first := s.shown("p").For.Waits[0]; first.File != "late.spl" || first.Line != 3 {
			t.Errorf("main is stored as waiting at %s:%d", first.File, first.Line)
		}

		const format1 = "a: for the lock stock until 2027/04/01 09:00:00; b: for the task t1; c: for x, y, z and 2 more; 1200 more"
		s.check(testkit.ErrorOf(testkit.Connect(t, db).Exec("UPDATE bose_process SET waiting = ? WHERE process_id = 'p'", format1)))
		s.get("/processes").is(200, format1)
		s.get("/processes", "Accept-Language", "ja").
			is(200, "a: ロック stock 待ち（2027/04/01 09:00:00 まで）; b: タスク t1 の回答待ち; c: x, y, z ほか 2 件 の終了待ち; ほか 1200 件")
	})
}
