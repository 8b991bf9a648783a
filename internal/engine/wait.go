package engine

import (
	"cmp"

	"github.com/bose-workflow/bose/internal/model"
	wording "github.com/bose-workflow/bose/internal/waits"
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
	described := describe(&s.wait)
	label := cmp.Or(w.label, w.subject, wording.English.Names(described.Messages))
	var awaited []string
	if w.kind == model.WaitJoin {
		for _, target := range w.targets {
			awaited = append(awaited, target.id)
		}
	}
	t.record(model.Entry{
		At: w.since, Kind: model.StepWait, Wait: w.kind, Subprocess: s.id, Others: awaited,
		Label: label, For: &described, Line: s.task.Place().Line,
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
	if result.Defined() || result.IsNull() {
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

// listed is how many names, and how many waits, a description spells out.
const listed = 3

// describe says for what a subprocess waits.
func describe(w *wait) model.Wait {
	described := model.Wait{Kind: w.kind, Subject: w.subject, Until: w.until}
	if len(w.names) > 0 {
		described.Messages = model.Names{First: w.names[:min(len(w.names), listed)], More: max(0, len(w.names)-listed)}
	}
	ends := &described.Ends
	for _, target := range w.targets {
		if len(ends.First) == min(w.pending, listed) {
			break
		}
		if target.alive() {
			ends.First = append(ends.First, target.id)
		}
	}
	ends.More = max(0, w.pending-listed)
	return described
}

// inWords describes a wait for a message of the engine's own.
func (t *turn) inWords(w *wait) string {
	described := describe(w)
	described.Until = described.Until.In(t.engine.calendars.Zone())
	return wording.English.Wait(described)
}

// summary says what the process waits for. A join is left out unless nothing else
// waits, as its targets say more.
func (t *turn) summary() (waiting model.Waiting) {
	var firstJoin *subprocess
	for _, s := range t.all {
		switch {
		case !s.alive() || s.runnable():
		case s.wait.kind == model.WaitJoin:
			firstJoin = cmp.Or(firstJoin, s)
		case len(waiting.Waits) < listed:
			waiting.Waits = append(waiting.Waits, placedWait(s))
		default:
			waiting.More++
		}
	}
	if len(waiting.Waits) == 0 && firstJoin != nil {
		waiting.Waits = append(waiting.Waits, placedWait(firstJoin))
	}
	return waiting
}

// placedWait describes the wait of s, with who waits and where.
func placedWait(s *subprocess) model.Wait {
	w, place := describe(&s.wait), s.task.Place()
	w.Subject = oneLine(w.Subject, maxLabel)
	w.Subprocess, w.File, w.Line, w.Cancelled = s.id, place.File, place.Line, s.cancelled
	return w
}
