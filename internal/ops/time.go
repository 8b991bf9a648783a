package ops

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/config"
)

// ReadTime reads a time as people write it, and gives it in the configured zone. The text "" gives
// the zero time. It takes no Perl snippet, so anybody's text is safe with it.
func (o *Ops) ReadTime(ctx context.Context, text string) (at, now time.Time, err error) {
	if text == "" {
		return at, now, nil
	}
	if calendar.IsSnippet(text) {
		return at, now, Refuse(Invalid, "a Perl snippet is no time here: write it plainly, as 2027-04-01 or 90d")
	}
	calendars, err := o.Calendars()
	if err != nil {
		return at, now, err
	}
	now, err = o.Store.Now(ctx)
	if err != nil {
		return at, now, err
	}
	when, err := calendars.When(text, now, "")
	if err != nil {
		return at, now, Refuse(Invalid, "%v", err)
	}
	return when.At.In(calendars.Zone()), now, nil
}

// FutureTime is ReadTime for a time that must lie ahead. Its refusal of another starts with what.
func (o *Ops) FutureTime(ctx context.Context, what, text string) (time.Time, error) {
	at, now, err := o.ReadTime(ctx, text)
	if err == nil && !at.IsZero() && !at.After(now) {
		err = Refuse(Invalid, "%s at %s, which has passed: give a later time, as 2027-04-01 or 90d", what, civil.Stamp(at))
	}
	return at, err
}

// PastTime is ReadTime for a filter, in which a bare duration such as 2h means that long ago.
func (o *Ops) PastTime(ctx context.Context, text string) (time.Time, error) {
	age, notDuration := config.ParseDurationWithUnit(text)
	if text == "" || notDuration != nil {
		at, _, err := o.ReadTime(ctx, text)
		return at, err
	}
	now, err := o.Store.Now(ctx)
	return now.Add(-age.Abs()), err
}
