package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

func (t *turn) applyUpgrade(tr *model.Trigger) (err error) {
	var choices model.UpgradeChoices
	if tr.Data != "" {
		choices, err = scheduler.Decode[model.UpgradeChoices](tr)
		if err != nil {
			return err
		}
	}
	out, from := &t.sched.Process.Out, t.sched.Version()
	report, err := t.upgrade(tr.Version, choices)
	if err != nil {
		return err
	}
	result, err := json.Marshal(report)
	if err != nil {
		return err
	}
	t.sched.Applied()
	out.Reply(tr.ID, string(result))
	t.noteUpgrade(from, tr.Version, report)
	return nil
}

// noteUpgrade puts the new version in the outcome, and the report in the log.
func (t *turn) noteUpgrade(from, to int, report model.UpgradeReport) {
	out := &t.sched.Process.Out
	out.Version = to
	out.Note("", model.UpgradeNote(from, to))
	if len(report.Renewed) > 0 {
		out.Note("", "new values were given to "+strings.Join(report.Renewed, ", "))
	}
	for _, statement := range report.Skipped {
		out.Note("", "will not run, as it lies behind: "+statement)
	}
	for _, warning := range report.Warnings {
		out.Note("", "warning: "+warning)
	}
}

// isOn reports whether all the code that the process holds is of that version.
func (t *turn) isOn(version int) bool {
	machine := t.sched.Process.Machine
	return version == t.sched.Version() && (machine == nil || !machine.HoldsOlderCode())
}

// maxPlaces bounds the places in the report of one upgrade.
const maxPlaces = 20

func (t *turn) upgrade(version int, choices model.UpgradeChoices) (model.UpgradeReport, error) {
	report := model.EmptyUpgradeReport()
	p := &t.sched.Process
	if err := p.ReadAll(); err != nil || t.isOn(version) {
		return report, err
	}
	program, err := t.Program(int64(version))
	if err != nil || p.Machine == nil {
		return report, err
	}
	values, err := parseValues(choices.Values)
	if err != nil {
		return report, err
	}
	live := slices.DeleteFunc(slices.Clone(p.State.All()), func(s *state.Subprocess) bool { return !s.Alive() })
	before := make([]lang.Place, len(live))
	for i, s := range live {
		before[i] = s.Task.Place()
	}
	done, err := p.Machine.Upgrade(t.sched.Clock.Context(), program, int64(version),
		lang.Choices{Keep: choices.Keep, Reset: choices.Reset, Values: values, Lines: choices.Map, FinishOld: choices.FinishOld})
	for i, s := range live {
		place := model.MovedPlace{File: before[i].File, From: before[i].Line, To: s.Task.Place().Line}
		if place.From != 0 && len(report.Places) < maxPlaces && !slices.Contains(report.Places, place) {
			report.Places = append(report.Places, place)
		}
	}
	report.Renewed = append(report.Renewed, done.Renewed...)
	report.Skipped = append(report.Skipped, done.Skipped...)
	report.Warnings = append(report.Warnings, done.Warnings...)
	return report, t.noteStoreError(err) // the upgrade reads the versions' sources from the store
}

func parseValues(documents map[string]json.RawMessage) (values map[string]lang.Value, err error) {
	values = map[string]lang.Value{}
	for name, document := range documents {
		values[name], err = lang.ParseJSON(string(document))
		if err != nil {
			return nil, fmt.Errorf("the value of %s is not JSON: %w", name, err)
		}
	}
	return values, nil
}

// ErrUnchanged says that a process is wholly on the version that was asked for.
var ErrUnchanged = errors.New("it is on that version")

// Upgrade upgrades a copy of a process, outside any dispatcher. Its error is why that cannot work, or [ErrUnchanged].
//
// The outcome has a Version, a Snapshot with its Parts and Waiting, and a Log. It is nil if the initialiser of a new variable called a
// built-in or read the environment. Those may give other values where the process runs, so only a turn may do that upgrade.
func (e *Engine) Upgrade(ctx context.Context, p model.Process, version int, choices model.UpgradeChoices, programs Programs, now time.Time) (*model.Outcome, model.UpgradeReport, error) {
	machine, usedHost := e.machine, false
	machine.BeforeEnviron = func() { usedHost = true }
	machine.Override = func(string) lang.Func {
		usedHost = true
		return nil
	}
	t, err := e.openCopy(ctx, &model.Turn{Process: p}, programs, now, machine)
	if err != nil {
		return nil, model.EmptyUpgradeReport(), err
	}
	defer t.sched.Close()
	if t.isOn(version) {
		return nil, model.EmptyUpgradeReport(), ErrUnchanged
	}
	report, err := t.upgrade(version, choices)
	if errors.Is(err, errDryRun) || t.sched.Process.Peers.Err() != nil {
		report.Warnings = append(report.Warnings, "the upgrade was tried only in part: "+errDryRun.Error())
		return nil, report, nil
	}
	out := &t.sched.Process.Out
	if err == nil && t.sched.Process.Machine != nil {
		out.Snapshot, out.Parts, err = t.sched.Snapshot()
		out.Waiting = t.sched.Summary()
	}
	switch {
	case err != nil:
		return nil, model.EmptyUpgradeReport(), err
	case usedHost:
		return nil, report, nil
	}
	t.noteUpgrade(p.Version, version, report)
	return &model.Outcome{Version: version, Snapshot: out.Snapshot, Parts: out.Parts, Waiting: out.Waiting, Log: out.Log}, report, nil
}

// noHost stops an initialiser that asks the store about other processes, in an upgrade of a copy.
type noHost struct{ Host }

func (noHost) Peer(string) (model.Peer, error)        { return model.Peer{}, errDryRun }
func (noHost) HasScript(string) (string, bool, error) { return "", false, errDryRun }
func (noHost) TaskOpen(string) (bool, error)          { return false, errDryRun }
func (noHost) Pause()                                 {}
