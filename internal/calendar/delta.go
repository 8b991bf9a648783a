package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
	"github.com/bose-workflow/bose/internal/spell"
)

// The fields of a delta or a recurrence, largest first.
const (
	years = iota
	months
	weeks
	days
	hours
	minutes
	seconds
	fieldCount
)

// maxDigits is enough for the seconds of 9,999 years, and too few for any sum to overflow.
const maxDigits = 12

var errNoDelta = errors.New("it is not an amount of time")

// delta is an amount of time, such as "+1 business day -2 hours".
type delta struct {
	field    [fieldCount]int
	business bool
}

func (d delta) months() int { return 12*d.field[years] + d.field[months] }

func (d delta) seconds() int { return 3600*d.field[hours] + 60*d.field[minutes] + d.field[seconds] }

// parseDelta reads normalized text. Date::Manip also takes "5m" for five
// months, and "5" or "1:30" for seconds and minutes; those are too easy to
// mean otherwise, so they pass only if lenient is set.
func parseDelta(text string, lenient bool) (delta, error) {
	if m := spelling.Patterns().ISOAmount.FindStringSubmatch(text); m != nil {
		return isoDelta(m[1], m[2:])
	}
	var d delta
	var ago bool
	var kept []string
	text = strings.ReplaceAll(strings.TrimSuffix(text, " from now"), "business", " business ")
	for lenient && strings.Contains(text, "::") {
		text = strings.ReplaceAll(text, "::", ":0:")
	}
	tokens := deltaTokens(text)
	for i, token := range tokens {
		switch {
		case token == "business":
			d.business = true
		case token == "in" && len(kept) == 0, token == "later" && i == len(tokens)-1:
		case token == "ago" && !ago:
			ago = true
		default:
			kept = append(kept, token)
		}
	}
	var err error
	if strings.Contains(text, ":") {
		err = d.readColons(kept, lenient)
	} else {
		err = d.readUnits(kept, lenient)
	}
	for i := 0; ago && i < fieldCount; i++ {
		d.field[i] = -d.field[i]
	}
	return d, err
}

// isoDelta reads the sign and the counts of an ISO 8601 duration, such as P3D or PT1H30M.
func isoDelta(sign string, counts []string) (delta, error) {
	var d delta
	if strings.Join(counts, "") == "" {
		return d, errNoDelta
	}
	for i, count := range counts {
		if len(count) > maxDigits {
			return d, errRange
		}
		d.field[i] = spelling.Atoi(sign + count)
	}
	return d, nil
}

// deltaTokens splits text into runs of digits, runs of letters and other signs.
func deltaTokens(text string) []string {
	var tokens []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		rest := strings.TrimLeft(text, "0123456789")
		if len(rest) == len(text) {
			rest = strings.TrimLeft(text, spelling.Letters)
		}
		size := max(1, len(text)-len(rest))
		tokens, text = append(tokens, text[:size]), text[size:]
	}
	return tokens
}

// cutCount takes a count from the front of tokens. One with no sign inherits
// *sign, and one with a sign leaves it there.
func cutCount(tokens []string, sign *int) (count int, rest []string, err error) {
	// "+ $n days" has two signs when $n is negative.
	for product := 1; len(tokens) > 0 && (tokens[0] == "+" || tokens[0] == "-"); tokens = tokens[1:] {
		if tokens[0] == "-" {
			product = -product
		}
		*sign = product
	}
	if len(tokens) == 0 || !spelling.IsDigits(tokens[0]) {
		return 0, nil, errNoDelta
	}
	if len(tokens[0]) > maxDigits {
		return 0, nil, errRange
	}
	return *sign * spelling.Atoi(tokens[0]), tokens[1:], nil
}

func (d *delta) readColons(tokens []string, lenient bool) error {
	signed := len(tokens) > 0 && (tokens[0] == "+" || tokens[0] == "-")
	var counts []int
	for sign := 1; ; tokens = tokens[1:] {
		count, rest, err := cutCount(tokens, &sign)
		if err != nil {
			return err
		}
		counts, tokens = append(counts, count), rest
		if len(tokens) == 0 {
			break
		}
		if tokens[0] != ":" {
			return errNoDelta
		}
	}
	if len(counts) > fieldCount || !lenient && (!signed || len(counts) < 3) {
		return errNoDelta
	}
	copy(d.field[fieldCount-len(counts):], counts)
	return nil
}

func (d *delta) readUnits(tokens []string, lenient bool) error {
	for sign, next := 1, years; next == years || len(tokens) > 0; {
		count, rest, err := cutCount(tokens, &sign)
		if err != nil {
			return err
		}
		word := "seconds"
		if len(rest) > 0 {
			word, rest = rest[0], rest[1:]
		} else if !lenient {
			return errors.New("the number needs a unit, such as seconds or days")
		}
		if word == "m" && next == minutes { // it follows hours, as in 1h30m
			word = "min"
		}
		unit, err := unitNamed(word, lenient)
		if err != nil {
			return err
		}
		if unit < next {
			return errors.New("units must go from the largest to the smallest, each once")
		}
		d.field[unit], next, tokens = count, unit+1, rest
	}
	return nil
}

var unitWords = [fieldCount][]string{
	years:   {"y", "yr", "yrs", "year", "years"},
	months:  {"m", "mon", "mons", "month", "months"},
	weeks:   {"w", "wk", "wks", "week", "weeks"},
	days:    {"d", "day", "days"},
	hours:   {"h", "hr", "hrs", "hour", "hours"},
	minutes: {"mn", "min", "mins", "minute", "minutes"},
	seconds: {"s", "sec", "secs", "second", "seconds"},
}

func unitNamed(word string, lenient bool) (int, error) {
	unit := slices.IndexFunc(unitWords[:], func(words []string) bool { return slices.Contains(words, word) })
	switch {
	case word == "m" && !lenient:
		return 0, errors.New(`"m" could be minutes or months: write "min" or "months"`)
	case unit >= 0:
		return unit, nil
	case word == ".":
		return 0, errors.New(`a count must be a whole number, as in "+1 hour 30 minutes"`)
	case word == "work" || word == "working":
		return 0, fmt.Errorf(`%q is not a unit (did you mean "business"?)`, word)
	case word[0] < 'a' || word[0] > 'z':
		return 0, errNoDelta
	}
	known := strings.Fields("business years months weeks days hours minutes seconds")
	return 0, fmt.Errorf("%q is not a unit%s", word, spell.Hint(word, known))
}

// add applies a delta. Days and larger units keep the clock time; hours and
// smaller ones are elapsed time.
func (q *query) add(t time.Time, d delta) (time.Time, error) {
	zone, calendarDays := q.zone, 7*d.field[weeks]+d.field[days]
	if d.business {
		zone, calendarDays = q.cal.zone, 7*d.field[weeks]
	}
	if n := d.months(); max(n, -n) > 12*civil.LastYear {
		return time.Time{}, errRange
	}
	day, clock := civil.Split(t, zone)
	day = day.AddMonths(d.months()) + civil.Day(calendarDays)
	if !day.Valid() {
		return time.Time{}, errRange
	}
	t = civil.Move(t, day, clock, zone)
	if d.business {
		return q.addWork(t, d.field[days], d.seconds())
	}
	return q.checked(time.Unix(t.Unix()+int64(d.seconds()), int64(t.Nanosecond())))
}
