package calendar

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"
)

// manipCase is a snippet, with the answer that Date::Manip 5 gives for it.
type manipCase struct {
	ID, Calendar, Expr, Want string
	Now                      time.Time
	Error                    bool
}

func manipCases(t testing.TB) []manipCase {
	t.Helper()
	content, err := os.ReadFile("testdata/cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var cases []manipCase
	for line := range bytes.Lines(content) {
		var c manipCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func open(t testing.TB, settings Settings) *Set {
	t.Helper()
	set, err := Open(settings)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestSnippetsGiveWhatDateManipGave(t *testing.T) {
	cases := manipCases(t)
	if len(cases) != 1101 {
		t.Fatalf("read %d cases, want 1101", len(cases))
	}
	sets := map[int]*Set{
		0:        open(t, Settings{Zone: "UTC", Dir: "testdata/calendars"}),
		9 * 3600: open(t, Settings{Zone: "Asia/Tokyo", Dir: "testdata/calendars"}),
	}
	for _, c := range cases {
		_, offset := c.Now.Zone()
		got, err := sets[offset].Raw(c.Expr, c.Now, c.Calendar)
		if (err != nil) != c.Error || got.Raw != c.Want {
			t.Errorf("%s under %s at %s:\n%s\ngot %q, %v; want %q", c.ID, c.Calendar, c.Now.Format(time.RFC3339), c.Expr, got.Raw, err, c.Want)
		}
	}
}
