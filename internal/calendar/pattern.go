package calendar

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

// pattern is the Y:M:W:D:H:MN:S of a recurrence. It steps from a base by a
// fixed interval, and picks days and clock times out of the year, month, week,
// day, hour or minute that each step lands in.
type pattern struct {
	stepMonths, stepSeconds int

	period int               // the field whose unit the picking is done in
	values [fieldCount][]int // sorted; nil for a 0 in a date field, or left of the star
	easter bool
	flags  flags
}

// A wall is a day and a time of day that belong to no zone, counted in seconds.
type wall int

func wallAt(d civil.Day, c civil.Clock) wall { return wall(int(d)*int(civil.FullDay) + int(c)) }

func wallOf(t time.Time, zone *time.Location) wall { return wallAt(civil.Split(t, zone)) }

func (w wall) split() (civil.Day, civil.Clock) {
	day, clock := civil.Div(int(w), int(civil.FullDay))
	return civil.Day(day), civil.Clock(clock)
}

var errNoPattern = errors.New("a recurrence has seven fields, Y:M:W:D:H:MN:S, with a * in place of one colon, as in 0:1*0:25:9:0:0")

// parsePattern reads the fields left and right of the star, and the flags.
func parsePattern(left, right, flagText string) (*pattern, error) {
	fields := func(s string) []string {
		s = strings.Join(strings.Fields(s), "")
		if s == "" {
			return nil
		}
		return strings.Split(s, ":")
	}
	interval, picks := fields(left), fields(right)
	if len(interval)+len(picks) != fieldCount {
		return nil, errNoPattern
	}
	var step delta
	for i, field := range interval {
		if !spelling.IsDigits(field) || len(field) > 6 {
			return nil, fmt.Errorf("%q is left of the *, so it must be a count below a million", field)
		}
		step.field[i] = spelling.Atoi(field)
	}
	p := &pattern{stepMonths: step.months()}
	p.stepSeconds = (7*step.field[weeks]+step.field[days])*int(civil.FullDay) + step.seconds()
	var err error
	p.flags, p.easter, err = parseFlags(flagText)
	if err != nil {
		return nil, err
	}
	for i, field := range picks {
		i += len(interval)
		if field == "0" && i <= days {
			continue
		}
		p.values[i], err = parseValues(field)
		if err != nil {
			return nil, err
		}
	}
	if err := p.choosePeriod(step, len(interval)); err != nil {
		return nil, err
	}
	return p, p.checkValues()
}

// parseValues reads "5", "-1", "1,3" or "1-5".
func parseValues(field string) ([]int, error) {
	var values []int
	for item := range strings.SplitSeq(field, ",") {
		low, high := item, item
		if i := strings.Index(item[min(1, len(item)):], "-"); i >= 0 {
			low, high = item[:i+1], item[i+2:]
		}
		for _, bound := range []string{low, high} {
			if digits := strings.TrimPrefix(bound, "-"); !spelling.IsDigits(digits) || len(digits) > 4 || spelling.Atoi(low) > spelling.Atoi(high) {
				return nil, fmt.Errorf("%q is not a number, a list such as 1,3 or a rising range such as 1-5", field)
			}
		}
		for n := spelling.Atoi(low); n <= spelling.Atoi(high); n++ {
			values = append(values, n)
		}
	}
	slices.Sort(values)
	return slices.Compact(values), nil
}

func (p *pattern) choosePeriod(step delta, star int) error {
	if p.stepMonths == 0 && p.stepSeconds == 0 {
		if star > days {
			return errors.New("the interval left of the * is zero")
		}
		p.stepMonths = 12
	}
	picksDays := p.values[months] != nil || p.values[weeks] != nil || p.values[days] != nil
	switch {
	case p.easter && (star > hours || p.stepSeconds != 0 || step.field[months] != 0):
		return errors.New("EASTER needs an interval of years, as in 1*0:0:0:0:0:0*EASTER")
	case p.easter || star == 0:
		p.period = years
	case star > days:
		p.period = star - 1
	case !picksDays:
		p.period = days // each step's own day
	case step.field[weeks] != 0:
		p.period = weeks
	case step.field[months] != 0:
		p.period = months
	default:
		p.period = years
	}
	return nil
}

func (p *pattern) checkValues() error {
	inMonth := p.period == months || p.values[months] != nil
	weekCount, dayCount, dayName := 53, 366, "day"
	if inMonth {
		weekCount, dayCount = 5, 31
	}
	if p.period == weeks || p.values[weeks] != nil {
		dayCount, dayName = 7, "weekday"
	}
	for i, limit := range [fieldCount]struct {
		name      string
		low, high int
	}{
		{"year", civil.FirstYear, civil.LastYear}, {"month", 1, 12}, {"week", -weekCount, weekCount},
		{dayName, -dayCount, dayCount}, {"hour", 0, 23}, {"minute", 0, 59}, {"second", 0, 59},
	} {
		for _, n := range p.values[i] {
			if n < limit.low || n > limit.high || n == 0 && i <= days {
				return fmt.Errorf("there is no %s %d", limit.name, n)
			}
		}
	}
	return nil
}

// anchor gives where the kth step from base lands.
func (p *pattern) anchor(base wall, k int) wall {
	day, clock := base.split()
	return wallAt(day.AddMonths(k*p.stepMonths), clock) + wall(k*p.stepSeconds)
}

// slots yields in order each day that the pattern picks, with its clock times
// in order, before any flag has moved it. It covers from to to, and may go a
// little past both. With an interval below a day, a day comes many times.
func (p *pattern) slots(base, from, to wall) iter.Seq2[civil.Day, []civil.Clock] {
	return func(yield func(civil.Day, []civil.Clock) bool) {
		offsets := p.offsets()
		clocks := slices.Clone(offsets)
		firstDay, _ := from.split()
		lastDay, _ := to.split()
		for k := p.stepBefore(base, from); ; k++ {
			day, clock := p.anchor(base, k).split()
			if p.period > days {
				unit := [...]civil.Clock{hours: civil.Hour, minutes: civil.Minute, seconds: 1}[p.period]
				for i, offset := range offsets {
					clocks[i] = clock - clock%unit + offset
				}
			}
			for _, picked := range p.daysAround(day) {
				if picked > lastDay || picked >= firstDay && !yield(picked, clocks) {
					return
				}
			}
			if wallAt(day, clock) > to {
				return
			}
		}
	}
}

// stepBefore gives the last step that lands at or before w.
func (p *pattern) stepBefore(base, w wall) int {
	shortest := p.stepMonths*28*int(civil.FullDay) + p.stepSeconds
	reach := int(max(w-base, base-w))/shortest + 2
	return sort.Search(2*reach, func(i int) bool { return p.anchor(base, i-reach) > w }) - reach - 1
}

// offsets gives the picked clock times, from the start of a day, hour or minute.
func (p *pattern) offsets() []civil.Clock {
	offsets := []civil.Clock{0}
	for i, unit := range [...]civil.Clock{civil.Hour, civil.Minute, 1} {
		if values := p.values[hours+i]; values != nil {
			finer := make([]civil.Clock, 0, len(offsets)*len(values))
			for _, offset := range offsets {
				for _, n := range values {
					finer = append(finer, offset+civil.Clock(n)*unit)
				}
			}
			offsets = finer
		}
	}
	return offsets
}

// daysAround gives, in order, the days picked from the period that holds day.
func (p *pattern) daysAround(day civil.Day) []civil.Day {
	if p.period >= days {
		return []civil.Day{day}
	}
	var picked []civil.Day
	year, month, _ := day.Date()
	switch {
	case p.values[years] != nil && !slices.Contains(p.values[years], year):
	case p.easter:
		picked = append(picked, easterSunday(year))
	case p.period == weeks:
		for _, n := range p.values[days] {
			picked = append(picked, day.InWeek(weekdayNumbered(n)))
		}
	case p.period == months:
		picked = p.pick(picked, civil.Date(year, month, 1), civil.Date(year, month+1, 0))
	case p.values[months] == nil:
		picked = p.pick(picked, civil.Date(year, 1, 1), civil.Date(year, 12, 31))
	default:
		for _, m := range p.values[months] {
			picked = p.pick(picked, civil.Date(year, time.Month(m), 1), civil.Date(year, time.Month(m+1), 0))
		}
	}
	slices.Sort(picked)
	return picked
}

// pick appends the days that the week and day fields pick from a month or a year.
func (p *pattern) pick(picked []civil.Day, first, last civil.Day) []civil.Day {
	numbers := p.values[days]
	if numbers == nil {
		numbers = []int{1}
	}
	for _, n := range numbers {
		if day, ok := nthDay(first, last, n); ok && p.values[weeks] == nil {
			picked = append(picked, day)
		}
		for _, week := range p.values[weeks] {
			if day, ok := civil.Nth(first, last, week, weekdayNumbered(n)); ok {
				picked = append(picked, day)
			}
		}
	}
	return picked
}

// weekdayNumbered gives the weekday for a number, where -1 is Sunday, the last day of the week.
func weekdayNumbered(n int) int {
	if n < 0 {
		return n + 8
	}
	return n
}
