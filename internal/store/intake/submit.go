// Package intake takes in triggers from connectors, scripts and applications. It checks each,
// drops a repeat, finds or makes its process, and queues it. It keeps bose_key.
package intake

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/sharing"
)

// A Receipt says what became of a submission.
type Receipt struct {
	Process string // the process's id; for a repeated start, the first one's
	Key     model.ProcessKey
	Script  string
	// Trigger is the trigger's id, for a request, an upgrade, and a trigger with a key.
	Trigger model.TriggerID
	// Repeat says that nothing was queued: the key was used before, or the token is stale.
	Repeat bool
	// Started says that a message has started its process.
	Started bool
}

// Submit queues a trigger, and returns once that is committed. The calls that
// arrive while one commit is under way share the next.
func (in *Inbox) Submit(ctx context.Context, submission model.Submission) (Receipt, error) {
	refusal := Check(in.store, &submission)
	if refusal != nil && submission.Key == "" {
		return Receipt{}, refusal // with a key, a repeat goes before any refusal
	}
	call := &submitCall{Placement: Placement{Submission: submission, scope: caller.ScopeOf(ctx)}, done: make(chan error, 1)}
	var err error
	if needsKeyHome(in.store, &submission) {
		err = startWithKey(ctx, in.store, &call.Placement)
	} else {
		err = in.await(ctx, call)
	}
	switch {
	case err != nil:
		return Receipt{}, err
	case call.Refusal != nil:
		return Receipt{}, call.Refusal
	}
	return call.Receipt, nil
}

// await has a call committed with others.
func (in *Inbox) await(ctx context.Context, call *submitCall) error {
	in.line.Add(call)
	select {
	case err := <-call.done:
		return err
	case <-ctx.Done():
		if in.withdraw(call) {
			return ctx.Err()
		}
		return <-call.done // it is being committed, and the caller must learn how that ends
	}
}

type submitCall struct {
	Placement
	done chan error
}

// An Inbox takes the submissions of one program, and holds them until the next commit.
type Inbox struct {
	store *store.Store
	line  sharing.Line[*submitCall]
	mu    sync.Mutex
	// On Vitess, the inbox of the whole store passes each call on to that of its shard, so that a shard that is down holds up no other.
	shards map[*store.Store]*Inbox
	whole  *Inbox
}

// NewInbox makes an inbox for a store.
func NewInbox(s *store.Store) *Inbox { return newInbox(s, nil) }

func newInbox(s *store.Store, whole *Inbox) *Inbox {
	in := &Inbox{store: s, shards: map[*store.Store]*Inbox{}, whole: whole}
	in.line.Commit, in.line.Repeated = in.commitGroup, true
	return in
}

func (in *Inbox) withdraw(call *submitCall) bool {
	if in.line.Withdraw(call) {
		return true
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, shard := range in.shards {
		if shard.withdraw(call) {
			return true
		}
	}
	return false
}

// passOn gives each call to the inbox of its shard.
func (in *Inbox) passOn(group []*submitCall) {
	err := store.Split(in.store.Life, in.store, group, func(call *submitCall) string { return call.Process }, func(shard *store.Store, some []*submitCall) error {
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.shards[shard] == nil {
			in.shards[shard] = newInbox(shard, in)
		}
		in.shards[shard].line.Add(some...)
		return nil
	})
	if err != nil { // the ids could not be placed, so none was passed on
		for _, call := range group {
			call.done <- err
		}
	}
}

func (in *Inbox) commitGroup(group []*submitCall) {
	if in.store.Sharded() && in.whole == nil {
		in.passOn(group)
		return
	}
	placements := make([]*Placement, len(group))
	for i, call := range group {
		placements[i] = &call.Placement
	}
	err := in.store.Write(in.store.Life, func(t *store.Tx) { submit(t, placements) })
	if errors.Is(err, store.ErrMoved) {
		in.whole.line.Add(group...)
		return
	}
	for i, call := range group {
		if len(group) > 1 && errors.Is(err, store.ErrRejected) { // only the one that does not fit may fail
			in.commitGroup(group[i : i+1])
		} else {
			call.done <- err
		}
	}
}

// submit queues submissions from outside, behind all that came before them.
func submit(t *store.Tx, placements []*Placement) {
	pl := lookUp(t, placements) // on a server, the same round trip tells of new rows
	if t.AnyNew() {
		AdmitAll(t)
		pl = lookUp(t, placements)
	}
	for _, p := range placements {
		keepPlace(t, p)
	}
	pl.owner = t.NextOwner(len(placements))
	pl.queue()
	for _, p := range placements {
		t.Claimable(p.Receipt.Key)
	}
}

// Queue places submissions, and queues those that are taken.
func Queue(t *store.Tx, placements []*Placement) { lookUp(t, placements).queue() }

func (pl *placer) queue() {
	t, placements := pl.Tx, pl.placements
	pl.place()
	rows := make([]queue.Row, 0, len(placements))
	for _, p := range placements {
		if p.Receipt.Started {
			rows = append(rows, p.startRow())
		}
		switch {
		case p.Refusal != nil || p.Receipt.Repeat:
		case p.Key != "" || p.Kind == model.KindRequest || p.Kind == model.KindUpgrade:
			queue.Insert(t, rows...)
			rows, p.Receipt.Trigger = rows[:0], queue.InsertOne(t, p.row())
			rememberKey(t, p)
		default:
			rows = append(rows, p.row())
		}
	}
	queue.Insert(t, rows...)
	notes := map[model.ProcessKey][]model.Entry{}
	for _, p := range placements {
		if p.twin != nil {
			p.Receipt = p.twin.Receipt
			p.Receipt.Repeat, p.Receipt.Started = true, false
		}
		key := p.Receipt.Key
		if p.Receipt.Repeat {
			notes[key] = append(notes[key], history.NoteEntry(t, "%s was dropped: %s", queue.Describe(p.Trigger), p.whyDropped))
		} else if p.By != "" && p.Refusal == nil {
			notes[key] = append(notes[key], history.NoteEntry(t, "%s was queued%s", queue.Describe(p.Trigger), history.ByWhom(p.By)))
		}
		if p.AuditedAs != "" && p.Refusal == nil && !p.Receipt.Repeat {
			p.record(t)
		}
	}
	firstNotes := map[model.ProcessKey][]model.Entry{}
	for _, made := range pl.created {
		if some := notes[made.Key]; some != nil {
			firstNotes[made.Key] = some
			delete(notes, made.Key)
		}
	}
	history.AppendToNew(t, firstNotes)
	history.AppendAll(t, notes)
}

// keepPlace moves a due time in the past up to that of the last trigger that is
// due for the same process or lock. The queue is in the order of due times, so
// it would otherwise overtake what was sent before it.
func keepPlace(t *store.Tx, p *Placement) {
	if p.Kind == model.KindUpgrade {
		putUpgradeFirst(t, p)
		return
	}
	if p.Due.IsZero() || !p.Due.Before(t.Now()) || Check(t.Store, &p.Submission) != nil {
		return
	}
	behind := func(where string, key any) {
		var last time.Time
		t.First("SELECT MAX(due_at) FROM bose_event"+where+" AND ACTIVATE_FG IN ('R', 'P', 'H', 'K') AND due_at <= ?", key, t.Now()).Scan(&last)
		if last.After(p.Due) {
			p.Due = last
		}
	}
	process, found := processes.ByID(t.Query, []string{p.Process})[p.Process]
	if found {
		behind(queue.OfProcess, process.Key)
	}
	if p.Lock != "" {
		behind(" /*+ INDEX bose_event_lock */ WHERE lock_id = ?", p.Lock)
	}
}

// putUpgradeFirst lets an upgrade go before all other triggers of its process, so that they run the new code.
// It stays behind earlier upgrades, which format 1 queued at the time of their call.
func putUpgradeFirst(t *store.Tx, p *Placement) {
	p.Due = model.First
	t.Exec("UPDATE bose_event /*+ INDEX bose_event_process */ SET due_at = ? WHERE process_key = ? AND ACTIVATE_FG = 'R' AND kind = 'upgrade'", model.First, p.Seen.Serial)
}
