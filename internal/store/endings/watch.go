package endings

import (
	"encoding/json"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/queue"
)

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
