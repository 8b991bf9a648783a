package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
)

// A placement is a submission while the store finds, or makes, its process.
// Connectors, applications' own rows and scripts all come this way.
type placement struct {
	model.Submission
	receipt    Receipt
	refusal    *Refusal
	process    *processRow
	twin       *placement // an earlier one of the same transaction with the same key
	whyDropped string
}

func (p *placement) event() eventRow {
	e := eventRow{Trigger: p.Trigger, process: p.receipt.Key, processID: p.Process}
	if e.Kind == model.KindStart {
		e.script, e.Subprocess = p.receipt.Script, model.MainSubprocess
	}
	return e
}

// check refuses what is wrong with a submission whatever the store holds.
func (s *Store) check(sub *model.Submission) *Refusal {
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
				return refuse(Invalid, id.text, "%v", err)
			}
		}
	}
	if e.Kind == model.KindStart && (sub.Script == "" || !utf8.ValidString(sub.Script)) {
		return refuse(Invalid, sub.Script, "a start needs the name of a script, not %q", sub.Script)
	}
	if refusal := cmp.Or(s.checkSize("code", len(e.Code)), s.checkSize("data", len(e.Data))); refusal != nil {
		return refusal
	}
	if e.Data != "" && (!json.Valid([]byte(e.Data)) || !utf8.ValidString(e.Data)) {
		why, found := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(e.Data), new(json.RawMessage)))
		if !found {
			return refuse(Invalid, "data", "the data is not valid UTF-8: convert it first")
		}
		line := 1 + strings.Count(e.Data[:max(why.Offset-1, 0)], "\n")
		return refuse(Invalid, "data", "the data is not JSON: %v, on its line %d", why, line)
	}
	return nil
}

func (s *Store) checkSize(what string, size int) *Refusal {
	if limit := min(s.cfg.Limits.Trigger, s.maxValue/2); size > limit {
		return refuse(TooLarge, what, "the %s has %d bytes, and the limit is %d: send less, or raise [limits] trigger", what, size, limit)
	}
	return nil
}

// place gives each submission its receipt or its refusal, in order, and makes the
// processes that start. It queues nothing.
func (t *tx) place(placements []*placement) {
	ids := make([]string, 0, len(placements))
	for _, p := range placements {
		*p = placement{Submission: p.Submission, refusal: t.store.check(&p.Submission)}
		if p.refusal == nil || model.CheckID("", p.Process) == nil {
			ids = append(ids, p.Process)
		}
	}
	pl := placer{tx: t, processes: make(map[string]*processRow, len(ids)), scripts: map[string]scriptVersions{},
		keys: map[triggerKey]*placement{}, unread: map[*processRow]int{}}
	for id, row := range t.processesByID(ids) {
		pl.processes[id] = &row
	}
	for i, p := range placements {
		pl.placed = placements[:i]
		key, keyed := pl.keyOf(p)
		switch {
		case keyed && pl.repeats(p, key):
			p.refusal, p.receipt.Repeat = nil, true
			p.whyDropped = fmt.Sprintf("its key %q was used before", p.Key)
			continue
		case p.refusal != nil:
		case p.Trigger.Kind == model.KindStart:
			p.refusal = pl.start(p)
		default:
			p.refusal = pl.find(p)
		}
		if keyed && p.refusal == nil {
			pl.keys[key] = p
		}
	}
	t.createProcesses(pl.created)
	for _, p := range placements {
		if p.process != nil {
			p.receipt.Process, p.receipt.Key, p.receipt.Script = p.process.id, p.process.key, p.process.script
		}
	}
}

// A placer remembers what one call of place has read and decided.
type placer struct {
	*tx
	processes map[string]*processRow
	created   []*processRow
	placed    []*placement
	scripts   map[string]scriptVersions
	keys      map[triggerKey]*placement
	unread    map[*processRow]int
}

func (pl *placer) script(name string) scriptVersions {
	found, known := pl.scripts[name]
	if !known {
		found = pl.resolveScript(name)
		pl.scripts[name] = found
	}
	return found
}

func (pl *placer) start(p *placement) *Refusal {
	if other := pl.processes[p.Process]; other != nil {
		r := refuse(IDInUse, p.Process, "the id %q is in use by %s (%s)", p.Process, other.script, other.status)
		r.Script, r.Status = other.script, other.status
		return r
	}
	script := pl.script(p.Script)
	if script.newest == 0 {
		return unknownScript(p.Script)
	}
	version := cmp.Or(p.Trigger.Version, script.newest)
	if refusal := script.check(version); refusal != nil {
		return refusal
	}
	p.process = &processRow{id: p.Process, script: script.name, version: int64(version), status: model.Pending}
	pl.processes[p.Process], pl.created = p.process, append(pl.created, p.process)
	return nil
}

func (s scriptVersions) check(version int) *Refusal {
	if version < 1 || version > s.last {
		return refuse(UnknownVersion, s.name, "script %q has no version %d: its newest is %d", s.name, version, s.newest)
	}
	return nil
}

func (pl *placer) find(p *placement) *Refusal {
	process := pl.processes[p.Process]
	if process == nil {
		return unknownProcess(p.Process)
	}
	if refusal := pl.checkSeen(p, process); refusal != nil {
		return refusal
	}
	switch {
	case process.status.Ended() && pl.isStale(p.Trigger.Token, process.key):
		p.receipt.Repeat, p.whyDropped = true, staleToken
	case process.status.Ended():
		return endedProcess(p.Process, process.status)
	case p.Trigger.Kind == model.KindUpgrade:
		script := pl.script(process.script)
		p.Trigger.Version = cmp.Or(p.Trigger.Version, script.newest)
		if refusal := script.check(p.Trigger.Version); refusal != nil {
			return refusal
		}
	case p.Trigger.Kind == model.KindMessage:
		if _, counted := pl.unread[process]; !counted && process.key != 0 {
			pl.unread[process] = pl.unreadMessages(process.key)
		}
		if limit := pl.store.cfg.Limits.Mailbox; pl.unread[process] >= limit {
			return refuse(MailboxFull, p.Process, "the mailbox of %q is full, with %d unread messages: send again later, or raise [limits] mailbox", p.Process, limit)
		}
		pl.unread[process]++
	}
	p.process = process
	return nil
}
