package store

import (
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
)

// A triggerKey is a key with what it belongs to: a script for a start, else a process.
type triggerKey struct {
	process *processRow
	script  string
	key     string
}

// keyOf gives a submission's key, if it has one that could have been used before.
func (pl *placer) keyOf(p *placement) (triggerKey, bool) {
	if p.Key == "" || model.CheckID("key", p.Key) != nil {
		return triggerKey{}, false
	}
	if p.Trigger.Kind != model.KindStart {
		process := pl.processes[p.Process]
		return triggerKey{process: process, key: p.Key}, process != nil
	}
	if !utf8.ValidString(p.Script) {
		return triggerKey{}, false
	}
	return triggerKey{script: pl.script(p.Script).name, key: p.Key}, true
}

// repeats says whether the key was used before, and if so gives p the first use's receipt.
func (pl *placer) repeats(p *placement, key triggerKey) bool {
	if p.twin = pl.keys[key]; p.twin != nil {
		return true
	}
	var scope model.ProcessKey
	if key.process != nil {
		scope = key.process.key
	}
	r := &p.receipt
	return pl.first("SELECT p.process_id, p.process_key, p.script, k.event_id FROM bose_key k JOIN bose_process p ON p.process_key = k.process_key"+
		" WHERE k.scope = ? AND k.script = ? AND k.trigger_key = ?", scope, key.script, key.key).scan(&r.Process, &r.Key, &r.Script, &r.Event)
}

// rememberKey records the key of a trigger that was queued. If another writer has
// just done the same, the insert fails and the transaction starts over.
func (t *tx) rememberKey(p *placement) {
	if p.Key == "" {
		return
	}
	scope, script := p.receipt.Key, ""
	if p.Trigger.Kind == model.KindStart {
		scope, script = 0, p.receipt.Script
	}
	t.exec("INSERT INTO bose_key (scope, script, trigger_key, process_key, event_id) VALUES (?, ?, ?, ?, ?)",
		scope, script, p.Key, p.receipt.Key, p.receipt.Event)
}
