// Package endings clears up after a process that has ended, and tells the processes that
// wait for that end. It keeps bose_watch.
package endings

import (
	"encoding/json"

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
	outbox.Close(t, "", key)
	tasks.Withdraw(t, "", key)
	Unwatch(t, "", key)
	CloseRest(t, []model.ProcessKey{key}, model.Cancelled)
	locks.ReleaseAll(t, key)
}

// CancelAtOnce ends a process that the transaction has locked, without a turn.
func CancelAtOnce(t *store.Tx, p processes.Row, why string) {
	t.Exec("UPDATE bose_process SET status = ?, turn = turn + 1, owner = 0, snapshot = NULL, snapshot_file = NULL, snapshot_size = 0, waiting = NULL, ERROR_DUMP = NULL"+
		" WHERE process_key = ?", string(model.Cancelled), p.Key)
	history.Note(t, p.Key, "%s: %s", queue.WasCancelled, why)
	CloseCancelled(t, p.Key)
	children.Cancel(t, p.Key, p.ID)
	pauses.End(t, p.Key) // a shell line that was held is still launched
	TellWatchers(t, p.Key, model.Cancelled, "")
}

// Watch starts a turn's waits for the ends of other processes. It writes the other
// process's row before it looks at it, so that an end cannot slip past.
func Watch(t *store.Tx, turn store.Turn) {
	for _, w := range turn.Outcome.Watches {
		var key model.ProcessKey
		var status, result string
		t.Exec("UPDATE bose_process SET watched = watched + 1 WHERE process_id = ?", w.Process)
		found := t.First("SELECT process_key, status, result FROM bose_process WHERE process_id = ? FOR UPDATE", w.Process).Scan(&key, &status, &result)
		if !found || model.Status(status).Ended() {
			queue.Insert(t, queue.For(turn.Process, model.Trigger{Kind: model.KindResult, Wait: w.Wait, Data: processResult(t, model.Status(status), result)}))
			continue
		}
		t.Exec("INSERT INTO bose_watch (process_key, wait_id, target_key) VALUES (?, ?, ?)", turn.Process.Key, w.Wait, key)
	}
}

// Unwatch ends those of a process's waits for other processes that where picks. The first argument is the process's key.
func Unwatch(t *store.Tx, where string, args ...any) {
	t.Exec("DELETE FROM bose_watch WHERE process_key = ?"+where, args...)
}

// TellWatchers queues a result for each process that waits for the end of this one.
func TellWatchers(t *store.Tx, key model.ProcessKey, status model.Status, result string) {
	data := processResult(t, status, result)
	var triggers []queue.Row
	for r := range t.Rows("SELECT w.process_key, p.process_id, w.wait_id FROM bose_watch w JOIN bose_process p ON p.process_key = w.process_key"+
		" WHERE w.target_key = ?", key) {
		e := queue.Row{Trigger: model.Trigger{Kind: model.KindResult, Data: data}}
		r.Scan(&e.Process, &e.ProcessID, &e.Wait)
		triggers = append(triggers, e)
	}
	queue.Insert(t, triggers...)
	t.Exec("DELETE FROM bose_watch WHERE target_key = ?", key)
}

func processResult(t *store.Tx, status model.Status, result string) string {
	return t.Json(model.ProcessResult{Status: status, Result: json.RawMessage(result)})
}
