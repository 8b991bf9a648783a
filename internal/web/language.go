package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	textlanguage "golang.org/x/text/language"
)

// A language is the console's words. English is written in place, and is the key of the others.
type language struct {
	tag     string
	phrases map[string]string
	words   map[string]string // for statuses, kinds and roles, which stay as they are in English
	waits   []rewrite         // for the engine's descriptions of waits

	templates func() (map[string]*template.Template, error)
}

type rewrite struct {
	from *regexp.Regexp
	to   string
}

func newLanguage(l *language) *language {
	l.templates = sync.OnceValues(l.parseTemplates)
	return l
}

var (
	english  = newLanguage(&language{tag: "en"})
	japanese = newLanguage(&language{tag: "ja", phrases: japanesePhrases, words: japaneseWords, waits: japaneseWaits})
)

// languageOf gives the first of the browser's languages that the console speaks.
func languageOf(r *http.Request) *language {
	wanted, _, _ := textlanguage.ParseAcceptLanguage(clip(200, r.Header.Get("Accept-Language"))) // a bad header wants nothing
	for _, tag := range wanted {
		switch base, _ := tag.Base(); base.String() {
		case japanese.tag:
			return japanese
		case english.tag:
			return english
		}
	}
	return english
}

func (l *language) say(format string, args ...any) string {
	return fmt.Sprintf(cmp.Or(l.phrases[format], format), args...)
}

// word translates a value of any of the string types for statuses and kinds.
func (l *language) word(value any) string {
	word := fmt.Sprint(value)
	return cmp.Or(l.words[word], word)
}

// waiting translates what a process or a subprocess waits for. What it does not know stays as it is.
func (l *language) waiting(text string) string {
	parts := strings.Split(text, "; ")
	for i, part := range parts {
		for _, r := range l.waits {
			if r.from.MatchString(part) {
				parts[i] = r.from.ReplaceAllString(part, r.to)
				break
			}
		}
	}
	return strings.Join(parts, "; ")
}

// seconds writes a length of time in the one unit that suits it.
func (l *language) seconds(s float64) string {
	switch d := time.Duration(s * float64(time.Second)); {
	case d < 2*time.Minute:
		return l.say("%.0f s", s)
	case d < 2*time.Hour:
		return l.say("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return l.say("%.0f h", d.Hours())
	default:
		return l.say("%.0f days", d.Hours()/24)
	}
}
