package calendar

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

// A query works out one time. It holds the calendar, the zone and the clock, and records the days that it looked at.
type query struct {
	cal  *Calendar
	zone *time.Location // of text without an offset
	now  time.Time

	source source

	crossed  []span      // the days that business arithmetic went over
	closed   []civil.Day // work days that were over before counting began
	lastSeen civil.Day   // the latest day that the calendar was asked about
	effort   int         // spent on recurrences
}

// A source says where the text of a time comes from, which decides how an ambiguous one is read.
type source int

const (
	inPlainForm  source = iota // it is refused
	inRecurrence               // as Date::Manip reads it, so that a stored schedule means the same on any day
	inSnippet                  // likewise, and with Date::Manip's short spellings too
)

type span struct{ first, last civil.Day }

func newQuery(cal *Calendar, zone *time.Location, now time.Time, source source) *query {
	return &query{cal: cal, zone: zone, source: source, now: now.In(zone), lastSeen: civil.FirstDay}
}

// checked gives t in the query's zone, if it has a date there.
func (q *query) checked(t time.Time) (time.Time, error) {
	if day, _ := civil.Split(t, q.zone); !day.Valid() {
		return time.Time{}, errRange
	}
	return t.In(q.zone), nil
}

func (q *query) cross(from, to civil.Day) {
	q.crossed = append(q.crossed, span{min(from, to), max(from, to)})
	q.lastSeen = max(q.lastSeen, from, to)
}

func (q *query) isWorkDay(d civil.Day) bool {
	q.lastSeen = max(q.lastSeen, d)
	return q.cal.IsWorkDay(d)
}

func (q *query) isWorkingTime(t time.Time) bool {
	day, clock := civil.Split(t, q.cal.zone)
	opens, closes := q.cal.hours()
	return q.isWorkDay(day) && opens <= clock && clock < closes
}

func (q *query) step(from civil.Day, n int) (civil.Day, error) {
	to, err := q.cal.step(from, n)
	if err == nil {
		q.cross(from, to)
	}
	return to, err
}

// open gives t if it is within working hours, or else the time at which work next begins.
func (q *query) open(t time.Time) (time.Time, error) {
	if q.isWorkingTime(t) {
		return t, nil
	}
	day, clock := civil.Split(t, q.cal.zone)
	opens, closes := q.cal.hours()
	if worked := q.isWorkDay(day); !worked || clock >= closes {
		if worked {
			q.closed = append(q.closed, day)
		}
		var err error
		day, err = q.step(day, 1)
		if err != nil {
			return time.Time{}, err
		}
	}
	return civil.Move(t.Truncate(time.Second), day, opens, q.cal.zone), nil
}

// addWork adds work days and seconds of working time, counted on the clock on
// the wall. The result is always working time: closing time becomes the next opening.
func (q *query) addWork(t time.Time, workDays, workSeconds int) (time.Time, error) {
	t, err := q.open(t)
	if err != nil {
		return time.Time{}, err
	}
	day, clock := civil.Split(t, q.cal.zone)
	opens, closes := q.cal.hours()
	carry, sinceOpening := civil.Div(int(clock-opens)+workSeconds, int(closes-opens))
	day, err = q.step(day, workDays+carry)
	if err != nil {
		return time.Time{}, err
	}
	return q.checked(civil.Move(t, day, opens+civil.Clock(sinceOpening), q.cal.zone))
}

// stepWorkDays goes n work days in a direction (1 or -1), keeping the clock
// time. From a day off it starts at the nearest work day that way.
func (q *query) stepWorkDays(t time.Time, direction, n int) (time.Time, error) {
	day, clock := civil.Split(t, q.cal.zone)
	if !q.isWorkDay(day) {
		n++
	}
	day, err := q.step(day, direction*n)
	if err != nil {
		return time.Time{}, err
	}
	return q.checked(civil.Move(t, day, clock, q.cal.zone))
}

// move applies the flags of a recurrence to a day.
func (q *query) move(from civil.Day, f flags) (civil.Day, error) {
	to, ok := f.move(from, func(d civil.Day) bool {
		q.effort++
		worked := q.isWorkDay(d)
		if !worked {
			q.cross(d, d)
		}
		return worked
	})
	if !ok {
		return 0, errNoWorkDay
	}
	return to, nil
}

// skipped lists the days that were passed over, in order.
func (q *query) skipped() []Entry {
	var entries []Entry
	spans := slices.SortedFunc(slices.Values(q.crossed), func(a, b span) int { return int(a.first - b.first) })
	next := civil.FirstDay
	for _, s := range spans {
		for next = max(next, s.first); next <= s.last; next++ {
			if name, ok := q.cal.holiday(next); ok {
				entries = append(entries, Entry{Day: next, Reason: mark{name: name}.reason()})
			} else if !q.cal.IsWorkDay(next) {
				entries = append(entries, Entry{Day: next, Reason: "weekend"})
			} else if slices.Contains(q.closed, next) {
				entries = append(entries, Entry{Day: next, Reason: "after working hours"})
			}
		}
	}
	return entries
}
