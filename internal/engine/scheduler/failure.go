package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang"
)

// Failure is a step that could not be completed.
type Failure struct {
	Step
	Err error
	// culprit is the subprocess that was running.
	culprit string
}

// Failure blames the latest step for an error.
func (sc *Scheduler) Failure(err error) Failure {
	step := sc.triggers.step
	return Failure{step, err, cmp.Or(sc.Process.Subprocesses.RunningID(), step.Target)}
}

// Fail settles the trigger of a step that failed and was undone.
func (sc *Scheduler) Fail(f *Failure) {
	p := &sc.Process
	if f.tellSender(&p.Out.Outcome, p.Out.Now()) {
		return
	}
	if f.Member != "" {
		splitCheckpoints(&p.State, &p.Out, f.Trigger, f.Member)
		p.Commits.shared = nil
	}
	sc.incidents.open(f)
}

// OpensIncident says that no sender is told of the failure in place of an incident.
func (f *Failure) OpensIncident() bool {
	return f.Trigger.Kind != model.KindUpgrade && !f.Trigger.Awaited()
}

// tellSender hands the failure to a sender who waits for it, in place of making
// an incident. It reports whether there is such a sender.
func (f *Failure) tellSender(out *model.Outcome, now time.Time) bool {
	tr := f.Trigger
	var cause, why, note string
	switch {
	case tr.Kind == model.KindUpgrade:
		// The upgrade stays as a failed trigger, so that it shows if nobody waits for the reply. A caller who never
		// meant to wait counts on the new code, so the process is then paused before it can run more of the old.
		why = draft.Clip(fmt.Sprintf("cannot upgrade to version %d: %s", tr.Version, f.Err), draft.MaxCause)
		if tr.Name != model.AwaitedRequest {
			out.Pause, why = true, why+"; the process is paused until bose resume"
		}
		cause, note = draft.OneLine(why, 2*draft.MaxCause), why
	case tr.Awaited():
		// The request stays as a failed trigger, so that it shows if the caller has stopped waiting.
		incident, _ := f.report(now)
		cause, why = incident.Cause, incident.Cause
		note = "the " + describeTrigger(tr) + " failed, and was undone: " + why
	default:
		return false
	}
	out.Settled = append(out.Settled, model.Settlement{Trigger: tr.ID, Fate: model.Failed, Cause: cause})
	out.Replies = append(out.Replies, model.Reply{Trigger: tr.ID, Error: why})
	out.Log = append(out.Log, model.Entry{At: now, Kind: model.Note, Text: note})
	return true
}

// report gives the incident, and its entry in the log.
func (f *Failure) report(now time.Time) (model.Settlement, model.Entry) {
	cause, dump, line, class := f.Err.Error(), f.Err.Error()+"\n", 0, ""
	if e, ok := errors.AsType[*lang.Error](f.Err); ok {
		dump, line, class = e.Dump(), e.Place.Line, e.Class
	} else if e, ok := errors.AsType[*panicError](f.Err); ok {
		dump += string(e.stack)
	}
	cause, _, _ = strings.Cut(cause, "\n  ") // a quoted line or advice under the message is for the dump
	if class == DiscardEx {
		cause += ": catch it in the script, retry, or cancel the process"
	}
	cause = draft.OneLine(cause, draft.MaxCause)
	settlement := model.Settlement{
		Trigger: f.Trigger.ID, Fate: model.Incident, Cause: cause, Dump: draft.Clip(dump, draft.MaxDump),
		Subprocess: f.Target, Mark: retryMark(f.Trigger, class),
	}
	return settlement, model.Entry{At: now, Kind: model.StepError, Subprocess: f.culprit, Text: cause, Line: line}
}

// panicError is a fault of BOSE itself, which must cost no more than one trigger.
type panicError struct {
	value any
	stack []byte
}

// Panicked makes an error of what recover gave.
func Panicked(value any) error {
	if fault, inParts := value.(*parts.Fault); inParts {
		return fmt.Errorf("cannot restore the process: %w", fault)
	}
	return &panicError{value, debug.Stack()}
}

func (e *panicError) Error() string {
	return fmt.Sprintf("internal error, which is a fault of BOSE and worth reporting: %v", e.value)
}

// Abort makes an incident of the turn's first trigger without running anything,
// and leaves the snapshot as it is.
func Abort(in *model.Turn, now time.Time, cause string) *model.Outcome {
	if in.Process.Status.Ended() {
		return TurnAway(in)
	}
	out := unchanged(in)
	if len(in.Triggers) == 0 {
		return out
	}
	tr := &in.Triggers[0]
	f := Failure{Step: Step{Trigger: tr}, Err: errors.New(cause)}
	if f.tellSender(out, now) {
		return out
	}
	if tr.Kind == model.KindStart {
		f.Target = model.MainSubprocess
	} else if tr.Kind == model.KindContinue || tr.Kind == model.KindAnswer || tr.Kind.Own() {
		f.Target = tr.Subprocess
	}
	f.culprit = f.Target
	settlement, entry := f.report(now)
	out.Settled, out.Log = []model.Settlement{settlement}, []model.Entry{entry}
	return out
}

// Abort gives the outcome for a process that cannot be restored or saved. A discard still works.
func (sc *Scheduler) Abort(err error) *model.Outcome {
	in, now := sc.In, sc.Process.Out.Now()
	if len(in.Triggers) == 0 || in.Triggers[0].Mark != model.MarkDiscard {
		return Abort(in, now, err.Error())
	}
	out, tr := unchanged(in), &in.Triggers[0]
	out.Settled = []model.Settlement{{Trigger: tr.ID, Fate: model.Dropped}}
	out.Log = []model.Entry{{At: now, Kind: model.Note, Text: "discarded " + describeTrigger(tr)}}
	return out
}

func unchanged(in *model.Turn) *model.Outcome {
	if len(in.Process.Snapshot) == 0 {
		return &model.Outcome{Status: model.Pending}
	}
	return &model.Outcome{Status: model.Sleeping}
}

// TurnAway settles the triggers of a process that has ended.
func TurnAway(in *model.Turn) *model.Outcome {
	out := &model.Outcome{Status: in.Process.Status}
	cause := fmt.Sprintf("the process has ended (%s)", in.Process.Status)
	for _, tr := range in.Triggers {
		settlement := model.Settlement{Trigger: tr.ID, Fate: model.Failed, Cause: cause}
		if tr.Kind.Own() || tr.Mark == model.MarkDiscard {
			settlement = model.Settlement{Trigger: tr.ID, Fate: model.Dropped}
		}
		out.Settled = append(out.Settled, settlement)
		if awaitsReply(&tr) {
			out.Replies = append(out.Replies, model.Reply{Trigger: tr.ID, Error: cause})
		}
	}
	return out
}
