package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/facts"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/terms"
)

// A Placement is a submission while the store finds, or makes, its process.
// Connectors, applications' own rows and scripts all come this way.
type Placement struct {
	model.Submission
	Receipt    Receipt
	Refusal    *store.Refusal
	scope      model.Scope // its sender's, who may share the transaction with others
	process    *processes.Row
	twin       *Placement // an earlier one of the same transaction with the same key
	whyDropped string
}

func (p *Placement) row() queue.Row {
	e := queue.Row{Trigger: p.Trigger, Process: p.Receipt.Key, ProcessID: p.Process}
	if e.Kind == model.KindStart {
		e.Script, e.Subprocess = p.Receipt.Script, model.MainSubprocess
	}
	return e
}

// Check refuses what is wrong with a submission whatever the store holds.
func Check(s *store.Store, sub *model.Submission) *store.Refusal {
	e := &sub.Trigger
	for _, id := range [...]struct {
		what, text string
		needed     bool
	}{
		{"process id", sub.Process, true},
		{"subprocess id", e.Subprocess, e.Kind == model.KindContinue},
		{"message name", e.Name, e.Kind == model.KindMessage},
		{"lock id", e.Lock, false},
		{"key", sub.Key, false},
	} {
		if id.needed || id.text != "" {
			if err := model.CheckID(id.what, id.text); err != nil {
				return store.Refuse(store.Invalid, id.text, "%v", err)
			}
		}
	}
	if e.Kind == model.KindStart && sub.Script == "" || !utf8.ValidString(sub.Script) {
		return store.Refuse(store.Invalid, sub.Script, "a start needs the name of a script, not %q", sub.Script)
	}
	if err := terms.CheckStartTags(sub.Tags); err != nil {
		return store.Refuse(store.Invalid, "tags", "%v", err)
	}
	refusal := cmp.Or(s.CheckSize("code", len(e.Code)), s.CheckSize("data", len(e.Data)))
	if refusal != nil {
		return refusal
	}
	if e.Data != "" && (!json.Valid([]byte(e.Data)) || !utf8.ValidString(e.Data)) {
		why, found := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(e.Data), new(json.RawMessage)))
		if !found {
			return store.Refuse(store.Invalid, "data", "the data is not valid UTF-8: convert it first")
		}
		line := 1 + strings.Count(e.Data[:max(why.Offset-1, 0)], "\n")
		return store.Refuse(store.Invalid, "data", "the data is not JSON: %v, on its line %d", why, line)
	}
	return nil
}

// lookUp checks submissions, and reads what the store has of their processes.
func lookUp(t *store.Tx, placements []*Placement) *placer {
	ids := make([]string, 0, len(placements))
	var mailed, scripts []string
	for _, p := range placements {
		*p = Placement{Submission: p.Submission, scope: p.scope, Refusal: Check(t.Store, &p.Submission)}
		if p.Refusal == nil || model.CheckID("", p.Process) == nil {
			ids = append(ids, p.Process)
		}
		if p.Refusal == nil && p.Kind == model.KindMessage {
			mailed = append(mailed, p.Process)
		}
		if p.Refusal == nil && p.mayStart() {
			scripts = append(scripts, p.Script)
		}
	}
	pl := &placer{Tx: t, placements: placements, processes: make(map[string]*processes.Row, len(ids)), scripts: map[string]registry.Versions{},
		keys: map[triggerKey]*Placement{}, unread: queue.UnreadMessages(t.Query, mailed)}
	processes.ByIDLater(t.Query, ids, func(row processes.Row) { pl.processes[row.ID] = &row })
	if len(scripts) > 0 { // on a server, all in the same round trip
		processes.Expect(t, len(scripts))
		queue.Expect(t, len(placements))
		pl.script(scripts[0])
	}
	t.Flush()
	return pl
}

// place gives each submission its receipt or its refusal, in order, and makes the
// processes that start. It queues nothing.
func (pl *placer) place() {
	t, placements := pl.Tx, pl.placements
	for i, p := range placements {
		pl.placed = placements[:i]
		if p.Refusal == nil {
			p.Refusal = pl.startIfMissing(p)
		}
		key, keyed := pl.keyOf(p)
		switch {
		case keyed && pl.repeats(p, key):
			p.Refusal, p.Receipt.Repeat = nil, true
			p.whyDropped = fmt.Sprintf("its key %q was used before", p.Key)
			continue
		case p.Refusal != nil:
		case p.Kind == model.KindStart:
			p.Refusal = pl.start(p)
		default:
			p.Refusal = pl.find(p)
		}
		if keyed && p.Refusal == nil {
			pl.keys[key] = p
		}
	}
	processes.Create(t, pl.created)
	var found facts.Rows
	for _, p := range placements {
		if p.process == nil {
			continue
		}
		p.Receipt.Process, p.Receipt.Key, p.Receipt.Script = p.process.ID, p.process.Key, p.process.Script
		if p.Kind == model.KindStart {
			found.AddStart(p.process.Key, &p.Submission)
		}
	}
	found.Insert(t)
}

// A placer remembers what has been read and decided for some submissions.
type placer struct {
	*store.Tx
	placements []*Placement
	processes  map[string]*processes.Row
	created    []*processes.Row
	placed     []*Placement
	scripts    map[string]registry.Versions
	keys       map[triggerKey]*Placement
	unread     map[string]int // by process id
	owner      int64          // of the new processes that start at once
}

func (pl *placer) script(name string) registry.Versions {
	found, known := pl.scripts[name]
	if !known {
		found = registry.Find(pl.Query, name)
		pl.scripts[name] = found
	}
	return found
}

func (pl *placer) start(p *Placement) *store.Refusal {
	other := pl.processes[p.Process]
	if other != nil && !p.scope.Allows(other.Script) {
		return store.Refuse(store.IDInUse, p.Process, "the id %q is in use", p.Process)
	}
	if other != nil {
		r := store.Refuse(store.IDInUse, p.Process, "the id %q is in use by %s (%s)", p.Process, other.Script, other.Status)
		r.Script, r.Status = other.Script, other.Status
		return r
	}
	script := pl.script(p.Script)
	if script.Newest == 0 || !p.scope.Allows(script.Name) {
		return registry.UnknownScript(p.Script)
	}
	version := cmp.Or(p.Version, script.Newest)
	if refusal := script.Check(version); refusal != nil {
		return refusal
	}
	p.process = &processes.Row{ID: p.Process, Script: script.Name, Version: int64(version), Status: model.Pending, Parent: p.Parent}
	if p.Due.IsZero() {
		p.process.Owner = pl.owner
	}
	pl.processes[p.Process], pl.created = p.process, append(pl.created, p.process)
	return nil
}

func (pl *placer) find(p *Placement) *store.Refusal {
	process := pl.processes[p.Process]
	if process == nil || !p.scope.Allows(process.Script) {
		return store.NoProcess(p.Process)
	}
	if refusal := pl.checkSeen(p, process); refusal != nil {
		return refusal
	}
	switch {
	case process.Status.Ended() && outbox.IsStale(pl.Query, p.Token, process.Key):
		p.Receipt.Repeat, p.whyDropped = true, outbox.StaleToken
	case process.Status.Ended():
		return store.ProcessEnded(p.Process, process.Status)
	case p.Kind == model.KindUpgrade:
		script := pl.script(process.Script)
		p.Version = cmp.Or(p.Version, script.Newest)
		if refusal := script.Check(p.Version); refusal != nil {
			return refusal
		}
	case p.Kind == model.KindMessage:
		limit := pl.Store.Config.Limits.Mailbox
		if pl.unread[p.Process] >= limit {
			return store.Refuse(store.MailboxFull, p.Process, "the mailbox of %q is full, with %d unread messages: send again later, or raise [limits] mailbox", p.Process, limit)
		}
		pl.unread[p.Process]++
	}
	p.process = process
	return nil
}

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
	if p.Kind != model.KindStart {
		process := pl.processes[p.Process]
		return triggerKey{process: process, key: p.Key}, process != nil && p.scope.Allows(process.Script)
	}
	if !utf8.ValidString(p.Script) {
		return triggerKey{}, false
	}
	script := pl.script(p.Script).Name
	return triggerKey{script: script, key: p.Key}, p.scope.Allows(script)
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
	if p.Kind == model.KindStart {
		scope, script = 0, p.Receipt.Script
	}
	t.InsertRows("INSERT INTO bose_key (scope, script, trigger_key, process_key, event_id)", 5, []any{scope, script, p.Key, p.Receipt.Key, p.Receipt.Trigger}, "")
}

// KeyTaken says whether a submission's key was used before, which makes it a repeat.
func KeyTaken(ctx context.Context, s *store.Store, sub model.Submission) (taken bool, err error) {
	owner := sub.Process
	if needsKeyHome(s, &sub) {
		home, err := readKeyHome(ctx, s, &sub)
		if err != nil || home.revision == "" {
			return false, err
		}
		owner = home.owner
	}
	err = s.At(owner).Read(ctx, func(q *store.Query) {
		scope, script := model.ProcessKey(0), ""
		var owner string
		if sub.Kind == model.KindStart {
			script = registry.Find(q, sub.Script).Name
			owner = script
		} else {
			process := processes.ByID(q, []string{sub.Process})[sub.Process]
			scope, owner = process.Key, process.Script
		}
		taken = caller.ScopeOf(q.Context()).Allows(owner) && q.Count("bose_key WHERE scope = ? AND script = ? AND trigger_key = ?", scope, script, sub.Key) > 0
	})
	return taken, err
}
