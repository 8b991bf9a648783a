package frame

import (
	"net/http"
	"strings"
	"sync"
	"time"
)

// zoneCookie is set by console.js to the name of the browser's time zone.
const zoneCookie = "bose_zone"

// knownZones saves reading a zone's file for each request.
var knownZones sync.Map

// readerZone gives the browser's zone, or nil if it has told none that is known here.
func readerZone(r *http.Request) *time.Location {
	cookie, err := r.Cookie(zoneCookie)
	if err != nil || cookie.Value == "" || cookie.Value == "Local" || strings.Contains(cookie.Value, "//") || strings.Contains(cookie.Value, ".") {
		return nil
	}
	if zone, known := knownZones.Load(cookie.Value); known {
		return zone.(*time.Location)
	}
	zone, err := time.LoadLocation(cookie.Value)
	if err != nil {
		return nil
	}
	knownZones.Store(cookie.Value, zone)
	return zone
}

// Zone gives the zone of the times that the visitor reads.
func (v *Visit) Zone() *time.Location {
	if v.Ops.ReaderZone != nil {
		return v.Ops.ReaderZone
	}
	calendars, err := v.Ops.Calendars()
	if err != nil { // then no page with a time can be shown
		return time.UTC
	}
	return calendars.Zone()
}

// zoneName names a zone for a page's foot. The host's own has only its abbreviation.
func zoneName(zone *time.Location) string {
	if zone.String() == "Local" {
		return abbreviation(time.Now().In(zone))
	}
	return zone.String()
}

// abbreviation gives JST, or UTC+04 for a zone that has none.
func abbreviation(t time.Time) string {
	name, _ := t.Zone()
	if strings.IndexAny(name, "+-") == 0 {
		return "UTC" + name
	}
	return name
}

// Zoned is stamp with the zone, for a time by which people plan.
func Zoned(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return stamp(t) + " " + abbreviation(t)
}
