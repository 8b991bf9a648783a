package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

// maxDateText bounds the work of reading a date or an amount of time.
const maxDateText = 256

var (
	errNoDate    = errors.New("it is not a date or an amount of time")
	errEmpty     = errors.New("it is empty")
	errLongText  = fmt.Errorf("it is longer than %d bytes", maxDateText)
	errShortYear = errors.New("write the year in four digits")
)

// parts is the text of a date, taken apart.
type parts struct {
	date     string // what is left without the clock time and the zone
	clock    civil.Clock
	fraction time.Duration
	hasClock bool
	zone     *time.Location // nil if none is written
}

// parse reads a date, or an amount of time to count from now.
func (q *query) parse(text string) (time.Time, error) {
	text = normalize(text)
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
	p, err := split(text)
	if err != nil {
		return time.Time{}, err
	}
	t, err := q.resolve(p)
	if err != nil {
		return time.Time{}, err
	}
	return q.checked(t)
}

func (q *query) resolve(p parts) (time.Time, error) {
	today, _ := civil.Split(q.now, q.zone)
	day, err := q.namedDay(strings.Fields(p.date), today)
	if errors.Is(err, errNoDate) {
		var t time.Time
		if t, err = q.counted(p.date); err == nil && !p.hasClock {
			return t, nil
		}
		day, _ = civil.Split(t, q.zone)
	}
	if err != nil {
		return time.Time{}, err
	}
	return civil.Join(day, p.clock, cmp.Or(p.zone, q.zone)).Add(p.fraction), nil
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
		var err error
		if d, err = parseDelta(text, false); errors.Is(err, errNoDelta) {
			return time.Time{}, errNoDate
		} else if err != nil {
			return time.Time{}, err
		}
	}
	return q.add(q.now, d)
}

// split takes the clock time and the zone out of normalized text.
func split(text string) (parts, error) {
	if m := patterns().compact.FindStringSubmatch(text); m != nil {
		text = m[1] + " " + m[2] + ":" + m[3] + ":" + cmp.Or(m[4], "00") + m[5]
	}
	p, zone := parts{date: text}, ""
	if m := patterns().clockInText.FindStringSubmatch(text); m != nil {
		var err error
		if p.clock, p.fraction, err = parseClock(m[3]); err != nil {
			return p, err
		}
		p.date, p.hasClock, zone = strings.TrimSpace(m[1]+m[2]+" "+m[5]), true, m[4]
	}
	if m := patterns().trailingZone.FindStringSubmatch(p.date); m != nil && zone == "" {
		p.date, zone = m[1], m[2]
	}
	if zone != "" {
		if p.zone = fixedZone(zone); p.zone == nil {
			return p, fmt.Errorf("there is no offset %s", zone)
		}
	}
	return p, nil
}

// parseClock reads a normalized time of day. 24:00 is the end of the day.
func parseClock(text string) (clock civil.Clock, fraction time.Duration, err error) {
	switch text {
	case "noon":
		return 12 * civil.Hour, 0, nil
	case "midnight":
		return 0, 0, nil
	}
	m := patterns().clock.FindStringSubmatch(text)
	if m == nil || m[2] == "" && m[5] == "" {
		return 0, 0, fmt.Errorf("%q is not a time of day such as 9:00 or 17:30", text)
	}
	hour := atoi(m[1])
	if m[5] != "" {
		if hour > 23 || hour > 12 && m[5][0] == 'a' {
			return 0, 0, fmt.Errorf("there is no time of day %s", text)
		}
		if hour %= 12; m[5][0] == 'p' {
			hour += 12
		}
	}
	if m[4] != "" {
		fraction = time.Duration(atoi((m[4][1:] + "000000000")[:9]))
	}
	clock, err = clockAt(hour, atoi(m[2]), atoi(m[3]))
	return clock, fraction, err
}

func clockAt(hour, minute, second int) (civil.Clock, error) {
	clock := civil.Clock(3600*hour + 60*minute + second)
	if min(hour, minute, second) < 0 || minute > 59 || second > 59 || clock > civil.FullDay {
		return 0, fmt.Errorf("there is no time of day %02d:%02d:%02d", hour, minute, second)
	}
	return clock, nil
}

// namedDay reads the forms that mean the start of a day.
func (q *query) namedDay(words []string, today civil.Day) (civil.Day, error) {
	if len(words) > 0 && words[0] == "on" {
		if words = words[1:]; len(words) == 0 {
			return 0, errNoDate
		}
	}
	if day, ok := relativeDay(words, today); ok {
		return day, nil
	}
	if q.lenient {
		words = completeDate(words, today)
	}
	spec, ok := parseDateSpec(words)
	switch {
	case !ok:
		return 0, errNoDate
	case spec.shortYear && !q.lenient:
		return 0, errShortYear
	case spec.shortYear: // one of the 89 years before this one, or of the 10 after
		_, since := civil.Div(spec.year-(today.Year()-89), 100)
		return spec.in(today.Year() - 89 + since)
	case spec.hasYear:
		return spec.in(spec.year)
	}
	return spec.in(today.Year())
}

// completeDate fills in what Date::Manip let a date leave out: the month of
// "12th", and the day of "March 2007" or "2007-03".
func completeDate(words []string, today civil.Day) []string {
	switch {
	case len(words) == 1 && ordinal(words[0]) > 0:
		return []string{today.Format("Jan"), words[0]}
	case len(words) == 1 && len(words[0]) == len("2007-03") && words[0][4] == '-':
		return []string{words[0] + "-01"}
	case len(words) == 2 && len(words[1]) == 4 && isDigits(words[1]):
		return []string{words[0], "1", words[1]}
	}
	return words
}

func relativeDay(words []string, today civil.Day) (civil.Day, bool) {
	if len(words) == 0 {
		return today, true
	}
	if weekday := weekdayNamed(words[0]); weekday != 0 {
		later, ok := weeksLater(strings.Join(words[1:], " "))
		return today.InWeek(weekday) + civil.Day(7*later), ok
	}
	direction := slices.Index([]string{"last", "this", "next"}, words[0]) - 1
	if len(words) != 2 || direction < -1 {
		return 0, false
	}
	switch weekday := weekdayNamed(words[1]); {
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
