package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/waits"
	"github.com/bose-workflow/bose/lang"
)

// ErrLeftWait says that a subprocess is no longer in the wait that an operator saw.
var ErrLeftWait = errors.New("it has left the wait that you saw")

// Edit moves a subprocess or sets variables, and gives the outcome to commit. It takes a turn
// without triggers, and runs none of the flow's statements. Its error is why the edit cannot work.
func (e *Engine) Edit(ctx context.Context, in *model.Turn, edit model.Edit, now time.Time, programs Programs) (*model.Outcome, model.EditReport, error) {
	t, err := e.openCopy(ctx, in, programs, now, e.machine)
	if err != nil {
		return nil, model.EditReport{}, err
	}
	defer t.sched.Close()
	ed := editor{Edit: edit, sched: &t.sched}
	if err := ed.apply(); err != nil {
		return nil, model.EditReport{}, err
	}
	err = t.conclude()
	return new(t.sched.Process.Out.Outcome), ed.report, err
}

// editor makes one edit.
type editor struct {
	model.Edit
	sched  *scheduler.Scheduler
	report model.EditReport
}

func (ed *editor) apply() error {
	values, err := parseValues(ed.Values)
	if err != nil {
		return err
	}
	s, err := ed.subprocess()
	if err != nil {
		return err
	}
	var task *lang.Task
	if s != nil {
		if ed.Wait != 0 && s.Wait.ID > ed.Wait {
			return ErrLeftWait
		}
		task, ed.report.Subprocess = s.Task, s.ID
	}
	ed.report.Set = slices.Sorted(maps.Keys(values))
	if ed.Line != 0 {
		return ed.move(s, values)
	}
	for _, name := range ed.report.Set {
		if err := ed.sched.Process.Machine.Set(task, name, values[name]); err != nil {
			return ed.withOthers(err, s)
		}
	}
	ed.noteValues()
	return nil
}

// subprocess gives the one that the edit is for. It gives nil if only globals can be meant.
func (ed *editor) subprocess() (*state.Subprocess, error) {
	st := &ed.sched.Process.State
	s := st.Find(cmp.Or(ed.Subprocess, model.MainSubprocess))
	switch {
	case s != nil && s.Alive():
		return s, nil
	case s == nil && ed.Subprocess != "":
		return nil, st.NotFound(draft.Label(ed.Subprocess))
	case ed.Subprocess != "":
		return nil, fmt.Errorf("the subprocess %q has ended", s.ID)
	case st.Live() == 1:
		return st.All()[slices.IndexFunc(st.All(), (*state.Subprocess).Alive)], nil
	case ed.Line != 0:
		return nil, ed.withOthers(errors.New("main has ended"), nil)
	}
	return nil, nil
}

// withOthers adds to an error the live subprocesses other than s, if the operator has named none.
func (ed *editor) withOthers(err error, s *state.Subprocess) error {
	var others model.Names
	for _, other := range ed.sched.Process.State.All() {
		switch {
		case !other.Alive() || other == s:
		case len(others.First) < state.Listed:
			others.First = append(others.First, other.ID)
		default:
			others.More++
		}
	}
	if ed.Subprocess != "" || len(others.First) == 0 {
		return err
	}
	return fmt.Errorf("%w; name a subprocess with --subprocess if you mean %s", err, waits.English.Names(others))
}

func (ed *editor) move(s *state.Subprocess, values map[string]lang.Value) (err error) {
	p, report, wait := &ed.sched.Process, &ed.report, s.Wait.Describe()
	report.From, report.To = s.Task.Place().Line, ed.Line
	if !s.Runnable() {
		wait.Until = wait.Until.In(p.Calendars.Zone())
		report.Withdrawn = waits.English.Wait(wait)
	}
	report.Closed, err = ed.sched.Move(s, fmt.Sprint("moved to line ", ed.Line), func() error {
		if err := p.Machine.MoveTo(ed.sched.Clock.Context(), s.Task, ed.Line, values); err != nil {
			return ed.withOthers(err, s)
		}
		p.Out.Note(s.ID, fmt.Sprintf("it was moved from line %d to line %d%s", report.From, report.To, ed.byWhom()))
		ed.noteValues()
		return nil
	})
	mayRun := wait.Kind == model.WaitRun || wait.Kind == model.WaitHTTP || wait.Kind == model.WaitJob || wait.Kind == model.WaitCallback
	if mayRun && len(report.Closed) == 0 {
		report.Warnings = append(report.Warnings, wait.Subject+" may have been called, or be running still: nothing waits for its answer now")
	}
	for _, g := range p.State.Grants {
		if g.Owner == s.ID && slices.Contains(ed.sched.In.Grants, g.Grant) {
			report.Warnings = append(report.Warnings, fmt.Sprintf("%s keeps the lock %q, so it would wait for itself if it took that again", s.ID, g.Lock))
		}
	}
	for _, warning := range report.Warnings {
		p.Out.Note(s.ID, "warning: "+warning)
	}
	return err
}

func (ed *editor) noteValues() {
	for _, name := range ed.report.Set {
		value := draft.OneLine(string(ed.Values[name]), draft.MaxLabel)
		ed.sched.Process.Out.Note(ed.report.Subprocess, fmt.Sprintf("%s was set to %s%s", name, value, ed.byWhom()))
	}
}

func (ed *editor) byWhom() string {
	if ed.By == "" {
		return ""
	}
	return " by " + ed.By
}
