package calendar

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

var errRange = errors.New("the date would lie outside the years 1000 to 9999")

// Calendar says which days and hours are worked. It never changes, and is safe
// for concurrent use.
type Calendar struct {
	name  string
	file  string // "" if it is built in
	blank bool   // the file has not even a comment, as after a failed save
	workWeek
	lastYear int // the last year whose days off it knows, or 0 for any year

	base      *Calendar
	public    func(year int) []namedDay // of a built-in calendar
	yearly    []rule
	dated     map[int][]datedDay // by year
	datedDays int                // in all years

	mu    sync.Mutex
	years map[int]*year
}

// workWeek is the settings that a calendar takes over from its base.
type workWeek struct {
	zone              *time.Location
	firstDay, lastDay int // weekdays; a week that starts on Sunday starts at 0
	opens, closes     civil.Clock
	allDay            bool
}

type namedDay struct {
	day  civil.Day
	name string
}

// mark is what a calendar says of one day, whatever its weekday.
type mark struct {
	name   string
	worked bool
}

type datedDay struct {
	day civil.Day
	mark
}

// rule is a line of a calendar file that may give days in any year.
type rule struct {
	days  func(year int) []civil.Day
	flags flags
	mark
}

// year is one year of a calendar, worked out.
type year struct {
	first, last civil.Day
	marks       map[civil.Day]mark
	work        [366]bool
	workDays    int
}

// Name gives the calendar's name.
func (c *Calendar) Name() string { return c.name }

// File gives the file that the calendar was read from, or "" for a built-in one.
func (c *Calendar) File() string { return c.file }

// Zone is where the calendar counts its days and hours: its TZ if it has one,
// or else the zone of its Set.
func (c *Calendar) Zone() *time.Location { return c.zone }

// Week gives the work week, such as "Mon-Fri".
func (c *Calendar) Week() string {
	return time.Weekday(c.firstDay % 7).String()[:3] + "-" + time.Weekday(c.lastDay % 7).String()[:3]
}

// Hours gives the work day, such as "09:00-18:00".
func (c *Calendar) Hours() string {
	opens, closes := c.hours()
	return opens.String() + "-" + closes.String()
}

// Warnings gives the reasons to doubt the calendar in a year.
func (c *Calendar) Warnings(year int) (warnings []string) {
	for part := c; part != nil; part = part.base {
		if part.blank {
			warnings = append(warnings, fmt.Sprintf("the calendar file %s is empty, so it adds no holidays", part.file))
		}
	}
	if c.lastYear != 0 && year > c.lastYear {
		warnings = append(warnings, fmt.Sprintf("the calendar %q lists holidays only up to %d, so some of %d may be missing", c.name, c.lastYear, year))
	}
	return warnings
}

func (w workWeek) hours() (opens, closes civil.Clock) {
	if w.allDay {
		return 0, civil.FullDay
	}
	return w.opens, w.closes
}

func (w workWeek) includes(d civil.Day) bool {
	weekday := d.Weekday()
	return w.firstDay <= weekday && weekday <= w.lastDay || w.firstDay == 0 && weekday == 7
}

// IsWorkDay reports whether the day is worked.
func (c *Calendar) IsWorkDay(d civil.Day) bool {
	y := c.year(d.Year())
	return y.work[d-y.first]
}

func (c *Calendar) holiday(d civil.Day) (name string, ok bool) {
	m, ok := c.year(d.Year()).marks[d]
	return m.name, ok && !m.worked
}

// Entry is a day, with the reason why it is or is not worked.
type Entry struct {
	Day    civil.Day
	Reason string
	Worked bool
}

// Listed gives the holidays of a year, and the days off that are worked after
// all, in order.
func (c *Calendar) Listed(year int) []Entry {
	var entries []Entry
	for day, m := range c.year(year).marks {
		entries = append(entries, Entry{day, m.reason(), m.worked})
	}
	slices.SortFunc(entries, func(a, b Entry) int { return int(a.Day - b.Day) })
	return entries
}

func (m mark) reason() string {
	switch {
	case m.name != "":
		return m.name
	case m.worked:
		return "work day"
	}
	return "holiday"
}

func (c *Calendar) year(number int) *year {
	c.mu.Lock()
	defer c.mu.Unlock()
	if y := c.years[number]; y != nil {
		return y
	}
	y := &year{first: civil.Date(number, 1, 1), last: civil.Date(number, 12, 31), marks: map[civil.Day]mark{}}
	for d := y.first; d <= y.last; d++ {
		y.work[d-y.first] = c.includes(d)
	}
	for d, m := range c.marksAround(number) {
		if y.first <= d && d <= y.last {
			y.marks[d], y.work[d-y.first] = m, m.worked
		}
	}
	for _, worked := range y.work {
		if worked {
			y.workDays++
		}
	}
	if c.years == nil {
		c.years = map[int]*year{}
	}
	c.years[number] = y
	return y
}

// marksAround applies the rules to a year and to both of its neighbours, since
// a holiday may be observed across New Year. Line order decides nothing but
// which of two names a day gets: the calendar overrules its base, a date
// overrules a yearly rule, and between equals a work day overrules a holiday.
func (c *Calendar) marksAround(number int) map[civil.Day]mark {
	marks := map[civil.Day]mark{}
	if c.public != nil {
		for _, holiday := range c.public(number) {
			marks[holiday.day] = mark{name: holiday.name}
		}
		return marks
	}
	for n := number - 1; c.base != nil && n <= number+1; n++ {
		maps.Copy(marks, c.base.year(n).marks)
	}
	var fixed, dated []datedDay
	var observed []observedDay
	for n := number - 1; n <= number+1; n++ {
		for i := range c.yearly {
			r := &c.yearly[i]
			for _, d := range r.days(n) {
				if r.flags.needWorkDays() {
					observed = append(observed, observedDay{d, r})
				} else if d, ok := r.flags.move(d, nil); ok {
					fixed = append(fixed, datedDay{d, r.mark})
				}
			}
		}
		dated = append(dated, c.dated[n]...)
	}
	apply(marks, fixed)
	apply(marks, dated)
	c.observe(marks, observed)
	apply(marks, dated)
	return marks
}

// apply marks the holidays, and then the work days.
func apply(marks map[civil.Day]mark, days []datedDay) {
	for _, worked := range [...]bool{false, true} {
		for _, d := range days {
			if d.worked == worked {
				marks[d.day] = d.mark
			}
		}
	}
}

// observedDay is a day that is yet to be moved to a work day by its rule.
type observedDay struct {
	day  civil.Day
	rule *rule
}

// observe places the days in date order, so that Boxing Day moves on past a
// Christmas Day that has already moved.
func (c *Calendar) observe(marks map[civil.Day]mark, days []observedDay) {
	slices.SortStableFunc(days, func(a, b observedDay) int { return int(a.day - b.day) })
	isWorkDay := func(d civil.Day) bool {
		if m, ok := marks[d]; ok {
			return m.worked
		}
		return c.includes(d)
	}
	for _, o := range days {
		if d, ok := o.rule.flags.move(o.day, isWorkDay); ok {
			marks[d] = o.rule.mark
		}
	}
}

// step gives the nth work day after d, or before it if n is negative. It skips whole years by their count of work
// days.
func (c *Calendar) step(d civil.Day, n int) (civil.Day, error) {
	if !(d + civil.Day(n)).Valid() {
		return 0, errRange
	}
	direction := civil.Day(1)
	if n < 0 {
		direction, n = -1, -n
	}
	var y *year
	for n > 0 {
		d += direction
		if !d.Valid() {
			return 0, errRange
		}
		if y == nil || d < y.first || d > y.last {
			y = c.year(d.Year())
			near, far := y.first, y.last
			if direction < 0 {
				near, far = far, near
			}
			if d == near && y.workDays < n {
				d, n = far, n-y.workDays
				continue
			}
		}
		if y.work[d-y.first] {
			n--
		}
	}
	return d, nil
}
