package calendar

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

const newYork = "America/New_York"

func instant(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestWhen(t *testing.T) {
	const (
		friday       = "2027-04-02T10:00:00Z"
		beforeGap    = "2027-03-13T02:30:00-05:00"
		beforeRepeat = "2027-11-06T01:30:00-04:00"
		firstPass    = "2027-11-07T01:30:00-04:00"
		secondPass   = "2027-11-07T01:30:00-05:00"
	)
	for _, c := range []struct{ zone, calendar, now, text, want string }{
		{"UTC", "", friday, "+3 business days", "2027-04-07T10:00:00Z"},
		{"UTC", "", friday, " +3 Business Days AT 9:00\r\n", "2027-04-07T09:00:00Z"},
		{"UTC", "", "2027-04-02T10:00:00.9Z", "+2 seconds", "2027-04-02T10:00:02.9Z"},
		{"UTC", "", friday, "1h30min", "2027-04-02T11:30:00Z"},
		{"UTC", "", friday, "+ -5 seconds", "2027-04-02T09:59:55Z"},
		{"UTC", "", friday, "tomorrow at 9:00", "2027-04-03T09:00:00Z"},
		{"UTC", "", friday, "2027-04-01T09:00:00.25-05:00", "2027-04-01T14:00:00.25Z"},
		{"UTC", "", friday, "2027-04-01-09:00:00", "2027-04-01T09:00:00Z"},
		{"UTC", "", friday, "2027/04/01 JST", "2027-03-31T15:00:00Z"},
		{"UTC", "", friday, `$start_time = "2027/04/01 09:00:00"`, "2027-04-01T09:00:00Z"},
		{"UTC", "", friday, `use Date::Manip; Date_Init(); $flow_start_time = &DateCalc("04/01/27", "+1m")`, "2027-05-01T00:00:00Z"},
		{"UTC", "", friday, `$flow_start_time = DateCalc("March 2007", "+1::0")`, "2007-03-01T01:00:00Z"},

		// As people type them.
		{"UTC", "", friday, "1h30m", "2027-04-02T11:30:00Z"},
		{"UTC", "", friday, "P3D", "2027-04-05T10:00:00Z"},
		{"UTC", "", friday, "-P1M1DT1H30M", "2027-03-01T08:30:00Z"},
		{"UTC", "", friday, "tomorrow at 9", "2027-04-03T09:00:00Z"},
		{"UTC", "", friday, "tomorrow at 5 pm", "2027-04-03T17:00:00Z"},
		{"UTC", "", friday, "now + 5 minutes", "2027-04-02T10:05:00Z"},
		{"UTC", "", friday, "now-1h", "2027-04-02T09:00:00Z"},
		{"UTC", "", friday, "9:00 + 2 hours", "2027-04-02T11:00:00Z"},
		{"UTC", "", friday, "7:00 +1 business day", "2027-04-05T07:00:00Z"},
		{"UTC", "", friday, "2027-05-01 9:00 -05:00 - 2 days", "2027-04-29T14:00:00Z"},
		{"UTC", "", friday, "2027/05/01 + 3 days at 17:00", "2027-05-04T17:00:00Z"},
		{"UTC", "", friday, "２０２７／０１／０５　９：００", "2027-01-05T09:00:00Z"},
		{"UTC", "", friday, "2027年1月5日", "2027-01-05T00:00:00Z"},
		{"UTC", "", friday, "令和9年1月5日(火) 午後3時半", "2027-01-05T15:30:00Z"},
		{"UTC", "", friday, "５月６日（木）9時5分", "2027-05-06T09:05:00Z"},
		{"UTC", "", friday, "明日の9時", "2027-04-03T09:00:00Z"},
		{"UTC", "", friday, "3営業日後", "2027-04-07T10:00:00Z"},
		{"UTC", "", friday, "1時間30分前", "2027-04-02T08:30:00Z"},
		{"UTC", "", friday, "4/2", "2027-04-02T00:00:00Z"},
		{"UTC", "", friday, "9:00 -05:00", "2027-04-02T14:00:00Z"},
		{"UTC", "", friday, "2027-04-01 09:00:00-05", "2027-04-01T14:00:00Z"},
		{"UTC", "", friday, "2027-04-01T09:00-05:00", "2027-04-01T14:00:00Z"},
		{"UTC", "", friday, `$flow_start_time = ParseDate("1/5")`, "2027-01-05T00:00:00Z"},
		{"UTC", "", friday, `$flow_start_time = ParseDate("monday")`, "2027-03-29T00:00:00Z"},
		{"Asia/Shanghai", "", friday, "2027/04/01 09:00:00 CST", "2027-04-01T09:00:00+08:00"},

		// The day is that of the zone in which the time of day is read.
		{"UTC", "", "2027-04-02T20:00:00Z", "tomorrow at 9:00 JST", "2027-04-04T00:00:00Z"},
		{newYork, "jp", "2027-04-02T09:30:00+09:00", "+1 business day at 9:00", "2027-04-04T20:00:00-04:00"},

		// Far dates.
		{"UTC", "", friday, "1900/01/01 00:00:00", "1900-01-01T00:00:00Z"},
		{"UTC", "", friday, "+100 years", "2127-04-02T10:00:00Z"},
		{"UTC", "", friday, "+31556952000 seconds", "3027-04-02T22:00:00Z"},
		{"Asia/Tokyo", "jp", friday, "9999/12/31 23:59:59", "9999-12-31T23:59:59+09:00"},
		{"UTC", "", friday, "+2000000 business days", "9693-05-22T10:00:00Z"},

		// A calendar counts in its own zone, and text stays in the configured one.
		{"UTC", "jp", friday, "+1 business hour", "2027-04-05T01:00:00Z"},
		{"UTC", "jp", friday, "tomorrow at 9:00", "2027-04-03T09:00:00Z"},
		{newYork, "us", friday, "+1 business hour", "2027-04-02T10:00:00-04:00"},

		// Daylight saving.
		{newYork, "", beforeGap, "+1 day", "2027-03-14T03:00:00-04:00"},
		{newYork, "", beforeGap, "+24 hours", "2027-03-14T03:30:00-04:00"},
		{newYork, "", beforeGap, "+2 days", "2027-03-15T02:30:00-04:00"},
		{newYork, "", beforeGap, "2027/03/14 02:30:00", "2027-03-14T03:00:00-04:00"},
		{newYork, "", beforeGap, "+1 business hour", "2027-03-15T09:00:00-04:00"},
		{newYork, "", beforeRepeat, "+1 day", firstPass},
		{newYork, "", beforeRepeat, "+25 hours", secondPass},
		{newYork, "", secondPass, "2027/11/07 01:30:00", firstPass},
		{newYork, "", secondPass, "+10 minutes", "2027-11-07T01:40:00-05:00"},
		{newYork, "", firstPass, `$flow_start_time = UnixDate(DateCalc("now", "+1 hour"), "%Y/%m/%d %T")`, secondPass},
		{newYork, "", secondPass, `$flow_start_time = Date_GetNext("now", undef, 0, "1:45")`, "2027-11-07T01:45:00-05:00"},
		{newYork, "", beforeGap, "9999/03/14 02:30", "9999-03-14T03:00:00-04:00"},
		{"Australia/Lord_Howe", "", friday, "2027/10/03 02:15", "2027-10-03T02:30:00+11:00"},
		{"Pacific/Apia", "", friday, "2011/12/30 12:00", "2011-12-31T00:00:00+14:00"},
	} {
		got, err := open(t, Settings{Zone: c.zone}).When(c.text, instant(t, c.now), c.calendar)
		if err != nil || got.At.Format(time.RFC3339Nano) != c.want {
			t.Errorf("%q at %s in %s: got %v, %v; want %s", c.text, c.now, c.zone, got.At, err, c.want)
		}
	}
}

func TestWhenRefuses(t *testing.T) {
	set := open(t, Settings{Zone: "UTC"})
	for text, want := range map[string]string{
		" ":                            "it is empty",
		"soon":                         "not a date or an amount",
		"at":                           "not a date or an amount",
		"on":                           "not a date or an amount",
		"business":                     "not a date or an amount",
		"next business day":            "not a date or an amount",
		"+1:30":                        "not a date or an amount",
		"9:00-18:00":                   "looks like a range",
		"9:00-12:00":                   "looks like a range",
		"9:00 -18:00":                  "looks like a range",
		"9:00-1800":                    "looks like a range",
		"9am-11":                       "looks like a range",
		"2027/04/05 22:00-05:00":       "looks like a range",
		"9:00:00 - 18:00:00":           "looks like a range",
		"9:00 to 18:00":                "looks like a range",
		"9時〜18時":                       "looks like a range",
		"1/5":                          "write the year",
		"Jan 5 at 9:00":                "write the year",
		"1月5日":                         "write the year",
		"monday":                       `write "next monday"`,
		"tomorrow at 5":                "morning or the afternoon",
		"2027年1月5日(水)":                 "is a Tuesday",
		"午後12時":                        "not a date or an amount",
		"P":                            "not a date or an amount",
		"now + 5m":                     "not a date or an amount",
		"5":                            "needs a unit",
		"+5m":                          "minutes or months",
		"+1.5 hours":                   "whole number",
		"+3 bussiness days":            `did you mean "business"?`,
		"+3 working days":              `did you mean "business"?`,
		"+2 hours 1 day":               "largest to the smallest",
		"07/04/01":                     "four digits",
		"2027/02/30":                   "February 2027 has no day 30",
		"2027/13/01":                   "no month 13",
		"25:00:00":                     "no time of day",
		"2027/04/01 9:00 +25:00":       "no offset",
		"Monday Dec 19 2006":           "is a Tuesday",
		"fifth friday in June":         "no 5th Friday",
		"+8000 years":                  "outside the years",
		"+999999999999 business days":  "outside the years",
		"-999999999999 business hours": "outside the years",
		"+2500000 business days":       "outside the years",
		"+99999999999999999999 days":   "outside the years",
		strings.Repeat("1", 1<<20):     "longer than 65536 bytes",

		`$x = "tomorrow"`:                 "does not set $flow_start_time",
		`$flow_start_time = 1`:            `cannot read "1"`,
		`$flow_start_time = "$dya 17:00"`: "$dya has no value",
		`$flow_start_time = UnixDate("junk", "%Y/%m/%d") . " 17:00"`:                       `part missing: UnixDate: cannot read "junk"`,
		`$flow_start_time = ParseDate(ParseDate("junk") . " 17:00")`:                       `cannot read "junk"`,
		`$flow_start_time = DateCalk("now", "+1 day")`:                                     `did you mean "DateCalc"?`,
		`$flow_start_time = DateCalc("now", "tomorrow")`:                                   "difference of two dates",
		`$flow_start_time = Date_SetTime("now", 24, 0, 0)`:                                 "cannot be set to 24",
		`$flow_start_time = ParseRecur("every monday")`:                                    "only its list of dates",
		`$flow_start_time = (ParseRecur("0:1*0:1:0:0:0"))[0]`:                              "needs a range",
		`$flow_start_time = (ParseRecur("0:0:0:0:0:0:1", "now", "now", "9999/01/01"))[0]`:  "narrow it",
		`$flow_start_time = (ParseRecur("0:1*0:32:0:0:0", "now", "now", "2030/01/01"))[0]`: "no day 32",
	} {
		_, err := set.When(text, instant(t, "2027-04-02T10:00:00Z"), "")
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), acceptedForms) {
			t.Errorf("%.80q: got %v, want an error with %q and the accepted forms", text, err, want)
		}
	}
}

func TestASnippetThatHandlesAFailureGetsAWarning(t *testing.T) {
	got, err := open(t, Settings{Zone: "UTC"}).When(`$flow_start_time = ParseDate("junk") || ParseDate("2027/04/01")`, time.Now(), "")
	if err != nil || got.Raw != "2027040100:00:00" || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], `"junk"`) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBusinessArithmeticLandsInWorkingTimeAndNeverGoesBack(t *testing.T) {
	dir := folder(t, map[string]string{"plant.cnf": "Base = us\nWorkWeekEnd = 7\nWorkDay24Hr = 1"})
	set := open(t, Settings{Zone: newYork, Dir: dir})
	rapid.Check(t, func(t *rapid.T) {
		cal, err := set.Calendar(rapid.SampledFrom([]string{"standard", "jp", "us", "plant"}).Draw(t, "calendar"))
		if err != nil {
			t.Fatal(err)
		}
		change := rapid.SampledFrom([]int64{1805007600, 1825567200}).Draw(t, "change") // both of 2027
		start := time.Unix(change+rapid.Int64Range(-1e7, 1e7).Draw(t, "start"), 0)
		q := newQuery(cal, set.zone, start, inPlainForm)
		unit := rapid.IntRange(weeks, seconds).Draw(t, "unit")
		count := rapid.IntRange(-5000, 5000).Draw(t, "count")
		var previous time.Time
		for range 4 {
			d := delta{business: true}
			d.field[unit] = count
			got, err := q.add(start, d)
			if err != nil || !q.isWorkingTime(got) || got.Before(previous) || count >= 0 && got.Before(start) {
				t.Fatalf("%v + %v gives %v, %v, after %v for a smaller count", start, d, got, err, previous)
			}
			previous, count = got, count+rapid.IntRange(1, 100).Draw(t, "more")
		}
	})
}

func TestStridingOverYearsAgreesWithWalking(t *testing.T) {
	cal, err := open(t, Settings{}).Calendar("jp")
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		from := civil.Date(2027, 1, rapid.IntRange(-400, 400).Draw(t, "day"))
		n, direction := rapid.IntRange(0, 2000).Draw(t, "count"), rapid.SampledFrom([]int{1, -1}).Draw(t, "direction")
		want, _ := walk(from, civil.Day(direction), n, cal.IsWorkDay)
		if got, err := cal.step(from, direction*n); got != want || err != nil {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestFormattingAndParsingRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]string{"UTC", "Asia/Tokyo", newYork, "Asia/Kolkata"}).Draw(t, "zone")
		set, err := Open(Settings{Zone: zone})
		if err != nil {
			t.Fatal(err)
		}
		day := civil.Date(1910, 1, 1) + civil.Day(rapid.IntRange(0, 2_950_000).Draw(t, "day"))
		at := civil.Join(day, civil.Clock(rapid.IntRange(0, 86399).Draw(t, "clock")), set.zone)
		texts := []string{set.Format(at), at.Format(time.RFC3339)}
		for _, format := range []string{"%P", "%q", "%O", "%c", "%C", "%g", "%F %r", "%J %T", "%K %X", "%m/%d/%Y at %r", "%B %E %Y %T", "epoch %s"} {
			texts = append(texts, unixDate(at, at, format))
		}
		for _, text := range texts {
			if got, err := set.When(text, time.Unix(0, 0), ""); err != nil || !got.At.Equal(at) {
				t.Fatalf("%q gives %v, %v; want %v", text, got.At, err, at)
			}
		}
	})
}

func fuzzWhen(f *testing.F) {
	set, now := open(f, Settings{Zone: newYork}), instant(f, "2027-11-07T01:30:00-05:00")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := set.When(text, now, "us")
		if day, _ := civil.Split(got.At, set.zone); err == nil && !day.Valid() {
			t.Errorf("%q gives %v", text, got.At)
		}
	})
}

func FuzzSnippet(f *testing.F) {
	for i, c := range manipCases(f) {
		if i%12 == 0 {
			f.Add(c.Expr)
		}
	}
	fuzzWhen(f)
}

func FuzzPlainTime(f *testing.F) {
	for _, seed := range []string{"+3 business days -1 hour", "friday in 2 weeks at 5pm", "Mon, 05 Mar 2007 09:05:07 +0900", "last day of March 2027", "2008-W01-3", "+1:2:3", "epoch 5", "20070305090000"} {
		f.Add(seed)
	}
	fuzzWhen(f)
}

func BenchmarkTenThousandBusinessDays(b *testing.B) {
	now := instant(b, "2027-04-02T10:00:00+09:00")
	add := func(b *testing.B, set *Set) {
		if _, err := set.When("+10000 business days", now, "jp"); err != nil {
			b.Fatal(err)
		}
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			add(b, open(b, Settings{Zone: "UTC"}))
		}
	})
	b.Run("again", func(b *testing.B) {
		set := open(b, Settings{Zone: "UTC"})
		for b.Loop() {
			add(b, set)
		}
	})
}
