package intake

import (
	"cmp"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// An action applies to what its caller saw, or is refused. These checks run in the
// action's own transaction, after it has locked the row that they are about.

// ErrTurnPassed says that a process has had a turn since the snapshot of Seen.Turn was read.
var ErrTurnPassed = store.RefuseChanged(model.WaitChanged, "", "the process keeps moving: look again")

func checkSerial(p processes.Row, seen model.Seen) *store.Refusal {
	if seen.Serial != 0 && seen.Serial != p.Key {
		return store.RefuseChanged(model.ProcessChanged, p.ID, "the process %q that you saw is gone, and another has its id now", p.ID)
	}
	return nil
}

func checkFailure(q *store.Query, key model.ProcessKey, id string, seen model.Seen) *store.Refusal {
	if seen.Failure != "" && seen.Failure != queue.Failure(q, key) {
		return store.RefuseChanged(model.FailureChanged, id, "the incident of %q that you saw is closed, or another has opened", id)
	}
	return nil
}

// LockSeenProcess is LockProcess for an operator's action. It fails unless the process is as it was seen.
func LockSeenProcess(t *store.Tx, id string, seen model.Seen) (p processes.Row, found bool) {
	p, found = LockProcess(t, id)
	refusal := checkSerial(p, seen)
	switch {
	case refusal != nil && !found:
		t.Fail(store.NoProcess(id))
	case refusal != nil:
		t.Fail(refusal)
	}
	refusal = checkFailure(t.Query, p.Key, id, seen)
	if refusal != nil {
		t.Fail(refusal)
	}
	return p, found
}

// checkSeen refuses a trigger for a process that is not as its sender saw it.
func (pl *placer) checkSeen(p *Placement, process *processes.Row) *store.Refusal {
	seen := p.Seen
	refusal := cmp.Or(checkSerial(*process, seen), checkFailure(pl.Query, process.Key, p.Process, seen))
	if refusal != nil || seen.Version == 0 && seen.Wait == 0 {
		return refusal
	}
	var version int
	var turn int64
	pl.First("SELECT version, turn FROM bose_process WHERE process_key = ? FOR UPDATE", process.Key).Scan(&version, &turn)
	ahead := pl.triggersAhead(process)
	upgrades := func(e model.Trigger) bool { return e.Kind == model.KindUpgrade && e.Version != p.Version }
	wakes := func(e model.Trigger) bool { return e.Kind != model.KindUpgrade && e.Subprocess == p.Subprocess }
	switch {
	case seen.Version != 0 && version != seen.Version:
		return store.RefuseChanged(model.VersionChanged, p.Process, "process %q is on version %d, not on version %d", p.Process, version, seen.Version)
	case seen.Version != 0 && slices.ContainsFunc(ahead, upgrades):
		return store.RefuseChanged(model.VersionChanged, p.Process, "an upgrade of %q to another version is queued", p.Process)
	case seen.Wait != 0 && turn != seen.Turn:
		return ErrTurnPassed
	case seen.Wait != 0 && slices.ContainsFunc(ahead, wakes):
		return store.RefuseChanged(model.WaitChanged, p.Process, "a continue or a timer is already queued to end the wait of %q", p.Subprocess)
	}
	return nil
}

// triggersAhead gives the due upgrades, continues and timers of a process, with those that this transaction has placed.
func (pl *placer) triggersAhead(process *processes.Row) (ahead []model.Trigger) {
	for _, e := range queue.Select(pl.Query, queue.OfProcess+" AND ACTIVATE_FG <> 'E' AND kind IN ('upgrade', 'continue', 'timer') AND due_at <= ?", process.Key, pl.Now()) {
		ahead = append(ahead, e.Trigger)
	}
	for _, p := range pl.placed {
		if p.process == process && (p.Kind == model.KindUpgrade || p.Kind == model.KindContinue) {
			ahead = append(ahead, p.Trigger)
		}
	}
	return ahead
}

// LockProcess finds a process and writes its row, which keeps claims and commits
// of it apart from this transaction.
func LockProcess(t *store.Tx, id string) (p processes.Row, found bool) {
	if model.CheckID("process id", id) != nil {
		return p, false
	}
	AdmitAll(t)
	if !t.First("SELECT "+processes.Columns+" FROM bose_process WHERE process_id = ? /*+ SCOPE script */ FOR UPDATE", id).Scan(p.Targets()...) {
		return p, false
	}
	t.Exec("UPDATE bose_process SET updated_at = ? WHERE process_key = ?", t.Now(), p.Key)
	return p, true
}
