package engine

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// failure is a step that could not be completed. Its trigger is nil if there was
// no step to blame.
type failure struct {
	step
	err error
	// culprit is the subprocess that was running.
	culprit string
	// acted says that the step had outside effects.
	acted bool
}

func (t *turn) failure(err error) *failure {
	if !t.stepped {
		return &failure{err: err}
	}
	f := &failure{step: t.step, err: err, culprit: t.step.target, acted: t.acted()}
	if t.running != nil {
		f.culprit = t.running.id
	}
	return f
}

// remember notes a failure for the next play. The turn will no longer reach the
// failures that it knew of. Those without effects can simply stay due.
func (t *turn) remember(f *failure) {
	t.failures = slices.DeleteFunc(t.failures, func(later *failure) bool { return !later.acted || later.trigger == f.trigger })
	t.failures = append(t.failures, f)
}

func (t *turn) hasFailed(next step) bool {
	return slices.ContainsFunc(t.failures, func(f *failure) bool { return f.trigger == next.trigger && f.member == next.member })
}

func (t *turn) settleFailure(f *failure) {
	tr := f.trigger
	switch {
	case tr.Kind == model.KindUpgrade:
		refuseUpgrade(&t.out, tr, t.now(), f.err.Error())
	case tr.Awaited():
		settlement, _ := f.report(t.now())
		failRequest(&t.out, tr, t.now(), settlement.Cause)
	default:
		if f.member != "" {
			t.splitCheckpoints(tr, f.member)
			t.shared = nil
		}
		t.openIncident(f)
	}
}

// failRequest hands the failure of an awaited request to its caller. The trigger fails
// alone, so that it still shows if the caller has stopped waiting.
func failRequest(out *model.Outcome, tr *model.Trigger, now time.Time, cause string) {
	out.Settled = append(out.Settled, model.Settlement{Event: tr.ID, Fate: model.Failed, Cause: cause})
	out.Replies = append(out.Replies, model.Reply{Event: tr.ID, Error: cause})
	out.Log = append(out.Log, model.Entry{At: now, Kind: model.Note, Text: "the " + describeTrigger(tr) + " failed, and was undone: " + cause})
}

// refuse makes an incident of the step's trigger, which has changed nothing.
func (t *turn) refuse(err error) {
	t.openIncident(&failure{step: t.step, err: err, culprit: t.step.target})
}

func (t *turn) openIncident(f *failure) {
	settlement, entry := f.report(t.now())
	t.settleAs(settlement)
	t.out.Log = append(t.out.Log, entry)
	t.size += len(settlement.Dump)
	incident := *f.trigger
	incident.Subprocess = f.target
	t.freeze(&incident)
}

func (f *failure) report(now time.Time) (model.Settlement, model.Entry) {
	cause, dump, line, class := f.err.Error(), f.err.Error()+"\n", 0, ""
	if e, ok := errors.AsType[*lang.Error](f.err); ok {
		dump, line, class = e.Dump(), e.Place.Line, e.Class
	} else if e, ok := errors.AsType[*panicError](f.err); ok {
		dump += string(e.stack)
	}
	cause, _, _ = strings.Cut(cause, "\n  ") // a quoted line or advice under the message is for the dump
	if class == discardClass {
		cause += ": catch it in the script, retry, or cancel the process"
	}
	cause = oneLine(cause, maxCause)
	settlement := model.Settlement{
		Event: f.trigger.ID, Fate: model.Incident, Cause: cause, Dump: clip(dump, maxDump),
		Subprocess: f.target, Mark: retryMark(f.trigger, class),
	}
	return settlement, model.Entry{At: now, Kind: model.StepError, Subprocess: f.culprit, Text: cause, Line: line}
}

// Abort makes an incident of the turn's first trigger without running anything,
// and leaves the snapshot as it is.
func Abort(in *model.Turn, now time.Time, cause string) *model.Outcome {
	if in.Process.Status.Ended() {
		return turnAway(in)
	}
	out := unchanged(in)
	if len(in.Triggers) == 0 {
		return out
	}
	tr := &in.Triggers[0]
	if tr.Kind == model.KindUpgrade {
		refuseUpgrade(out, tr, now, cause)
		return out
	}
	if tr.Awaited() {
		failRequest(out, tr, now, oneLine(cause, maxCause))
		return out
	}
	f := failure{step: step{trigger: tr}, err: errors.New(cause)}
	if tr.Kind == model.KindStart {
		f.target = model.MainSubprocess
	} else if tr.Kind == model.KindContinue || tr.Kind == model.KindAnswer || tr.Kind.Own() {
		f.target = tr.Subprocess
	}
	f.culprit = f.target
	settlement, entry := f.report(now)
	out.Settled, out.Log = []model.Settlement{settlement}, []model.Entry{entry}
	return out
}

func unchanged(in *model.Turn) *model.Outcome {
	if len(in.Process.Snapshot) == 0 {
		return &model.Outcome{Status: model.Pending}
	}
	return &model.Outcome{Status: model.Sleeping}
}

// cannotRun gives the outcome for a process that cannot be restored or saved.
func (t *turn) cannotRun(err error) (*model.Outcome, error) {
	if err := t.abandoned(); err != nil {
		return nil, err
	}
	out := unchanged(t.in)
	switch triggers := t.in.Triggers; {
	case len(triggers) > 0 && triggers[0].Mark == model.MarkDiscard:
		out.Settled = []model.Settlement{{Event: triggers[0].ID, Fate: model.Dropped}}
		out.Log = []model.Entry{{At: t.now(), Kind: model.Note, Text: "discarded " + describeTrigger(&triggers[0])}}
	default:
		out = Abort(t.in, t.now(), err.Error())
	}
	return out, nil
}

// panicError is a fault of BOSE itself, which must cost no more than one trigger.
type panicError struct {
	value any
	stack []byte
}

func newPanicError(value any) *panicError { return &panicError{value, debug.Stack()} }

func (e *panicError) Error() string {
	return fmt.Sprintf("internal error, which is a fault of BOSE and worth reporting: %v", e.value)
}

func (t *turn) freeze(incident *model.Trigger) {
	// The base shares these slices, so they are never appended to in place.
	put(&t.incidents, incident.Subprocess, append(slices.Clip(t.incidents[incident.Subprocess]), incident))
	if incident.Kind == model.KindMessage {
		put(&t.blocked, incident.Name, t.blocked[incident.Name]+1)
	}
}

// frozen says whether an open incident keeps everything from waking the subprocess.
func (t *turn) frozen(id string) bool { return len(t.incidents[id]) > 0 }

// deaf says whether the subprocess is frozen to continues too. It is not when
// only its command has failed.
func (t *turn) deaf(id string) bool {
	return slices.ContainsFunc(t.incidents[id], func(tr *model.Trigger) bool { return tr.Kind != model.KindExit })
}

// closeIncidents closes those that freeze a subprocess, which has left its wait.
// A trigger from outside stays visibly failed, unless an operator cancels the
// process. The turn then ends, so that what they held back applies next.
func (t *turn) closeIncidents(id, why string) {
	for _, tr := range t.incidents[id] {
		if tr.Kind.Own() || t.closed(tr) {
			t.settle(tr.ID, model.Dropped)
		} else {
			t.reject(tr.ID, "it failed, and then %s", why)
		}
		t.note(id, fmt.Sprintf("closed the incident of the %s: %s", describeTrigger(tr), why))
		t.forgetKept(tr)
		switch tr.Kind {
		case model.KindMessage:
			t.blocked[tr.Name]--
		case model.KindResume:
			t.splitCheckpoints(tr, "")
		case model.KindRequest:
			t.replyError(tr.ID, why)
		}
		t.stop, t.thawed = true, true
	}
	delete(t.incidents, id)
}

func describeTrigger(tr *model.Trigger) string {
	if tr.Kind == model.KindMessage {
		return fmt.Sprintf("message %q (trigger %d)", tr.Name, tr.ID)
	}
	return fmt.Sprintf("%s (trigger %d)", tr.Kind, tr.ID)
}
