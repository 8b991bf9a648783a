package flowlib

import (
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
	target := c.subprocess(c.Arg(0))
	if c.err == nil {
		c.p.Waits.WakeUp(target, c.self)
	}
	return undef, c.err
}

func flowSleepUntil(c call) (lang.Value, error) {
	when, err := c.Reveal(c.Arg(0))
	c.fail(err)
	until := c.dueTime(when)
	lock := c.optionalID("lock id", c.Arg(1))
	if c.err != nil {
		return undef, c.err
	}
	return c.wait(state.Wait{Kind: model.WaitTimer, Until: until, Subject: lock, Label: label(c.Arg(2))})
}

// instant reads a time, under the calendar that the call names.
func (c call) instant(v lang.Value, now time.Time) time.Time {
	when := c.text("time", v)
	if when == "" {
		c.failf(`the time is empty: give one such as "+3 business days" or "2027/04/01 09:00:00"`)
	}
	name := c.text("calendar", c.Option("calendar"))
	if c.err != nil {
		return time.Time{}
	}
	result, err := c.p.Calendars.When(when, now, name)
	c.fail(err)
	for _, warning := range result.Warnings {
		c.p.Out.Note(c.p.Subprocesses.RunningID(), c.Place().String()+": warning: "+warning)
	}
	return result.At
}

// dueTime reads the time of a wait. It is never the zero time, which means none.
func (c call) dueTime(v lang.Value) time.Time {
	at := c.instant(v, c.p.Out.Now())
	if at.Before(model.First) {
		return model.First
	}
	return at
}

// until reads the option of that name, or gives the zero time.
func (c call) until() time.Time {
	if v := c.Option("until"); v.Defined() {
		return c.dueTime(v)
	}
	return time.Time{}
}

func flowTime(c call) (lang.Value, error) {
	from := c.p.Out.Now()
	if v := c.Option("from"); v.Defined() {
		from = c.instant(v, from)
	}
	at := c.instant(c.Arg(0), from)
	if c.err != nil {
		return undef, c.err
	}
	return lang.Text(c.p.Calendars.Format(at)), nil
}

func flowGetCurrentTime(c call) (lang.Value, error) {
	return lang.Text(c.p.Calendars.Format(c.p.Out.Now())), nil
}
