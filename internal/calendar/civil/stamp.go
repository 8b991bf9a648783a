package civil

import "time"

const stampLayout = "2006/01/02 15:04:05"

// Stamp writes t as BOSE prints every time, on the clock of its own zone.
func Stamp(t time.Time) string { return t.Format(stampLayout) + RepeatMark(t) }

// RepeatMark gives a space and t's offset if t lies in the second pass of an hour that daylight saving repeats, and
// otherwise "". Without the mark, the text would be read as the first pass.
func RepeatMark(t time.Time) string {
	day, clock := Split(t, t.Location())
	if Join(day, clock, t.Location()).Unix() == t.Unix() {
		return ""
	}
	if _, offset := t.Zone(); offset%60 != 0 {
		return t.Format(" -07:00:00")
	}
	return t.Format(" -07:00")
}

// ZoneName gives the abbreviation of t's zone, or its offset where the
// abbreviation would be read as another instant.
func ZoneName(t time.Time) string {
	name, _ := t.Zone()
	day, clock := Split(t, t.Location())
	if named, ok := JoinNamed(day, clock, t.Location(), name); ok && name != "" && named.Unix() == t.Unix() {
		return name
	}
	return t.Format("-07:00")
}
