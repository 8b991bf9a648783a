// Package civil is dates and clock times that belong to no zone, and the one
// rule that turns them into instants: a clock time that daylight saving skips
// means the end of the gap, and one that it repeats means the first.
package civil

import (
	"fmt"
	"strings"
	"time"
)

// Day is a Gregorian date, counted in days from 1970/01/01.
type Day int

// Clock is a time of day, in seconds from midnight.
type Clock int

// Lengths on the clock.
const (
	Minute  Clock = 60
	Hour          = 60 * Minute
	FullDay       = 24 * Hour
)

// The dates that a time may have.
const (
	FirstYear     = 1000
	LastYear      = 9999
	FirstDay  Day = -354285
	LastDay   Day = 2932896
)

// Date gives the day of a date. Like time.Date, it carries over a month or a
// day that is out of range.
func Date(year int, month time.Month, day int) Day {
	return Day(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / int64(FullDay))
}

// DaysIn gives the length of a month.
func DaysIn(year int, month time.Month) int {
	return int(Date(year, month+1, 1) - Date(year, month, 1))
}

// Nth gives the nth such weekday from first to last. A negative n counts from
// the end.
func Nth(first, last Day, n, weekday int) (Day, bool) {
	d := first.OnOrAfter(weekday) + Day(7*(n-1))
	if n < 0 {
		d = last.OnOrBefore(weekday) + Day(7*(n+1))
	}
	return d, first <= d && d <= last
}

// Div divides, rounding down, so that the rest is never negative.
func Div(a, b int) (quotient, rest int) {
	rest = (a%b + b) % b
	return (a - rest) / b, rest
}

func (d Day) utc() time.Time { return time.Unix(int64(d)*int64(FullDay), 0).UTC() }

// Date gives the year, the month and the day of the month.
func (d Day) Date() (int, time.Month, int) { return d.utc().Date() }

// Year gives the year.
func (d Day) Year() int { return d.utc().Year() }

// Valid reports whether the day lies in the years FirstYear to LastYear.
func (d Day) Valid() bool { return FirstDay <= d && d <= LastDay }

// Weekday is 1 for Monday to 7 for Sunday.
func (d Day) Weekday() int {
	_, sinceMonday := Div(int(d)+3, 7)
	return sinceMonday + 1
}

// OnOrAfter gives the first such weekday that is not before d.
func (d Day) OnOrAfter(weekday int) Day { return d + Day((weekday-d.Weekday()+7)%7) }

// OnOrBefore gives the last such weekday that is not after d.
func (d Day) OnOrBefore(weekday int) Day { return d - Day((d.Weekday()-weekday+7)%7) }

// InWeek gives that weekday of d's week, which runs from Monday to Sunday.
func (d Day) InWeek(weekday int) Day { return d + Day(weekday-d.Weekday()) }

// AddMonths keeps the day of the month, or stops at the end of a shorter one.
func (d Day) AddMonths(n int) Day {
	if n == 0 {
		return d
	}
	year, month, day := d.Date()
	month += time.Month(n)
	return Date(year, month, min(day, DaysIn(year, month)))
}

// Format writes the day by a layout of package time.
func (d Day) Format(layout string) string { return d.utc().Format(layout) }

func (d Day) String() string { return d.Format("2006/01/02") }

// String gives HH:MM.
func (c Clock) String() string { return fmt.Sprintf("%02d:%02d", c/Hour, c%Hour/Minute) }

// Split gives the date and the time of day that t has in a zone.
func Split(t time.Time, zone *time.Location) (Day, Clock) {
	day, clock := Div(int(t.Unix()+offsetAt(t.Unix(), zone)), int(FullDay))
	return Day(day), Clock(clock)
}

// Join gives the instant that has that date and time of day in a zone.
func Join(d Day, c Clock, zone *time.Location) time.Time {
	const day = int64(FullDay)
	wall := int64(d)*day + int64(c)
	before, after := offsetAt(wall-day, zone), offsetAt(wall+day, zone)
	for _, offset := range [...]int64{before, after} {
		if offsetAt(wall-offset, zone) == offset {
			return time.Unix(wall-offset, 0).In(zone)
		}
	}
	endOfGap, _ := time.Unix(wall-before, 0).In(zone).ZoneBounds()
	return endOfGap
}

// JoinNamed is Join for a clock time that is followed by an abbreviation, such
// as BST. It is false unless the zone goes by that name at that time.
func JoinNamed(d Day, c Clock, zone *time.Location, name string) (time.Time, bool) {
	const day = int64(FullDay)
	wall := int64(d)*day + int64(c)
	for _, offset := range [...]int64{offsetAt(wall-day, zone), offsetAt(wall+day, zone)} {
		t := time.Unix(wall-offset, 0).In(zone)
		if own, ownOffset := t.Zone(); int64(ownOffset) == offset && strings.EqualFold(own, name) {
			return t, true
		}
	}
	return time.Time{}, false
}

// Move is Join for a time reached by counting from start. It keeps start's
// fraction of a second. Within start's day it keeps its offset where it can,
// so that a step forward in a repeated hour does not land in the hour before.
func Move(start time.Time, d Day, c Clock, zone *time.Location) time.Time {
	if day, clock := Split(start, zone); day == d {
		t := start.Add(time.Duration(c-clock) * time.Second).In(zone)
		if day, clock := Split(t, zone); day == d && clock == c {
			return t
		}
	}
	return Join(d, c, zone).Add(time.Duration(start.Nanosecond()))
}

func offsetAt(unix int64, zone *time.Location) int64 {
	_, offset := time.Unix(unix, 0).In(zone).Zone()
	return int64(offset)
}

const stampLayout = "2006/01/02 15:04:05"

// Stamp writes t as BOSE prints every time, on the clock of its own zone.
func Stamp(t time.Time) string { return t.Format(stampLayout) + RepeatMark(t) }

// RepeatMark gives a space and t's offset if t lies in the second pass of an hour that daylight saving repeats, and
// otherwise "". Without the mark, the text would be read as the first pass.
func RepeatMark(t time.Time) string {
	day, clock := Split(t, t.Location())
	if Join(day, clock, t.Location()).Unix() == t.Unix() {
		return ""
	}
	if _, offset := t.Zone(); offset%60 != 0 {
		return t.Format(" -07:00:00")
	}
	return t.Format(" -07:00")
}

// ZoneName gives the abbreviation of t's zone, or its offset where the
// abbreviation would be read as another instant.
func ZoneName(t time.Time) string {
	name, _ := t.Zone()
	day, clock := Split(t, t.Location())
	if named, ok := JoinNamed(day, clock, t.Location(), name); ok && name != "" && named.Unix() == t.Unix() {
		return name
	}
	return t.Format("-07:00")
}
