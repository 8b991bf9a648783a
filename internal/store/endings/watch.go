package endings

import (
	"encoding/json"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// A wait for the end of a process is a row of bose_watch, with the process that waits. On Vitess the process
// that it waits for cannot see that row, so it has one of its own, in bose_watcher, which letters make and remove.

// A watch is one such wait, as its letters name it.
type watch struct {
	Watcher model.ProcessKey `json:"watcher"`
	Wait    model.WaitID     `json:"wait"`
	Result  string           `json:"result,omitempty"` // a model.ProcessResult, once there is one
}

var (
	watches   = relay.NewKind("watch", addWatchers)
	unwatches = relay.NewKind("unwatch", removeWatchers)
	ends      = relay.NewKind("end", queueResults)
)

// Watch starts the turns' waits for the ends of other processes.
func Watch(t *store.Tx, turns []store.Turn) {
	var letters []relay.Letter[watch]
	for _, turn := range turns {
		for _, w := range turn.Outcome.Watches {
			letters = append(letters, relay.Letter[watch]{From: turn.Process.ID, To: w.Process, Body: watch{Watcher: turn.Process.Key, Wait: w.Wait}})
		}
	}
	if t.Store.Sharded() {
		insertWatches(t, letters)
	}
	watches.Send(t, letters...)
}

func insertWatches(t *store.Tx, letters []relay.Letter[watch]) {
	var args []any
	for _, l := range letters {
		args = append(args, l.Body.Watcher, l.Body.Wait, l.To)
	}
	t.InsertRows("INSERT INTO bose_watch (process_key, wait_id, target_id)", 3, args, "")
}

func insertWatchers(t *store.Tx, letters []relay.Letter[watch]) {
	var args []any
	for _, l := range letters {
		args = append(args, l.Body.Watcher, l.Body.Wait, l.From, l.To)
	}
	t.InsertRows("INSERT IGNORE INTO bose_watcher (watcher_key, wait_id, watcher_id, target_id)", 4, args, "")
}

// addWatchers marks processes as watched, or answers for those that have ended. It writes
// each process's row before it looks at it, so that an end cannot slip past.
func addWatchers(t *store.Tx, letters []relay.Letter[watch]) {
	ids := make([]string, len(letters))
	for i, l := range letters {
		ids[i] = l.To
	}
	const ofIDs = " WHERE process_id IN (?)"
	t.Exec("UPDATE bose_process /*+ INDEX bose_process_id */ SET watched = watched + 1"+ofIDs, store.Texts(ids))
	found := map[string]model.ProcessResult{}
	for r := range t.Rows("SELECT process_id, status, result FROM bose_process /*+ INDEX bose_process_id */"+ofIDs+" AND watched > 0 FOR UPDATE", store.Texts(ids)) {
		var id, status, result string
		r.Scan(&id, &status, &result)
		found[id] = model.ProcessResult{Status: model.Status(status), Result: json.RawMessage(result)}
	}
	var over, live []relay.Letter[watch]
	for _, l := range letters {
		end := found[l.To]
		if end.Status == "" || end.Status.Ended() {
			l.From, l.To, l.Body.Result = l.To, l.From, t.Json(end)
			over = append(over, l)
		} else {
			live = append(live, l)
		}
	}
	if t.Store.Sharded() {
		insertWatchers(t, live)
	} else {
		insertWatches(t, live)
	}
	ends.Send(t, over...)
}

// watchLetters reads rows of bose_watch as letters from the processes that wait.
func watchLetters(q *store.Query, where string, args ...any) []relay.Letter[watch] {
	rows := q.Rows("SELECT (SELECT process_id FROM bose_process p WHERE p.process_key = w.process_key), target_id, process_key, wait_id FROM bose_watch w"+where, args...)
	return store.Collect(rows, func(r store.Row, l *relay.Letter[watch]) {
		r.Scan(&l.From, &l.To, &l.Body.Watcher, &l.Body.Wait)
	})
}

// Unwatch ends those waits for other processes that where picks. The first argument is the list of the processes that wait.
func Unwatch(t *store.Tx, where string, args ...any) {
	if t.Store.Sharded() {
		unwatches.Send(t, watchLetters(t.Query, " WHERE process_key IN (?)"+where, args...)...)
	}
	t.Exec("DELETE FROM bose_watch WHERE process_key IN (?)"+where, args...)
}

func removeWatchers(t *store.Tx, letters []relay.Letter[watch]) {
	for _, l := range letters {
		t.Exec("DELETE FROM bose_watcher WHERE watcher_key = ? AND wait_id = ?", l.Body.Watcher, l.Body.Wait)
	}
}

// TellWatchers has a result queued for each process that waits for the end of this one.
func TellWatchers(t *store.Tx, id string, status model.Status, result string) {
	data := t.Json(model.ProcessResult{Status: status, Result: json.RawMessage(result)})
	table, watchers := "bose_watch", "SELECT p.process_id, w.process_key, w.wait_id FROM bose_watch w JOIN bose_process p ON p.process_key = w.process_key WHERE w.target_id = ?"
	if t.Store.Sharded() {
		table, watchers = "bose_watcher", "SELECT watcher_id, watcher_key, wait_id FROM bose_watcher WHERE target_id = ?"
	}
	letters := store.Collect(t.Rows(watchers, id), func(r store.Row, l *relay.Letter[watch]) {
		l.From, l.Body.Result = id, data
		r.Scan(&l.To, &l.Body.Watcher, &l.Body.Wait)
	})
	t.Exec("DELETE FROM "+table+" WHERE target_id = ?", id)
	ends.Send(t, letters...)
}

// queueResults ends waits. On Vitess, one may have ended otherwise while its letter was on the way.
func queueResults(t *store.Tx, letters []relay.Letter[watch]) {
	var triggers []queue.Row
	for _, l := range letters {
		w := l.Body
		if !t.Store.Sharded() || t.Change("DELETE FROM bose_watch WHERE process_key = ? AND wait_id = ?", w.Watcher, w.Wait) > 0 {
			triggers = append(triggers, queue.Row{Process: w.Watcher, ProcessID: l.To, Trigger: model.Trigger{Kind: model.KindResult, Wait: w.Wait, Data: w.Result}})
		}
	}
	queue.Insert(t, triggers...)
}

// Rewatch tells the processes that are waited for, after the waits of some processes were copied to this shard. It may be repeated.
func Rewatch(t *store.Tx, keys []model.ProcessKey) {
	watches.Send(t, watchLetters(t.Query, " WHERE process_key IN (?)", store.Ints(keys))...)
}
