package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/env"
	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/config"
)

// calendarHome is an installation with these calendar files, on a Wednesday in UTC.
func calendarHome(t *testing.T, files map[string]string) command.Env {
	t.Helper()
	t.Setenv("TZ", "UTC")
	settings := &config.Config{Home: t.TempDir()}
	if err := os.MkdirAll(settings.CalendarDir(), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(settings.CalendarDir(), name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	now := time.Date(2027, 4, 28, 1, 0, 0, 0, time.UTC)
	return command.Env{Config: settings, Dir: settings.CalendarDir(), Clock: func() time.Time { return now }}
}

type timeCommand struct {
	args           []string
	code           int
	stdout, stderr string // parts of each; "" means that it is empty
}

func checkTimeCommands(t *testing.T, home command.Env, name string, cases []timeCommand) {
	t.Helper()
	has := func(got, want string) bool { return strings.Contains(got, want) && (want != "" || got == "") }
	for _, c := range cases {
		got := runWith(t, home, commands, append([]string{"bose", name}, c.args...)...)
		if got.code != c.code || !has(got.stdout, c.stdout) || !has(got.stderr, c.stderr) {
			t.Errorf("%q: got %+v, want %+v", c.args, got, c)
		}
	}
}

func TestWhenCommand(t *testing.T) {
	home := calendarHome(t, map[string]string{"old.cnf": "TZ = JST\n*Holiday\n4/29/2026 = Once"})
	checkTimeCommands(t, home, "when", []timeCommand{
		{[]string{"+3 business days"}, 0, "2027/05/03 08:00:00\n", ""},
		{[]string{"-3 days"}, 0, "2027/04/25 01:00:00\n", ""},
		{[]string{"+1 business day", "--calendar", "old.cnf"}, 0, "2027/04/29 10:00:00\n", "lists holidays only up to 2026"},
		{[]string{"--raw", `$flow_start_time = ParseDate("today")`}, 0, "2027042801:00:00\n", ""},
		{[]string{"--raw", `$flow_start_time = Date_IsWorkDay("saturday")`}, 0, "0\n", ""},
		{[]string{"--raw", "--json", `$flow_start_time = 1`}, 0, `{"raw":"1","calendar":"standard","warnings":[]}`, ""},
		{[]string{"--json", "--explain", "--calendar", "jp", "+1 business day"}, 0, `{"time":"2027-04-30T10:00:00+09:00","text":"2027/04/30 10:00:00","raw":"2027/04/30 10:00:00","calendar":"jp","warnings":[],"skipped":[{"date":"2027-04-29","reason":"Showa Day","worked":false}]}`, ""},
		{[]string{"--explain", "--now", "2027-04-28T20:00:00Z", "+1 business hour"}, 0, "2027/04/28 Wed after working hours", ""},
		{[]string{"--raw", `$flow_start_time = ParseDate("2007/02/29")`}, 1, "", "February 2007 has no day 29"},
		{[]string{"soon"}, 1, "", `write a time like "+3 business days"`},
		{[]string{"now", "--calendar", "missing.cnf"}, 1, "", "missing.cnf: no such file"},
		{[]string{"now", "--calendar", ""}, 2, "", "--calendar is empty"},
		{[]string{"now", "--now", "today"}, 2, "", "write a date with its year"},
	})
}

func TestCalendarCommand(t *testing.T) {
	example, err := env.FS.ReadFile("calendars/example.cnf")
	if err != nil {
		t.Fatal(err)
	}
	home := calendarHome(t, map[string]string{"acme.cnf": string(example)})
	home.Config.Time.Calendar = "acme"
	checkTimeCommands(t, home, "calendar", []timeCommand{
		{nil, 0, "acme (default)  Mon-Fri  09:00-17:30  Asia/Tokyo", ""},
		{[]string{"--json"}, 0, `{"name":"jp","week":"Mon-Fri","hours":"09:00-18:00","zone":"Asia/Tokyo"}`, ""},
		{[]string{"acme"}, 0, "2027/03/27 Sat  worked  Stocktaking\n", ""},
		{[]string{"2028"}, 0, "2028/12/29 Fri  off     Year-end closure\n", ""},
		{[]string{"us", "2027", "--json"}, 0, `{"date":"2027-12-31","reason":"New Year's Day (observed)","worked":false}],"warnings":[]}`, ""},
		{[]string{"standard"}, 0, "no holidays", ""},
		{[]string{"jp", "2200"}, 0, "Vernal Equinox Day", "only up to 2150"},
		{[]string{"acne"}, 1, "", `did you mean "acme"?`},
		{[]string{"jp", "27"}, 2, "", "YEAR is a number"},
	})
	checkTimeCommands(t, calendarHome(t, map[string]string{"bad.cnf": "\nWorkDayBeg = nine"}), "calendar", []timeCommand{
		{nil, 1, "standard (default)", "bad.cnf:2: WorkDayBeg"},
	})
}

func TestTimeRecipesInTheDocs(t *testing.T) {
	page, err := os.ReadFile("../../docs/time.md")
	if err != nil {
		t.Fatal(err)
	}
	home := calendarHome(t, map[string]string{"acme.cnf": string(regexp.MustCompile("(?s)```ini\n(.*?)```").FindSubmatch(page)[1])})
	recipes := regexp.MustCompile("(?s)```console\n\\$ ([^\n]*)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if want := strings.Count(string(page), "\n$ "); len(recipes) != want || want == 0 {
		t.Fatalf("found %d of the page's %d commands", len(recipes), want)
	}
	word := regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)
	for _, recipe := range recipes {
		var argv []string
		for _, m := range word.FindAllStringSubmatch(recipe[1], -1) {
			argv = append(argv, m[1]+m[2]+m[3])
		}
		if got := runWith(t, home, commands, argv...); got != (ran{stdout: recipe[2]}) {
			t.Errorf("%s\ngot %+v\nwant %s", recipe[1], got, recipe[2])
		}
	}
}
