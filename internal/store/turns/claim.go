package turns

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/endings"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/snapfile"
)

// A Claim is a process that one session alone may commit, with its due triggers.
type Claim struct {
	model.Turn
	// Unreadable says why the snapshot could not be read. The turn must then fail unrun.
	Unreadable error
	// Created is when the process's start was queued.
	Created time.Time

	shard *store.Store  // where it was read
	file  snapfile.Name // where the snapshot is, if not in the row
	// The mutex of the holdings guards these two.
	endsIn *store.Tx // the transaction in which its turn was last written
	wanted bool      // another trigger has become ready since the claim

	unowned bool // a follower's: its row names no owner
	// incidentsRead are those that the turn has asked for, if it has many.
	incidentsRead []model.TriggerID
	early         *earlyCall // nil for a real claim
}

func keysOf(claims []*Claim) []model.ProcessKey {
	keys := make([]model.ProcessKey, len(claims))
	for i, c := range claims {
		keys[i] = c.Process.Key
	}
	return keys
}

// SuspectDeaths is how many dispatchers must die under a trigger for it to be tried alone.
const SuspectDeaths = 2

// claimBytes bounds the snapshots of one claim, and also its triggers' code and data.
const claimBytes = 32 << 20

// Want says how much to claim.
type Want struct {
	Processes int
	Triggers  int
	// Suspect takes the trigger that a Batch reported as suspect, and nothing else.
	Suspect bool
	// Round shares a backlog among scripts. It is for the claims of one shard.
	Round *queue.Round
	// Chores asks for those too. It is for the claims of one shard of Vitess.
	Chores bool
}

// A Batch is what one call of Claim found.
type Batch struct {
	Claims []*Claim
	Now    time.Time // the clock of due times, when the triggers were found
	// Suspect says that nothing was claimed, because a trigger must first be tried alone.
	Suspect bool
	// More says that another call may find more at once.
	More bool
	// Behind says that more was due than could be taken.
	Behind bool
	Chores Chores // if they were asked for
}

// Claim takes processes that have due triggers, oldest first. On the way it admits
// applications' rows, and has each trigger that names a lock take it or be parked.
// A session of the whole store takes that much from each shard.
func (n *Session) Claim(ctx context.Context, want Want) (all Batch, err error) {
	err = n.store.Each(ctx, func(shard *store.Store) error {
		b, err := n.On(shard).claimHere(ctx, want)
		if len(all.Claims) > 0 {
			b.Claims = append(all.Claims, b.Claims...)
			slices.SortStableFunc(b.Claims, func(a, b *Claim) int { return a.Triggers[0].Due.Compare(b.Triggers[0].Due) })
		}
		all = Batch{Claims: b.Claims, Now: b.Now, Suspect: all.Suspect || b.Suspect, More: all.More || b.More, Behind: all.Behind || b.Behind, Chores: b.Chores}
		return err
	})
	return all, err
}

func (n *Session) claimHere(ctx context.Context, want Want) (Batch, error) {
	if !n.Lease.isOn(n.store) {
		if err := n.Lease.Renew(ctx, n.store); err != nil {
			return Batch{}, err
		}
	}
	var p poll
	var chores Chores
	err := n.store.Read(ctx, func(q *store.Query) {
		p = n.poll(q, want)
		if want.Chores {
			chores = readChores(q)
		}
	})
	if err != nil {
		return Batch{}, err
	}
	behind := p.Full || want.Round.Narrowed()
	want.Round.Saw(p.Sight)
	b := Batch{Now: p.Now, Suspect: p.suspect && !want.Suspect, More: p.hasNew || behind, Behind: behind, Chores: chores}
	if b.Suspect || len(p.owners) == 0 && len(p.orphans) == 0 && !p.hasNew {
		return b, nil
	}
	if p.suspect {
		want.Triggers = 1
	}
	keys := n.reserve(slices.Sorted(maps.Keys(p.owners)), nil)
	err = n.store.Write(ctx, func(t *store.Tx) {
		if p.hasNew {
			intake.AdmitSome(t)
		}
		endings.CloseRest(t, p.orphans, model.Done)
		for _, key := range keys {
			if dead := p.owners[key]; dead != 0 {
				n.takeOver(t, key, dead, p.Now)
			}
		}
		b.Claims = n.claim(t, n.Lease.key, keys, p.until, want.Triggers)
	})
	if err != nil {
		b = Batch{}
	}
	n.hold(keys, b.Claims)
	b.More = b.More || len(b.Claims) < len(p.owners)
	return b, err
}

// ClaimOffered claims processes inside the transaction that has made them ready, and gives what it
// has taken once that is known to have landed. Ended must be called exactly once. See [store.Claimer].
func (n *Session) ClaimOffered(t *store.Tx, offered []model.ProcessKey, triggers int) (all bool, ended func(landed bool) Batch) {
	b := Batch{Now: t.Now()}
	var keys []model.ProcessKey
	if !t.AnyNew() { // or a row that an application has inserted would be overtaken
		keys = n.reserve(offered, t)
	}
	count := 0
	for _, c := range n.claim(t, n.Lease.key, keys, b.Now, triggers) {
		if slices.ContainsFunc(c.Triggers, func(tr model.Trigger) bool { return tr.Deaths >= SuspectDeaths }) {
			n.release(t, []model.ProcessKey{c.Process.Key})
		} else {
			b.Claims, count = append(b.Claims, c), count+len(c.Triggers)
		}
	}
	return len(b.Claims) == len(offered) && count < triggers, func(landed bool) Batch {
		if !landed {
			b = Batch{}
		}
		n.hold(keys, b.Claims)
		return b
	}
}

// claim takes those of some processes that are free, and gives the ones that have triggers due by a time, oldest first.
// The owner is 0 if their turns end inside this transaction, which spares writing it.
func (n *Session) claim(t *store.Tx, owner int64, keys []model.ProcessKey, until time.Time, limit int) []*Claim {
	byKey := make(map[model.ProcessKey]*Claim, len(keys))
	taken := make([]*Claim, 0, len(keys))
	var whole []*Claim // new processes, of which nothing need be read
	var rest, unread, ended []model.ProcessKey
	take := func(loaded processes.Loaded) {
		c := &Claim{Turn: model.Turn{Process: loaded.Process}, Unreadable: loaded.Unreadable, Created: loaded.Created, shard: t.Store, file: loaded.File, unowned: owner == 0}
		taken = append(taken, c)
		if c.Process.Status.Ended() { // a trigger was queued just as it ended
			ended = append(ended, c.Process.Key)
		} else {
			byKey[c.Process.Key] = c
		}
	}
	for _, key := range keys {
		var p *store.Promised
		if owner != 0 { // or its row, which names an owner, is passed over below
			p = t.TakePromised(key)
		}
		switch {
		case p == nil:
			unread, rest = append(unread, key), append(rest, key)
		case hasOnlyItsStart(p):
			whole = append(whole, &Claim{Turn: model.Turn{Process: p.Process, Triggers: p.Queued}, Created: p.Created, shard: t.Store})
		default:
			take(processes.Loaded{Process: p.Process, Created: p.Created})
			rest = append(rest, key)
		}
	}
	if owner != 0 {
		t.Exec("UPDATE bose_process /*+ BY KEY */ SET owner = ? WHERE process_key IN (?) AND owner = 0", owner, store.Ints(unread))
	}
	processes.LoadLater(t.Query, take, " /*+ BY KEY */ WHERE process_key IN (?) AND owner = ?", store.Ints(unread), owner)
	claims := loadTriggers(t, rest, byKey, until, limit)
	endings.CloseRest(t, ended, model.Done)
	n.release(t, keysOf(slices.DeleteFunc(taken, func(c *Claim) bool { return len(c.Triggers) > 0 })))
	return append(claims, whole...)
}

// hasOnlyItsStart says that a process is new, and that its one trigger needs no lock and has a known id.
func hasOnlyItsStart(p *store.Promised) bool {
	if len(p.Queued) != 1 {
		return false
	}
	start := &p.Queued[0]
	return start.ID != 0 && start.Lock == "" && start.Token == model.Token{}
}

// takeOver claims a process from a dispatcher whose lease has run out. The claim
// that it left is the only record of its try, so the death is counted here: for
// every due trigger, or for the first alone once they are tried one by one.
func (n *Session) takeOver(t *store.Tx, key model.ProcessKey, dead int64, now time.Time) {
	if t.Exists("SELECT 1 FROM bose_dispatcher WHERE dispatcher_key = ? AND lease_until > ?", dead, t.Clock().Real()) ||
		t.Change("UPDATE bose_process SET owner = ? WHERE process_key = ? AND owner = ?", n.Lease.key, key, dead) == 0 {
		return
	}
	const due = " AND ACTIVATE_FG = 'R' AND due_at <= ?"
	first := queue.Select(t.Query, queue.OfProcess+due+" ORDER BY due_at, event_id LIMIT 1", key, now)
	if len(first) > 0 && first[0].Deaths >= SuspectDeaths {
		t.Exec("UPDATE bose_event SET deaths = deaths + 1 WHERE event_id = ?", first[0].ID)
		return
	}
	t.Exec("UPDATE bose_event /*+ INDEX bose_event_process */ SET deaths = deaths + 1 WHERE process_key = ?"+due+" AND deaths < ?", key, now, SuspectDeaths)
}
