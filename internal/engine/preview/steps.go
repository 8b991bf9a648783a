package preview

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/sandbox"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/waits"
)

// A Step is one thing that the process would do.
type Step struct {
	At         time.Time `json:"at"`
	Subprocess string    `json:"subprocess,omitempty"`
	// Kind is write, call, send, start, wait, or else the kind that the log would give it.
	Kind string      `json:"kind"`
	Text string      `json:"text,omitempty"`
	Line int         `json:"line,omitempty"`
	For  *model.Wait `json:"-"` // what the Text of a wait says, as data
}

// addSteps reports a turn, up to the first entry that ends the preview.
func (r *run) addSteps(out *model.Outcome) {
	told := teller{out: out, commands: out.Commands, submitted: out.Submitted}
	for _, e := range out.Log {
		if len(r.report.Steps) == MaxSteps {
			r.stop(TooLong, fmt.Sprintf("it goes on after %d steps", MaxSteps))
		}
		if r.report.End != "" {
			return
		}
		kind, text := told.tell(e)
		if kind != "" {
			step := Step{At: e.At.In(r.zone), Subprocess: e.Subprocess, Kind: kind, Text: draft.Clip(text, sandbox.MaxText), Line: e.Line}
			if kind == model.StepWait.String() {
				step.For = labelledWait(e, r.zone)
				step.Text = waits.English.Wait(*step.For)
			}
			r.report.Steps = append(r.report.Steps, step)
		}
		switch e.Kind {
		case model.StepError:
			r.stop(Failed, e.Text)
		case repliedCall, callWithoutEnd:
			r.takeReply(e.Label)
		}
	}
}

// teller words the log of one outcome. A log leaves out what calls and messages hold, so
// the teller takes that from the outcome's other lists, which are in the same order.
type teller struct {
	out       *model.Outcome
	commands  []model.Command
	submitted []model.Submission
}

// tell gives the kind and the text of an entry's step, or no kind if it is left out.
func (t *teller) tell(e model.Entry) (kind, text string) {
	launches := e.Wait == model.WaitRun || e.Wait == model.WaitHTTP || e.Wait == model.WaitJob || e.Wait == model.WaitCallback ||
		e.Kind == model.StepCall && e.Text == "called "+e.Label
	switch {
	case e.Kind == model.Output:
		return "write", e.Text
	case e.Kind >= directCall:
		return "call", e.Text
	case launches && len(t.commands) > 0 && t.commands[0].Subprocess == e.Subprocess:
		text, t.commands = sandbox.Join(sandbox.DescribeCommand(t.commands[0].Spec)), t.commands[1:]
		return "call", text
	case e.Kind == model.StepCall:
		s := t.submitted[0]
		t.submitted = t.submitted[1:]
		if s.Kind == model.KindStart {
			return "start", sandbox.Join(s.Script+" as "+s.Process, s.Data)
		}
		return "send", sandbox.Join(s.Name+" to "+s.Process, s.Data)
	case e.Wait == model.WaitCommit && e.For.Subject == "":
		return "call", sandbox.DescribeStatements(t.out.Ask.Statements)
	case e.Wait == model.WaitCheckpoint, e.Kind == model.StepWake && e.Text == "committed":
		return "", ""
	}
	return e.Kind.String(), sandbox.Join(e.Label, strings.Join(e.Others, ", "), e.Text)
}

// labelledWait gives the wait that an entry begins, with the script's own label if it has one.
func labelledWait(e model.Entry, zone *time.Location) *model.Wait {
	wait := *e.For
	wait.Until = wait.Until.In(zone)
	if e.Label != cmp.Or(wait.Subject, waits.English.Names(wait.Messages)) {
		wait.Label = e.Label
	}
	return &wait
}
