package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/bose-workflow/bose/internal/calendar"
)

const newYork = "America/New_York"

func calendarsIn(t testing.TB, zone string) *calendar.Set {
	t.Helper()
	set, err := calendar.Open(calendar.Settings{Zone: zone})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func instant(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestRuleFiresAt(t *testing.T) {
	const spring, autumn = "2027-03-13T12:00:00-05:00", "2027-11-06T12:00:00-04:00"
	const friday = "2027-04-30T12:00:00Z" // Golden Week follows
	for _, c := range []struct{ name, when, zone, calendar, base, want string }{
		{"skipped time", "30 2 * * *", newYork, "", spring, "2027-03-14T03:00:00-04:00 2027-03-15T02:30:00-04:00"},
		{"skipped time, recurrence", "0:0:0:1*2:30:0", newYork, "", spring, "2027-03-14T03:00:00-04:00 2027-03-15T02:30:00-04:00"},
		{"several skipped times fire once", "0,30 2,3 * * *", newYork, "", spring, "2027-03-14T03:00:00-04:00 2027-03-14T03:30:00-04:00 2027-03-15T02:00:00-04:00"},
		{"repeated time", "30 1 * * *", newYork, "", autumn, "2027-11-07T01:30:00-04:00 2027-11-08T01:30:00-05:00"},
		{"repeated time, recurrence", "0:0:0:1*1:30:0", newYork, "", autumn, "2027-11-07T01:30:00-04:00 2027-11-08T01:30:00-05:00"},
		{"added in the second pass", "30 1 * * *", newYork, "", "2027-11-07T01:10:00-05:00", "2027-11-08T01:30:00-05:00"},
		{"half-hourly goes on through the repeat", "*/30 * * * *", newYork, "", "2027-11-07T01:10:00-04:00", "2027-11-07T01:30:00-04:00 2027-11-07T01:00:00-05:00 2027-11-07T01:30:00-05:00 2027-11-07T02:00:00-05:00"},
		{"half-hourly goes on through the gap", "*/30 * * * *", newYork, "", "2027-03-14T01:10:00-05:00", "2027-03-14T01:30:00-05:00 2027-03-14T03:00:00-04:00 2027-03-14T03:30:00-04:00"},
		{"hourly recurrence", "0:0:0:0:1*15:0", newYork, "", "2027-11-07T00:50:00-04:00", "2027-11-07T01:15:00-04:00 2027-11-07T01:15:00-05:00 2027-11-07T02:15:00-05:00"},
		{"half-hourly at the end of a leap year", "*/30 * * * *", newYork, "", "2040-12-31T12:10:00-05:00", "2040-12-31T12:30:00-05:00 2040-12-31T13:00:00-05:00"},
		{"skipped midnight", "@daily", "America/Havana", "", "2027-03-13T12:00:00-05:00", "2027-03-14T01:00:00-04:00 2027-03-15T00:00:00-04:00"},
		{"no calendar skips no day", "0 9 * * *", "UTC", "", friday, "2027-05-01T09:00:00Z 2027-05-02T09:00:00Z"},
		{"a calendar gives its zone and days", "0 9 * * *", "UTC", "jp", friday, "2027-05-06T09:00:00+09:00 2027-05-07T09:00:00+09:00 2027-05-10T09:00:00+09:00"},
		{"7 is Sunday", "0 9 * * 6-7", "UTC", "", friday, "2027-05-01T09:00:00Z 2027-05-02T09:00:00Z 2027-05-08T09:00:00Z"},
		{"names", " 0 9 * MAY Sat-Sun ", "UTC", "", friday, "2027-05-01T09:00:00Z 2027-05-02T09:00:00Z"},
		{"whole names", "0 9 * June Monday-Tuesday", "UTC", "", friday, "2027-06-01T09:00:00Z 2027-06-07T09:00:00Z"},
		{"odd days that are Mondays", "0 0 */2 * 1", "UTC", "", friday, "2027-05-03T00:00:00Z 2027-05-17T00:00:00Z 2027-05-31T00:00:00Z 2027-06-07T00:00:00Z"},
		{"odd days and Mondays", "0 0 1-31/2 * 1", "UTC", "", "2027-05-08T00:00:00Z", "2027-05-09T00:00:00Z 2027-05-10T00:00:00Z"},
		{"the last day", "0 17 L * *", "UTC", "", friday, "2027-04-30T17:00:00Z 2027-05-31T17:00:00Z"},
		{"before the last day", "0 17 1,L-2 2 *", "UTC", "", friday, "2028-02-01T17:00:00Z 2028-02-27T17:00:00Z"},
		{"the second Thursday", "0 9 * * 4#2", "UTC", "", friday, "2027-05-13T09:00:00Z 2027-06-10T09:00:00Z"},
		{"the last Friday and Sunday", "0 9 * * FRIL,7L", "UTC", "", friday, "2027-05-28T09:00:00Z 2027-05-30T09:00:00Z 2027-06-25T09:00:00Z"},
		{"a fifth Monday in February", "0 0 9 ? 2 MON#5", "UTC", "", friday, "2044-02-29T09:00:00Z"},
		{"a step that reaches Sunday", "0 9 * * 1-7/3", "UTC", "", friday, "2027-05-02T09:00:00Z 2027-05-03T09:00:00Z 2027-05-06T09:00:00Z"},
		{"full-width", "０　９　＊　＊　＊", "UTC", "", friday, "2027-05-01T09:00:00Z"},
		{"a day is 24 hours", "@every 1d", "UTC", "", friday, "2027-05-01T12:00:00Z 2027-05-02T12:00:00Z"},
		{"seconds", "*/20 * * * * *", "UTC", "", friday, "2027-04-30T12:00:20Z 2027-04-30T12:00:40Z"},
		{"interval", "@every 90m", "UTC", "", friday, "2027-04-30T13:30:00Z 2027-04-30T15:00:00Z"},
		{"interval on work days", "@every 24h", "UTC", "us", friday, "2027-05-03T12:00:00Z 2027-05-04T12:00:00Z"},
		{"leap day across 2100", "0 0 29 2 *", "UTC", "", "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z"},
		{"month end or before", "0:1*0:-1:17:0:0*PWD", "UTC", "jp", friday, "2027-05-31T17:00:00+09:00 2027-06-30T17:00:00+09:00 2027-07-30T17:00:00+09:00 2027-08-31T17:00:00+09:00"},
		{"moved forward from before the base", "0:1*0:1:9:0:0*NWD", "UTC", "jp", "2027-05-03T00:00:00Z", "2027-05-06T09:00:00+09:00 2027-06-01T09:00:00+09:00"},
		{"moved back to before the base", "0:1*0:1:9:0:0*PWD", "UTC", "us", friday, "2027-06-01T09:00:00Z"},
		{"days moved together fire once", "0:0:0:1*9,17:0:0*NWD", "UTC", "", friday, "2027-04-30T17:00:00Z 2027-05-03T09:00:00Z 2027-05-03T17:00:00Z 2027-05-04T09:00:00Z"},
		{"phased on the base", "0:0:2*2:10:0:0", "UTC", "", friday, "2027-05-11T10:00:00Z 2027-05-25T10:00:00Z"},
		{"a base of its own", "0:0:2*2:10:0:0**2027/05/04", "UTC", "", friday, "2027-05-04T10:00:00Z 2027-05-18T10:00:00Z"},
		{"English goes on past New Year", "every Monday at 9:00", "UTC", "", "2027-12-25T00:00:00Z", "2027-12-27T09:00:00Z 2028-01-03T09:00:00Z"},
		{"Good Friday", "1*0:0:0:8:0:0*EASTER,PD5", "UTC", "", friday, "2028-04-14T08:00:00Z 2029-03-30T08:00:00Z"},
		{"runs out", "*2027-2028:6:0:1:0:0:0", "UTC", "", friday, "2027-06-01T00:00:00Z 2028-06-01T00:00:00Z end"},
		{"the last year", "@yearly", "UTC", "", "9998-06-01T00:00:00Z", "9999-01-01T00:00:00Z end"},
	} {
		t.Run(c.name, func(t *testing.T) {
			at := instant(t, c.base)
			rule, err := Parse(c.when, calendarsIn(t, c.zone), c.calendar, at)
			if err != nil {
				t.Fatal(err)
			}
			want := strings.Fields(c.want)
			var got []string
			for range want {
				var ok bool
				if at, ok = rule.Next(at); !ok {
					got = append(got, "end")
					break
				}
				got = append(got, at.Format(time.RFC3339))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", c.when, diff)
			}
		})
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct{ when, calendar, want string }{
		{"0 0 30 2 *", "", "would never fire"},
		{"0 9 * * 0", "jp", `on a work day of the calendar "jp"`},
		{"0 9 1 1 *", "jp", "would never fire"},
		{"@every 168h", "us", "would never fire"}, // from a Saturday
		{"1*2:0:30:0:0:0", "", "would never fire"},
		{"0:12*0:31:0:0:0**2027/04/01", "", "would never fire"},
		{"every monday in 2020", "", "would never fire"},
		{"", "", "it is empty"},
		{"61 * * * *", "", `the minute is "61": it takes 0-59`},
		{", * * * *", "", "empty list"},
		{"* * *", "", "write a cron line"},
		{"TZ=UTC", "", "use a calendar that has that TZ"},
		{"@every 0s", "", "whole number of seconds"},
		{"@reboot", "", "the shortcuts are"},
		{"@every 6M", "", "minutes or months"},
		{"@every 90", "", "give it a unit"},
		{"0 10 * * ? *", "", "AWS ends six fields with a year"},
		{"0 10 ? * MON-FRI *", "", "AWS ends six fields with a year"},
		{"0 0 10 ? * 6#3", "", "Quartz counts Sunday as 1"},
		{"0 9 * * Mondy", "", `the weekday is "mondy"`},
		{"0 9 * * 1#6", "", `the weekday is "1#6"`},
		{"0 9 * * 1-2#1", "", `the weekday is "1-2#1"`},
		{"0 9 * * L", "", `the weekday is "l"`},
		{"0 9 L5 * *", "", `the day of the month is "l5"`},
		{"0 9 * * * /bin/job", "", `the weekday is "/bin/job"`},
		{"0:1*0:25:9:0", "", "seven fields"},
		{"0:1*0:25:9:0:0*XYZ", "", `"XYZ" is not a flag`},
		{"0:0:0:0*9:0:0", "", "interval left of the * is zero"},
		{"@daily", "jpn", `no calendar "jpn"`},
	} {
		_, err := Parse(c.when, calendarsIn(t, "UTC"), c.calendar, instant(t, "2027-05-01T12:00:00Z"))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want an error with %q", c.when, err, c.want)
		}
	}
}

// Dispatchers ask at different moments, and must agree on the next time.
func TestNextIsTheSameFromAnyMomentBeforeIt(t *testing.T) {
	calendars := calendarsIn(t, newYork)
	base := instant(t, "2027-01-01T00:00:00Z")
	rules := []string{
		"*/20 * * * *", "30 * * * 0", "30 1,2 * * *", "@every 7h", "0:0:0:1*1,2:30:0", "0:0:0:0:5*0:0",
		"0:1*0:1,-1:9:0:0*CWD", "0:0:1*1:9:0:0*FW7", "0:1*0:10:9:0:0*BW30", "0:0:0:0:7*0:0*PWD",
	}
	rapid.Check(t, func(t *rapid.T) {
		rule, err := Parse(rapid.SampledFrom(rules).Draw(t, "when"), calendars, rapid.SampledFrom([]string{"", "standard", "jp"}).Draw(t, "calendar"), base)
		if err != nil && strings.Contains(err.Error(), "on a work day") {
			t.Skip("a line for Sundays")
		} else if err != nil {
			t.Fatal(err)
		}
		change := rapid.SampledFrom([]int64{1805007600, 1825567200}).Draw(t, "change") // both of 2027
		after := time.Unix(change+rapid.Int64Range(-2*3600, 2*3600).Draw(t, "seconds"), 0)
		next, ok := rule.Next(after)
		if !ok || !next.After(after) {
			t.Fatalf("after %v comes %v, %v", after, next, ok)
		}
		between := after.Add(time.Duration(rapid.Int64Range(0, int64(next.Sub(after))-1).Draw(t, "wait")))
		if again, _ := rule.Next(between); !again.Equal(next) {
			t.Fatalf("after %v comes %v, but after %v comes %v", after, next, between, again)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"30 2 * * 1-7", "@every 1h", "0:1*0:-1:17:0:0*PWD", "every 2nd tuesday in June 2027", "0:0:0:0:0:5*0", "0 9 L-2 * 4#2,FriL"} {
		f.Add(seed)
	}
	calendars, base := calendarsIn(f, newYork), instant(f, "2027-03-14T06:59:00Z")
	f.Fuzz(func(t *testing.T, when string) {
		rule, err := Parse(when, calendars, "us", base)
		if err != nil {
			return
		}
		if next, ok := rule.Next(base); !ok || !next.After(base) {
			t.Errorf("%q was accepted, but its next time is %v, %v", when, next, ok)
		}
	})
}
