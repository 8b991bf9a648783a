package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

const (
	maxRecurrenceText = 1024
	maxDates          = 50_000    // that one recurrence may list
	maxEffort         = 2_000_000 // days and clock times that one snippet may go through
)

var errTooManyDates = fmt.Errorf("the range holds more than %d dates, or takes too long to search: narrow it", maxDates)

// Recurrence is a Date::Manip recurrence, under a calendar as it was when the
// recurrence was read. It is safe for concurrent use.
type Recurrence struct {
	*pattern
	cal *Calendar

	base, from, to time.Time // each may be zero
	yearImplied    bool      // the range is the current year only for want of another
}

// parseRecurrence reads FIELDS*FLAGS*BASE*FROM*TO, whose later parts are
// optional, or an English form. moreFlags replace the flags, or follow them if
// they start with +.
func (q *query) parseRecurrence(text, moreFlags string) (*Recurrence, error) {
	if len(text) > maxRecurrenceText {
		return nil, fmt.Errorf("it is longer than %d bytes", maxRecurrenceText)
	}
	r := &Recurrence{cal: q.cal}
	if words := strings.Fields(spelling.Normalize(text)); slices.Contains(words, "every") || slices.Contains(words, "each") {
		var err error
		text, err = r.readEnglish(strings.Join(words, " "), q.now)
		if err != nil {
			return nil, err
		}
	}
	sections := strings.Split(text, "*")
	if strings.Count(sections[0], ":") == fieldCount-1 { // all interval, so no star of its own
		sections = slices.Insert(sections, 1, "")
	}
	if len(sections) > 6 {
		return nil, errNoPattern
	}
	sections = append(sections, make([]string, 6-len(sections))...)
	flagText := cmp.Or(moreFlags, sections[2])
	if more, ok := strings.CutPrefix(moreFlags, "+"); ok {
		flagText = sections[2] + "," + more
	}
	var err error
	r.pattern, err = parsePattern(sections[0], sections[1], flagText)
	if err != nil {
		return nil, err
	}
	return r, q.setBounds(r, sections[3:])
}

// setBounds overrides the base, the start and the end with those that are given.
func (q *query) setBounds(r *Recurrence, texts []string) error {
	for i, bound := range []*time.Time{&r.base, &r.from, &r.to} {
		if strings.TrimSpace(texts[i]) == "" {
			continue
		}
		var err error
		*bound, err = q.parse(texts[i])
		if err != nil {
			return unreadable(texts[i], err)
		}
	}
	return nil
}

var errNoEnglish = errors.New(`the English forms are "every monday", "every 2nd tuesday in June 2027", "every day", "last friday of every month" and "25th day of every month in 2027", each with an optional "at 9:00"`)

// readEnglish sets the range and the base of an English form, and gives its fields.
func (r *Recurrence) readEnglish(text string, now time.Time) (string, error) {
	p, err := split(text)
	if err != nil || p.zone != nil {
		return "", cmp.Or(err, errNoEnglish)
	}
	fields, rest := englishFields(strings.Fields(strings.ReplaceAll(p.date, "each ", "every ")))
	r.yearImplied = len(rest) == 0
	if len(rest) > 1 && (rest[0] == "in" || rest[0] == "of") {
		rest = rest[1:]
	}
	month, length := time.January, 12
	if len(rest) > 0 && spelling.MonthNamed(rest[0]) != 0 {
		month, length, rest = spelling.MonthNamed(rest[0]), 1, rest[1:]
	}
	spec := dateSpec{year: now.Year(), month: month, day: 1}
	if fields == "" || !spec.readYear(rest...) {
		return "", errNoEnglish
	}
	first, err := spec.in(spec.year)
	if err != nil {
		return "", err
	}
	at := func(d civil.Day) time.Time { return civil.Join(d, 0, r.cal.zone) }
	r.base, r.from, r.to = at(first-1), at(first), at(first.AddMonths(length))
	return fmt.Sprintf("%s%s:%d", fields, p.clock, p.clock%civil.Minute), nil
}

// englishFields gives the date fields for the words, or "", and the words
// that are left for the range.
func englishFields(words []string) (fields string, rest []string) {
	count := func(word string) int {
		if spelling.IsDigits(word) {
			return spelling.Atoi(word)
		}
		return spelling.Ordinal(word)
	}
	i := slices.Index(words, "every")
	if i < 0 || i == len(words)-1 {
		return "", nil
	}
	before, after := words[:i], words[i+1:]
	if i == 0 {
		n := 1
		if len(after) > 1 && count(after[0]) > 0 {
			n, after = count(after[0]), after[1:]
		}
		if weekday := spelling.WeekdayNamed(after[0]); weekday != 0 {
			fields = fmt.Sprintf("0:0:%d*%d:", n, weekday)
		} else if after[0] == "day" || after[0] == "days" {
			fields = fmt.Sprintf("0:0:0:%d*", n)
		}
		return fields, after[1:]
	}
	n := count(before[0])
	if n == 0 || after[0] != "month" || before[i-1] != "of" && before[i-1] != "in" {
		return "", nil
	}
	if i == 2 || i == 3 && before[1] == "day" {
		fields = fmt.Sprintf("0:1*0:%d:", n)
	} else if i == 3 && spelling.WeekdayNamed(before[1]) != 0 {
		fields = fmt.Sprintf("0:1*%d:%d:", n, spelling.WeekdayNamed(before[1]))
	}
	return fields, after[1:]
}

// zone gives the zone in which the recurrence counts. An interval of hours, minutes or seconds is elapsed time, so it
// gets a zone without daylight saving.
func (r *Recurrence) zone(base time.Time) *time.Location {
	if r.stepSeconds%int(civil.FullDay) != 0 && len(r.flags) == 0 {
		return time.FixedZone(base.In(r.cal.zone).Zone())
	}
	return r.cal.zone
}

// bounds gives the range on that clock. It includes from, and not to.
func (r *Recurrence) bounds(zone *time.Location) (from, to wall) {
	from, to = wallAt(civil.FirstDay, 0), wallAt(civil.LastDay+1, 0)
	if !r.from.IsZero() {
		from = wallOf(r.from, zone)
	}
	if !r.to.IsZero() {
		to = wallOf(r.to, zone)
	}
	return from, to
}

// dates lists the recurrence in order. The range applies before the flags.
func (q *query) dates(r *Recurrence) ([]time.Time, error) {
	if (r.from.IsZero() || r.to.IsZero()) && r.values[years] == nil {
		return nil, errors.New("it needs a range: ParseRecur(spec, base, from, to)")
	}
	base := cmp.Or(r.base, r.from, q.now)
	zone := r.zone(base)
	from, to := r.bounds(zone)
	// The effort of the whole range is counted first, since the search may go far between two dates.
	q.effort += max(0, int(to-from))/int(civil.FullDay)/28 + len(r.offsets())
	if q.effort > maxEffort {
		return nil, errTooManyDates
	}
	var dates []time.Time
	for day, clocks := range r.slots(wallOf(base, zone), from, to) {
		q.effort += len(clocks)
		if q.effort > maxEffort || len(dates) > maxDates {
			return nil, errTooManyDates
		}
		clocks = within(day, clocks, from, to)
		if len(clocks) == 0 {
			continue
		}
		moved, err := q.move(day, r.flags)
		if err != nil {
			return nil, err
		}
		for _, clock := range clocks {
			dates = append(dates, civil.Join(moved, clock, zone))
		}
	}
	if len(dates) > maxDates {
		return nil, errTooManyDates
	}
	slices.SortFunc(dates, time.Time.Compare)
	return dates, nil
}

// within gives the clock times of a day that lie in a range.
func within(day civil.Day, clocks []civil.Clock, from, to wall) []civil.Clock {
	first := sort.Search(len(clocks), func(i int) bool { return wallAt(day, clocks[i]) >= from })
	end := sort.Search(len(clocks), func(i int) bool { return wallAt(day, clocks[i]) >= to })
	return clocks[first:max(first, end)]
}

// Next gives the first instant of the recurrence that is later than after,
// once the flags have moved it. It is false if there is none.
func (r *Recurrence) Next(after time.Time) (next time.Time, found bool) {
	zone := r.zone(r.base)
	from, to := r.bounds(zone)
	today, _ := civil.Split(after, zone)
	start := wallOf(after, zone)
	if len(r.flags) > 0 {
		start = wallAt(r.earliestSource(today), 0)
	}
	var nextDay, moved civil.Day
	source := civil.FirstDay - 1
	for day, clocks := range r.slots(wallOf(r.base, zone), max(from, start), to) {
		if day != source {
			var ok bool
			moved, ok = r.flags.move(day, r.cal.IsWorkDay)
			if !ok {
				break
			}
			source = day
		}
		// Flags may move several days to one, whose clock times then interleave.
		if found && (moved > nextDay || len(r.flags) == 0) {
			break
		}
		clocks = within(day, clocks, from, to)
		i := sort.Search(len(clocks), func(i int) bool { return civil.Join(moved, clocks[i], zone).After(after) })
		if i == len(clocks) {
			continue
		}
		if t := civil.Join(moved, clocks[i], zone); !found || t.Before(next) {
			next, nextDay, found = t.In(r.cal.zone), moved, true
		}
	}
	return next, found
}

// earliestSource gives the first day that the flags move to target or later.
func (r *Recurrence) earliestSource(target civil.Day) civil.Day {
	reaches := func(d civil.Day) bool {
		moved, ok := r.flags.move(d, r.cal.IsWorkDay)
		return ok && moved >= target
	}
	back := 1
	for reaches(target - civil.Day(back)) {
		back *= 2
	}
	first := target - civil.Day(back)
	return first + civil.Day(sort.Search(back, func(i int) bool { return reaches(first + civil.Day(i)) }))
}
