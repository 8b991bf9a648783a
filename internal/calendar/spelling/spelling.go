// Package spelling reads the words of dates and times as people write them, in English and
// Japanese: months, weekdays, ordinals and zones. It knows nothing of calendars.
package spelling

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

// Letters is the alphabet as [Normalize] leaves it.
const Letters = "abcdefghijklmnopqrstuvwxyz"

// patternSet matches text that has been through [Normalize].
type patternSet struct {
	Clock, ClockInText, Compact, TrailingZone, offset, posixZone *regexp.Regexp
	YearFirst, MonthFirst, ISOWeek, ISODay                       *regexp.Regexp
	BareHour, ISOAmount, JapaneseWeekday                         *regexp.Regexp
}

// Patterns are compiled on first use: most runs of the program read no time.
var Patterns = sync.OnceValue(func() *patternSet {
	const (
		meridiem = `[ap]\.?m\.?`
		clock    = `noon|midnight|\d{1,2}(?::\d\d(?::\d\d(?:\.\d+)?)?(?: ?` + meridiem + `)?| ?` + meridiem + `)`
		zone     = zoneWords + `|[+-]\d\d(?::\d\d:\d\d|:?\d\d)?`
	)
	return &patternSet{
		Clock:           regexp.MustCompile(`^(\d{1,2})(?::(\d\d)(?::(\d\d)(\.\d+)?)?)? ?(` + meridiem + `)?$`),
		ClockInText:     regexp.MustCompile(`^(?:([\d/-]+\d)-|(.*?) ??)(?:\bat )?(?:\b|t)(` + clock + `)( ?(?:` + zone + `))?(?: (.*))?$`),
		Compact:         regexp.MustCompile(`^(\d{8})t?(\d\d):?(\d\d)(?::?(\d\d))?( .*|z|[+-].*)?$`),
		TrailingZone:    regexp.MustCompile(`^(.+) (` + zoneWords + `|[+-]\d\d:?\d\d)$`),
		offset:          regexp.MustCompile(`^([+-])(\d\d)(?::?(\d\d)(?::(\d\d))?)?$`),
		posixZone:       regexp.MustCompile(`^([A-Z]{3,5})([+-]?(?:1[0-4]|0?\d))$`),
		YearFirst:       regexp.MustCompile(`^(\d{4})(?:[-/.](\d{1,2})[-/.](\d{1,2})|(\d\d)(\d\d))$`),
		MonthFirst:      regexp.MustCompile(`^(\d{1,2})/(\d{1,2})(?:/(\d{4}|\d\d))?$`),
		ISOWeek:         regexp.MustCompile(`^(\d{4})-w(\d\d)-([1-7])$`),
		ISODay:          regexp.MustCompile(`^(\d{4})-(\d{3})$`),
		BareHour:        regexp.MustCompile(`\bat (\d{1,2})(?: o'clock)?( .*)?$`),
		ISOAmount:       regexp.MustCompile(`^([+-]?) ?p(?:(\d+)y)?(?:(\d+)m)?(?:(\d+)w)?(?:(\d+)d)?(?:t(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?)?$`),
		JapaneseWeekday: regexp.MustCompile(`\(([月火水木金土日])(?:曜日?)?\)|([月火水木金土日])曜日?`),
	}
})

// Normalize gives text in lower case, with one space between its words and no commas.
// Full-width signs become ASCII, and Japanese dates English.
func Normalize(text string) string {
	if utf8.RuneCountInString(text) < len(text) {
		text = fromJapanese(strings.ReplaceAll(width.Fold.String(text), "\u2212", "-"))
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " ")), " ")
}

// Atoi reads digits that a pattern has matched. No digits give 0.
func Atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// IsDigits reports whether s is one or more ASCII digits.
func IsDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// MonthNamed gives the month for "mar" or "march", or 0.
func MonthNamed(word string) time.Month {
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

// WeekdayNamed gives 1 for "mon" or "monday" up to 7 for Sunday, or 0.
func WeekdayNamed(word string) int {
	for weekday := 1; weekday <= 7; weekday++ {
		name := time.Weekday(weekday % 7).String()
		if len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)]) {
			return weekday
		}
	}
	return 0
}

// Ordinal gives 2 for "2nd" or "second" and -1 for "last", or 0.
func Ordinal(word string) int {
	if word == "last" {
		return -1
	}
	if digits := strings.TrimRight(word, "stndrh"); len(digits) <= 2 && IsDigits(digits) && word == WithSuffix(Atoi(digits)) {
		return Atoi(digits)
	}
	return 1 + slices.Index([]string{"first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"}, word)
}

// WithSuffix gives "1st", "12th" and so on.
func WithSuffix(n int) string {
	suffix := "th"
	if last := n % 10; 1 <= last && last <= 3 && n/10 != 1 {
		suffix = [...]string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + suffix
}
