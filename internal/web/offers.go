package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/web/frame"
)

// A process's page offers only the names and the repairs that would act on it.

// mostOffered bounds a list of names under a field.
const mostOffered = 200

// LiveIDs names the subprocesses that a continue can be for, those that wait for one first.
func (p processView) LiveIDs() []string { return firstOffered(liveIDs(p.Detail)) }

// AwaitedMessages names the messages that a subprocess waits for.
func (p processView) AwaitedMessages() []string { return firstOffered(awaitedMessages(p.Detail)) }

func firstOffered(names []string) []string { return names[:min(mostOffered, len(names))] }

func liveIDs(d processes.Detail) []string {
	if len(d.Subprocesses) == 0 {
		return []string{model.MainSubprocess} // it has yet to start
	}
	var waiting, others []string
	for _, s := range d.Subprocesses {
		switch kind := s.For.Kind; {
		case s.Ended():
		case kind == model.WaitSleep || kind == model.WaitCallback:
			waiting = append(waiting, s.ID)
		default:
			others = append(others, s.ID)
		}
	}
	return append(waiting, others...)
}

func awaitedMessages(d processes.Detail) (names []string) {
	for _, s := range d.Subprocesses {
		names = append(names, s.Messages...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// typedName reads a field that should hold one of some names. Spaces around it count only if a name has them.
func typedName(v *frame.Visit, field, what string, names []string) (string, error) {
	if typed := v.Typed(field); !slices.Contains(names, typed) {
		v.R.PostForm.Set(field, strings.TrimSpace(typed))
	}
	return typedID(v, field, what)
}

// typedSubprocess refuses a name that no subprocess has or had. The store refuses one that has left its wait.
func typedSubprocess(v *frame.Visit, id string) (string, error) {
	d, err := processes.Show(v.R.Context(), v.Ops, id)
	if err != nil {
		return "", err
	}
	live := liveIDs(d)
	name, err := typedName(v, "subprocess", "subprocess id", live)
	known := slices.Contains(live, name) || slices.ContainsFunc(d.Subprocesses, func(s processes.Subprocess) bool { return s.ID == name })
	if err != nil || known || d.Status.Ended() || fmt.Sprint(d.Serial) != v.Query("serial") && v.Query("serial") != "" {
		return name, err
	}
	offered := ops.Nearest(name, live)
	if len(offered) == 0 {
		offered = live[:min(5, len(live))]
	}
	return "", frame.Blame("subprocess", v.Refuse(http.StatusConflict, "There is no subprocess %q. Try: %s", name, strings.Join(offered, ", ")))
}

// OffersCode says whether other code would change what a retry does. After a commit, a result or
// a timer the code has already had its effect, and setting a variable is the way to change that.
func (p processView) OffersCode() bool {
	switch p.Incidents[0].Kind {
	case model.KindRequest:
		return true
	case model.KindStart, model.KindContinue:
		return p.codeUse != scripts.IgnoresCode
	default:
		return false
	}
}

// lastFailure gives the time of the newest incident, in microseconds, or 0.
func (p processView) lastFailure() (micros int64) {
	for _, incident := range p.Incidents {
		micros = max(micros, incident.Failed.UnixMicro())
	}
	return micros
}

// FailedAgain says that an incident has opened since the retry that led to this page.
func (p processView) FailedAgain() bool { return p.retried != 0 && p.lastFailure() > p.retried }

// waitsWithLock says whether the process could be in a deadlock.
func (p processView) waitsWithLock() bool {
	return len(p.Locks) > 0 && slices.ContainsFunc(p.Triggers, func(t processes.QueueEntry) bool { return t.State == "parked" })
}
