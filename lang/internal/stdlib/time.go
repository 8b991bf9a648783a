package stdlib

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const (
	firstYear     = 1900
	lastSecond    = int64(civil.LastDay+2) * int64(civil.FullDay) // the year 9999 has ended in every zone
	maxTimeFormat = 64 << 10                                      // one conversion may give 1 KiB
)

var timeModule = builtin.Module{Funcs: []builtin.Func{
	{Usage: "time()", Help: "Gives the present time in Unix seconds.", Run: func(c *builtin.Call) (value.Value, error) {
		return value.Int(c.Host().Now().Unix()), nil
	}},
	{Usage: "time_local(t?)", Help: "Gives a time, or now, as C's struct tm in the configured zone.", Run: func(c *builtin.Call) (value.Value, error) {
		t, err := instantOrNow(c, c.Arg(0))
		return breakDown(t.In(c.Host().Location)), err
	}},
	{Usage: "time_gm(t?)", Help: "Gives a time, or now, as C's struct tm in GMT.", Run: func(c *builtin.Call) (value.Value, error) {
		t, err := instantOrNow(c, c.Arg(0))
		return breakDown(t.In(time.FixedZone("GMT", 0))), err
	}},
	{Usage: "time_mk(tm)", Help: "Gives the Unix seconds of a struct tm in the configured zone.", Run: onEntries(func(c *builtin.Call, tm *value.Table) (value.Value, error) {
		t, err := assembleLocal(tm, c.Host().Location)
		return value.Int(t.Unix()), err
	})},
	{Usage: "time_mkgm(tm)", Help: "Gives the Unix seconds of a struct tm in GMT.", Run: onEntries(func(_ *builtin.Call, tm *value.Table) (value.Value, error) {
		t, err := assemble(tm, time.UTC)
		return value.Int(t.Unix()), err
	})},
	{Usage: "time_fmt(format, t?)", Help: "Formats a time as C's strftime does.", Run: timeFormat},
	{Usage: "time_diff(t1, t0)", Help: "Gives the seconds from t0 to t1.", Run: func(c *builtin.Call) (value.Value, error) {
		end, errEnd := instant(c, c.Arg(0))
		start, errStart := instant(c, c.Arg(1))
		return value.Int(end.Unix() - start.Unix()), cmp.Or(errEnd, errStart)
	}},
}}

// instantOrNow is instant, with undef for now. A null is a time that is missing, and not now.
func instantOrNow(c *builtin.Call, v value.Value) (time.Time, error) {
	if !v.Defined() && !v.IsNull() {
		return c.Host().Now().In(c.Host().Location), nil
	}
	return instant(c, v)
}

// instant takes Unix seconds, a date with its year as text, or a struct tm. Only the last may be in a zone of its own.
func instant(c *builtin.Call, v value.Value) (time.Time, error) {
	zone := c.Host().Location
	if builtin.IsContainer(v) {
		return assembleAsStated(v.Table(), zone)
	}
	v = v.Scalar()
	if v.Text() == "" {
		return time.Time{}, errors.New(`the time is missing: give Unix seconds, or text such as "2027/04/01 09:00:00"`)
	}
	if v.Kind() == value.KindText {
		t, err := calendar.Instant(v.Text(), zone)
		if _, isNumber := value.ParseNumber(v.Text()); err == nil || !isNumber {
			return t, err
		}
	}
	seconds, fits := v.CheckedInt()
	if !fits || seconds < -lastSecond || seconds > lastSecond {
		return time.Time{}, fmt.Errorf("%.40s seconds lie beyond the year 9999: if they are milliseconds, divide by 1000", v.Text())
	}
	return time.Unix(seconds, 0).In(zone), nil
}

// breakDown gives C's struct tm.
func breakDown(t time.Time) value.Value {
	zone, offset := t.Zone()
	tm := value.NewTable()
	set := func(name string, n int) { tm.SetField(name, value.Int(int64(n))) }
	set("sec", t.Second())
	set("min", t.Minute())
	set("hour", t.Hour())
	set("mday", t.Day())
	set("month", int(t.Month())-1)
	set("mon", int(t.Month())-1)
	set("wday", int(t.Weekday()))
	set("year", t.Year()-firstYear)
	set("yday", t.YearDay()-1)
	set("gmtoff", offset)
	tm.SetField("isdst", value.Flag(t.IsDST()))
	tm.SetField("zone", value.Text(zone))
	return tm.Value()
}

// tmMembers are those of a struct tm that say which time it is.
var tmMembers = []string{"year", "month", "mon", "mday", "hour", "min", "sec", "gmtoff"}

// assemble reads a struct tm as a time in zone. Members out of range carry over.
func assemble(tm *value.Table, zone *time.Location) (time.Time, error) {
	for _, name := range tmMembers {
		if _, err := tm.Field(name).CheckedNumber(); err != nil {
			return time.Time{}, fmt.Errorf("the time's %s: %w", name, err)
		}
	}
	get := func(name string) int { return int(tm.Field(name).Int()) }
	switch year := get("year"); {
	case !slices.ContainsFunc(tmMembers, func(name string) bool { return tm.Field(name).Defined() }):
		return time.Time{}, errors.New("that is no struct tm: give what time_local gives, or members such as year, month and mday")
	case 1970 <= year && year < 2200:
		return time.Time{}, fmt.Errorf("the time's year counts from %d, so %d would be the year %d: write %d", firstYear, year, year+firstYear, year-firstYear)
	}
	wall := time.Date(get("year")+firstYear, time.Month(monthOf(tm)+1), get("mday"), get("hour"), get("min"), get("sec"), 0, time.UTC)
	day, clock := civil.Split(wall, time.UTC)
	return civil.Join(day, clock, zone), nil
}

// assembleLocal lets gmtoff say which is meant of a time that the clocks repeat.
func assembleLocal(tm *value.Table, zone *time.Location) (time.Time, error) {
	if stated := tm.Field("gmtoff"); stated.Defined() {
		t, err := assemble(tm, time.FixedZone("", int(stated.Int())))
		if _, offset := t.In(zone).Zone(); err != nil || int64(offset) == stated.Int() {
			return t.In(zone), err
		}
	}
	return assemble(tm, zone)
}

// assembleAsStated reads a struct tm in the zone that it states. One from time_local
// is in the configured zone, even once its date has been moved past a change of the clocks.
func assembleAsStated(tm *value.Table, zone *time.Location) (time.Time, error) {
	if !tm.Field("gmtoff").Defined() {
		return assemble(tm, zone)
	}
	name, offset := tm.Field("zone").Text(), int(tm.Field("gmtoff").Int())
	t, err := assemble(tm, time.FixedZone(name, offset))
	for month := time.January; month <= time.December && name != "GMT"; month++ {
		if ownName, ownOffset := time.Date(t.Year(), month, 1, 0, 0, 0, 0, zone).Zone(); ownName == name && ownOffset == offset {
			return assembleLocal(tm, zone)
		}
	}
	return t, err
}

// monthOf gives the month of a struct tm, which has it as both month and mon. If they differ, the one that no longer
// agrees with yday is the one that the script changed.
func monthOf(tm *value.Table) int64 {
	month, mon := tm.Field("month"), tm.Field("mon")
	if !month.Defined() {
		return mon.Int()
	}
	// The year may have been changed too, from a leap year or to one.
	const common, leap = 2001, 2004
	for _, year := range []int{int(tm.Field("year").Int()) + firstYear, common, leap} {
		switch int64(time.Date(year, 1, int(tm.Field("yday").Int())+1, 0, 0, 0, 0, time.UTC).Month()) - 1 {
		case mon.Int():
			return month.Int()
		case month.Int():
			if mon.Defined() {
				return mon.Int()
			}
		}
	}
	return month.Int()
}

func timeFormat(c *builtin.Call) (value.Value, error) {
	layout := c.Arg(0).Text()
	if len(layout) > maxTimeFormat {
		return value.Undef, fmt.Errorf("the format is longer than %d bytes", maxTimeFormat)
	}
	t, err := instantOrNow(c, c.Arg(1))
	if err != nil {
		return value.Undef, err
	}
	if name, _ := t.Zone(); len(name)*len(layout) > c.MaxText() {
		return value.Undef, builtin.TooLong("the result", c.MaxText())
	}
	return value.Text(timefmt.Format(t, layout)), nil
}
