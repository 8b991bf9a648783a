package triggers

import (
	"context"
	"errors"
	"slices"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/views"
)

// enqueue gives a trigger to the store. For a continue that names the wait which was seen, it
// first finds that wait in the snapshot, and the store then checks that no turn came between.
func enqueue(ctx context.Context, o *ops.Ops, sub model.Submission) (receipt intake.Receipt, err error) {
	if sub.Seen.Wait == 0 {
		return o.Inbox.Submit(ctx, sub)
	}
	for range ops.RaceTries {
		sub.Seen.Turn, err = turnOfSeenWait(ctx, o, sub)
		if err != nil && !repeats(ctx, o, sub) {
			break
		}
		receipt, err = o.Inbox.Submit(ctx, sub)
		if !errors.Is(err, intake.ErrTurnPassed) {
			break
		}
	}
	return receipt, err
}

// turnOfSeenWait gives the turn of the last snapshot, if that has the subprocess in the wait that was seen.
func turnOfSeenWait(ctx context.Context, o *ops.Ops, sub model.Submission) (int64, error) {
	if err := ops.CheckID("process id", sub.Process); err != nil {
		return 0, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return 0, err
	}
	p, err := views.Snapshot(ctx, o.Store, sub.Process)
	replaced := sub.Seen.Serial != 0 && sub.Seen.Serial != p.Key
	if err != nil || replaced || p.Status.Ended() {
		return p.Turn, err // the store refuses these, with a better message
	}
	reader := snapshots.NewReader(v)
	inspection, err := reader.Engine.Inspect(p, reader.Programs(ctx))
	if err != nil {
		return 0, err
	}
	id := sub.Trigger.Subprocess
	i := slices.IndexFunc(inspection.Subprocesses, func(s engine.Subprocess) bool { return s.ID == id })
	if i < 0 {
		return 0, ops.Refuse(ops.Conflict, "process %q has no subprocess %q", p.ID, id).Offer("see it", "show", p.ID)
	}
	if s := inspection.Subprocesses[i]; s.Status != model.SubprocessAlive || s.WaitID > sub.Seen.Wait {
		return 0, ops.Changed(model.WaitChanged, "the subprocess %q has left the wait that you saw", id).Offer("see it", "show", p.ID)
	}
	return p.Turn, nil
}
