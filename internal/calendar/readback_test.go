package calendar

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

// The zones have changes of half an hour, at midnight, of a whole day, by odd
// seconds, without a new abbreviation, and abbreviations that others use too.
var oddZones = []string{
	newYork, "Europe/London", "Europe/Dublin", "Europe/Moscow", "Europe/Amsterdam", "Australia/Lord_Howe", "Australia/Sydney",
	"America/Havana", "America/Santiago", "America/St_Johns", "Africa/Casablanca", "Asia/Shanghai", "Asia/Jerusalem",
	"Asia/Manila", "Pacific/Chatham", "Pacific/Apia", "Pacific/Guam", "Antarctica/Troll",
}

func TestAPrintedInstantReadsBackAsItself(t *testing.T) {
	sets := map[string]*Set{}
	for _, zone := range oddZones {
		sets[zone] = open(t, Settings{Zone: zone})
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, zone := range oddZones {
			set := sets[zone]
			near := time.Date(rapid.IntRange(1900, 2036).Draw(t, "year"), time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, set.zone)
			if _, change := near.ZoneBounds(); !change.IsZero() {
				near = change
			}
			at := near.Add(time.Duration(rapid.IntRange(-7200, 7200).Draw(t, "seconds")) * time.Second)
			for _, text := range []string{
				set.Format(at),
				at.Format("2006/01/02 15:04:05 ") + civil.ZoneName(at) + at.Format(" Mon"),
				at.Format("2006/01/02 Mon 15:04:05 ") + civil.ZoneName(at),
			} {
				got, err := set.When(text, at, "")
				fixed, errFixed := Instant(text, set.zone)
				if err != nil || errFixed != nil || !got.At.Equal(at) || !fixed.Equal(at) {
					t.Fatalf("in %s, %v prints as %q, which reads as %v and %v: %v, %v", zone, at, text, got.At, fixed, err, errFixed)
				}
			}
		}
	})
}
