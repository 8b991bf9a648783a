package store

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
)

// endProcesses clears up after the processes that have ended in these turns.
func (t *tx) endProcesses(commits []*Commit) {
	var done []model.ProcessKey
	for _, c := range commits {
		switch c.Outcome.Status {
		case model.Done:
			done = append(done, c.key())
		case model.Cancelled:
			t.closeCancelled(c.key())
		default:
			continue
		}
		if c.watched {
			t.tellWatchers(c.key(), c.Outcome.Status, c.Outcome.Result)
		}
	}
	t.closeRest(done, model.Done)
}

// closeRest deals with the triggers that are left when processes have ended. Those
// from outside fail alone, or are dropped and logged after a cancel.
func (t *tx) closeRest(keys []model.ProcessKey, status model.Status) {
	if len(keys) == 0 { // or the statements below would read the clock, at the cost of a round trip
		return
	}
	var own, stale, late []eventRow
	for _, e := range t.events(t.ofProcesses()+" AND (ACTIVATE_FG <> 'E' OR incident = 1)", ints(keys)) {
		switch {
		case e.Kind.Own():
			own = append(own, e)
		case t.isStale(e.Token, e.process):
			stale = append(stale, e)
		default:
			late = append(late, e)
		}
	}
	t.dropEvents(own)
	t.closeEvents(stale, staleToken)
	if status == model.Cancelled {
		t.closeEvents(late, wasCancelled)
		return
	}
	t.leaveLocks(late)
	// One that had failed before keeps its own cause.
	t.exec("UPDATE bose_event"+t.byKey()+" SET ACTIVATE_FG = 'E', incident = 0, failed_at = ?, cause = COALESCE(cause, ?) WHERE event_id IN (?)",
		t.now(), "the process ended before this trigger could apply", ints(idsOf(late)))
}

// closeOrphans fails the triggers of processes that were purged just as they were queued.
func (t *tx) closeOrphans(keys []model.ProcessKey) { t.closeRest(keys, model.Done) }

// closeCancelled withdraws all that a cancelled process waited for, and frees its locks.
func (t *tx) closeCancelled(key model.ProcessKey) {
	t.closeCommands("", key)
	t.withdrawTasks("", key)
	t.exec("DELETE FROM bose_watch WHERE process_key = ?", key)
	t.closeRest([]model.ProcessKey{key}, model.Cancelled)
	t.freeLocksOf(key)
}

// ForceCancel ends a process at once, and runs none of its code. A turn of it that
// is under way will commit nothing.
func (s *Store) ForceCancel(ctx context.Context, processID string, seen model.Seen, by string) error {
	return s.write(ctx, func(t *tx) {
		switch p, found := t.lockSeenProcess(processID, seen); {
		case !found:
			t.fail(unknownProcess(processID))
		case p.status.Ended():
			t.fail(endedProcess(processID, p.status))
		default:
			t.cancelAtOnce(p, "it was forced"+byWhom(by))
		}
	})
}

func (t *tx) cancelAtOnce(p processRow, why string) {
	t.exec("UPDATE bose_process SET status = ?, turn = turn + 1, owner = 0, snapshot = NULL, snapshot_file = NULL, snapshot_size = 0, waiting = NULL, ERROR_DUMP = NULL"+
		" WHERE process_key = ?", string(model.Cancelled), p.key)
	t.note(p.key, "%s: %s", wasCancelled, why)
	t.closeCancelled(p.key)
	t.tellWatchers(p.key, model.Cancelled, "")
}
