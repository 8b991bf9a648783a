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
)

// phrasesInUse finds the English that the code and the templates pass to be translated.
func phrasesInUse(t *testing.T) map[string]bool {
	const literal = `("(?:[^"\\]|\\.)*"|` + "`[^`]*`)"
	used := map[string]bool{}
	for files, call := range map[string]string{
		"*.go": `\.(?:say\(|refuse\([\w.]+, )`, "templates/*.html": `[{(]t `, "templates/pages/*.html": `[{(]t `,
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
		if translated, ok := japanesePhrases[phrase]; !ok || !slices.Equal(verbs(translated), verbs(phrase)) {
			t.Errorf("%q is translated as %q", phrase, translated)
		}
	}
	for phrase := range maps.Keys(japanesePhrases) {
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
