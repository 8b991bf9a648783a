package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
	"github.com/bose-workflow/bose/internal/spell"
)

const (
	maxDatedDays   = 200_000
	maxYearlyRules = 400

	settingNames = "Base TZ WorkWeekBeg WorkWeekEnd WorkDayBeg WorkDayEnd WorkDay24Hr"
)

// cnfLine is a "key = value" line of a calendar file.
type cnfLine struct {
	number     int
	key, value string
}

// cnf is a calendar file, split into its sections.
type cnf struct {
	path                         string
	blank                        bool
	base                         cnfLine // its number is 0 if there is none
	settings, holidays, workDays []cnfLine

	listed   []listedDays // the holidays of a .csv or an .ics
	lastYear int          // up to which those are complete
}

type listedDays struct {
	span
	name string
}

func (f *cnf) errorAt(line int, err error) error { return fmt.Errorf("%s:%d: %w", f.path, line, err) }

func (f *cnf) readCnf(text string) error {
	var events []cnfLine // Date::Manip's, which change no date
	section := &f.settings
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		key, value, isPair := strings.Cut(line, "=")
		entry := cnfLine{i + 1, strings.TrimSpace(key), strings.TrimSpace(value)}
		switch heading := strings.TrimSuffix(strings.ReplaceAll(spelling.Normalize(line), " ", ""), "s"); {
		case line == "" || line[0] == '#':
		case heading == "*holiday":
			section = &f.holidays
		case heading == "*workday":
			section = &f.workDays
		case heading == "*event":
			section = &events
		case !isPair && line[0] == '*':
			return f.errorAt(i+1, fmt.Errorf("%q is not a section: write *Holiday or *Workday", excerpt(line)))
		case !isPair:
			return f.errorAt(i+1, fmt.Errorf(`%q has no "=": write "Setting = value", or "date = name" after *Holiday`, excerpt(line)))
		case section == &f.settings && strings.EqualFold(entry.key, "Base"):
			if f.base.number != 0 {
				return f.errorAt(i+1, fmt.Errorf("a calendar has one Base, and line %d sets it", f.base.number))
			}
			f.base = entry
		default:
			*section = append(*section, entry)
		}
	}
	return nil
}

// calendar builds what the file describes on base, which may be nil. With no
// TZ of its own or from its base, it gets zone.
func (f *cnf) calendar(name string, base *Calendar, zone *time.Location) (*Calendar, error) {
	c := &Calendar{name: name, file: f.path, blank: f.blank, base: base, workWeek: standardWeek(zone), dated: map[int][]datedDay{}, lastYear: f.lastYear}
	if base != nil {
		c.workWeek = base.workWeek
	}
	if err := f.applySettings(&c.workWeek); err != nil {
		return nil, err
	}
	for i, section := range [][]cnfLine{f.holidays, f.workDays} {
		for _, line := range section {
			if err := c.addLine(line.key, mark{name: line.value, worked: i == 1}); err != nil {
				return nil, f.errorAt(line.number, fmt.Errorf("%q: %w", excerpt(line.key), err))
			}
		}
	}
	for _, holiday := range f.listed {
		if err := c.addDays(holiday.span, mark{name: holiday.name}); err != nil {
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
	}
	if base != nil && base.lastYear != 0 && (c.lastYear == 0 || base.lastYear < c.lastYear) {
		c.lastYear = base.lastYear
	}
	return c, nil
}

func (f *cnf) applySettings(w *workWeek) error {
	var weekLine, dayLine int
	for _, line := range f.settings {
		if err := w.set(line.key, line.value); err != nil {
			return f.errorAt(line.number, err)
		}
		if key := strings.ToLower(line.key); strings.HasPrefix(key, "workweek") {
			weekLine = line.number
		} else if strings.HasPrefix(key, "workday") {
			dayLine = line.number
		}
	}
	if w.firstDay == 7 && w.lastDay < 7 {
		w.firstDay = 0
	}
	if w.firstDay > w.lastDay {
		return f.errorAt(weekLine, fmt.Errorf("WorkWeekBeg (%d) is after WorkWeekEnd (%d)", w.firstDay, w.lastDay))
	}
	if opens, closes := w.hours(); opens >= closes {
		return f.errorAt(dayLine, fmt.Errorf("WorkDayBeg (%s) is not before WorkDayEnd (%s)", opens, closes))
	}
	return nil
}

func (w *workWeek) set(key, value string) (err error) {
	switch strings.ToLower(key) {
	case "tz":
		w.zone, err = spelling.LoadZone(value)
	case "workweekbeg":
		w.firstDay, err = parseWeekday(value)
	case "workweekend":
		w.lastDay, err = parseWeekday(value)
	case "workdaybeg":
		w.opens, _, err = parseClock(spelling.Normalize(value))
		w.allDay = false
	case "workdayend":
		w.closes, _, err = parseClock(spelling.Normalize(value))
		w.allDay = false
	case "workday24hr":
		w.allDay = value == "1"
		if !w.allDay && value != "0" {
			err = fmt.Errorf("%q is not 1 or 0", value)
		}
	default:
		return otherSetting(key, value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// otherSetting accepts those of Date::Manip's other settings that ask for what BOSE does anyway.
func otherSetting(key, value string) error {
	for pair := range strings.FieldsSeq("Language=English DateFormat=US FirstDay=1 TomorrowFirst=1 YYtoYYYY=89 Internal=0 DeltaSigns=0 Jan1Week1=0 TodayIsMidnight=0 ConvTZ= ForceDate=") {
		if name, usual, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) {
			if !strings.EqualFold(value, usual) {
				return fmt.Errorf("%s = %s is not supported: %s can only be %q", key, excerpt(value), name, usual)
			}
			return nil
		}
	}
	if _, ok := parseDateSpec(strings.Fields(spelling.Normalize(key))); ok {
		return fmt.Errorf("%q is a date: put a line *Holiday above it", key)
	}
	names := strings.Fields(settingNames)
	return fmt.Errorf("%q is not a setting%s: there are %s", excerpt(key), spell.Hint(key, names), strings.Join(names, ", "))
}

func parseWeekday(text string) (int, error) {
	n := spelling.WeekdayNamed(text)
	if spelling.IsDigits(text) {
		n = spelling.Atoi(text)
	}
	if n < 1 || n > 7 {
		return 0, fmt.Errorf("%q is not a weekday: write its name, or 1 for Monday to 7 for Sunday", excerpt(text))
	}
	return n, nil
}

var (
	errNoRule      = errors.New(`it is not a day: write 12/31, 12/31/2027, "third Monday in Jan", such a date "+ 1 day", a range such as 12/29-1/3, or a recurrence`)
	errTooManyDays = fmt.Errorf("a calendar may list at most %d days", maxDatedDays)
)

// addLine adds a line of the *Holiday or the *Workday section.
func (c *Calendar) addLine(text string, m mark) error {
	for name := range strings.FieldsSeq(settingNames) {
		if strings.EqualFold(text, name) {
			return errors.New("a setting must stand above the first section")
		}
	}
	if len(text) > maxDateText {
		return errLongText
	}
	if strings.Contains(text, "*") {
		return c.addRecurrence(text, m)
	}
	spec, shift, err := parseShiftedDate(spelling.Normalize(text))
	if err != nil {
		if r, ok := parseRange(spelling.Normalize(text)); ok {
			return c.addRange(r, m)
		}
		return err
	}
	if spec.hasYear {
		day, err := spec.in(spec.year)
		if err != nil {
			return err
		}
		if !shift.needWorkDays() {
			day, ok := shift.move(day, nil)
			if !ok {
				return errRange
			}
			c.lastYear = max(c.lastYear, day.Year())
			return c.addDays(span{day, day}, m)
		}
	} else if err := spec.everExists(); err != nil {
		return err
	}
	return c.addRule(rule{flags: shift, mark: m, days: func(year int) []civil.Day {
		if day, err := spec.in(year); err == nil && (!spec.hasYear || spec.year == year) {
			return []civil.Day{day}
		}
		return nil
	}})
}

func (c *Calendar) addDays(s span, m mark) error {
	c.datedDays += int(s.last-s.first) + 1
	if c.datedDays > maxDatedDays {
		return errTooManyDays
	}
	for _, day := range s.days() {
		c.dated[day.Year()] = append(c.dated[day.Year()], datedDay{day, m})
	}
	return nil
}

// Every arrangement of weekdays and leap days occurs between these years, since they repeat after 28.
const firstKindOfYear, lastKindOfYear = 2001, 2028

// everExists fails if the date exists in no year.
func (s dateSpec) everExists() (err error) {
	for year := firstKindOfYear; year <= lastKindOfYear; year++ {
		_, err = s.in(year)
		if err == nil {
			break
		}
	}
	return err
}

// parseShiftedDate reads a date that may be followed by an amount of days.
func parseShiftedDate(text string) (dateSpec, flags, error) {
	spec, ok := parseDateSpec(strings.Fields(text))
	var shift flags
	if i := strings.LastIndexAny(text, "+-"); !ok && i > 0 {
		d, err := parseDelta(text[i:], false)
		spec, ok = parseDateSpec(strings.Fields(text[:i]))
		if !ok || err != nil {
			return spec, nil, errNoRule
		}
		n := 7*d.field[weeks] + d.field[days]
		if d.months() != 0 || d.seconds() != 0 || max(n, -n) > 200 || d.business && d.field[weeks] != 0 {
			return spec, nil, errors.New("a date can be shifted by at most 200 days or business days")
		}
		switch {
		case !d.business:
			shift = flags{{"FD", n}}
		case n >= 0:
			shift = flags{{"NWD", 0}, {"FW", n}}
		default:
			shift = flags{{"NWD", 0}, {"BW", -n}}
		}
	}
	switch {
	case !ok:
		return spec, nil, errNoRule
	case spec.shortYear:
		return spec, nil, errShortYear
	}
	return spec, shift, nil
}

// addRecurrence adds a rule that gives all its dates. Date::Manip took only each
// year's first as a holiday, which left most of 1*8:0:13-15:0:0:0 as work days.
func (c *Calendar) addRecurrence(text string, m mark) error {
	sections := append(strings.Split(text, "*"), "")
	if len(sections) > 4 {
		return errors.New("a recurrence in a calendar takes flags, but no base or range")
	}
	p, err := parsePattern(sections[0], sections[1], sections[2])
	if err != nil {
		return err
	}
	if p.period > days {
		return errors.New("a recurrence in a calendar must have an interval of days or more")
	}
	clear(p.values[hours:])
	return c.addRule(rule{flags: p.flags, mark: m, days: func(year int) (picked []civil.Day) {
		first, last := wallAt(civil.Date(year, 1, 1), 0), wallAt(civil.Date(year, 12, 31), 0)
		for day := range p.slots(first, first, last) {
			picked = append(picked, day)
		}
		return picked
	}})
}

func (c *Calendar) addRule(r rule) error {
	if len(c.yearly) == maxYearlyRules {
		return fmt.Errorf("a calendar may have at most %d lines without a year", maxYearlyRules)
	}
	c.yearly = append(c.yearly, r)
	return nil
}
