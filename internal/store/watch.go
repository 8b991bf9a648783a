package store

import (
	"encoding/json"

	"github.com/bose-workflow/bose/internal/model"
)

// watch starts a turn's waits for the ends of other processes. It writes the other
// process's row before it looks at it, so that an end cannot slip past.
func (t *tx) watch(c *Commit) {
	for _, w := range c.Outcome.Watches {
		var key model.ProcessKey
		var status, result string
		t.exec("UPDATE bose_process SET watched = watched + 1 WHERE process_id = ?", w.Process)
		found := t.first("SELECT process_key, status, result FROM bose_process WHERE process_id = ?"+t.forUpdate(), w.Process).scan(&key, &status, &result)
		if !found || model.Status(status).Ended() {
			t.queue(c.event(model.Trigger{Kind: model.KindResult, Wait: w.Wait, Data: t.processResult(model.Status(status), result)}))
			continue
		}
		t.exec("INSERT INTO bose_watch (process_key, wait_id, target_key) VALUES (?, ?, ?)", c.key(), w.Wait, key)
	}
}

// tellWatchers queues a result for each process that waits for the end of this one.
func (t *tx) tellWatchers(key model.ProcessKey, status model.Status, result string) {
	data := t.processResult(status, result)
	var events []eventRow
	for r := range t.rows("SELECT w.process_key, p.process_id, w.wait_id FROM bose_watch w JOIN bose_process p ON p.process_key = w.process_key"+
		" WHERE w.target_key = ?", key) {
		e := eventRow{Trigger: model.Trigger{Kind: model.KindResult, Data: data}}
		r.scan(&e.process, &e.processID, &e.Wait)
		events = append(events, e)
	}
	t.queue(events...)
	t.exec("DELETE FROM bose_watch WHERE target_key = ?", key)
}

func (t *tx) processResult(status model.Status, result string) string {
	return t.json(model.ProcessResult{Status: status, Result: json.RawMessage(result)})
}

// json writes one of our own records.
func (t *tx) json(record any) string {
	text, err := json.Marshal(record)
	if err != nil {
		t.fail(&unfitError{err})
	}
	return string(text)
}
