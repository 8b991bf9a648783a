package calendar

import (
	"math"
	"time"

	"github.com/rickar/cal/v2"
	"github.com/rickar/cal/v2/jp"
	"github.com/rickar/cal/v2/us"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

const (
	standardName = "standard" // the calendar that applies when none is set
	builtinNames = "jp " + standardName + " us"

	// lastEquinoxYear is where the library's equinox formula ends.
	lastEquinoxYear = 2150
)

func standardWeek(zone *time.Location) workWeek {
	return workWeek{zone: zone, firstDay: 1, lastDay: 5, opens: 8 * civil.Hour, closes: 17 * civil.Hour}
}

// builtin gives the calendar of that name, or nil. One with no zone of its own
// gets zone.
func builtin(name string, zone *time.Location) (*Calendar, error) {
	c := &Calendar{name: name, workWeek: standardWeek(zone)}
	var err error
	switch name {
	case standardName:
	case "jp":
		c.opens, c.closes, c.public, c.lastYear = 9*civil.Hour, 18*civil.Hour, japan, lastEquinoxYear
		c.zone, err = spelling.LoadZone("Asia/Tokyo")
	case "us":
		c.opens, c.public = 9*civil.Hour, unitedStates
	default:
		return nil, nil
	}
	return c, err
}

// calc gives the day of a holiday in a year, and the day on which it is observed.
func calc(h *cal.Holiday, year int) (actual, observed civil.Day, ok bool) {
	private := *h // the library writes to the vernal equinox as it works it out
	a, o := private.Calc(year)
	// These are midnights on the host's clock, which daylight saving may have
	// moved into the evening before.
	const toNoon = 12 * time.Hour
	return civil.Date(a.Add(toNoon).Date()), civil.Date(o.Add(toNoon).Date()), !a.IsZero()
}

// unitedStates gives the federal holidays. The next year's first may be
// observed on this year's last day.
func unitedStates(year int) []namedDay {
	var days []namedDay
	add := func(h *cal.Holiday, year int) {
		actual, observed, ok := calc(h, year)
		if !ok || h == us.MlkDay && year < 1986 {
			return
		}
		days = append(days, namedDay{actual, h.Name})
		if observed != actual {
			days = append(days, namedDay{observed, h.Name + " (observed)"})
		}
	}
	for _, h := range us.Holidays {
		add(h, year)
	}
	add(us.NewYear, year+1)
	return days
}

// japan gives the days off of the Act on National Holidays. The library has
// the national holidays. The days that the Act derives from them are worked
// out here, since the library knows those only for certain years.
func japan(year int) []namedDay {
	days := japaneseNationalHolidays(year)
	national := make(map[civil.Day]bool, len(days))
	for _, holiday := range days {
		national[holiday.day] = true
	}
	for _, holiday := range days {
		next := holiday.day + 1
		switch {
		case holiday.day.Weekday() == 7 && holiday.day >= civil.Date(1973, time.April, 12):
			for national[next] {
				next++
			}
			days = append(days, namedDay{next, "Substitute holiday for " + holiday.name})
		case year >= 1986 && !national[next] && national[next+1] && (year >= 2007 || next.Weekday() != 7):
			days = append(days, namedDay{next, "Day between two holidays"})
		}
	}
	return days
}

func japaneseNationalHolidays(year int) []namedDay {
	var days []namedDay
	// Each of the library's holidays, from the year since which its rule holds.
	for _, h := range []struct {
		*cal.Holiday
		since int
	}{
		{jp.NewYear, 1949}, {jp.ComingOfAgeDay, 2000}, {jp.NationalFoundationDay, 1967},
		{jp.TheEmperorsBirthday, 1989}, {jp.VernalEquinoxDay, 1949}, {jp.ShowaDay, 2007},
		{jp.ConstitutionMemorialDay, 1949}, {jp.GreeneryDay, 2007}, {jp.ChildrensDay, 1949},
		{jp.MarineDay, 2003}, {jp.MountainDay, 2016}, {jp.RespectForTheAgedDay, 2003},
		{jp.AutumnalEquinoxDay, 1948}, {jp.SportsDay, 2000}, {jp.CultureDay, 1948},
		{jp.LaborThanksgivingDay, 1948},
		{jp.TheNewEmperorEnthronementDay, 2019}, {jp.TheNewEmperorEnthronementCeremony, 2019},
	} {
		day, _, ok := calc(h.Holiday, year)
		if year > lastEquinoxYear && (h.Holiday == jp.VernalEquinoxDay || h.Holiday == jp.AutumnalEquinoxDay) {
			day = meanEquinox(year, h.Month)
		}
		if ok && year >= h.since {
			days = append(days, namedDay{day, h.Name})
		}
	}
	// What the Act said before, and the days that had an act of their own.
	for _, h := range []struct {
		first, last int
		month       time.Month
		day         int
		name        string
	}{
		{1949, 1999, time.January, 15, jp.ComingOfAgeDay.Name},
		{1949, 1988, time.April, 29, jp.TheEmperorsBirthday.Name},
		{1989, 2006, time.April, 29, jp.GreeneryDay.Name},
		{1996, 2002, time.July, 20, jp.MarineDay.Name},
		{1966, 2002, time.September, 15, jp.RespectForTheAgedDay.Name},
		{1966, 1999, time.October, 10, jp.SportsDay.Name},
		{1959, 1959, time.April, 10, "Wedding of the Crown Prince"},
		{1989, 1989, time.February, 24, "Funeral of Emperor Showa"},
		{1990, 1990, time.November, 12, "Enthronement Ceremony"},
		{1993, 1993, time.June, 9, "Wedding of the Crown Prince"},
	} {
		if h.first <= year && year <= h.last {
			days = append(days, namedDay{civil.Date(year, h.month, h.day), h.name})
		}
	}
	return days
}

// meanEquinox carries the library's formula on: the equinox of 1980, in days
// of the month in Japan, plus whole tropical years.
func meanEquinox(year int, month time.Month) civil.Day {
	const tropicalYear = 365.242194
	in1980 := 20.8431
	if month == time.September {
		in1980 = 23.2488
	}
	return civil.Date(1980, month, int(math.Floor(in1980+tropicalYear*float64(year-1980))))
}

func easterSunday(year int) civil.Day {
	day, _, _ := calc(&cal.Holiday{Func: cal.CalcEasterOffset}, year)
	return day
}
