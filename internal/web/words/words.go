// Package words is what the console says, in each of its languages.
package words

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	textlanguage "golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/message/catalog"
)

// A Language is the console's words. English is written in place, and is the key of the others.
type Language struct {
	Tag     string
	printer *message.Printer
}

func newLanguage(tag textlanguage.Tag, tables ...map[string]string) *Language {
	translations := catalog.NewBuilder()
	for _, table := range tables {
		for english, translated := range table {
			_ = translations.SetString(tag, english, translated) // only a ${name} in it could fail
		}
	}
	return &Language{Tag: tag.String(), printer: message.NewPrinter(tag, message.Catalog(translations))}
}

// languages are made on first use, so that no other command pays for them. The first is the default.
var languages = sync.OnceValues(func() ([]*Language, textlanguage.Matcher) {
	en, ja := textlanguage.English, textlanguage.Japanese
	return []*Language{newLanguage(en), newLanguage(ja, JapanesePhrases, japaneseWords)}, textlanguage.NewMatcher([]textlanguage.Tag{en, ja})
})

// For gives the language that suits the browser best.
func For(r *http.Request) *Language {
	spoken, matcher := languages()
	_, i := textlanguage.MatchStrings(matcher, fmt.Sprintf("%.200s", r.Header.Get("Accept-Language")))
	return spoken[i]
}

// Say translates a format and fills it in. Its %d groups thousands.
func (l *Language) Say(format string, args ...any) string { return l.printer.Sprintf(format, args...) }

// Grouped writes 12345 as 12,345.
func (l *Language) Grouped(n int) string { return l.printer.Sprint(n) }

// Word translates a value of any of the string types for statuses and kinds.
func (l *Language) Word(value any) string {
	return l.Say(strings.ReplaceAll(fmt.Sprint(value), "%", "%%"))
}

// Seconds writes a length of time in the one unit that suits it.
func (l *Language) Seconds(s float64) string {
	switch d := time.Duration(s * float64(time.Second)); {
	case d < 2*time.Minute:
		return l.Say("%.0f s", s)
	case d < 2*time.Hour:
		return l.Say("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return l.Say("%.0f h", d.Hours())
	default:
		return l.Say("%.0f days", d.Hours()/24)
	}
}
