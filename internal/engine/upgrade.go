package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var errDryRun = errors.New("a dry run does not act on the outside world")

func (t *turn) applyUpgrade(tr *model.Trigger) (err error) {
	var choices model.UpgradeChoices
	if tr.Data != "" {
		if choices, err = decode[model.UpgradeChoices](tr); err != nil {
			return err
		}
	}
	from := t.version()
	report, err := t.upgrade(tr.Version, choices)
	if err != nil {
		return err
	}
	result, err := json.Marshal(report)
	if err != nil {
		return err
	}
	t.settle(tr.ID, model.Applied)
	t.out.Replies = append(t.out.Replies, model.Reply{Event: tr.ID, Result: string(result)})
	if from != tr.Version {
		t.out.Version = tr.Version
		t.note("", fmt.Sprintf("upgraded from version %d to %d", from, tr.Version))
	}
	if len(report.Renewed) > 0 {
		t.note("", "new values were given to "+strings.Join(report.Renewed, ", "))
	}
	for _, statement := range report.Skipped {
		t.note("", "will not run, as it lies behind: "+statement)
	}
	for _, warning := range report.Warnings {
		t.note("", "warning: "+warning)
	}
	return nil
}

// isOn reports whether all the code that the process holds is of that version.
func (t *turn) isOn(version int) bool {
	return version == t.version() && (t.machine == nil || !t.machine.HoldsOlderCode())
}

// maxPlaces bounds the places in the report of one upgrade.
const maxPlaces = 20

func (t *turn) upgrade(version int, choices model.UpgradeChoices) (model.UpgradeReport, error) {
	report := model.EmptyUpgradeReport()
	if t.isOn(version) {
		return report, nil
	}
	program, err := t.program(int64(version))
	if err != nil || t.machine == nil {
		return report, err
	}
	values, err := parseValues(choices.Values)
	if err != nil {
		return report, err
	}
	live := slices.DeleteFunc(slices.Clone(t.all), func(s *subprocess) bool { return !s.alive() })
	before := make([]lang.Place, len(live))
	for i, s := range live {
		before[i] = s.task.Place()
	}
	done, err := t.machine.Upgrade(t.currentDeadline(), program, int64(version),
		lang.Choices{Keep: choices.Keep, Reset: choices.Reset, Values: values, Lines: choices.Map, FinishOld: choices.FinishOld})
	if _, away := errors.AsType[*StoreError](err); away { // it reads the versions' sources
		t.abandon = err
	}
	for i, s := range live {
		place := model.MovedPlace{File: before[i].File, From: before[i].Line, To: s.task.Place().Line}
		if place.From != 0 && len(report.Places) < maxPlaces && !slices.Contains(report.Places, place) {
			report.Places = append(report.Places, place)
		}
	}
	report.Renewed = append(report.Renewed, done.Renewed...)
	report.Skipped = append(report.Skipped, done.Skipped...)
	report.Warnings = append(report.Warnings, done.Warnings...)
	return report, err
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

// refuseUpgrade settles an upgrade that cannot work. The process is none the worse.
func refuseUpgrade(out *model.Outcome, tr *model.Trigger, now time.Time, cause string) {
	why := clip(fmt.Sprintf("cannot upgrade to version %d: %s", tr.Version, cause), maxCause)
	out.Settled = append(out.Settled, model.Settlement{Event: tr.ID, Fate: model.Applied})
	out.Replies = append(out.Replies, model.Reply{Event: tr.ID, Error: why})
	out.Log = append(out.Log, model.Entry{At: now, Kind: model.Note, Text: why})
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
	defer t.closeMachine()
	defer t.releaseDeadline()
	if t.isOn(version) {
		return model.EmptyUpgradeReport(), ErrUnchanged
	}
	report, err := t.upgrade(version, choices)
	if errors.Is(err, errDryRun) {
		report.Warnings = append(report.Warnings, "the upgrade was tried only in part: "+err.Error())
		return report, nil
	}
	if err == nil && t.machine != nil {
		_, err = t.machine.Snapshot(t.write)
	}
	if err != nil {
		return model.EmptyUpgradeReport(), err
	}
	return report, nil
}

// openCopy restores a process for a look that changes nothing.
func (e *Engine) openCopy(p model.Process, programs Programs) (*turn, error) {
	t := &turn{engine: e, ctx: context.Background(), now: time.Now, programs: programs, in: &model.Turn{Process: p}, dryRun: true}
	t.base.snapshot = p.Snapshot
	if err := t.rewind(); err != nil {
		return nil, err
	}
	t.started = time.Now()
	return t, nil
}
