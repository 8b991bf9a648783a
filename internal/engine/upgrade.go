package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

func (t *turn) applyUpgrade(tr *model.Trigger) (err error) {
	var choices model.UpgradeChoices
	if tr.Data != "" {
		if choices, err = scheduler.Decode[model.UpgradeChoices](tr); err != nil {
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
	if from != tr.Version {
		out.Version = tr.Version
		out.Note("", fmt.Sprintf("upgraded from version %d to %d", from, tr.Version))
	}
	if len(report.Renewed) > 0 {
		out.Note("", "new values were given to "+strings.Join(report.Renewed, ", "))
	}
	for _, statement := range report.Skipped {
		out.Note("", "will not run, as it lies behind: "+statement)
	}
	for _, warning := range report.Warnings {
		out.Note("", "warning: "+warning)
	}
	return nil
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
	if t.isOn(version) {
		return report, nil
	}
	p := &t.sched.Process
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
		if values[name], err = lang.ParseJSON(string(document)); err != nil {
			return nil, fmt.Errorf("the value of %s is not JSON: %w", name, err)
		}
	}
	return values, nil
}

// ErrUnchanged says that a process is wholly on the version that was asked for.
var ErrUnchanged = errors.New("it is on that version")

// CheckUpgrade tries an upgrade on a copy of the process. Its error is why the
// upgrade cannot work, or [ErrUnchanged].
func (e *Engine) CheckUpgrade(p model.Process, version int, choices model.UpgradeChoices, programs Programs) (model.UpgradeReport, error) {
	t, err := e.openCopy(p, programs)
	if err != nil {
		return model.EmptyUpgradeReport(), err
	}
	defer t.sched.Close()
	if t.isOn(version) {
		return model.EmptyUpgradeReport(), ErrUnchanged
	}
	report, err := t.upgrade(version, choices)
	if errors.Is(err, errDryRun) {
		report.Warnings = append(report.Warnings, "the upgrade was tried only in part: "+err.Error())
		return report, nil
	}
	if err == nil && t.sched.Process.Machine != nil {
		_, err = t.sched.Snapshot()
	}
	if err != nil {
		return model.EmptyUpgradeReport(), err
	}
	return report, nil
}
