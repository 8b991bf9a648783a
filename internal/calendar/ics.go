package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
	"github.com/teambition/rrule-go"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

// lastRepeatedYear is where an event that repeats without end is cut off.
const lastRepeatedYear = 2150

// observances are how Google's holiday calendars start the description of a day that is not a day off.
var observances = []string{"Observance", "祭日"}

// readICS takes the all-day events of an iCalendar file as holidays.
func (f *cnf) readICS(text string) error {
	if !strings.HasSuffix(strings.TrimSpace(text), "END:VCALENDAR") {
		return fmt.Errorf("%s: it does not end in END:VCALENDAR, so it is cut short or no iCalendar file: export it again", f.path)
	}
	parsed, err := ics.ParseCalendarWithOptions(strings.NewReader(withoutStraySpaces(text)), ics.WithUnknownPropertyHandler(ics.AcceptUnknownPropertyHandler))
	if err != nil {
		return fmt.Errorf("%s: it is not valid iCalendar: %w", f.path, err)
	}
	// An event with a RECURRENCE-ID stands in for one day of the series that has its UID.
	replaced := map[string][]civil.Day{}
	for _, e := range parsed.Events() {
		days, err := event{e}.days(ics.ComponentPropertyRecurrenceId)
		if err != nil {
			return f.errorIn(event{e}, err)
		}
		replaced[e.Id()] = append(replaced[e.Id()], days...)
	}
	for _, e := range parsed.Events() {
		if err := f.readEvent(event{e}, replaced[e.Id()]); err != nil {
			return f.errorIn(event{e}, err)
		}
	}
	if len(f.listed) == 0 {
		return fmt.Errorf("%s: it has no all-day events, and only those are holidays", f.path)
	}
	f.lastYear = cmp.Or(f.lastYear, lastRepeatedYear)
	return nil
}

// withoutStraySpaces drops what an editor may leave and the library refuses. Other
// lines keep their spaces, since a long one may be folded at any of them.
func withoutStraySpaces(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(line, "BEGIN:") || strings.HasPrefix(line, "END:") {
			line = trimmed + "\n"
		}
		if trimmed != "" {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func (f *cnf) errorIn(e event, err error) error {
	return fmt.Errorf("%s: the event %q: %w", f.path, excerpt(e.text(ics.ComponentPropertySummary)), err)
}

func (f *cnf) readEvent(e event, replaced []civil.Day) error {
	kind, _, _ := strings.Cut(e.text(ics.ComponentPropertyDescription), "\n")
	if strings.EqualFold(e.text(ics.ComponentPropertyStatus), "cancelled") || slices.Contains(observances, kind) {
		return nil
	}
	first, length, err := e.wholeDays()
	if err != nil || length == 0 {
		return err
	}
	starts, endless, err := e.starts(first)
	if err != nil {
		return err
	}
	left, err := e.days(ics.ComponentPropertyExdate)
	if err != nil {
		return err
	}
	if !e.HasProperty(ics.ComponentPropertyRecurrenceId) {
		left = append(left, replaced...)
	}
	slices.Sort(left)
	name := strings.Join(strings.Fields(e.text(ics.ComponentPropertySummary)), " ")
	for _, start := range starts {
		if _, isLeftOut := slices.BinarySearch(left, start); isLeftOut {
			continue
		}
		f.listed = append(f.listed, listedDays{span{start, start + length - 1}, name})
		if !endless {
			f.lastYear = max(f.lastYear, start.Year())
		}
	}
	if len(f.listed) > maxDatedDays {
		return errTooManyDays
	}
	return nil
}

type event struct{ *ics.VEvent }

func (e event) text(name ics.ComponentProperty) string {
	if p := e.GetProperty(name); p != nil {
		return strings.TrimSpace(p.Value)
	}
	return ""
}

// days gives the dates in every property of that name, as they are written.
func (e event) days(name ics.ComponentProperty) (days []civil.Day, err error) {
	for _, p := range e.GetProperties(name) {
		for value := range strings.SplitSeq(p.Value, ",") {
			date, _, _ := strings.Cut(strings.TrimSpace(value), "T")
			day, err := parts{date: date}.dayWithYear()
			if err != nil {
				return nil, fmt.Errorf("its %s is %q, and no date such as 20270101", name, excerpt(value))
			}
			days = append(days, day)
		}
	}
	return days, nil
}

// wholeDays gives the event's first day and its length in days, which is 0 unless
// it is an all-day event. Outlook writes those from midnight to midnight.
func (e event) wholeDays() (first, length civil.Day, err error) {
	starts, errStart := e.days(ics.ComponentPropertyDtStart)
	ends, errEnd := e.days(ics.ComponentPropertyDtEnd)
	if err := cmp.Or(errStart, errEnd); err != nil {
		return 0, 0, err
	}
	if len(starts) != 1 {
		return 0, 0, errors.New("it needs one DTSTART")
	}
	_, opens, timed := strings.Cut(e.text(ics.ComponentPropertyDtStart), "T")
	_, closes, _ := strings.Cut(e.text(ics.ComponentPropertyDtEnd), "T")
	if timed && (!strings.HasPrefix(opens, "000000") || closes != "" && closes != opens) {
		return 0, 0, nil
	}
	if len(ends) > 0 {
		length = ends[0] - starts[0] // the end is the day after the last
	} else if text := e.text(ics.ComponentPropertyDuration); text != "" {
		d, err := parseDelta(spelling.Normalize(text), false)
		if err != nil || d.months() != 0 {
			return 0, 0, fmt.Errorf("its DURATION is %q, and no length such as P3D", excerpt(text))
		}
		length = civil.Day(7*d.field[weeks] + d.field[days] + d.seconds()/int(civil.FullDay))
	}
	if length < 0 || length > maxDatedRange {
		return 0, 0, fmt.Errorf("it must last from 1 to %d days", maxDatedRange)
	}
	if !timed {
		length = max(length, 1)
	}
	return starts[0], length, nil
}

// starts gives each day on which the event starts, and whether it repeats without end.
func (e event) starts(first civil.Day) (starts []civil.Day, endless bool, err error) {
	starts, err = e.days(ics.ComponentPropertyRdate)
	if err != nil {
		return nil, false, err
	}
	starts = append(starts, first)
	text := e.text(ics.ComponentPropertyRrule)
	if text == "" {
		return starts, false, nil
	}
	options, err := rrule.StrToROption(strings.TrimSuffix(text, ";"))
	if err != nil {
		return nil, false, fmt.Errorf("its RRULE cannot be read: %w", err)
	}
	if options.Freq > rrule.DAILY || len(options.Byhour)+len(options.Byminute)+len(options.Bysecond) > 0 {
		return nil, false, errors.New("its RRULE must repeat by days, weeks, months or years")
	}
	endless = options.Count == 0 && options.Until.IsZero()
	options.Dtstart = civil.Join(first, 0, time.UTC)
	if end := time.Date(lastRepeatedYear, 12, 31, 0, 0, 0, 0, time.UTC); options.Until.IsZero() || options.Until.After(end) {
		options.Until = end
	}
	repeats, err := rrule.NewRRule(*options)
	if err != nil {
		return nil, false, fmt.Errorf("its RRULE cannot be read: %w", err)
	}
	for _, t := range repeats.All() {
		day, _ := civil.Split(t, time.UTC)
		starts = append(starts, day)
	}
	return starts, endless, nil
}
