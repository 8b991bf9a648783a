package calendar

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

// listed gives a year's entries as "1/1 1/11", with a + after a day that is worked.
func listed(t *testing.T, set *Set, name string, year int) string {
	t.Helper()
	c, err := set.Calendar(name)
	if err != nil {
		t.Fatal(err)
	}
	var days []string
	for _, e := range c.Listed(year) {
		day := e.Day.Format("1/2")
		if e.Worked {
			day += "+"
		}
		days = append(days, day)
	}
	return strings.Join(days, " ")
}

func TestBuiltInHolidays(t *testing.T) {
	set := open(t, Settings{Zone: "UTC"})
	for _, c := range []struct {
		name string
		year int
		want string
	}{
		{"jp", 1997, "1/1 1/15 2/11 3/20 4/29 5/3 5/5 7/20 7/21 9/15 9/23 10/10 11/3 11/23 11/24 12/23"},
		{"jp", 2006, "1/1 1/2 1/9 2/11 3/21 4/29 5/3 5/4 5/5 7/17 9/18 9/23 10/9 11/3 11/23 12/23"},
		{"jp", 2019, "1/1 1/14 2/11 3/21 4/29 4/30 5/1 5/2 5/3 5/4 5/5 5/6 7/15 8/11 8/12 9/16 9/23 10/14 10/22 11/3 11/4 11/23"},
		{"jp", 2020, "1/1 1/13 2/11 2/23 2/24 3/20 4/29 5/3 5/4 5/5 5/6 7/23 7/24 8/10 9/21 9/22 11/3 11/23"},
		{"jp", 2021, "1/1 1/11 2/11 2/23 3/20 4/29 5/3 5/4 5/5 7/22 7/23 8/8 8/9 9/20 9/23 11/3 11/23"},
		{"jp", 2026, "1/1 1/12 2/11 2/23 3/20 4/29 5/3 5/4 5/5 5/6 7/20 8/11 9/21 9/22 9/23 10/12 11/3 11/23"},
		{"jp", 2027, "1/1 1/11 2/11 2/23 3/21 3/22 4/29 5/3 5/4 5/5 7/19 8/11 9/20 9/23 10/11 11/3 11/23"},
		{"us", 2027, "1/1 1/18 2/15 5/31 6/18 6/19 7/4 7/5 9/6 10/11 11/11 11/25 12/24 12/25 12/31"},
	} {
		if got := listed(t, set, c.name, c.year); got != c.want {
			t.Errorf("%s in %d:\n got %s\nwant %s", c.name, c.year, got, c.want)
		}
	}
}

func TestJapanFollowsArticleThreeOfTheAct(t *testing.T) {
	c, err := open(t, Settings{}).Calendar("jp")
	if err != nil {
		t.Fatal(err)
	}
	var septembers []int
	for year := 2007; year <= 2400; year++ {
		national := map[civil.Day]bool{}
		for _, holiday := range japaneseNationalHolidays(year) {
			national[holiday.day] = true
		}
		owed := false // a substitute, for a holiday on a Sunday
		for d := civil.Date(year, 1, 1); d.Year() == year; d++ {
			between := !national[d] && national[d-1] && national[d+1]
			if _, off := c.holiday(d); off != (national[d] || owed || between) {
				t.Errorf("%v: off is %v", d, off)
			}
			owed = national[d] && (owed || d.Weekday() == 7)
			if _, month, _ := d.Date(); between && month == time.September && year < 2055 {
				septembers = append(septembers, year)
			}
		}
	}
	if got, want := fmt.Sprint(septembers), "[2009 2015 2026 2032 2037 2043 2049 2054]"; got != want {
		t.Errorf("September has a day between two holidays in %s, want %s", got, want)
	}
}

// The Act says only "the day of the equinox". The reference here is the
// astronomical mean equinox, from which the true one differs by under an hour.
func TestJapansEquinoxDaysMatchTheSky(t *testing.T) {
	const unixEpoch, japanOffset, hour = 2440587.5, 9.0 / 24, 1.0 / 24 // in Julian days
	for year := 1949; year <= 2400; year++ {
		m := float64(year-2000) / 1000
		sky := map[string]float64{
			"Vernal Equinox Day":   2451623.80984 + 365242.37404*m + 0.05169*m*m,
			"Autumnal Equinox Day": 2451810.21715 + 365242.01767*m - 0.11575*m*m,
		}
		slack := hour
		if year > lastEquinoxYear {
			slack = 4 * hour
		}
		for _, holiday := range japaneseNationalHolidays(year) {
			if julian, ok := sky[holiday.name]; ok {
				delete(sky, holiday.name)
				if at := julian - unixEpoch + japanOffset; math.Abs(at-(float64(holiday.day)+0.5)) > 0.5+slack {
					t.Errorf("%s is on %v, but the equinox is on %v", holiday.name, holiday.day, civil.Day(math.Floor(at)))
				}
			}
		}
		if len(sky) != 0 {
			t.Errorf("%d lacks %v", year, sky)
		}
	}
}
