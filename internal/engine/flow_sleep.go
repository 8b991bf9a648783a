package engine

import (
	"errors"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var sleepFunctions = []flowFunction{
	{"flow_sleep()", "Waits for a continue or a wake-up.", flowSleep, waits},
	{"flow_wakeup_subprocess(id)", "Wakes a subprocess, as a continue does.", flowWakeup, 0},
	{"flow_sleep_until(time, lock_id?, label?, calendar:)", "Waits until a time, and gives 1, or 0 if a continue came first.", flowSleepUntil, waits},
	{"flow_time(time, from:, calendar:)", "Gives the instant that a time means, as text.", flowTime, needsNoSubprocess | storesNoArgument},
	{"flow_get_current_time()", "Gives the present time as YYYY/MM/DD HH:MM:SS.", flowGetCurrentTime, needsNoSubprocess},
}

// lastInstant is the latest that both databases can hold. West of Greenwich, the
// end of the year 9999 is later.
var lastInstant = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)

func flowSleep(c call) (lang.Value, error) {
	v, err := c.wait(wait{kind: model.WaitSleep})
	c.t.review(c.self)
	return v, err
}

func flowWakeup(c call) (lang.Value, error) {
	target, err := c.subprocess(c.Arg(0))
	if err == nil {
		c.wakeUp(target)
	}
	return undef, err
}

func (c call) wakeUp(target *subprocess) {
	t := c.t
	t.size += recordSize
	switch {
	case !target.alive():
		t.out.Unused = append(t.out.Unused, target.id)
	case !t.deaf(target.id) && !t.awaitsRepair(target) && t.takesContinue(target, -1):
		t.carryOn(target, cause{}, model.Token{}, waker{text: "wake-up", subprocess: c.self.id})
	default:
		target.kept = append(target.kept, keptContinue{})
	}
}

// takesContinue says whether a continue ends the wait of s. at is its place
// among those kept, or -1 for a new one.
func (t *turn) takesContinue(s *subprocess, at int) bool {
	switch s.wait.kind {
	case model.WaitSleep:
		return t.nextKept(s) == at
	case model.WaitTimer:
		return at < 0 && s.wait.subject == ""
	case model.WaitCallback:
		return at < 0
	}
	return false
}

// carryOn ends a wait with a continue or a wake-up.
func (t *turn) carryOn(s *subprocess, why cause, token model.Token, by waker) {
	result := undef
	switch w := &s.wait; w.kind {
	case model.WaitTimer:
		result = lang.Int(0)
	case model.WaitCallback:
		if token.Wait != w.id {
			token = model.Token{Process: t.in.Process.Key, Wait: w.id}
		}
		t.out.Answered = append(t.out.Answered, token)
	}
	s.cause = why
	t.wake(s, by, result)
	t.closeIncidents(s.id, "a "+by.text+" ended the wait")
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
	return c.wait(wait{kind: model.WaitTimer, until: until, subject: lock, label: label(c.Arg(2))})
}

func (t *turn) setTimer(s *subprocess) {
	timer := model.Trigger{Kind: model.KindTimer, Subprocess: s.id, Wait: s.wait.id, Due: s.wait.until}
	if timer.Due.After(lastInstant) {
		timer.Due = lastInstant
	}
	if s.wait.kind == model.WaitTimer {
		timer.Lock = s.wait.subject
	}
	t.queue(timer)
}

func (t *turn) applyTimer(tr *model.Trigger, s *subprocess) {
	if !retried(tr) && t.hunger(s) != 0 {
		// An unread message beats the timeout. The timer goes behind it, in case
		// another subprocess takes the message.
		t.settle(tr.ID, model.Dropped)
		t.setTimer(s)
		return
	}
	t.consume(tr, s)
	if !retried(tr) && t.review(s) {
		return
	}
	s.cause = t.causeOf(tr)
	timeout := waker{trigger: tr.Kind, text: "timeout"}
	switch s.wait.kind {
	case model.WaitTimer:
		t.wake(s, waker{trigger: tr.Kind, text: "timer"}, lang.Int(1))
	case model.WaitSelect:
		t.wake(s, timeout, selection("timeout", undef, undef))
	default:
		t.interrupt(s, timeout, lang.Throw(timeoutClass, "waited in vain "+t.inWords(&s.wait)))
	}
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
	calendar, err := text("calendar", c.Option("calendar"))
	if err != nil {
		return time.Time{}, err
	}
	result, err := c.t.engine.calendars.When(when, now, calendar)
	for _, warning := range result.Warnings {
		c.t.note(c.t.runningID(), c.Place().String()+": warning: "+warning)
	}
	return result.At, err
}

// dueTime reads the time of a wait. It is never the zero time, which means none.
func (c call) dueTime(v lang.Value) (time.Time, error) {
	at, err := c.instant(v, c.t.now())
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
	from := c.t.now()
	if v := c.Option("from"); v.Defined() {
		var err error
		if from, err = c.instant(v, from); err != nil {
			return undef, err
		}
	}
	at, err := c.instant(c.Arg(0), from)
	if err != nil {
		return undef, err
	}
	return lang.Text(c.t.engine.calendars.Format(at)), nil
}

func flowGetCurrentTime(c call) (lang.Value, error) {
	return lang.Text(c.t.engine.calendars.Format(c.t.now())), nil
}
