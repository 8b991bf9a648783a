package schedule

import (
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
)

func TestDueTellsLateFromMissed(t *testing.T) {
	calendars, err := calendar.Open(calendar.Settings{Zone: "UTC"})
	if err != nil {
		t.Fatal(err)
	}
	base := time.Date(2027, 4, 1, 0, 0, 0, 0, time.UTC)
	const year = 365 * 24 * time.Hour
	for _, c := range []struct {
		when          string
		now, at, next time.Duration // since base; an at of 0 is none
		missed        bool
	}{
		{"@hourly", time.Hour - 1, 0, time.Hour, false},
		{"@hourly", -time.Hour, 0, time.Hour, false},
		{"@hourly", time.Hour, time.Hour, 2 * time.Hour, false},
		{"@hourly", time.Hour + grace, time.Hour, 2 * time.Hour, false},
		{"@hourly", time.Hour + grace + 1, time.Hour, 2 * time.Hour, true},
		{"@every 10s", 19 * time.Second, 10 * time.Second, 20 * time.Second, false},
		{"@every 10s", 20 * time.Second, 10 * time.Second, 30 * time.Second, true},
		{"* * * * * *", 100 * year, time.Second, 100*year + time.Second, true},
	} {
		rule, err := Parse(c.when, calendars, "", base)
		if err != nil {
			t.Fatal(err)
		}
		want := Due{Missed: c.missed, Next: base.Add(c.next)}
		if c.at != 0 {
			want.At = base.Add(c.at)
		}
		if got := rule.Due(base, base.Add(c.now)); !got.At.Equal(want.At) || !got.Next.Equal(want.Next) || got.Missed != want.Missed {
			t.Errorf("%s after %s: got %+v, want %+v", c.when, c.now, got, want)
		}
	}
}
