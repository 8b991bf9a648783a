package engine

import (
	"cmp"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

// conclude completes the outcome after the last step, all but the snapshot.
func (t *turn) conclude() {
	for _, f := range t.failures {
		t.settleFailure(f)
	}
	t.leaveSharedResume()
	switch {
	case t.ended() && t.cancelling:
		t.out.Status = model.Cancelled
	case t.ended():
		t.out.Status, t.out.Result = model.Done, cmp.Or(t.result, "null")
	case t.machine == nil:
		t.out.Status = model.Pending
	default:
		t.out.Status = model.Sleeping
		t.feedWaiters()
	}
	t.keepLastFates()
	t.dropNeedlessWork()
}

// keepLastFates leaves one settlement for each trigger. One that was held back
// stays due instead, if what held it is gone.
func (t *turn) keepLastFates() {
	settled := t.out.Settled
	if len(settled) < 2 {
		return
	}
	last := make(map[model.EventID]int, len(settled))
	for i, s := range settled {
		last[s.Event] = i
	}
	t.out.Settled = make([]model.Settlement, 0, len(last))
	for i, s := range settled {
		if last[s.Event] == i && (s.Fate != model.Held || !t.thawed) {
			t.out.Settled = append(t.out.Settled, s)
		}
	}
}

// dropNeedlessWork spares the store the triggers and relaunches of waits that
// ended in this same turn. It copies, as the base shares the outcome's slices.
func (t *turn) dropNeedlessWork() {
	if len(t.out.Withdrawn) == 0 {
		return
	}
	over := func(wait model.WaitID) bool { return len(t.waiters[wait]) == 0 }
	t.out.Relaunched = slices.DeleteFunc(slices.Clone(t.out.Relaunched), over)

	var unborn map[model.WaitID]bool
	t.out.Queued = slices.DeleteFunc(slices.Clone(t.out.Queued), func(tr model.Trigger) bool {
		if !over(tr.Wait) {
			return false
		}
		put(&unborn, tr.Wait, true)
		return true
	})
	// A timer that was put off is queued for an older wait, whose first one was dropped.
	t.out.Withdrawn = slices.DeleteFunc(slices.Clone(t.out.Withdrawn), func(w model.Withdraw) bool {
		return unborn[w.Wait] && w.Has == model.HasTrigger
	})
}
