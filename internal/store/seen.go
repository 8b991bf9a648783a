package store

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

// An action applies to what its caller saw, or is refused. These checks run in the
// action's own transaction, after it has locked the row that they are about.

// ErrTurnPassed says that a process has had a turn since the snapshot of Seen.Turn was read.
var ErrTurnPassed = changed(model.WaitChanged, "", "the process keeps moving: look again")

func changed(what model.Change, subject, format string, args ...any) *Refusal {
	r := refuse(Changed, subject, format, args...)
	r.Change = what
	return r
}

// digest gives a short text that changes whenever one of the values does.
func digest(values ...any) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}

func checkSerial(p processRow, seen model.Seen) *Refusal {
	if seen.Serial != 0 && seen.Serial != p.key {
		return changed(model.ProcessChanged, p.id, "the process %q that you saw is gone, and another has its id now", p.id)
	}
	return nil
}

// lockSeenProcess is lockProcess for an operator's action. It fails unless the process is as it was seen.
func (t *tx) lockSeenProcess(id string, seen model.Seen) (p processRow, found bool) {
	p, found = t.lockProcess(id)
	if !found {
		if seen.Serial != 0 {
			t.fail(unknownProcess(id))
		}
	} else if refusal := checkSerial(p, seen); refusal != nil {
		t.fail(refusal)
	}
	if seen.Failure != "" && seen.Failure != t.failure(p.key) {
		t.fail(changed(model.FailureChanged, id, "the incident of %q that you saw is closed, or another has opened", id))
	}
	return p, found
}

// checkSeen refuses a trigger for a process that is not as its sender saw it.
func (pl *placer) checkSeen(p *placement, process *processRow) *Refusal {
	seen := p.Seen
	if refusal := checkSerial(*process, seen); refusal != nil || seen.Version == 0 && seen.Wait == 0 {
		return refusal
	}
	var version int
	var turn int64
	pl.first("SELECT version, turn FROM bose_process WHERE process_key = ?"+pl.forUpdate(), process.key).scan(&version, &turn)
	ahead := pl.triggersAhead(process)
	upgrades := func(e model.Trigger) bool { return e.Kind == model.KindUpgrade && e.Version != p.Trigger.Version }
	wakes := func(e model.Trigger) bool { return e.Kind != model.KindUpgrade && e.Subprocess == p.Trigger.Subprocess }
	switch {
	case seen.Version != 0 && version != seen.Version:
		return changed(model.VersionChanged, p.Process, "process %q is on version %d, not on version %d", p.Process, version, seen.Version)
	case seen.Version != 0 && slices.ContainsFunc(ahead, upgrades):
		return changed(model.VersionChanged, p.Process, "an upgrade of %q to another version is queued", p.Process)
	case seen.Wait != 0 && turn != seen.Turn:
		return ErrTurnPassed
	case seen.Wait != 0 && slices.ContainsFunc(ahead, wakes):
		return changed(model.WaitChanged, p.Process, "a continue or a timer is already queued to end the wait of %q", p.Trigger.Subprocess)
	}
	return nil
}

// triggersAhead gives the due upgrades, continues and timers of a process, with those that this transaction has placed.
func (pl *placer) triggersAhead(process *processRow) (ahead []model.Trigger) {
	for _, e := range pl.events(pl.ofProcess()+" AND ACTIVATE_FG <> 'E' AND kind IN ('upgrade', 'continue', 'timer') AND due_at <= ?", process.key, pl.now()) {
		ahead = append(ahead, e.Trigger)
	}
	for _, p := range pl.placed {
		if p.process == process && (p.Trigger.Kind == model.KindUpgrade || p.Trigger.Kind == model.KindContinue) {
			ahead = append(ahead, p.Trigger)
		}
	}
	return ahead
}

// Revision names what a schedule starts and when. It differs after an edit, and for a later schedule of the same name.
func (s *Schedule) Revision() string {
	return digest(s.key, s.Script, s.Rule, s.Calendar, s.Data, s.Missed, s.Overlap)
}

// lockSeenSchedule is lockSchedule for an operator's action. It fails unless the schedule has that revision, or that is "".
func (t *tx) lockSeenSchedule(name, revision string) Schedule {
	schedule := t.lockSchedule(name)
	if revision != "" && revision != schedule.Revision() {
		t.fail(changed(model.ScheduleChanged, name, "the schedule %q was edited or replaced since you saw it", name))
	}
	return schedule
}
