package calendar

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const letters = "abcdefghijklmnopqrstuvwxyz"

// patternSet matches text that normalize has been over.
type patternSet struct {
	clock, clockInText, compact, trailingZone, offset, posixZone *regexp.Regexp
	yearFirst, monthFirst, isoWeek, isoDay                       *regexp.Regexp
	bareHour, isoAmount, japaneseWeekday                         *regexp.Regexp
}

// patterns are compiled on first use: most runs of the program read no time.
var patterns = sync.OnceValue(func() *patternSet {
	const (
		meridiem = `[ap]\.?m\.?`
		clock    = `noon|midnight|\d{1,2}(?::\d\d(?::\d\d(?:\.\d+)?)?(?: ?` + meridiem + `)?| ?` + meridiem + `)`
		zone     = zoneWords + `|[+-]\d\d(?::\d\d:\d\d|:?\d\d)?`
	)
	return &patternSet{
		clock:           regexp.MustCompile(`^(\d{1,2})(?::(\d\d)(?::(\d\d)(\.\d+)?)?)? ?(` + meridiem + `)?$`),
		clockInText:     regexp.MustCompile(`^(?:([\d/-]+\d)-|(.*?) ??)(?:\bat )?(?:\b|t)(` + clock + `)( ?(?:` + zone + `))?(?: (.*))?$`),
		compact:         regexp.MustCompile(`^(\d{8})t?(\d\d):?(\d\d)(?::?(\d\d))?( .*|z|[+-].*)?$`),
		trailingZone:    regexp.MustCompile(`^(.+) (` + zoneWords + `|[+-]\d\d:?\d\d)$`),
		offset:          regexp.MustCompile(`^([+-])(\d\d)(?::?(\d\d)(?::(\d\d))?)?$`),
		posixZone:       regexp.MustCompile(`^([A-Z]{3,5})([+-]?(?:1[0-4]|0?\d))$`),
		yearFirst:       regexp.MustCompile(`^(\d{4})(?:[-/.](\d{1,2})[-/.](\d{1,2})|(\d\d)(\d\d))$`),
		monthFirst:      regexp.MustCompile(`^(\d{1,2})/(\d{1,2})(?:/(\d{4}|\d\d))?$`),
		isoWeek:         regexp.MustCompile(`^(\d{4})-w(\d\d)-([1-7])$`),
		isoDay:          regexp.MustCompile(`^(\d{4})-(\d{3})$`),
		bareHour:        regexp.MustCompile(`\bat (\d{1,2})(?: o'clock)?( .*)?$`),
		isoAmount:       regexp.MustCompile(`^([+-]?) ?p(?:(\d+)y)?(?:(\d+)m)?(?:(\d+)w)?(?:(\d+)d)?(?:t(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?)?$`),
		japaneseWeekday: regexp.MustCompile(`\(([月火水木金土日])(?:曜日?)?\)|([月火水木金土日])曜日?`),
	}
})

// normalize gives text in lower case, with one space between its words and no commas.
// Full-width signs become ASCII, and Japanese dates English.
func normalize(text string) string {
	if utf8.RuneCountInString(text) < len(text) {
		text = fromJapanese(strings.ReplaceAll(width.Fold.String(text), "\u2212", "-"))
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " ")), " ")
}

// atoi reads digits that a pattern has matched. No digits give 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// monthNamed gives the month for "mar" or "march", or 0.
func monthNamed(word string) time.Month {
	word = strings.TrimSuffix(word, ".")
	for m := time.January; m <= time.December; m++ {
		if name := m.String(); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return m
		}
	}
	if word == "sept" {
		return time.September
	}
	return 0
}

// weekdayNamed gives 1 for "mon" or "monday" up to 7 for Sunday, or 0.
func weekdayNamed(word string) int {
	for weekday := 1; weekday <= 7; weekday++ {
		name := time.Weekday(weekday % 7).String()
		if len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)]) {
			return weekday
		}
	}
	return 0
}

// ordinal gives 2 for "2nd" or "second" and -1 for "last", or 0.
func ordinal(word string) int {
	if word == "last" {
		return -1
	}
	if digits := strings.TrimRight(word, "stndrh"); len(digits) <= 2 && isDigits(digits) && word == withSuffix(atoi(digits)) {
		return atoi(digits)
	}
	return 1 + slices.Index([]string{"first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"}, word)
}

// withSuffix gives "1st", "12th" and so on.
func withSuffix(n int) string {
	suffix := "th"
	if last := n % 10; 1 <= last && last <= 3 && n/10 != 1 {
		suffix = [...]string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + suffix
}
