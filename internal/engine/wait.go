package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// waker is what ends a wait.
type waker struct {
	// trigger is the kind of the wait's own trigger that ends it, if one does.
	trigger model.Kind
	text    string
	// subprocess is the one that ends it, if one does.
	subprocess string
}

func (w *wait) timed() bool { return !w.until.IsZero() }

func (t *turn) newWaitID() model.WaitID {
	t.lastWait++
	return t.lastWait
}

// beginWait puts s in a wait, and sets its timer if it has a time.
func (t *turn) beginWait(s *subprocess, w wait) {
	if w.id == 0 {
		w.id = t.newWaitID()
	}
	w.row, w.since = cmp.Or(w.row, w.id), t.now()
	if w.kind != model.WaitCommit {
		s.exclusive, s.used = false, 0
	}
	s.wait = w
	t.index(s)
	t.noteHunger(s)
	if w.timed() {
		t.setTimer(s)
	}
	label := cmp.Or(w.label, w.subject, listNames(w.names, len(w.names)))
	var awaited []string
	if w.kind == model.WaitJoin {
		for _, target := range w.targets {
			awaited = append(awaited, target.id)
		}
	}
	t.record(model.Entry{
		At: w.since, Kind: model.StepWait, Wait: w.kind, Subprocess: s.id, Others: awaited,
		Label: label, Text: t.describe(&s.wait), Line: s.task.Place().Line,
	})
}

// queue adds one of the engine's own triggers, due now unless it says otherwise.
func (t *turn) queue(tr model.Trigger) {
	if now := t.now(); tr.Due.Before(now) {
		tr.Due = now
	}
	t.size += recordSize
	t.out.Queued = append(t.out.Queued, tr)
}

// endWait takes s out of its wait, and withdraws what the store still holds
// for it. by is the kind of the wait's own trigger that ends it, if one does.
func (t *turn) endWait(s *subprocess, by model.Kind) {
	w := s.wait
	if w.kind == 0 {
		return
	}
	t.unindex(s)
	s.wait = wait{}

	var has model.Belongings
	unless := func(kind model.Kind, belongings model.Belongings) {
		if by != kind {
			has |= belongings
		}
	}
	if w.timed() {
		unless(model.KindTimer, model.HasTrigger)
	}
	switch w.kind {
	case model.WaitLock:
		unless(model.KindLock, model.HasTrigger)
	case model.WaitCheckpoint:
		if len(t.waiters[w.row]) == 0 {
			unless(model.KindResume, model.HasTrigger)
		}
	case model.WaitCommit:
		unless(model.KindResume, model.HasTrigger)
		if by == "" {
			t.freeUnseenLock(&w)
		}
		t.orphan(w.targets)
	case model.WaitCallback:
		has |= model.HasCommand | model.HasTrigger
	case model.WaitRun, model.WaitHTTP:
		has |= model.HasCommand
		unless(model.KindResult, model.HasTrigger)
	case model.WaitProcess:
		unless(model.KindResult, model.HasWatch|model.HasTrigger)
	case model.WaitTask:
		unless(model.KindAnswer, model.HasTask)
		put(&t.tasks, w.subject, false)
	}
	if has != 0 {
		t.out.Withdrawn = append(t.out.Withdrawn, model.Withdraw{Wait: w.row, Has: has})
	}
}

// wake ends the wait of s, whose built-in then gives result.
func (t *turn) wake(s *subprocess, by waker, result lang.Value) {
	t.endWait(s, by.trigger)
	t.record(model.Entry{Kind: model.StepWake, Subprocess: s.id, Text: by.text, Others: others(by.subprocess)})
	// One that was only paused keeps the result that it has yet to see.
	if result.Defined() {
		s.task.Resume(result)
	}
	t.enqueue(s)
}

// interrupt ends the wait of s with an exception.
func (t *turn) interrupt(s *subprocess, by waker, exception error) {
	t.wake(s, by, lang.Value{})
	s.task.Throw(exception)
}

// review wakes s if it needs no trigger to go on, and says whether it did.
func (t *turn) review(s *subprocess) bool {
	if t.reserved(s) {
		return false
	}
	switch next := t.wanted(s); {
	case !next.now:
		t.noteHunger(s)
		return false
	case s.wait.kind == model.WaitJoin:
		targets := s.wait.targets
		t.endWait(s, "")
		t.completeJoin(s, targets)
		t.enqueue(s)
	case s.wait.kind == model.WaitSelect:
		t.wake(s, waker{text: "subprocess ended", subprocess: next.ended.id}, selectSubprocess(next.ended))
	default:
		s.kept = removeAt(s.kept, t.nextKept(s))
		t.carryOn(s, cause{}, model.Token{}, waker{text: "wake-up"})
	}
	return true
}

// describe says for what a subprocess waits.
func (t *turn) describe(w *wait) string {
	var text string
	switch w.kind {
	case model.WaitSleep:
		text = "for a continue"
	case model.WaitTimer:
		text = "until " + t.engine.calendars.Format(w.until)
		if w.subject != "" {
			text += ", then for the lock " + w.subject
		}
		return text
	case model.WaitJoin:
		text = "for " + listPending(w)
	case model.WaitCheckpoint, model.WaitCommit:
		text = "for the commit"
	case model.WaitCallback:
		text = "for the answer of " + w.subject
	case model.WaitRun, model.WaitHTTP:
		text = "for " + w.subject
	case model.WaitLock, model.WaitProcess, model.WaitTask:
		text = "for the " + w.kind.String() + " " + w.subject
	case model.WaitMessage, model.WaitSelect:
		var choices []string
		if len(w.names) > 0 {
			choices = append(choices, "the message "+listNames(w.names, len(w.names)))
		}
		if w.pending > 0 {
			choices = append(choices, "the end of "+listPending(w))
		}
		text = "for " + cmp.Or(strings.Join(choices, " or "), "its time")
	}
	if w.timed() {
		text += " until " + t.engine.calendars.Format(w.until)
	}
	return text
}

// listed is how many names a description spells out.
const listed = 3

func listPending(w *wait) string {
	var ids []string
	for _, target := range w.targets {
		if target.alive() {
			if ids = append(ids, target.id); len(ids) == listed {
				break
			}
		}
	}
	return cmp.Or(listNames(ids, w.pending), "subprocesses that have ended")
}

func listNames(names []string, total int) string {
	text := strings.Join(names[:min(len(names), listed)], ", ")
	if total > listed {
		text += fmt.Sprintf(" and %d more", total-listed)
	}
	return text
}

// summary is one line on what the process waits for. A join says little, as its
// targets say more.
func (t *turn) summary() string {
	var parts, joins []string
	count := 0
	for _, s := range t.all {
		switch {
		case !s.alive() || s.runnable():
		case s.wait.kind == model.WaitJoin:
			if joins == nil {
				joins = []string{s.id + ": " + t.describe(&s.wait)}
			}
		default:
			if count++; count <= listed {
				parts = append(parts, s.id+": "+t.describe(&s.wait))
			}
		}
	}
	if count > listed {
		parts = append(parts, fmt.Sprintf("%d more", count-listed))
	} else if count == 0 {
		parts = joins
	}
	return oneLine(strings.Join(parts, "; "), maxLabel)
}
