package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/waits"
	"github.com/bose-workflow/bose/lang"
)

// applier knows what each kind of trigger does to a process.
type applier struct {
	process   *Process
	triggers  *triggers
	incidents *incidents
	kept      *keptTriggers
}

func (a *applier) apply(tr *model.Trigger) error {
	switch {
	case tr.Mark == model.MarkDiscard:
		a.discard(tr)
	case tr.Kind == model.KindCancel:
		a.cancel(tr)
	case tr.Kind == model.KindStart:
		a.triggers.reject(tr.ID, "the process id %q is in use", a.process.ID)
	case a.process.Machine == nil:
		a.triggers.settle(tr.ID, model.Held)
	case tr.Kind == model.KindContinue:
		a.continueSubprocess(tr)
	case tr.Kind == model.KindRequest:
		return a.request(tr)
	case tr.Kind == model.KindMessage:
		return a.message(tr)
	case tr.Kind == model.KindAnswer || tr.Kind.Own():
		return a.endWait(tr)
	default:
		a.triggers.reject(tr.ID, "this version of BOSE knows no trigger of the kind %q", tr.Kind)
	}
	return nil
}

// start makes main, on a new machine.
func (a *applier) start(tr *model.Trigger) {
	p := a.process
	s := p.Subprocesses.Spawn(model.MainSubprocess, nil, p.Machine.Start(model.MainSubprocess))
	s.Cause = a.triggers.causeOf(tr)
	p.Out.Record(model.Entry{Kind: model.StepStart, Subprocess: s.ID, Label: p.Script})
	// Triggers that came early were held back, and go before those due now.
	if a.triggers.in.Process.Turn > 0 || len(p.Out.Settled) > 0 {
		a.triggers.releaseHeld()
	}
	p.Waits.Accept(tr, s)
	p.Subprocesses.Ready(s)
}

func (a *applier) request(tr *model.Trigger) error {
	p := a.process
	task, err := p.Machine.Eval(tr.Code)
	if err != nil {
		return fmt.Errorf("the request's code does not compile: %w", err)
	}
	s := p.Subprocesses.Spawn(p.State.UnusedID(model.RequestSubprocess(tr.ID)), nil, task)
	s.Cause = a.triggers.causeOf(tr)
	s.Cause.Code = "" // it is already running
	s.Request, s.InRequest, s.RequestLock, s.RequestDelay = tr.ID, true, tr.Lock, s.Cause.Delay
	p.State.RequestDelay = s.RequestDelay
	p.Out.Record(model.Entry{Kind: model.StepRequest, Subprocess: s.ID, Text: draft.OneLine(tr.Code, draft.MaxLabel)})
	p.Waits.Accept(tr, s)
	a.triggers.step.Target = "" // a failure leaves no subprocess to freeze
	p.Subprocesses.Ready(s)
	return nil
}

func (a *applier) continueSubprocess(tr *model.Trigger) {
	p := a.process
	a.triggers.step.Target = tr.Subprocess
	s := p.State.Find(tr.Subprocess)
	at := s.KeptAt(tr.ID)
	switch {
	case at < 0 && a.stale(tr, s):
		a.triggers.settle(tr.ID, model.Dropped)
		p.Out.Note(tr.Subprocess, fmt.Sprintf("dropped a %s with a stale token: its command's wait is over, or another launch answered it",
			describeTrigger(tr)))
	case a.incidents.holdsContinues(tr.Subprocess):
		a.triggers.settle(tr.ID, model.Held)
	case s == nil && isItemID(&p.State, tr.Subprocess):
		a.triggers.reject(tr.ID, "the item %q has ended, or has not begun", tr.Subprocess)
	case s == nil && !isRequestID(tr.Subprocess):
		a.incidents.refuse(p.State.NotFound(draft.Label(tr.Subprocess)))
	case s == nil || !s.Alive():
		a.triggers.reject(tr.ID, "the subprocess %q has ended", tr.Subprocess)
	case p.Waits.takesContinue(s, at), at < 0 && retried(tr) && s.Wait.Kind == model.WaitSleep:
		p.Waits.Accept(tr, s)
		if at >= 0 {
			s.DropKept(at)
			a.triggers.keptApplied++
		}
		p.Waits.continueWith(s, a.triggers.causeOf(tr), tr.Token, Waker{Text: "continue"})
	default:
		a.triggers.settle(tr.ID, model.Kept)
		if at >= 0 {
			s.Kept[at].Revived = false
		} else {
			s.Kept = append(s.Kept, state.KeptContinue{Trigger: tr.ID, Locks: tr.Lock != ""})
		}
	}
}

// isRequestID says whether id has the form of a request's, which is forgotten at its end.
func isRequestID(id string) bool {
	digits, ok := strings.CutPrefix(id, strings.TrimSuffix(model.RequestSubprocess(0), "0"))
	return ok && digits != "" && strings.Trim(digits, "0123456789") == ""
}

// stale says whether a continue comes from a command whose answer is no longer wanted.
func (a *applier) stale(tr *model.Trigger, s *state.Subprocess) bool {
	token := tr.Token
	switch {
	case token == model.Token{}:
		return false
	case token.Process != a.triggers.in.Process.Key:
		return true
	case s != nil && s.Alive() && s.Wait.Kind == model.WaitCallback && s.Wait.ID == token.Wait:
		return false
	}
	return tr.AnsweredBy != token.Launch && !slices.Contains(a.process.Out.Answered, token)
}

func (a *applier) message(tr *model.Trigger) error {
	st := &a.process.State
	if a.incidents.holdsMessages(tr.Name) {
		a.triggers.settle(tr.ID, model.Held)
		return nil
	}
	wasKept := st.Mail.Has(tr)
	if !wasKept {
		arrived := st.Tick()
		if retried(tr) {
			arrived = 0
		}
		st.Mail.Add(tr, arrived)
	}
	for s := range st.Receivers(tr.Name) {
		if st.Mail.Unread(tr.Name)[0].Trigger != tr.ID { // an older one goes first
			break
		}
		if a.kept.takenBy(s) == tr.ID {
			if wasKept {
				a.triggers.keptApplied++
			}
			return a.deliver(tr, s)
		}
	}
	a.triggers.settle(tr.ID, model.Kept)
	return nil
}

func (a *applier) deliver(tr *model.Trigger, s *state.Subprocess) error {
	p := a.process
	p.Waits.Accept(tr, s)
	p.State.ForgetKept(tr)
	result, err := ParseData(tr.Data)
	if err != nil {
		return err
	}
	if wrap := p.Waits.rules[s.Wait.Kind].OnMessage; wrap != nil {
		result = wrap(tr.Name, result)
	}
	p.Waits.Wake(s, Waker{Text: "message " + tr.Name}, result)
	return nil
}

// waiterOf gives the subprocess whose wait tr is for, or nil if that is over.
func (a *applier) waiterOf(tr *model.Trigger) *state.Subprocess {
	waiters := a.process.State.Waiters(tr.Wait)
	if len(waiters) == 0 {
		return nil
	}
	if member := a.process.State.Find(a.triggers.step.Member); member != nil {
		return member
	}
	return waiters[0]
}

// endWait applies a trigger that names a wait.
func (a *applier) endWait(tr *model.Trigger) error {
	p, s := a.process, a.waiterOf(tr)
	switch {
	case s == nil && tr.Kind == model.KindAnswer:
		a.triggers.reject(tr.ID, "the task was withdrawn before its answer was applied")
		return nil
	case s == nil:
		a.triggers.settle(tr.ID, model.Dropped)
		return nil
	case a.incidents.frozen(s.ID):
		a.triggers.settle(tr.ID, model.Held)
		return nil
	}
	a.triggers.step.Target = s.ID
	w, rules := &s.Wait, p.Waits.rules[s.Wait.Kind]
	needsLock := tr.Kind == model.KindLock || tr.Kind == model.KindTimer && w.Kind == model.WaitTimer && w.Subject != ""
	switch {
	case needsLock && tr.Grant == 0:
		// A discard freed its lock, and a retry has taken the discard back. It queues for the lock again.
		a.triggers.settle(tr.ID, model.Dropped)
		p.Out.Queue(model.Trigger{Kind: tr.Kind, Subprocess: s.ID, Wait: tr.Wait, Lock: w.Subject, Slots: tr.Slots})
	case tr.Kind == model.KindTimer:
		a.timer(tr, s)
	case tr.Kind == rules.Trigger:
		return rules.OnTrigger(p, tr, s)
	case tr.Kind == model.KindResume:
		p.Waits.Accept(tr, s)
		p.Waits.Review(s)
	default:
		a.triggers.reject(tr.ID, "a trigger of the kind %s cannot end a wait of the kind %s", tr.Kind, w.Kind)
	}
	return nil
}

func (a *applier) timer(tr *model.Trigger, s *state.Subprocess) {
	p := a.process
	if !retried(tr) && a.kept.takenBy(s) != 0 {
		// An unread message beats the timeout. The timer goes behind it, in case
		// another subprocess takes the message.
		a.triggers.settle(tr.ID, model.Dropped)
		p.Waits.setTimer(s)
		return
	}
	p.Waits.Accept(tr, s)
	if !retried(tr) && p.Waits.Review(s) {
		return
	}
	s.Cause = a.triggers.causeOf(tr)
	if onTime := p.Waits.rules[s.Wait.Kind].OnTime; onTime != nil {
		onTime(p, tr, s)
		return
	}
	described := s.Wait.Describe()
	described.Until = described.Until.In(p.Calendars.Zone())
	p.Waits.Throw(s, By(tr, "timeout"), lang.Throw(TimeoutEx, "waited in vain "+waits.English.Wait(described)))
}

func (a *applier) cancel(tr *model.Trigger) {
	p := a.process
	a.triggers.settle(tr.ID, model.Applied)
	if p.State.Cancelling {
		p.Out.Note("", "the process is already being cancelled, and its handlers go on: bose cancel --force ends it at once")
		return
	}
	p.Out.Note("", "cancelling the process")
	p.State.Cancelling, p.Out.CloseBefore = true, tr.ID
	p.State.Mail.DropBefore(tr.ID)
	for _, s := range p.State.All() {
		if s.Alive() {
			s.Kept = slices.DeleteFunc(s.Kept, func(k state.KeptContinue) bool { return k.Trigger < tr.ID })
			p.Subprocesses.Cancel(s, "")
		}
	}
	for _, id := range slices.Sorted(maps.Keys(a.incidents.bySubprocess)) {
		a.incidents.close(id, "the process was cancelled")
	}
}

// discard drops a failed trigger for an operator. A subprocess that nothing
// else would wake learns of it by a DiscardEx.
func (a *applier) discard(tr *model.Trigger) {
	p := a.process
	a.triggers.settle(tr.ID, model.Dropped)
	p.Out.Note(tr.Subprocess, "discarded "+describeTrigger(tr))
	p.State.ForgetKept(tr)
	if awaitsReply(tr) {
		p.Out.ReplyError(tr.ID, "an operator discarded it")
	}
	if tr.Kind == model.KindStart && p.Machine == nil {
		p.State.Cancelling = true
	}
	s := a.waiterOf(tr)
	if s == nil || !tr.Kind.Own() && tr.Kind != model.KindAnswer {
		return
	}
	a.triggers.step.Target = s.ID
	switch s.Wait.Kind {
	case model.WaitCheckpoint:
		splitCheckpoints(&p.State, &p.Out, tr, s.ID)
	case model.WaitCommit:
		p.Locks.freeUnseen(&s.Wait)
	}
	if s.StandIn {
		p.Waits.Wake(s, By(tr, "discarded"), lang.Value{})
		return
	}
	p.Waits.Throw(s, By(tr, "discarded"), lang.Throw(DiscardEx, fmt.Sprintf("an operator discarded the %s that this wait needed", tr.Kind)))
}
