package stdlib

import (
	"fmt"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const (
	firstYear     = 1900
	maxTimeFormat = 64 << 10 // one conversion may give 1 KiB
)

func timeModule() builtin.Module {
	return builtin.Module{Funcs: []builtin.Func{
		{Usage: "time()", Help: "Gives the present time in Unix seconds.", Run: func(c *builtin.Call) (value.Value, error) {
			return value.Int(c.Host().Now().Unix()), nil
		}},
		{Usage: "time_local(t?)", Help: "Gives Unix seconds, or now, as C's struct tm in the configured zone.", Run: func(c *builtin.Call) (value.Value, error) {
			return breakDown(instant(c, c.Arg(0)).In(c.Host().Location)), nil
		}},
		{Usage: "time_gm(t?)", Help: "Gives Unix seconds, or now, as C's struct tm in GMT.", Run: func(c *builtin.Call) (value.Value, error) {
			return breakDown(instant(c, c.Arg(0)).In(time.FixedZone("GMT", 0))), nil
		}},
		{Usage: "time_mk(tm)", Help: "Gives the Unix seconds of a struct tm in the configured zone.", Run: onEntries(func(c *builtin.Call, tm *value.Table) (value.Value, error) {
			return value.Int(assembleLocal(tm, c.Host().Location).Unix()), nil
		})},
		{Usage: "time_mkgm(tm)", Help: "Gives the Unix seconds of a struct tm in GMT.", Run: onEntries(func(_ *builtin.Call, tm *value.Table) (value.Value, error) {
			return value.Int(assemble(tm, time.UTC).Unix()), nil
		})},
		{Usage: "time_fmt(format, tm?)", Help: "Formats a time as C's strftime does.", Run: timeFormat},
		{Usage: "time_diff(t1, t0)", Help: "Gives the seconds from t0 to t1.", Run: func(c *builtin.Call) (value.Value, error) {
			return value.Int(c.Arg(0).Int() - c.Arg(1).Int()), nil
		}},
	}}
}

// instant takes Unix seconds, or undef for now.
func instant(c *builtin.Call, seconds value.Value) time.Time {
	if !seconds.Defined() {
		return c.Host().Now()
	}
	return time.Unix(seconds.Int(), 0)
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

// assemble reads a struct tm as a time in zone. Members out of range carry over.
func assemble(tm *value.Table, zone *time.Location) time.Time {
	get := func(name string) int { return int(tm.Field(name).Int()) }
	return time.Date(get("year")+firstYear, time.Month(monthOf(tm)+1), get("mday"), get("hour"), get("min"), get("sec"), 0, zone)
}

// assembleLocal lets gmtoff say which is meant of a time that the clocks repeat.
func assembleLocal(tm *value.Table, zone *time.Location) time.Time {
	if stated := tm.Field("gmtoff"); stated.Defined() {
		t := assemble(tm, time.FixedZone("", int(stated.Int()))).In(zone)
		if _, offset := t.Zone(); int64(offset) == stated.Int() {
			return t
		}
	}
	return assemble(tm, zone)
}

// monthOf heeds whichever of the month's two names the script has changed: the
// other one still agrees with yday.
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

// timeFormat takes a struct tm, Unix seconds, or undef for now.
func timeFormat(c *builtin.Call) (value.Value, error) {
	layout, tm := c.Arg(0).Text(), c.Arg(1).Table()
	if len(layout) > maxTimeFormat {
		return value.Undef, fmt.Errorf("the format is longer than %d bytes", maxTimeFormat)
	}
	var t time.Time
	switch {
	case !isContainer(c.Arg(1)):
		t = instant(c, c.Arg(1)).In(c.Host().Location)
	case tm.Field("gmtoff").Defined():
		t = assemble(tm, time.FixedZone(tm.Field("zone").Text(), int(tm.Field("gmtoff").Int())))
	default:
		t = assemble(tm, c.Host().Location)
	}
	if name, _ := t.Zone(); len(name)*len(layout) > c.MaxText() {
		return value.Undef, tooLong("the result", c.MaxText())
	}
	return value.Text(timefmt.Format(t, layout)), nil
}
