package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

const (
	maxDatedRange = 366
	// maxYearlyRange tells 12/29-1/3, which crosses New Year, from a range that is written backwards.
	maxYearlyRange = 200
)

var rangeSign = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.\.|[-~〜–—]| to | through |から`) })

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
