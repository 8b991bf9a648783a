package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// raceTries is how often an action reads again what another changed just before its transaction.
const raceTries = 10

// enqueue gives a trigger to the store. For a continue that names the wait which was seen, it
// first finds that wait in the snapshot, and the store then checks that no turn came between.
func (o *Ops) enqueue(ctx context.Context, sub model.Submission) (receipt store.Receipt, err error) {
	if sub.Seen.Wait == 0 {
		return o.store.Submit(ctx, sub)
	}
	for range raceTries {
		sub.Seen.Turn, err = o.turnOfSeenWait(ctx, sub)
		if err != nil && !o.repeats(ctx, sub) {
			break
		}
		receipt, err = o.store.Submit(ctx, sub)
		if !errors.Is(err, store.ErrTurnPassed) {
			break
		}
	}
	return receipt, err
}

// turnOfSeenWait gives the turn of the last snapshot, if that has the subprocess in the wait that was seen.
func (o *Ops) turnOfSeenWait(ctx context.Context, sub model.Submission) (int64, error) {
	if err := checkID("process id", sub.Process); err != nil {
		return 0, err
	}
	v, err := o.look(ctx)
	if err != nil {
		return 0, err
	}
	p, err := o.store.Snapshot(ctx, sub.Process)
	replaced := sub.Seen.Serial != 0 && sub.Seen.Serial != p.Key
	if err != nil || replaced || p.Status.Ended() {
		return p.Turn, err // the store has the better refusal for these
	}
	inspection, err := v.engine.Inspect(p, v.programs(ctx))
	if err != nil {
		return 0, err
	}
	id := sub.Trigger.Subprocess
	i := slices.IndexFunc(inspection.Subprocesses, func(s engine.Subprocess) bool { return s.ID == id })
	if i < 0 {
		return 0, refuse(Conflict, "process %q has no subprocess %q", p.ID, id).offer("see it", "show", p.ID)
	}
	if s := inspection.Subprocesses[i]; s.Status != alive || s.WaitID > sub.Seen.Wait {
		return 0, changed(model.WaitChanged, "the subprocess %q has left the wait that you saw", id).offer("see it", "show", p.ID)
	}
	return p.Turn, nil
}
