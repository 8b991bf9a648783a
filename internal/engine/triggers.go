package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang"
)

// apply settles a trigger, and makes runnable whatever it wakes.
func (t *turn) apply(tr *model.Trigger) error {
	if tr != t.shared {
		t.leaveSharedResume()
	}
	switch {
	case tr.Mark == model.MarkDiscard:
		t.discard(tr)
	case tr.Kind == model.KindUpgrade:
		return t.applyUpgrade(tr)
	case tr.Kind == model.KindCancel:
		t.applyCancel(tr)
	case tr.Kind == model.KindStart:
		return t.applyStart(tr)
	case t.machine == nil:
		t.settle(tr.ID, model.Held)
	case tr.Kind == model.KindContinue:
		t.applyContinue(tr)
	case tr.Kind == model.KindRequest:
		return t.applyRequest(tr)
	case tr.Kind == model.KindMessage:
		return t.applyMessage(tr)
	case tr.Kind == model.KindAnswer || tr.Kind.Own():
		return t.applyToWait(tr)
	default:
		t.reject(tr.ID, "this version of BOSE knows no trigger of the kind %q", tr.Kind)
	}
	return nil
}

// consume settles tr as applied to s, which takes its lock.
func (t *turn) consume(tr *model.Trigger, s *subprocess) {
	t.step.target = s.id
	t.settle(tr.ID, model.Applied)
	t.takeLockOf(tr, s)
	if tr.Kind.Own() && tr.Code != "" {
		// bose retry --code, for a script that reads its code only after a commit or a result.
		s.cause.code = tr.Code
	}
}

func (t *turn) causeOf(tr *model.Trigger) cause {
	// Whole seconds are taken apart, as a Duration spans only 292 years.
	now := t.now()
	delay := now.Unix() - tr.Due.Unix()
	if now.Nanosecond() < tr.Due.Nanosecond() {
		delay--
	}
	return cause{code: tr.Code, data: tr.Data, delay: max(delay, 0)}
}

func (t *turn) applyStart(tr *model.Trigger) error {
	if t.machine != nil {
		t.reject(tr.ID, "the process id %q is in use", t.in.Process.ID)
		return nil
	}
	t.step.target = model.MainSubprocess
	program, err := t.program(int64(t.version()))
	if err != nil {
		return err
	}
	t.machine = lang.NewMachine(program, int64(t.version()), t.machineConfig())
	s := t.spawn(model.MainSubprocess, nil, t.machine.Start(model.MainSubprocess))
	s.cause = t.causeOf(tr)
	t.record(model.Entry{Kind: model.StepStart, Subprocess: s.id, Label: t.in.Process.Script})
	// Triggers that came early were held back, and go before those due now.
	if t.in.Process.Turn > 0 || len(t.out.Settled) > 0 {
		t.stop, t.thawed = true, true
	}
	t.consume(tr, s)
	t.enqueue(s)
	return nil
}

func (t *turn) applyRequest(tr *model.Trigger) error {
	task, err := t.machine.Eval(tr.Code)
	if err != nil {
		return fmt.Errorf("the request's code does not compile: %w", err)
	}
	id := model.RequestSubprocess(tr.ID)
	for t.subs[id] != nil {
		id += "+"
	}
	s := t.spawn(id, nil, task)
	s.cause = t.causeOf(tr)
	s.cause.code = "" // it is already running
	s.request, s.inRequest, s.requestLock, s.requestDelay = tr.ID, true, tr.Lock, s.cause.delay
	t.requestDelay = s.requestDelay
	t.record(model.Entry{Kind: model.StepRequest, Subprocess: id, Text: oneLine(tr.Code, maxLabel)})
	t.consume(tr, s)
	t.step.target = "" // a failure leaves no subprocess to freeze
	t.enqueue(s)
	return nil
}

func awaitsReply(tr *model.Trigger) bool {
	return tr.Kind == model.KindRequest || tr.Kind == model.KindUpgrade
}

func (t *turn) replyError(event model.EventID, why string) {
	t.out.Replies = append(t.out.Replies, model.Reply{Event: event, Error: oneLine(why, maxCause)})
}

func (t *turn) applyContinue(tr *model.Trigger) {
	s := t.subs[tr.Subprocess]
	t.step.target = tr.Subprocess
	at := s.keptAt(tr.ID)
	switch {
	case at < 0 && t.stale(tr, s):
		t.settle(tr.ID, model.Dropped)
		t.note(tr.Subprocess, fmt.Sprintf("dropped a %s with a stale token: its command's wait is over, or another launch answered it",
			describeTrigger(tr)))
	case t.deaf(tr.Subprocess):
		t.settle(tr.ID, model.Held)
	case s == nil && !isRequestID(tr.Subprocess):
		t.refuse(t.unknownSubprocess(tr.Subprocess))
	case s == nil || !s.alive():
		t.reject(tr.ID, "the subprocess %q has ended", tr.Subprocess)
	case t.takesContinue(s, at), at < 0 && retried(tr) && s.wait.kind == model.WaitSleep:
		t.consume(tr, s)
		if at >= 0 {
			s.kept = removeAt(s.kept, at)
			t.taken++
		}
		t.carryOn(s, t.causeOf(tr), tr.Token, waker{text: "continue"})
	default:
		t.settle(tr.ID, model.Kept)
		if at >= 0 {
			s.kept[at].revived = false
		} else {
			s.kept = append(s.kept, keptContinue{event: tr.ID, locks: tr.Lock != ""})
		}
	}
}

// isRequestID says whether id has the form of a request's, which is forgotten at its end.
func isRequestID(id string) bool {
	digits, ok := strings.CutPrefix(id, strings.TrimSuffix(model.RequestSubprocess(0), "0"))
	return ok && digits != "" && strings.Trim(digits, "0123456789") == ""
}

// stale says whether a continue comes from a command that has no say any more.
func (t *turn) stale(tr *model.Trigger, s *subprocess) bool {
	token := tr.Token
	switch {
	case token == model.Token{}:
		return false
	case token.Process != t.in.Process.Key:
		return true
	case s != nil && s.alive() && s.wait.kind == model.WaitCallback && s.wait.id == token.Wait:
		return false
	}
	return tr.AnsweredBy != token.Launch && !slices.Contains(t.out.Answered, token)
}

func (t *turn) unknownSubprocess(id string) error {
	return fmt.Errorf("there is no subprocess %q%s: bose show lists them", clip(id, maxLabel), spell.Hint(id, slices.Sorted(maps.Keys(t.subs))))
}

// waiterOf gives the subprocess whose wait tr is for, or nil if that is over.
func (t *turn) waiterOf(tr *model.Trigger) *subprocess {
	waiters := t.waiters[tr.Wait]
	if len(waiters) == 0 {
		return nil
	}
	if s := t.subs[t.step.member]; s != nil {
		return s
	}
	return waiters[0]
}

// applyToWait applies a trigger that names a wait.
func (t *turn) applyToWait(tr *model.Trigger) error {
	s := t.waiterOf(tr)
	switch {
	case s == nil && tr.Kind == model.KindAnswer:
		t.reject(tr.ID, "the task was withdrawn before its answer was applied")
		return nil
	case s == nil:
		t.settle(tr.ID, model.Dropped)
		return nil
	case t.frozen(s.id):
		t.settle(tr.ID, model.Held)
		return nil
	}
	t.step.target = s.id
	switch kind := s.wait.kind; {
	case tr.Grant == 0 && (tr.Kind == model.KindLock || tr.Kind == model.KindTimer && kind == model.WaitTimer && s.wait.subject != ""):
		// It lost its lock to a discard, which a retry has taken back.
		t.settle(tr.ID, model.Dropped)
		t.queue(model.Trigger{Kind: tr.Kind, Subprocess: s.id, Wait: tr.Wait, Lock: s.wait.subject, Slots: tr.Slots})
	case tr.Kind == model.KindTimer:
		t.applyTimer(tr, s)
	case tr.Kind == model.KindResume && kind == model.WaitCheckpoint:
		t.applyCheckpoint(tr, s)
	case tr.Kind == model.KindResume && kind == model.WaitCommit:
		return t.applyCommit(tr, s)
	case tr.Kind == model.KindResume:
		t.consume(tr, s)
		t.review(s)
	case tr.Kind == model.KindLock && kind == model.WaitLock:
		t.consume(tr, s)
		t.wake(s, waker{trigger: tr.Kind, text: "got the lock"}, lang.Int(1))
	case tr.Kind == model.KindExit && kind == model.WaitCallback:
		return t.applyExit(tr, s)
	case tr.Kind == model.KindResult && (kind == model.WaitRun || kind == model.WaitHTTP):
		return t.applyCallResult(tr, s)
	case tr.Kind == model.KindResult && kind == model.WaitProcess:
		return t.applyProcessResult(tr, s)
	case tr.Kind == model.KindAnswer && kind == model.WaitTask:
		return t.applyTaskAnswer(tr, s)
	default:
		t.reject(tr.ID, "a trigger of the kind %s cannot end a wait of the kind %s", tr.Kind, kind)
	}
	return nil
}

// discard drops a failed trigger for an operator. A subprocess that nothing
// else would wake learns of it by a DiscardEx.
func (t *turn) discard(tr *model.Trigger) {
	t.settle(tr.ID, model.Dropped)
	t.note(tr.Subprocess, "discarded "+describeTrigger(tr))
	t.forgetKept(tr)
	if awaitsReply(tr) {
		t.replyError(tr.ID, "an operator discarded it")
	}
	if tr.Kind == model.KindStart && t.machine == nil {
		t.cancelling = true
	}
	s := t.waiterOf(tr)
	if s == nil || !tr.Kind.Own() && tr.Kind != model.KindAnswer {
		return
	}
	t.step.target = s.id
	switch s.wait.kind {
	case model.WaitCheckpoint:
		t.splitCheckpoints(tr, s.id)
	case model.WaitCommit:
		t.freeUnseenLock(&s.wait)
	}
	if s.standsIn {
		t.wake(s, waker{trigger: tr.Kind, text: "discarded"}, undef)
		return
	}
	description := fmt.Sprintf("an operator discarded the %s that this wait needed", tr.Kind)
	t.interrupt(s, waker{trigger: tr.Kind, text: "discarded"}, lang.Throw(discardClass, description))
}

// decode reads the data of one of the engine's own triggers.
func decode[T any](tr *model.Trigger) (data T, err error) {
	if err := json.Unmarshal([]byte(tr.Data), &data); err != nil {
		return data, fmt.Errorf("the data of the %s is damaged, so discard it: %w", describeTrigger(tr), err)
	}
	return data, nil
}

// parseData gives the value of a trigger's data, which is undef if it has none.
func parseData(data string) (lang.Value, error) {
	if data == "" {
		return lang.Value{}, nil
	}
	v, err := lang.ParseJSON(data)
	if err != nil {
		return v, errors.New("the trigger's data is not JSON: " + err.Error())
	}
	return v, nil
}
