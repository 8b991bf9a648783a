package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

var errTwoClocks = errors.New(`it looks like a range: give one time of day, or write an offset after a space, as in "9:00 -05:00"`)

// parts is the text of a date, taken apart.
type parts struct {
	date     string // what is left without the clock time and the zone
	clock    civil.Clock
	fraction time.Duration
	hasClock bool
	zone     *time.Location // nil if none is written

	// doubt says why the text may well mean something else, or is nil.
	doubt error
}

// on gives the clock time on that day, in zone unless the text has its own.
func (p parts) on(day civil.Day, zone *time.Location) time.Time {
	return civil.Join(day, p.clock, cmp.Or(p.zone, zone)).Add(p.fraction)
}

// dayWithYear reads a date that is the same whenever it is read.
func (p parts) dayWithYear() (civil.Day, error) {
	spec, ok := parseDateSpec(strings.Fields(p.date))
	switch {
	case !ok || !spec.hasYear:
		return 0, errNoDate
	case spec.shortYear:
		return 0, errShortYear
	}
	return spec.in(spec.year)
}

// split takes the clock time and the zone out of normalized text.
func split(text string) (parts, error) {
	if m := spelling.Patterns().Compact.FindStringSubmatch(text); m != nil {
		text = m[1] + "t" + m[2] + ":" + m[3] + ":" + cmp.Or(m[4], "00") + m[5]
	}
	if at := spelling.Patterns().BareHour.FindStringSubmatchIndex(text); at != nil && !spelling.Patterns().ClockInText.MatchString(text) {
		hour := text[at[2]:at[3]]
		if len(hour) == 1 && hour >= "1" && hour <= "6" {
			return parts{}, fmt.Errorf("%s could be in the morning or the afternoon: write %[1]s:00 or %[1]spm", hour)
		}
		text = text[:at[3]] + ":00" + strings.TrimPrefix(text[at[3]:], " o'clock")
	}
	p, zone := parts{date: text}, ""
	if m := spelling.Patterns().ClockInText.FindStringSubmatch(text); m != nil {
		var err error
		p.clock, p.fraction, err = parseClock(m[3])
		if err != nil {
			return p, err
		}
		p.date, p.hasClock, zone = strings.TrimSpace(m[1]+m[2]+" "+m[5]), true, strings.TrimSpace(m[4])
		iso := strings.Contains(text, "t"+m[3])
		if endsRange(m[3], m[4], iso, p.date != "") || strings.Contains(p.date, ":") {
			p.doubt = errTwoClocks
		}
	}
	if m := spelling.Patterns().TrailingZone.FindStringSubmatch(p.date); m != nil && zone == "" {
		p.date, zone = m[1], m[2]
		if !strings.Contains(p.date, ":") {
			p.doubt = nil // the second colon was the offset's
		}
	}
	if zone != "" {
		p.zone = spelling.FixedZone(zone)
		if p.zone == nil {
			return p, cmp.Or(p.doubt, fmt.Errorf("there is no offset %s", zone))
		}
	}
	return p, nil
}

// endsRange says whether what could be a negative offset after a clock time may
// be the end of a range, as in 9:00-12:00. The suffix keeps its leading space.
// A program's time, which has a T or else a date and seconds, is never a range.
func endsRange(clock, suffix string, iso, hasDate bool) bool {
	const farthestWest = 12
	digits, negative := strings.CutPrefix(strings.TrimSpace(suffix), "-")
	switch {
	case !negative || iso:
		return false
	case spelling.Atoi(digits[:2]) > farthestWest:
		return true
	case suffix[0] == ' ' || len(digits) == len("0500"):
		return false
	}
	return !hasDate || strings.Count(clock, ":") < 2 || strings.Count(digits, ":") == 2
}

// inOwnZone reads a date and a time of day with an abbreviation that the zone
// itself has then. That goes before any other meaning: in Shanghai, CST is not Chicago's.
func inOwnZone(text string, zone *time.Location) (time.Time, bool) {
	words := strings.Fields(text)
	for i := 2; i < len(words); i++ {
		if !strings.ContainsAny(words[i-1], ":m") || strings.Trim(words[i], spelling.Letters) != "" {
			continue
		}
		p, err := split(strings.Join(slices.Concat(words[:i], words[i+1:]), " "))
		if err != nil || !p.hasClock || p.zone != nil {
			continue
		}
		if day, err := p.dayWithYear(); err == nil {
			if t, ok := civil.JoinNamed(day, p.clock, zone, words[i]); ok {
				return t.Add(p.fraction), true
			}
		}
	}
	return time.Time{}, false
}

// parseClock reads a normalized time of day. 24:00 is the end of the day.
func parseClock(text string) (clock civil.Clock, fraction time.Duration, err error) {
	switch text {
	case "noon":
		return 12 * civil.Hour, 0, nil
	case "midnight":
		return 0, 0, nil
	}
	m := spelling.Patterns().Clock.FindStringSubmatch(text)
	if m == nil || m[2] == "" && m[5] == "" {
		return 0, 0, fmt.Errorf("%q is not a time of day such as 9:00 or 17:30", text)
	}
	hour := spelling.Atoi(m[1])
	if m[5] != "" {
		if hour > 23 || hour > 12 && m[5][0] == 'a' {
			return 0, 0, fmt.Errorf("there is no time of day %s", text)
		}
		hour %= 12
		if m[5][0] == 'p' {
			hour += 12
		}
	}
	if m[4] != "" {
		fraction = time.Duration(spelling.Atoi((m[4][1:] + "000000000")[:9]))
	}
	clock, err = clockAt(hour, spelling.Atoi(m[2]), spelling.Atoi(m[3]))
	return clock, fraction, err
}

func clockAt(hour, minute, second int) (civil.Clock, error) {
	clock := civil.Clock(3600*hour + 60*minute + second)
	if min(hour, minute, second) < 0 || minute > 59 || second > 59 || clock > civil.FullDay {
		return 0, fmt.Errorf("there is no time of day %02d:%02d:%02d", hour, minute, second)
	}
	return clock, nil
}
