// Package endings clears up after a process that has ended, and tells the processes that
// wait for that end. It keeps bose_watch.
package endings

import (
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/children"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/pauses"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/tasks"
)

// CloseRest deals with the triggers that are left when processes have ended. Those
// from outside fail alone, or are dropped and logged after a cancel.
func CloseRest(t *store.Tx, keys []model.ProcessKey, status model.Status) {
	if len(keys) == 0 { // or the statements below would read the clock, at the cost of a round trip
		return
	}
	var own, stale, late []queue.Row
	for _, e := range queue.Select(t.Query, queue.OfProcesses+" AND (ACTIVATE_FG <> 'E' OR incident = 1)", store.Ints(keys)) {
		switch {
		case e.Kind.Own():
			own = append(own, e)
		case outbox.IsStale(t.Query, e.Token, e.Process):
			stale = append(stale, e)
		default:
			late = append(late, e)
		}
	}
	queue.Drop(t, own)
	queue.DropNoted(t, stale, outbox.StaleToken)
	if status == model.Cancelled {
		queue.DropNoted(t, late, queue.WasCancelled)
		return
	}
	queue.LeaveLocks(t, late)
	// One that had failed before keeps its own cause.
	t.Exec("UPDATE bose_event /*+ BY KEY */ SET ACTIVATE_FG = 'E', incident = 0, failed_at = ?, cause = COALESCE(cause, ?) WHERE event_id IN (?)",
		t.Now(), "the process ended before this trigger could apply", store.Ints(queue.IDs(late)))
}

// CloseCancelled withdraws all that a cancelled process waited for, and frees its locks.
func CloseCancelled(t *store.Tx, key model.ProcessKey) {
	keys := []model.ProcessKey{key}
	outbox.Close(t, "", store.Ints(keys))
	tasks.Withdraw(t, "", store.Ints(keys))
	Unwatch(t, "", store.Ints(keys))
	CloseRest(t, keys, model.Cancelled)
	locks.ReleaseAll(t, key)
}

// CancelAtOnce ends a process that the transaction has locked, without a turn.
func CancelAtOnce(t *store.Tx, p processes.Row, why string) {
	t.Exec("UPDATE bose_process SET status = ?, turn = turn + 1, owner = 0, snapshot = NULL, snapshot_file = NULL, snapshot_size = 0, waiting = NULL, ERROR_DUMP = NULL"+
		" WHERE process_key = ?", string(model.Cancelled), p.Key)
	processes.DeleteParts(t, p.Key)
	history.Note(t, p.Key, "%s: %s", queue.WasCancelled, why)
	CloseCancelled(t, p.Key)
	children.Cancel(t, p.Key, p.ID)
	pauses.End(t, p.Key) // a shell line that was held is still launched
	TellWatchers(t, p.ID, model.Cancelled, "")
}
