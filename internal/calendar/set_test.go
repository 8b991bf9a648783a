package calendar

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func folder(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		write(t, filepath.Join(dir, name), content)
	}
	return dir
}

func TestCalendarFiles(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"base", "Base = us\n*Workday\n11/11 =\n12/25 =\n*Holiday\n11/26/2027 = 休業", "1/1 1/18 2/15 5/31 6/18 6/19 7/4 7/5 9/6 10/11 11/11+ 11/25 11/26 12/24 12/25+ 12/31"},
		{"dates overrule rules", "*Holiday\n1/4 =\n1/9/2027 =\n*Workday\n1/4/2027 =\nsecond Saturday in Jan =", "1/4+ 1/9"},
		{"observed in date order", "*Holiday\n1*12:0:26:0:0:0*NWD =\n1*12:0:25:0:0:0*NWD =", "12/27 12/28"},
		{"observed in the year before", "*Holiday\n1*1:0:1:0:0:0*CWD =", "1/1 12/31"},
		{"shifts", "*Holiday\n12/31 + 2 days =\n2027-03-01 - 1 day =\nJun 4 + 1 business day =", "1/2 2/28 6/7"},
		{"days that some years lack", "*Holiday\n2/29 =\nfifth Monday in Jan =\nfifth Monday in Mar =", "3/29"},
		{"every date of a recurrence", "*Holiday\n1*8:0:13-15:0:0:0 =\n*Workday\n0:6*1:6:0:0:0 =", "1/2+ 7/3+ 8/13 8/14 8/15"},
		{"ranges", "*Holiday\n12/30-1/2 =\nAug 13 - 14 =\n2027-05-06 - 2027-05-07 =\n2027年6月30日〜7月1日 =\n9/1 to 9/2/2026 =\n*Workday\n12/31~1/1/2028 =", "1/1 1/2 5/6 5/7 6/30 7/1 8/13 8/14 12/30 12/31+"},
		{"what else Date::Manip's files hold", "Language = English\n*Events\n1/5 = Meeting\n*Holiday\n1/6 = a = b", "1/6"},
	} {
		set := open(t, Settings{Dir: folder(t, map[string]string{"c.cnf": c.content})})
		if got := listed(t, set, "c", 2027); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestHowAFileIsSavedChangesNothing(t *testing.T) {
	const clean = "Base = jp\nTZ = America/New_York\nWorkWeekBeg = 7\nWorkWeekEnd = 4\n*Holiday\nfirst Monday in Apr = Ours\n1*0:0:0:0:0:0*EASTER,PD5 =\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{
		clean, "\ufeff" + clean, utf16, strings.ToUpper(clean), strings.ToLower(clean), "# \x8b\x78\x93\xfa\n" + clean,
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", " \t\n\n  "),
	} {
		set := open(t, Settings{Default: "Acme", Dir: folder(t, map[string]string{"ACME.CNF": content})})
		got, err := set.When("+2 business days", instant(t, "2027-04-01T10:00:00-04:00"), "")
		if err != nil || set.Format(got.At) != "2027/04/06 10:00:00" {
			t.Errorf("%q: got %v, %v", content, got.At, err)
		}
	}
}

func TestAMistakeInAFileGivesItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"\nWorkDayBegin = 9:00":            `:2: "WorkDayBegin" is not a setting (did you mean "WorkDayBeg"?)`,
		"WorkDayBeg = 25:00":               ":1: WorkDayBeg: there is no time of day",
		"\r\n\r\nWorkDayBeg = 18:00":       ":3: WorkDayBeg (18:00) is not before WorkDayEnd (17:00)",
		"WorkWeekEnd = 8":                  `:1: WorkWeekEnd: "8" is not a weekday`,
		"WorkWeekBeg = 6":                  ":1: WorkWeekBeg (6) is after",
		"TZ = Mars/Olympus":                `:1: TZ: "Mars/Olympus" is not a time zone`,
		"TZ = UTC+9":                       "is not a time zone",
		"DateFormat = non-US":              ":1: DateFormat = non-US is not supported",
		"Base = jpn":                       `:1: Base: there is no calendar "jpn"`,
		"Base = other":                     `other.cnf:1: Base: the calendar "c" would be its own base`,
		"Base = jp\nBase = us":             ":2: a calendar has one Base",
		"1/1 = New Year":                   "put a line *Holiday above it",
		"*Holyday":                         `:1: "*Holyday" is not a section`,
		"*Holiday\n1/1 New Year":           `:2: "1/1 New Year" has no "="`,
		"*Holiday\n2/30 = x":               `:2: "2/30": February`,
		"*Holiday\n25/12 = x":              "there is no month 25",
		"*Holiday\n1/1/27 = x":             "four digits",
		"*Holiday\n12/31/9999 + 1 day = x": "outside the years 1000 to 9999",
		"*Holiday\n8/16-8/13 = x":          "ends before it starts",
		"*Holiday\n9/1-8/1 = x":            "longer than 200 days",
		"*Holiday\n2/27-2/29 = x":          "has no day 29",
		"*Holiday\n1/1 = \x8c\xb3\x93\xfa": ":2: the line is not in the encoding",
		"*Holiday\nsometime = x":           "it is not a day",
		"*Holiday\nTZ = JST":               "must stand above the first section",
		"*Holiday\n1*13:0:1:0:0:0 = x":     "there is no month 13",
		strings.Repeat("#\n", 1<<19+1):     "larger than 1048576 bytes",
	} {
		_, err := Open(Settings{Default: "c", Dir: folder(t, map[string]string{"c.cnf": content, "other.cnf": "Base = c"})})
		if err == nil || !strings.Contains(err.Error(), "c.cnf") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want an error with %q", content, err, want)
		}
	}
}

func TestAnEmptyFileGetsAWarning(t *testing.T) {
	set := open(t, Settings{Dir: folder(t, map[string]string{"lost.cnf": "\r\n", "acme.cnf": "Base = lost", "plain.cnf": "# on purpose"})})
	for name, want := range map[string]int{"lost": 1, "acme": 1, "plain": 0} {
		if got, err := set.When("+1 business day", time.Now(), name); err != nil || len(got.Warnings) != want {
			t.Errorf("%s: got %q, %v; want %d warnings", name, got.Warnings, err, want)
		}
	}
}

func TestAScriptCannotNameAPath(t *testing.T) {
	outside := folder(t, map[string]string{"outside.cnf": ""})
	set := open(t, Settings{Dir: folder(t, nil)})
	for _, name := range []string{filepath.Join(outside, "outside.cnf"), filepath.Join("..", filepath.Base(outside), "outside")} {
		if _, err := set.When("now", time.Now(), name); err == nil || !strings.Contains(err.Error(), "is a path") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestZoneComesFromTheSettingsTheCalendarOrTheHost(t *testing.T) {
	for _, c := range []struct{ zone, calendar, host, want string }{
		{"Europe/Paris", "jp", newYork, "1970/01/01 01:00:00"},
		{"", "jp", newYork, "1970/01/01 09:00:00"},
		{"", "us", newYork, "1969/12/31 19:00:00"},
		{"", "", "JST-9", "1970/01/01 09:00:00"},
		{"", "", ":Asia/Tokyo", "1970/01/01 09:00:00"},
		{"", "jp", "Asia/Tokio", "1970/01/01 09:00:00"},
		{"+05:30", "", "UTC", "1970/01/01 05:30:00"},
	} {
		t.Setenv("TZ", c.host)
		if got := open(t, Settings{Zone: c.zone, Default: c.calendar, Dir: "absent"}).Format(time.Unix(0, 0)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAMistakeInTheHostsZoneIsNotUTC(t *testing.T) {
	t.Setenv("TZ", "Asia/Tokio")
	if _, err := Open(Settings{}); err == nil || !strings.Contains(err.Error(), `TZ in the environment: "Asia/Tokio"`) {
		t.Errorf("got %v", err)
	}
}

func TestAnEditIsSeenAtOnceThroughABase(t *testing.T) {
	dir := folder(t, map[string]string{"acme.cnf": "Base = jp"})
	set, now := open(t, Settings{Zone: "JST", Dir: dir}), instant(t, "2027-04-05T10:00:00+09:00")
	for _, c := range []struct {
		holiday, want string
		warnings      int
	}{{"4/6/2027", "2027/04/07 10:00:00", 0}, {"4/6/2026", "2027/04/06 10:00:00", 1}} {
		write(t, filepath.Join(dir, "jp.cnf"), "Base = jp\n*Holiday\n"+c.holiday+" =")
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() {
				if got, err := set.When("+1 business day", now, "acme"); err != nil || got.Raw != c.want || len(got.Warnings) != c.warnings {
					t.Errorf("with %s off: got %+v, %v", c.holiday, got, err)
				}
			})
		}
		readers.Wait()
	}
}

func FuzzCalendarFile(f *testing.F) {
	f.Add("TZ = JST\nWorkDay24Hr = 1\n*Holiday\n1/1 = a\nfourth Thu in Nov + 1 day =\n1*1:0:1:0:0:0*NWD = b\n*Workday\n1/1/2027 =\n")
	f.Add("WorkWeekBeg = 7\nWorkDayEnd = 5pm\n*Holiday\n1*0:0:0:0:0:0*EASTER,PD5 =\n0:0:1*3:0:0:0*BW2 =\n")
	f.Add("*Holiday\n12/29-1/3 =\n2027/8/13~16 =\n")
	f.Add(cabinetList)
	f.Add(eventsOf("DTSTART;VALUE=DATE:20270101\nDURATION:P2D\nRRULE:FREQ=YEARLY;COUNT=3\nEXDATE:20280101"))
	now := instant(f, "2027-12-30T10:00:00Z")
	f.Fuzz(func(t *testing.T, content string) {
		name := "c.cnf"
		if strings.HasPrefix(content, "BEGIN") {
			name = "c.ics"
		} else if !strings.Contains(content, "=") {
			name = "c.csv"
		}
		file, err := parseFile(name, content)
		var c *Calendar
		if err == nil {
			c, err = file.calendar("c", nil, time.UTC)
		}
		if err != nil {
			if !strings.HasPrefix(err.Error(), name+":") {
				t.Errorf("%v does not name the file", err)
			}
			return
		}
		q := newQuery(c, time.UTC, now, inPlainForm)
		if got, err := q.parse("+3 business days"); err == nil && !q.isWorkingTime(got) {
			t.Errorf("%v is not working time", got)
		}
	})
}
