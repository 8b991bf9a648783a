package scheduler

import (
	"cmp"
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/waits"
	"github.com/bose-workflow/bose/lang"
)

// Waits begins and ends the waits of subprocesses.
type Waits struct {
	process   *Process
	rules     Rules
	triggers  *triggers
	incidents *incidents
	kept      *keptTriggers
	queue     *runQueue

	checkpoint *model.Wait
}

// Waker is what ends a wait.
type Waker struct {
	// Trigger is the kind of the wait's own trigger that ends it, if one does.
	Trigger model.Kind
	Text    string // for the log
	// Subprocess is the one that ends it, if one does.
	Subprocess string
}

// By is the Waker for a wait's own trigger.
func By(tr *model.Trigger, text string) Waker { return Waker{Trigger: tr.Kind, Text: text} }

// lastInstant is the latest time that both databases can hold. West of Greenwich,
// the end of the year 9999 is later.
var lastInstant = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)

// Storable gives t, or the latest time that the store can hold.
func Storable(t time.Time) time.Time {
	if t.After(lastInstant) {
		return lastInstant
	}
	return t
}

// Begin puts s in a wait, and sets its timer if it has a time. A wait without an ID gets a new one.
func (ws *Waits) Begin(s *state.Subprocess, w state.Wait) {
	p := ws.process
	if w.ID == 0 {
		w.ID = p.State.NewWaitID()
	}
	w.Row, w.Since = cmp.Or(w.Row, w.ID), p.Out.Now()
	if w.Kind != model.WaitCommit {
		s.Exclusive, s.Used = false, 0
	}
	p.State.SetWait(s, w)
	ws.kept.noteTaker(s)
	if w.Timed() {
		ws.setTimer(s)
	}
	described := ws.describe(&s.Wait)
	var awaited []string
	if w.Kind == model.WaitJoin {
		for _, target := range w.Targets {
			awaited = append(awaited, target.ID)
		}
	}
	p.Out.Record(model.Entry{
		At: w.Since, Kind: model.StepWait, Wait: w.Kind, Subprocess: s.ID, Others: awaited,
		Label: cmp.Or(w.Label, w.Subject, waits.English.Names(described.Messages)), For: described, Line: s.Task.Place().Line,
	})
}

// describe gives a wait as the log has it. Checkpoints come by the thousand and are all alike, so they share one description.
func (ws *Waits) describe(w *state.Wait) *model.Wait {
	if w.Kind != model.WaitCheckpoint {
		return new(w.Describe())
	}
	if ws.checkpoint == nil {
		ws.checkpoint = new(w.Describe())
	}
	return ws.checkpoint
}

func (ws *Waits) setTimer(s *state.Subprocess) {
	timer := model.Trigger{Kind: model.KindTimer, Subprocess: s.ID, Wait: s.Wait.ID, Due: Storable(s.Wait.Until)}
	if s.Wait.Kind == model.WaitTimer {
		timer.Lock = s.Wait.Subject
	}
	ws.process.Out.Queue(timer)
}

// Accept settles tr as applied to s, which takes its lock.
func (ws *Waits) Accept(tr *model.Trigger, s *state.Subprocess) {
	ws.triggers.step.Target = s.ID
	ws.triggers.settle(tr.ID, model.Applied)
	ws.process.Locks.takeFrom(tr, s)
	if tr.Kind.Own() && tr.Code != "" {
		// This is bose retry --code, for a script that reads its code only after a commit or a result.
		s.Cause.Code = tr.Code
	}
}

// Refuse makes an incident of the trigger that is being applied, which must have changed nothing.
func (ws *Waits) Refuse(err error) { ws.incidents.refuse(err) }

// End takes s out of its wait, and withdraws what the store still holds for it.
// by is as in [Waker]. Most callers want Wake or Throw, which also let s run.
func (ws *Waits) End(s *state.Subprocess, by model.Kind) {
	p, w := ws.process, s.Wait
	if w.Kind == 0 {
		return
	}
	if w.Kind == model.WaitCommit {
		ws.incidents.of(s.ID) // OnEnd looks for a failed answer among the incidents that were read
	}
	p.State.ClearWait(s)
	rules := ws.rules[w.Kind]
	rows := rules.LastingRows
	if by != rules.Trigger && len(p.State.Waiters(w.Row)) == 0 {
		rows |= rules.Rows
	}
	if by != model.KindTimer && w.Timed() {
		rows |= model.HasTrigger
	}
	if rules.OnEnd != nil {
		rules.OnEnd(p, w, by)
	}
	if rows != 0 {
		p.Out.Withdrawn = append(p.Out.Withdrawn, model.Withdraw{Wait: w.Row, Has: rows})
	}
}

// Wake ends the wait of s, whose built-in then gives result.
func (ws *Waits) Wake(s *state.Subprocess, by Waker, result lang.Value) {
	ws.End(s, by.Trigger)
	ws.process.Out.Record(model.Entry{Kind: model.StepWake, Subprocess: s.ID, Text: by.Text, Others: others(by.Subprocess)})
	// A subprocess that was only paused keeps the result that it has yet to see.
	if result.Defined() || result.IsNull() {
		s.Task.Resume(result)
	}
	ws.queue.add(s)
}

// Throw ends the wait of s with an exception.
func (ws *Waits) Throw(s *state.Subprocess, by Waker, exception error) {
	ws.Wake(s, by, lang.Value{})
	s.Task.Throw(exception)
}

// Review wakes s if it needs no trigger to go on, and says whether it did.
func (ws *Waits) Review(s *state.Subprocess) bool {
	if ws.incidents.reserved(s) {
		return false
	}
	switch next := ws.kept.wanted(s); {
	case !next.now:
		ws.kept.noteTaker(s)
		return false
	case s.Wait.Kind == model.WaitSleep:
		s.DropKept(ws.kept.nextContinue(s))
		ws.continueWith(s, state.Cause{}, model.Token{}, Waker{Text: "wake-up"})
	default:
		ws.rules[s.Wait.Kind].OnTargets(ws.process, s, next.ended)
	}
	return true
}

// FirstEnded gives the subprocess that would win a select at once, or nil.
func (ws *Waits) FirstEnded(w *state.Wait) *state.Subprocess { return ws.kept.oldest(w).ended }

// WakeUp wakes target as a continue does, or keeps that for its next flow_sleep.
func (ws *Waits) WakeUp(target, by *state.Subprocess) {
	out := &ws.process.Out
	out.Size += draft.RecordSize
	switch {
	case !target.Alive():
		out.Unused = append(out.Unused, target.ID)
	case !ws.incidents.holdsContinues(target.ID) && !ws.triggers.awaitsRepair(target.ID) && ws.takesContinue(target, -1):
		ws.continueWith(target, state.Cause{}, model.Token{}, Waker{Text: "wake-up", Subprocess: by.ID})
	default:
		target.Kept = append(target.Kept, state.KeptContinue{})
	}
}

// takesContinue says whether a continue ends the wait of s. at is its place
// among those kept, or -1 for a new one.
func (ws *Waits) takesContinue(s *state.Subprocess, at int) bool {
	switch s.Wait.Kind {
	case model.WaitSleep:
		return ws.kept.nextContinue(s) == at
	case model.WaitTimer:
		return at < 0 && s.Wait.Subject == ""
	case model.WaitCallback:
		return at < 0
	}
	return false
}

// continueWith ends a wait with a continue or a wake-up.
func (ws *Waits) continueWith(s *state.Subprocess, cause state.Cause, token model.Token, by Waker) {
	var result lang.Value
	switch w := &s.Wait; w.Kind {
	case model.WaitTimer:
		result = lang.Int(0)
	case model.WaitCallback:
		if token.Wait != w.ID {
			token = model.Token{Process: ws.triggers.in.Process.Key, Wait: w.ID}
		}
		ws.process.Out.Answered = append(ws.process.Out.Answered, token)
	}
	s.Cause = cause
	ws.Wake(s, by, result)
	ws.incidents.close(s.ID, "a "+by.Text+" ended the wait")
}

func others(id string) []string {
	if id == "" {
		return nil
	}
	return []string{id}
}
