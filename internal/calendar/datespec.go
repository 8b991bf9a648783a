package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
	"github.com/bose-workflow/bose/internal/lazy"
)

// dateSpec is a date as it is written, perhaps without its year: "3/5",
// "Monday March 5 2007", "last Thursday in June".
type dateSpec struct {
	year               int
	hasYear, shortYear bool

	month   time.Month // unless inYear is set
	inYear  bool       // day or isoWeek counts from the start of the year
	day     int        // -1 is the last
	nth     int        // which such weekday of the month; -1 is the last
	isoWeek int
	weekday int // with day, the weekday that it must fall on
}

func parseDateSpec(words []string) (dateSpec, bool) {
	var s dateSpec
	if s.readNth(words) {
		return s, true
	}
	s = dateSpec{}
	if len(words) > 1 {
		if first := spelling.WeekdayNamed(words[0]); first != 0 {
			s.weekday, words = first, words[1:]
		} else if last := spelling.WeekdayNamed(words[len(words)-1]); last != 0 {
			s.weekday, words = last, words[:len(words)-1]
		}
	}
	if len(words) == 1 {
		if s.readNumeric(words[0]) {
			return s, true
		}
		words = strings.Split(strings.ReplaceAll(words[0], "/", "-"), "-") // 5-Mar-2007
	}
	return s, s.readNamed(words)
}

// readYear reads the year, if there is one, that ends a date.
func (s *dateSpec) readYear(words ...string) bool {
	if len(words) == 0 || words[0] == "" {
		return len(words) <= 1
	}
	s.year, s.hasYear, s.shortYear = spelling.Atoi(words[0]), true, len(words[0]) == 2
	return len(words) == 1 && spelling.IsDigits(words[0]) && (len(words[0]) == 4 || s.shortYear)
}

// readNth reads "third monday in jan" or "last day of march 2007".
func (s *dateSpec) readNth(words []string) bool {
	if len(words) < 4 || words[2] != "in" && words[2] != "of" {
		return false
	}
	n := spelling.Ordinal(words[0])
	s.weekday = spelling.WeekdayNamed(words[1])
	if s.weekday != 0 {
		s.nth = n
	} else if words[1] == "day" {
		s.day = n
	}
	s.month = spelling.MonthNamed(words[3])
	return (s.nth != 0 || s.day != 0) && s.month != 0 && s.readYear(words[4:]...)
}

func (s *dateSpec) readNumeric(word string) bool {
	p := spelling.Patterns()
	if m := p.YearFirst.FindStringSubmatch(word); m != nil {
		s.month, s.day = time.Month(spelling.Atoi(m[2]+m[4])), spelling.Atoi(m[3]+m[5])
		return s.readYear(m[1])
	}
	if m := p.MonthFirst.FindStringSubmatch(word); m != nil {
		s.month, s.day = time.Month(spelling.Atoi(m[1])), spelling.Atoi(m[2])
		return s.readYear(m[3])
	}
	if m := p.ISODay.FindStringSubmatch(word); m != nil {
		s.inYear, s.day = true, spelling.Atoi(m[2])
		return s.readYear(m[1])
	}
	if m := p.ISOWeek.FindStringSubmatch(word); m != nil && s.weekday == 0 {
		s.inYear, s.isoWeek, s.weekday = true, spelling.Atoi(m[2]), spelling.Atoi(m[3])
		return s.readYear(m[1])
	}
	return false
}

// readNamed reads "march 5 2007", "5th of mar 2007" or "2007 mar 5".
func (s *dateSpec) readNamed(words []string) bool {
	if len(words) > 2 && words[1] == "of" {
		words = append([]string{words[0]}, words[2:]...)
	}
	if len(words) == 3 && len(words[0]) == 4 && spelling.IsDigits(words[0]) {
		words = []string{words[1], words[2], words[0]}
	}
	if len(words) < 2 {
		return false
	}
	month, day := words[0], words[1]
	if spelling.MonthNamed(month) == 0 {
		month, day = day, month
	}
	s.month, s.day = spelling.MonthNamed(month), spelling.Ordinal(day)
	if len(day) <= 2 && spelling.IsDigits(day) {
		s.day = spelling.Atoi(day)
	} else if s.day <= 0 {
		return false
	}
	return s.month != 0 && s.readYear(words[2:]...)
}

// in gives the day in that year, or says why there is none.
func (s dateSpec) in(year int) (civil.Day, error) {
	if year < civil.FirstYear || year > civil.LastYear {
		return 0, errRange
	}
	first, last := civil.Date(year, 1, 1), civil.Date(year, 12, 31)
	layout := "2006"
	if !s.inYear {
		if s.month < time.January || s.month > time.December {
			return 0, fmt.Errorf("there is no month %d", s.month)
		}
		first, last, layout = civil.Date(year, s.month, 1), civil.Date(year, s.month+1, 0), "January 2006"
	}
	if s.isoWeek != 0 {
		thursday, ok := civil.Nth(first, last, s.isoWeek, 4)
		if !ok {
			return 0, fmt.Errorf("%d has no week %d", year, s.isoWeek)
		}
		return thursday.InWeek(s.weekday), nil
	}
	if s.nth != 0 {
		day, ok := civil.Nth(first, last, s.nth, s.weekday)
		if !ok {
			return 0, fmt.Errorf("%s has no %s %s", first.Format(layout), spelling.WithSuffix(s.nth), time.Weekday(s.weekday%7))
		}
		return day, nil
	}
	day, ok := nthDay(first, last, s.day)
	if !ok {
		return 0, fmt.Errorf("%s has no day %d", first.Format(layout), s.day)
	}
	if s.weekday != 0 && day.Weekday() != s.weekday {
		return 0, fmt.Errorf("%s is a %s, not a %s", day, day.Format("Monday"), time.Weekday(s.weekday%7))
	}
	return day, nil
}

// nthDay gives the nth day from first to last. A negative n counts from the end.
func nthDay(first, last civil.Day, n int) (civil.Day, bool) {
	day := first + civil.Day(n-1)
	if n < 0 {
		day = last + civil.Day(n+1)
	}
	return day, first <= day && day <= last
}

const (
	maxDatedRange = 366
	// maxYearlyRange tells 12/29-1/3, which crosses New Year, from a range that is written backwards.
	maxYearlyRange = 200
)

var rangeSign = lazy.Regexp(`\.\.|[-~〜–—]| to | through |から`)

// A dateRange is the days from one date to another, both included.
type dateRange struct{ first, last dateSpec }

// parseRange reads normalized text such as "12/29 - 1/3", "2027/8/13~8/16" or "aug 13-16".
func parseRange(text string) (dateRange, bool) {
	for _, sign := range rangeSign().FindAllStringIndex(text, -1) {
		first, ok := parseDateSpec(strings.Fields(text[:sign[0]]))
		if !ok || first.shortYear {
			continue
		}
		end := strings.TrimSpace(text[sign[1]:])
		if day := strings.TrimSuffix(end, "日"); len(day) <= 2 && spelling.IsDigits(day) {
			return dateRange{first, dateSpec{month: first.month, day: spelling.Atoi(day)}}, first.day > 0 && first.day <= spelling.Atoi(day)
		}
		if last, ok := parseDateSpec(strings.Fields(end)); ok && !last.shortYear {
			return dateRange{first, last}, true
		}
	}
	return dateRange{}, false
}

func (r dateRange) hasYear() bool { return r.first.hasYear || r.last.hasYear }

// startingIn gives the range that starts in that year, unless it has a year of its own.
func (r dateRange) startingIn(year int) (span, error) {
	switch {
	case r.first.hasYear:
		year = r.first.year
	case r.last.hasYear && r.first.month > r.last.month:
		year = r.last.year - 1
	case r.last.hasYear:
		year = r.last.year
	}
	first, err := r.first.in(year)
	if err != nil {
		return span{}, err
	}
	longest := maxYearlyRange
	switch {
	case r.last.hasYear:
		year, longest = r.last.year, maxDatedRange
	case r.last.month < r.first.month:
		year++
	}
	last, err := r.last.in(year)
	switch {
	case err != nil:
		return span{}, err
	case last < first:
		return span{}, errors.New("the range ends before it starts")
	case int(last-first) >= longest:
		return span{}, fmt.Errorf("the range is longer than %d days: write its first day first, or split it", longest)
	}
	return span{first, last}, nil
}

func (s span) days() (days []civil.Day) {
	for d := s.first; d <= s.last; d++ {
		days = append(days, d)
	}
	return days
}

// addRange adds a range from a line of the *Holiday or the *Workday section.
func (c *Calendar) addRange(r dateRange, m mark) error {
	if r.hasYear() {
		s, err := r.startingIn(0)
		if err != nil {
			return err
		}
		c.lastYear = max(c.lastYear, s.first.Year())
		return c.addDays(s, m)
	}
	// A range must exist in every kind of year. One that ends on 2/29 would be dropped whole in a common year.
	for year := firstKindOfYear; year <= lastKindOfYear; year++ {
		if _, err := r.startingIn(year); err != nil {
			return err
		}
	}
	return c.addRule(rule{mark: m, days: func(year int) []civil.Day {
		s, err := r.startingIn(year)
		if err != nil {
			return nil
		}
		return s.days()
	}})
}
