package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

// This file has the functions of the library that move a date.

// workDay is Date_NextWorkDay or Date_PrevWorkDay(d, n [, t]).
func (l *library) workDay(direction int) dateFunc {
	return func(t time.Time, args arguments) (time.Time, error) {
		n, err := args.number(0)
		switch {
		case err != nil:
			return t, err
		case n < 0:
			return t, fmt.Errorf("the count %d is negative", n)
		case args.at(1).True():
			return l.addWork(t, direction*n, 0)
		}
		return l.stepWorkDays(t, direction, n)
	}
}

// nearestWorkDay is Date_NearestWorkDay(d [, forward]).
func (l *library) nearestWorkDay(t time.Time, args arguments) (time.Time, error) {
	nearest := flags{{code: "CWN"}}
	if forward := args.at(0); forward.Defined() && !forward.True() {
		nearest[0].code = "CWP"
	}
	day, clock := civil.Split(t, l.cal.zone)
	day, err := l.move(day, nearest)
	return civil.Move(t, day, clock, l.cal.zone), err
}

// clock reads "H:MM[:SS]", or an hour, a minute and a second.
func (a arguments) clock() (civil.Clock, error) {
	hour, err := a.number(0)
	if err != nil {
		clock, _, err := parseClock(spelling.Normalize(a[0].String()))
		return clock, err
	}
	minute, errMinute := a.number(1)
	second, errSecond := a.number(2)
	if err := cmp.Or(errMinute, errSecond); err != nil {
		return 0, err
	}
	return clockAt(hour, minute, second)
}

// setTime is Date_SetTime(d, "H:MM[:SS]" | h, m, s).
func (l *library) setTime(t time.Time, args arguments) (time.Time, error) {
	if !args.at(0).Defined() {
		return t, cmp.Or(args.at(0).Fault, errors.New("it needs a time of day"))
	}
	day, _ := civil.Split(t, l.zone)
	clock, err := args.clock()
	return civil.Join(day, clock, l.zone), cmp.Or(err, withinDay(clock))
}

// setField is Date_SetDateField(d, field, value).
func (l *library) setField(t time.Time, args arguments) (time.Time, error) {
	value, err := args.number(1)
	if err != nil || !args.at(1).Defined() {
		return t, cmp.Or(err, args.at(1).Fault, errors.New("it needs a field and a value"))
	}
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	switch field := args[0].String(); strings.ToLower(field) {
	case "y":
		year = value
	case "m":
		month = time.Month(value)
	case "d":
		day = max(value, 0)
	case "h":
		hour = value
	case "mn":
		minute = value
	case "s":
		second = value
	default:
		return t, fmt.Errorf("%q is not one of the fields y, m, d, h, mn and s", excerpt(field))
	}
	date, errDate := dateSpec{month: month, day: day}.in(year)
	clock, errClock := clockAt(hour, minute, second)
	return civil.Move(t, date, clock, l.zone), cmp.Or(errDate, errClock, withinDay(clock))
}

// withinDay refuses 24:00 where setting it would change the date.
func withinDay(clock civil.Clock) error {
	if clock == civil.FullDay {
		return errors.New("the hour cannot be set to 24")
	}
	return nil
}

// seek is Date_GetNext or Date_GetPrev(d, weekday, curr [, time]).
func (l *library) seek(direction int) dateFunc {
	return func(t time.Time, args arguments) (time.Time, error) {
		weekday, curr, at := args.at(0), args.at(1), args[min(2, len(args)):]
		if !weekday.True() {
			return l.seekClock(t, direction, curr.True(), at)
		}
		n, err := parseWeekday(strings.TrimSpace(weekday.String()))
		if err != nil {
			return t, err
		}
		today, now := civil.Split(t, l.zone)
		day, clock := today.OnOrAfter(n), now
		if direction < 0 {
			day = today.OnOrBefore(n)
		}
		if at.at(0).Defined() {
			clock, err = at.clock()
		}
		wrongSide := int(clock-now)*direction < 0
		if day == today && (!curr.True() || curr.String() == "2" && wrongSide) {
			day += civil.Day(7 * direction)
		}
		return civil.Move(t, day, clock, l.zone), err
	}
}

// seekClock finds the nearest such time of day in a direction. With the hour
// undefined any hour will do, and with the minute too, any minute.
func (l *library) seekClock(t time.Time, direction int, inclusive bool, at arguments) (time.Time, error) {
	var cycle civil.Clock
	switch {
	case at.at(0).Defined():
		cycle = civil.FullDay
	case at.at(1).Defined():
		cycle = civil.Hour
	case at.at(2).Defined():
		cycle = civil.Minute
	default:
		return t, errors.New("it needs a weekday or a time of day")
	}
	wanted, err := at.clock()
	day, now := civil.Split(t, l.zone)
	_, distance := civil.Div(int(wanted-now)*direction, int(cycle))
	if distance == 0 && !inclusive {
		distance = int(cycle)
	}
	if cycle < civil.FullDay {
		return t.Add(time.Duration(distance*direction) * time.Second), err
	}
	day, clock := (wallAt(day, now) + wall(distance*direction)).split()
	return civil.Move(t, day, clock, l.zone), err
}
