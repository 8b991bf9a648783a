package intake

import (
	"context"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/registry"
)

// A triggerKey is a key with what it belongs to: a script for a start, else a process.
type triggerKey struct {
	process *processes.Row
	script  string
	key     string
}

// keyOf gives a submission's key, if it has one that could have been used before.
func (pl *placer) keyOf(p *Placement) (triggerKey, bool) {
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
	return triggerKey{script: pl.script(p.Script).Name, key: p.Key}, true
}

// repeats says whether the key was used before, and if so gives p the first use's receipt.
func (pl *placer) repeats(p *Placement, key triggerKey) bool {
	p.twin = pl.keys[key]
	if p.twin != nil {
		return true
	}
	var scope model.ProcessKey
	if key.process != nil {
		scope = key.process.Key
	}
	r := &p.Receipt
	return pl.First("SELECT p.process_id, p.process_key, p.script, k.event_id FROM bose_key k JOIN bose_process p ON p.process_key = k.process_key"+
		" WHERE k.scope = ? AND k.script = ? AND k.trigger_key = ?", scope, key.script, key.key).Scan(&r.Process, &r.Key, &r.Script, &r.Trigger)
}

// rememberKey records the key of a trigger that was queued. If another writer has
// just done the same, the insert fails and the transaction starts over.
func rememberKey(t *store.Tx, p *Placement) {
	if p.Key == "" {
		return
	}
	scope, script := p.Receipt.Key, ""
	if p.Trigger.Kind == model.KindStart {
		scope, script = 0, p.Receipt.Script
	}
	t.Exec("INSERT INTO bose_key (scope, script, trigger_key, process_key, event_id) VALUES (?, ?, ?, ?, ?)",
		scope, script, p.Key, p.Receipt.Key, p.Receipt.Trigger)
}

// KeyTaken says whether a submission's key was used before, which makes it a repeat.
func KeyTaken(ctx context.Context, s *store.Store, sub model.Submission) (taken bool, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		scope, script := model.ProcessKey(0), ""
		if sub.Trigger.Kind == model.KindStart {
			script = registry.Find(q, sub.Script).Name
		} else {
			scope = processes.ByID(q, []string{sub.Process})[sub.Process].Key
		}
		taken = q.Count("bose_key WHERE scope = ? AND script = ? AND trigger_key = ?", scope, script, sub.Key) > 0
	})
	return taken, err
}
