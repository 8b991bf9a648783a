package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

// maxDateText bounds the work of reading a date or an amount of time.
const maxDateText = 256

var (
	errNoDate    = errors.New("it is not a date or an amount of time")
	errEmpty     = errors.New("it is empty")
	errLongText  = fmt.Errorf("it is longer than %d bytes", maxDateText)
	errShortYear = errors.New("write the year in four digits")
)

// parse reads a date, or an amount of time to count from now.
func (q *query) parse(text string) (time.Time, error) {
	text = spelling.Normalize(text)
	switch {
	case text == "":
		return time.Time{}, errEmpty
	case len(text) > maxDateText:
		return time.Time{}, errLongText
	}
	if count, ok := strings.CutPrefix(text, "epoch"); ok {
		sign := 1
		n, rest, err := cutCount(deltaTokens(count), &sign)
		if err != nil || len(rest) > 0 {
			return time.Time{}, errors.New("epoch takes a whole number of seconds, within the years 1000 to 9999")
		}
		return q.checked(time.Unix(int64(n), 0))
	}
	if d, err := parseDelta(text, false); err == nil {
		return q.add(q.now, d)
	}
	if t, ok := inOwnZone(text, q.zone); ok && q.source != inRecurrence {
		return t, nil
	}
	if start, d, ok := cutAmount(text); ok && q.countsFrom(start, d) {
		return q.addTo(start, d)
	}
	p, err := split(text)
	if err == nil && q.source == inPlainForm {
		err = p.doubt
	}
	if err != nil {
		return time.Time{}, err
	}
	t, err := q.resolve(p)
	if err != nil {
		return time.Time{}, err
	}
	return q.checked(t)
}

// cutAmount splits "now + 5 minutes" into a time and the signed amount that follows it.
func cutAmount(text string) (start string, d delta, ok bool) {
	if strings.HasSuffix(text, " mon") { // "09:00 +01 mon" has an offset and a weekday, and no month
		return "", d, false
	}
	for i := 1; i < len(text); i++ {
		if text[i] != '+' && text[i] != '-' || strings.Contains(text[i:], ":") {
			continue
		}
		// The hyphens of 2027-04-01 and 5-mar are no signs.
		if text[i] == '-' && text[i-1] != ' ' && text[:i] != "now" && text[:i] != "today" {
			continue
		}
		if d, err := parseDelta(text[i:], false); err == nil {
			return strings.TrimSpace(text[:i]), d, true
		}
	}
	return "", d, false
}

// countsFrom is false where the text before an amount is no starting point, but
// the time of day for its result: "9:00 +1 day" is "+1 day at 9:00".
func (q *query) countsFrom(start string, d delta) bool {
	p, err := split(start)
	onlyClock := err == nil && p.date == ""
	return !onlyClock || d.seconds() != 0 && q.source == inPlainForm
}

func (q *query) addTo(start string, d delta) (time.Time, error) {
	t, err := q.parse(start)
	if err != nil {
		return time.Time{}, err
	}
	return q.add(t, d)
}

func (q *query) resolve(p parts) (time.Time, error) {
	// The day is that of the zone in which the time of day is read.
	zone := q.zone
	if q.source == inPlainForm && p.hasClock {
		if strings.Contains(p.date, "business") {
			zone = q.cal.zone
		}
		zone = cmp.Or(p.zone, zone)
	}
	today, _ := civil.Split(q.now, zone)
	day, err := q.namedDay(strings.Fields(p.date), today)
	if errors.Is(err, errNoDate) {
		var t time.Time
		t, err = q.counted(p.date)
		if err == nil && !p.hasClock {
			return t, nil
		}
		day, _ = civil.Split(t, zone)
	}
	if err != nil {
		return time.Time{}, err
	}
	return p.on(day, zone), nil
}

// counted reads the forms that keep the current time of day.
func (q *query) counted(text string) (time.Time, error) {
	var d delta
	switch text {
	case "now", "today":
	case "tomorrow":
		d.field[days] = 1
	case "yesterday":
		d.field[days] = -1
	default:
		if start, d, ok := cutAmount(text); ok && !isAmount(text) {
			return q.addTo(start, d)
		}
		var err error
		d, err = parseDelta(text, false)
		if errors.Is(err, errNoDelta) {
			return time.Time{}, errNoDate
		} else if err != nil {
			return time.Time{}, err
		}
	}
	return q.add(q.now, d)
}

func isAmount(text string) bool {
	_, err := parseDelta(text, false)
	return err == nil
}

// namedDay reads the forms that mean the start of a day.
func (q *query) namedDay(words []string, today civil.Day) (civil.Day, error) {
	if len(words) > 0 && words[0] == "on" {
		words = words[1:]
		if len(words) == 0 {
			return 0, errNoDate
		}
	}
	if day, ok := relativeDay(words, today); ok {
		if q.source == inPlainForm && len(words) == 1 && day < today {
			return 0, fmt.Errorf(`this week's %s has passed: write "next %[2]s" or "last %[2]s"`, day.Format("Monday"), words[0])
		}
		return day, nil
	}
	if q.source == inSnippet {
		words = completeDate(words, today)
	}
	spec, ok := parseDateSpec(words)
	switch {
	case !ok:
		return 0, errNoDate
	case spec.shortYear && q.source != inSnippet:
		return 0, errShortYear
	case spec.shortYear: // one of the 89 years before this one, or of the 10 after
		_, since := civil.Div(spec.year-(today.Year()-89), 100)
		return spec.in(today.Year() - 89 + since)
	case spec.hasYear:
		return spec.in(spec.year)
	}
	day, err := spec.in(today.Year())
	if err == nil && day < today && q.source == inPlainForm {
		return 0, fmt.Errorf("%s has passed, and %d may be meant: write the year", day, today.Year()+1)
	}
	return day, err
}

// completeDate fills in what Date::Manip let a date leave out: the month of
// "12th", and the day of "March 2007" or "2007-03".
func completeDate(words []string, today civil.Day) []string {
	switch {
	case len(words) == 1 && spelling.Ordinal(words[0]) > 0:
		return []string{today.Format("Jan"), words[0]}
	case len(words) == 1 && len(words[0]) == len("2007-03") && words[0][4] == '-':
		return []string{words[0] + "-01"}
	case len(words) == 2 && len(words[1]) == 4 && spelling.IsDigits(words[1]):
		return []string{words[0], "1", words[1]}
	}
	return words
}

func relativeDay(words []string, today civil.Day) (civil.Day, bool) {
	if len(words) == 0 {
		return today, true
	}
	if weekday := spelling.WeekdayNamed(words[0]); weekday != 0 {
		later, ok := weeksLater(strings.Join(words[1:], " "))
		return today.InWeek(weekday) + civil.Day(7*later), ok
	}
	direction := slices.Index([]string{"last", "this", "next"}, words[0]) - 1
	if len(words) != 2 || direction < -1 {
		return 0, false
	}
	switch weekday := spelling.WeekdayNamed(words[1]); {
	case direction == 0:
		return today.InWeek(weekday), weekday != 0
	case weekday != 0 && direction > 0:
		return (today + 1).OnOrAfter(weekday), true
	case weekday != 0:
		return (today - 1).OnOrBefore(weekday), true
	case words[1] == "week":
		return today + civil.Day(7*direction), true
	case words[1] == "month":
		return today.AddMonths(direction), true
	case words[1] == "year":
		return today.AddMonths(12 * direction), true
	}
	return 0, false
}

// weeksLater reads what follows the weekday in "friday in 2 weeks".
func weeksLater(text string) (int, bool) {
	switch text {
	case "", "this week":
		return 0, true
	case "next week", "week":
		return 1, true
	case "last week":
		return -1, true
	}
	d, err := parseDelta(text, false)
	n := d.field[weeks]
	d.field[weeks] = 0
	return n, err == nil && d == delta{} && max(n, -n) < 53*civil.LastYear
}
