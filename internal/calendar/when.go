package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/perl"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

const (
	maxText = 64 << 10

	acceptedForms = `write a time like "+3 business days", "+90 minutes", "tomorrow at 9:00", "next monday at 9:00", ` +
		`"2027/04/01 09:00:00" or "2027-04-01T09:00:00+09:00", or as a Perl snippet that sets $flow_start_time`
)

// Result is the instant that a time gives.
type Result struct {
	At       time.Time // in the Set's zone
	Warnings []string

	// Raw is what a snippet left in its variable. For a plain form it is At as text.
	Raw string

	query *query
}

// Calendar gives the calendar that the result was counted by.
func (r Result) Calendar() *Calendar { return r.query.cal }

// Skipped lists the days that were passed over on the way, and why.
func (r Result) Skipped() []Entry { return r.query.skipped() }

// When gives the instant that a plain form or a snippet means at now, under
// the named calendar, or under the default one for "".
func (s *Set) When(text string, now time.Time, calendar string) (Result, error) {
	return s.evaluate(text, now, calendar, true)
}

// Raw is When for a snippet whose variable need not hold a time. It fails only
// if the variable ends up empty, and At is zero unless it does hold one.
func (s *Set) Raw(text string, now time.Time, calendar string) (Result, error) {
	return s.evaluate(text, now, calendar, false)
}

// Recurrence reads a Date::Manip recurrence under the named calendar. Its
// intervals are counted from base, unless it has a base of its own.
func (s *Set) Recurrence(text string, base time.Time, calendar string) (*Recurrence, error) {
	cal, err := s.Calendar(calendar)
	if err != nil {
		return nil, err
	}
	base = base.Truncate(time.Second)
	r, err := newQuery(cal, s.zone, base, inRecurrence).parseRecurrence(text, "")
	if err != nil {
		return nil, fmt.Errorf("cannot read the recurrence %q: %w", excerpt(text), err)
	}
	if r.yearImplied {
		r.base, r.from, r.to = time.Time{}, time.Time{}, time.Time{}
	}
	r.base = cmp.Or(r.base, base)
	return r, nil
}

// IsSnippet says whether a time is Perl, which is run, and not a plain form, which is only read.
func IsSnippet(text string) bool {
	if strings.Contains(text, "(") {
		text = spelling.Patterns().JapaneseWeekday.ReplaceAllString(text, "")
	}
	return strings.ContainsAny(text, "$(;=`")
}

var errNoFullDate = errors.New(`write a date with its year, such as "2027/04/01 09:00:00" or "2027-04-01T09:00:00+09:00"`)

// Instant reads the plain forms that need neither the clock nor a calendar: a
// date with its year, and perhaps a time of day. Text without an offset is in zone.
func Instant(text string, zone *time.Location) (time.Time, error) {
	t, err := fullDate(spelling.Normalize(text), zone)
	if errors.Is(err, errNoDate) {
		err = errNoFullDate
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot read the time %s: %w", quote(text), err)
	}
	return t, nil
}

func fullDate(text string, zone *time.Location) (time.Time, error) {
	if len(text) > maxDateText {
		return time.Time{}, errLongText
	}
	if t, ok := inOwnZone(text, zone); ok {
		return t, nil
	}
	p, err := split(text)
	err = cmp.Or(err, p.doubt)
	if err != nil {
		return time.Time{}, err
	}
	day, err := p.dayWithYear()
	return p.on(day, zone).In(zone), err
}

func (s *Set) evaluate(text string, now time.Time, calendar string, needTime bool) (Result, error) {
	cal, err := s.Calendar(calendar)
	if err != nil {
		return Result{}, err
	}
	q := newQuery(cal, s.zone, now.Round(0), inPlainForm)
	r := Result{query: q}
	text = strings.TrimPrefix(text, "\ufeff")
	switch {
	case len(text) > maxText:
		err = fmt.Errorf("it is longer than %d bytes", maxText)
	case IsSnippet(text):
		err = r.runSnippet(text, needTime)
	default:
		r.At, err = q.parse(text)
		r.Raw = s.Format(r.At)
	}
	if err != nil {
		return Result{}, fmt.Errorf("cannot read the time %s: %w\n  %s", quote(text), err, acceptedForms)
	}
	day, _ := civil.Split(r.At, cal.zone)
	r.Warnings = append(r.Warnings, cal.Warnings(max(day, q.lastSeen).Year())...)
	return r, nil
}

func (r *Result) runSnippet(source string, needTime bool) error {
	q := r.query
	q.source, q.now = inSnippet, q.now.Truncate(time.Second)
	lib := &library{query: q}
	variables, err := perl.Run(source, lib.functions())
	if err != nil {
		return err
	}
	name := "flow_start_time"
	if v := variables[name]; v == nil || !v.Defined() && variables["start_time"] != nil {
		name = "start_time"
	}
	v := variables[name]
	if v == nil {
		return errors.New("the snippet does not set $flow_start_time")
	}
	r.Raw = v.String()
	if r.Raw == "" {
		return cmp.Or(lib.failure, v.Fault, fmt.Errorf("the snippet leaves $%s empty", name))
	}
	at, err := lib.date(*v)
	switch {
	case v.Fault != nil && needTime:
		// " 17:00:00" with its date missing would otherwise pass for today.
		return fmt.Errorf("$%s is %q, with a part missing: %w", name, excerpt(r.Raw), v.Fault)
	case err != nil && needTime:
		return fmt.Errorf("$%s: %w", name, err)
	case err == nil && v.Fault == nil:
		r.At = at
	}
	if lib.failure != nil {
		r.Warnings = append(r.Warnings, "the snippet carried on after a failure: "+lib.failure.Error())
	}
	return nil
}

func unreadable(text string, err error) error {
	return fmt.Errorf("cannot read %q: %w", excerpt(text), err)
}

// excerpt shortens text for a message.
func excerpt(text string) string {
	const most = 200
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// quote puts text in quotes for a message, without escaping the quotes inside a snippet.
func quote(text string) string {
	if strings.Contains(text, `"`) {
		return fmt.Sprintf("%#q", excerpt(text))
	}
	return fmt.Sprintf("%q", excerpt(text))
}
