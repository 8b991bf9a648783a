// Package calendar turns the text of a time into an instant.
package calendar

import (
	"fmt"
	"strings"
	"time"
)

// Settings says which zone and which calendars a Set uses.
type Settings struct {
	Zone    string // [time] zone
	Default string // [time] calendar
	Dir     string // the folder of NAME.cnf files, which may be absent
}

// Set is the calendars of one installation. It is safe for concurrent use.
type Set struct{ zone *time.Location }

// Result is the instant that a time gives.
type Result struct {
	At       time.Time
	Warnings []string
}

// Open checks the settings.
func Open(s Settings) (*Set, error) {
	if s.Zone == "" {
		return &Set{time.Local}, nil
	}
	zone, err := time.LoadLocation(s.Zone)
	return &Set{zone}, err
}

// Zone is where text without an offset is read and written.
func (s *Set) Zone() *time.Location { return s.zone }

// Format writes t as YYYY/MM/DD HH:MM:SS in the zone.
func (s *Set) Format(t time.Time) string { return t.In(s.zone).Format("2006/01/02 15:04:05") }

// When gives the instant that text means at now, under the named calendar.
func (s *Set) When(text string, now time.Time, calendar string) (Result, error) {
	for _, layout := range []string{time.RFC3339, "2006/01/02 15:04:05", "2006/01/02"} {
		if t, err := time.ParseInLocation(layout, text, s.zone); err == nil {
			return Result{At: t}, nil
		}
	}
	var n time.Duration
	var unit string
	if _, err := fmt.Sscanf(text, "%d %s", &n, &unit); err == nil && calendar == "" {
		units := map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}
		if size, ok := units[strings.TrimSuffix(unit, "s")]; ok {
			return Result{At: now.Add(n * size)}, nil
		}
	}
	return Result{}, fmt.Errorf("cannot read the time %q", text)
}
