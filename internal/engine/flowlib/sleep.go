package flowlib

import (
	"errors"
	"time"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var sleepFamily = family{
	functions: []function{
		{"flow_sleep(label:)", "Waits for a continue or a wake-up.", flowSleep, waits},
		{"flow_wakeup_subprocess(id)", "Wakes a subprocess, as a continue does.", flowWakeup, 0},
		{"flow_sleep_until(time, lock_id?, label?, calendar:, label:)", "Waits until a time, and gives 1, or 0 if a continue came first.", flowSleepUntil, waits},
		{"flow_time(time, from:, calendar:)", "Gives the instant that a time means, as text.", flowTime, needsNoSubprocess | storesNoArgument},
		{"flow_get_current_time()", "Gives the present time as YYYY/MM/DD HH:MM:SS.", flowGetCurrentTime, needsNoSubprocess},
	},
	waits: scheduler.Rules{
		model.WaitTimer: {OnTime: func(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) {
			p.Waits.Wake(s, scheduler.By(tr, "timer"), lang.Int(1))
		}},
	},
}

func flowSleep(c call) (lang.Value, error) {
	v, err := c.wait(state.Wait{Kind: model.WaitSleep})
	c.p.Waits.Review(c.self)
	return v, err
}

func flowWakeup(c call) (lang.Value, error) {
	target, err := c.subprocess(c.Arg(0))
	if err == nil {
		c.p.Waits.WakeUp(target, c.self)
	}
	return undef, err
}

func flowSleepUntil(c call) (lang.Value, error) {
	when, err := c.Reveal(c.Arg(0))
	if err != nil {
		return undef, err
	}
	until, err := c.dueTime(when)
	if err != nil {
		return undef, err
	}
	lock, err := optionalID("lock id", c.Arg(1))
	if err != nil {
		return undef, err
	}
	return c.wait(state.Wait{Kind: model.WaitTimer, Until: until, Subject: lock, Label: label(c.Arg(2))})
}

// instant reads a time, under the calendar that the call names.
func (c call) instant(v lang.Value, now time.Time) (time.Time, error) {
	when, err := text("time", v)
	if err != nil {
		return time.Time{}, err
	}
	if when == "" {
		return time.Time{}, errors.New(`the time is empty: give one such as "+3 business days" or "2027/04/01 09:00:00"`)
	}
	name, err := text("calendar", c.Option("calendar"))
	if err != nil {
		return time.Time{}, err
	}
	result, err := c.p.Calendars.When(when, now, name)
	for _, warning := range result.Warnings {
		c.p.Out.Note(c.p.Subprocesses.RunningID(), c.Place().String()+": warning: "+warning)
	}
	return result.At, err
}

// dueTime reads the time of a wait. It is never the zero time, which means none.
func (c call) dueTime(v lang.Value) (time.Time, error) {
	at, err := c.instant(v, c.p.Out.Now())
	if at.Before(model.First) {
		at = model.First
	}
	return at, err
}

// until reads the option of that name, or gives the zero time.
func (c call) until() (time.Time, error) {
	if v := c.Option("until"); v.Defined() {
		return c.dueTime(v)
	}
	return time.Time{}, nil
}

func flowTime(c call) (lang.Value, error) {
	from := c.p.Out.Now()
	if v := c.Option("from"); v.Defined() {
		var err error
		from, err = c.instant(v, from)
		if err != nil {
			return undef, err
		}
	}
	at, err := c.instant(c.Arg(0), from)
	if err != nil {
		return undef, err
	}
	return lang.Text(c.p.Calendars.Format(at)), nil
}

func flowGetCurrentTime(c call) (lang.Value, error) {
	return lang.Text(c.p.Calendars.Format(c.p.Out.Now())), nil
}
