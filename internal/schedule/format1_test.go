package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"
	"pgregory.net/rapid"
)

func TestOnlyALineWhoseReadingChangedIsRewritten(t *testing.T) {
	for stored, want := range map[string]string{
		"0 0 */2 * 1":    "0 0 1-31/2 * 1",
		"0 0 1 * */2":    "0 0 1 * 0-6/2",
		"0 0 1,* * MON":  "0 0 * * mon",
		"0 10 * * ? *":   "0 10 * * * *",
		"0 0 12 ? * 2":   "0 0 12 * * 2",
		"@every 6M":      "@every 6m",
		"@every 1 30s":   "@every 130s",
		"@every 1H 30M":  "",
		"0  0 */2 JAN *": "",
		"0 0 12 ? * MON": "",
		"0 9 1 * 1-7":    "",
		"@Daily":         "",

		"0:1*0:-1:17:0:0*PWD":             "",
		"every 2nd tuesday in June 2027":  "",
		"last friday of every month at 9": "",
	} {
		if want == "" {
			want = stored
		}
		if got := FromFormat1(stored); got != want {
			t.Errorf("%q became %q, want %q", stored, got, want)
		}
	}
}

// Format 1 gave its lines to this parser as they were, so it says what they meant.
func TestAStoredLineKeepsItsTimes(t *testing.T) {
	format1 := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
	calendars, base := calendarsIn(t, "UTC"), instant(t, "2027-01-01T00:00:00Z")
	field := func(t *rapid.T, items string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(strings.Split(items, " ")), 1, 2).Draw(t, "items"), ",")
	}
	rapid.Check(t, func(t *rapid.T) {
		fields := []string{"0", "30", field(t, "9 ? */12"), field(t, "* ? */1 */2 ?/3 *-5/2 1 10-20 5/7 "), field(t, "* ? 2 jan-jun"), field(t, "* ? */1 */2 1 mon-wed 1/2 0 ")}
		stored := strings.Join(fields[rapid.IntRange(0, 1).Draw(t, "first"):], " ")
		was, err := format1.Parse("TZ=UTC " + stored)
		if err != nil || strings.Contains(stored+" ", " , ") || len(strings.Fields(stored)) < strings.Count(stored, " ")+1 {
			t.Skip("a field is empty")
		}
		rule, err := Parse(FromFormat1(stored), calendars, "", base)
		if err != nil {
			t.Fatalf("%q: %v", stored, err)
		}
		want := base
		for _, got := range rule.Upcoming(base, 100) {
			if want = was.Next(want); !got.Equal(want) {
				t.Fatalf("%q became %q, which gives %s for %s", stored, FromFormat1(stored), got.Format(time.RFC3339), want.Format(time.RFC3339))
			}
		}
	})
}
