package scheduler

import (
	"cmp"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
)

// Conclude completes the outcome after the last step, all but the snapshot and its summary.
func (sc *Scheduler) Conclude() {
	p, out := &sc.Process, &sc.Process.Out
	p.Commits.leaveShared()
	switch {
	case p.Ended() && p.State.Cancelling:
		out.Status = model.Cancelled
	case p.Ended():
		out.Status, out.Result = model.Done, cmp.Or(p.State.Result.Text(), "null")
	case p.Machine == nil:
		out.Status = model.Pending
	default:
		out.Status = model.Sleeping
		sc.kept.reviveWanted()
	}
	sc.triggers.keepLastFates()
	dropNeedlessWork(&out.Outcome, &p.State)
}

// keepLastFates leaves one settlement for each trigger. One that was held back
// stays due instead, if what held it is gone.
func (t *triggers) keepLastFates() {
	settled := t.out.Settled
	if len(settled) < 2 {
		return
	}
	last := make(map[model.TriggerID]int, len(settled))
	for i, s := range settled {
		last[s.Trigger] = i
	}
	t.out.Settled = make([]model.Settlement, 0, len(last))
	for i, s := range settled {
		if last[s.Trigger] == i && (s.Fate != model.Held || !t.heldMayApply) {
			t.out.Settled = append(t.out.Settled, s)
		}
	}
}

// dropNeedlessWork spares the store the triggers and relaunches of waits that
// ended in this same turn. It copies the outcome's slices, since a mark shares them.
func dropNeedlessWork(out *model.Outcome, st *state.State) {
	if len(out.Withdrawn) == 0 {
		return
	}
	over := func(wait model.WaitID) bool { return len(st.Waiters(wait)) == 0 }
	out.Relaunched = slices.DeleteFunc(slices.Clone(out.Relaunched), over)

	var neverQueued map[model.WaitID]bool
	out.Queued = slices.DeleteFunc(slices.Clone(out.Queued), func(tr model.Trigger) bool {
		if !over(tr.Wait) {
			return false
		}
		put(&neverQueued, tr.Wait, true)
		return true
	})
	// Such a wait has no trigger in the store. That also holds for an older wait
	// whose timer was put off, since its first timer was dropped.
	out.Withdrawn = slices.DeleteFunc(slices.Clone(out.Withdrawn), func(w model.Withdraw) bool {
		return neverQueued[w.Wait] && w.Has == model.HasTrigger
	})
}

// Summary says what the process waits for. A join is left out unless nothing else
// waits, since the waits of its targets say more.
func (sc *Scheduler) Summary() (waiting model.Waiting) {
	first, more := sc.Process.State.Waiting(state.Listed)
	for _, s := range first {
		waiting.Waits = append(waiting.Waits, placedWait(s))
	}
	waiting.More, waiting.Cancelling, waiting.Lines = more, sc.Process.State.Cancelling, sc.Process.State.WaitLines()
	return waiting
}

// placedWait describes the wait of s, with who waits and where.
func placedWait(s *state.Subprocess) model.Wait {
	w, place := s.Wait.Describe(), s.Task.Place()
	w.Subject = draft.OneLine(w.Subject, draft.MaxLabel)
	w.Subprocess, w.File, w.Line, w.Cancelled = s.ID, place.File, place.Line, s.CancelPending
	return w
}
