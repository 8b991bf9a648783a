// Package schedule works out when a recurring start is due.
//
// A Rule is a pure function of its text, its calendar and its base, so every
// dispatcher gets the same instants from it. A clock time that daylight saving
// skips fires once, at the end of the gap, and one that it repeats fires once,
// the first time.
package schedule

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/bose-workflow/bose/internal/calendar"
)

const acceptedForms = `write a cron line such as "30 9 * * 1-5", "@daily" or "@every 90m", ` +
	`or a recurrence such as "0:1*0:-1:17:0:0*PWD" or "every monday at 9:00"`

// Rule is the times of a schedule. It keeps its calendar as it was at Parse:
// parse again to see an edited file. It is safe for concurrent use.
type Rule struct {
	next func(after time.Time) (time.Time, bool)
}

// Parse reads a cron line or a Date::Manip recurrence, and refuses one that
// never fires after base, the time when the schedule was added. Intervals are
// counted from base.
//
// With a calendarName, a cron line runs in that calendar's zone and skips its
// days off. With none, it runs in the set's zone on every day. A recurrence
// always counts by a calendar, the default one for "".
func Parse(when string, calendars *calendar.Set, calendarName string, base time.Time) (*Rule, error) {
	var cal *calendar.Calendar
	if calendarName != "" {
		var err error
		cal, err = calendars.Calendar(calendarName)
		if err != nil {
			return nil, err
		}
	}
	rule := &Rule{}
	if isCron(when) {
		line, err := parseCron(when, calendars.Zone(), cal, base)
		if err != nil {
			return nil, fmt.Errorf("cannot read the cron line %.200q: %w\n  %s", when, err, acceptedForms)
		}
		rule.next = line.next
	} else {
		recurrence, err := calendars.Recurrence(when, base, calendarName)
		if err != nil {
			return nil, fmt.Errorf("%w\n  %s", err, acceptedForms)
		}
		rule.next = recurrence.Next
	}
	if _, ok := rule.Next(base); !ok {
		reason := "no date after " + calendars.Format(base) + " matches it"
		if cal != nil && isCron(when) {
			reason += fmt.Sprintf(" on a work day of the calendar %q", cal.Name())
		}
		return nil, fmt.Errorf("the schedule %.200q would never fire: %s", when, reason)
	}
	return rule, nil
}

// Next gives the first time that is later than after. It gives the zero time
// and false if the rule has run out.
func (r *Rule) Next(after time.Time) (time.Time, bool) { return r.next(after) }

// isCron tells the two forms apart: a recurrence has colons or an "every".
func isCron(when string) bool {
	for word := range strings.FieldsSeq(strings.ToLower(width.Fold.String(when))) {
		if strings.Contains(word, ":") || word == "every" || word == "each" {
			return false
		}
	}
	return true
}

// grace is how late a time may be served and still count as on time.
const grace = time.Minute

// Due is what a rule asks for at one moment.
type Due struct {
	// At is the oldest time that has come and is not settled, or zero. It stands for any later ones too.
	At time.Time
	// Missed says that At is more than a minute ago, or that the time after it has also come.
	Missed bool
	// Next is the first time still to come, or zero if the rule has run out.
	Next time.Time
}

// Due looks at the times after settled. Its cost does not grow with the number that were missed.
func (r *Rule) Due(settled, now time.Time) Due {
	first, ok := r.Next(settled)
	if !ok || first.After(now) {
		return Due{Next: first}
	}
	second, _ := r.Next(first)
	next, _ := r.Next(now)
	return Due{At: first, Next: next, Missed: now.Sub(first) > grace || !second.Equal(next)}
}

// Upcoming gives the first n times that are later than after, or as many as there are.
func (r *Rule) Upcoming(after time.Time, n int) []time.Time {
	var times []time.Time
	for len(times) < n {
		next, ok := r.Next(after)
		if !ok {
			break
		}
		times, after = append(times, next), next
	}
	return times
}
