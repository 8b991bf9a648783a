package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

var errDryRun = errors.New("a dry run does not act on the outside world")

// UpgradeResult is the result in the reply to an upgrade.
type UpgradeResult struct {
	Warnings []string `json:"warnings"`
}

func (t *turn) applyUpgrade(tr *model.Trigger) error {
	from := t.version()
	warnings, err := t.upgrade(tr.Version)
	if err != nil {
		return err
	}
	result, err := json.Marshal(UpgradeResult{Warnings: append([]string{}, warnings...)})
	if err != nil {
		return err
	}
	t.settle(tr.ID, model.Applied)
	t.out.Replies = append(t.out.Replies, model.Reply{Event: tr.ID, Result: string(result)})
	if from != tr.Version {
		t.out.Version = tr.Version
		t.note("", fmt.Sprintf("upgraded from version %d to %d", from, tr.Version))
	}
	for _, warning := range warnings {
		t.note("", "warning: "+warning)
	}
	return nil
}

func (t *turn) upgrade(version int) (warnings []string, err error) {
	if version == t.version() {
		return nil, nil
	}
	program, err := t.program(int64(version))
	if err != nil || t.machine == nil {
		return nil, err
	}
	return t.machine.Upgrade(t.currentDeadline(), program, int64(version))
}

// refuseUpgrade settles an upgrade that cannot work. The process is none the worse.
func refuseUpgrade(out *model.Outcome, tr *model.Trigger, now time.Time, cause string) {
	why := clip(fmt.Sprintf("cannot upgrade to version %d: %s", tr.Version, cause), maxCause)
	out.Settled = append(out.Settled, model.Settlement{Event: tr.ID, Fate: model.Applied})
	out.Replies = append(out.Replies, model.Reply{Event: tr.ID, Error: why})
	out.Log = append(out.Log, model.Entry{At: now, Kind: model.Note, Text: why})
}

// CheckUpgrade tries an upgrade on a copy of the process. It gives the warnings,
// or why the upgrade cannot work.
func (e *Engine) CheckUpgrade(p model.Process, version int, programs Programs) (warnings []string, err error) {
	t, err := e.openCopy(p, programs)
	if err != nil {
		return nil, err
	}
	defer t.closeMachine()
	defer t.releaseDeadline()
	warnings, err = t.upgrade(version)
	if errors.Is(err, errDryRun) {
		return append(warnings, "the upgrade was tried only in part: "+err.Error()), nil
	}
	if err == nil && t.machine != nil {
		_, err = t.machine.Snapshot(t.write)
	}
	return warnings, err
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
