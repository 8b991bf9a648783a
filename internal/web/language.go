package web

import (
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	textlanguage "golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/message/catalog"
)

// A language is the console's words. English is written in place, and is the key of the others.
type language struct {
	tag       string
	printer   *message.Printer
	templates func() (map[string]*template.Template, error)
}

func newLanguage(tag textlanguage.Tag, tables ...map[string]string) *language {
	translations := catalog.NewBuilder()
	for _, table := range tables {
		for english, translated := range table {
			_ = translations.SetString(tag, english, translated) // only a ${name} in it could fail
		}
	}
	l := &language{tag: tag.String(), printer: message.NewPrinter(tag, message.Catalog(translations))}
	l.templates = sync.OnceValues(l.parseTemplates)
	return l
}

// languages are made on first use, so that no other command pays for them. The first is the default.
var languages = sync.OnceValues(func() ([]*language, textlanguage.Matcher) {
	en, ja := textlanguage.English, textlanguage.Japanese
	return []*language{newLanguage(en), newLanguage(ja, japanesePhrases, japaneseWords)}, textlanguage.NewMatcher([]textlanguage.Tag{en, ja})
})

// languageOf gives the language that suits the browser best.
func languageOf(r *http.Request) *language {
	spoken, matcher := languages()
	_, i := textlanguage.MatchStrings(matcher, clip(200, r.Header.Get("Accept-Language")))
	return spoken[i]
}

// say translates a format and fills it in. Its %d groups thousands.
func (l *language) say(format string, args ...any) string { return l.printer.Sprintf(format, args...) }

// grouped writes 12345 as 12,345.
func (l *language) grouped(n int) string { return l.printer.Sprint(n) }

// word translates a value of any of the string types for statuses and kinds.
func (l *language) word(value any) string {
	return l.say(strings.ReplaceAll(fmt.Sprint(value), "%", "%%"))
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
