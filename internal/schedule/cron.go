package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"golang.org/x/text/width"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/config"
)

const (
	maxCronText = 1024

	// horizon is how many days ahead a line is searched. February 29 falls on
	// each weekday well within a century.
	horizon = 100 * 366

	everyHour = 1<<24 - 1
)

// cronLine is either a spec or an interval.
type cronLine struct {
	spec *cron.SpecSchedule // in UTC, which stands for the clock on the wall
	days *cronDays

	interval time.Duration
	base     time.Time

	zone     *time.Location
	calendar *calendar.Calendar // nil if no day is skipped
}

func parseCron(text string, zone *time.Location, cal *calendar.Calendar, base time.Time) (*cronLine, error) {
	line := &cronLine{zone: zone, calendar: cal, base: base.Truncate(time.Second)}
	if cal != nil {
		line.zone = cal.Zone()
	}
	text = width.Fold.String(text)
	fields := strings.Fields(strings.ToLower(text))
	switch {
	case len(text) > maxCronText:
		return nil, fmt.Errorf("it is longer than %d bytes", maxCronText)
	case len(fields) == 0:
		return nil, errors.New("it is empty")
	case strings.Contains(text, "="):
		return nil, errors.New("a zone or another setting cannot stand in the line: use a calendar that has that TZ")
	}
	var err error
	if fields[0] == "@every" {
		line.interval, err = parseInterval(text)
	} else {
		line.spec, line.days, err = parseFields(fields)
	}
	return line, err
}

// parseInterval reads a line that starts with @every.
func parseInterval(line string) (time.Duration, error) {
	interval, err := config.ParseDurationWithUnit(strings.Join(strings.Fields(line)[1:], " "))
	if err == nil && (interval < time.Second || interval%time.Second != 0) {
		err = errors.New("@every takes a whole number of seconds, written like 30s, 1h30m or 1d")
	}
	return interval, err
}

func (l *cronLine) next(after time.Time) (time.Time, bool) {
	today, _ := civil.Split(after, l.zone)
	last := min(today+horizon, civil.LastDay)
	if l.spec == nil {
		last = civil.LastDay
	}
	for {
		t, ok := l.nextOnAnyDay(after)
		day, _ := civil.Split(t, l.zone)
		if !ok || day > last {
			return time.Time{}, false
		}
		if l.calendar == nil || l.calendar.IsWorkDay(day) {
			return t.In(l.zone), true
		}
		last = min(last, day+horizon)
		after = civil.Join(day+1, 0, l.zone).Add(-time.Second)
	}
}

func (l *cronLine) nextOnAnyDay(after time.Time) (time.Time, bool) {
	if l.spec == nil {
		step := int(l.interval / time.Second)
		done, _ := civil.Div(int(after.Unix()-l.base.Unix()), step)
		return time.Unix(l.base.Unix()+int64((done+1)*step), 0), true
	}
	day, clock := civil.Split(after, l.zone)
	for {
		var ok bool
		day, clock, ok = l.nextOnWall(day, clock)
		if !ok {
			return time.Time{}, false
		}
		if t := civil.Join(day, clock, l.zone); t.After(after) {
			if again, ok := l.inRepeatedHour(after); ok && again.Before(t) {
				return again, true
			}
			return t, true
		}
	}
}

// inRepeatedHour gives the next time for a line that runs every hour, on the
// clock as it stands now or after its next change. Such a line names no clock
// time, and must not pause for the hour that the end of daylight saving repeats.
func (l *cronLine) inRepeatedHour(after time.Time) (time.Time, bool) {
	if l.spec.Hour&everyHour != everyHour {
		return time.Time{}, false
	}
	for range 2 {
		inside := after.Add(time.Second).In(l.zone)
		fixed := time.FixedZone(inside.Zone())
		day, clock, ok := l.nextOnWall(civil.Split(after, fixed))
		t := civil.Join(day, clock, fixed)
		_, change := inside.ZoneBounds()
		if !ok || change.IsZero() || t.Before(change) {
			return t, ok
		}
		after = change.Add(-time.Second)
	}
	return time.Time{}, false
}

func (l *cronLine) nextOnWall(day civil.Day, clock civil.Clock) (civil.Day, civil.Clock, bool) {
	for last := day + horizon; day <= last; clock = civil.FullDay - 1 {
		t := l.spec.Next(civil.Join(day, clock, time.UTC))
		if t.IsZero() {
			break
		}
		day, clock = civil.Split(t, time.UTC)
		if l.days.includes(day) {
			return day, clock, true
		}
	}
	return 0, 0, false
}
