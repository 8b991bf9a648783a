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
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/outbox"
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

	shard  *store.Store    // where it was read
	file   snapfile.Name   // where the snapshot is, if not in the row
	endsIn *store.SharedTx // the open transaction in which its turn was written
	// incidentsRead are those that the turn has asked for, if it has many.
	incidentsRead []model.TriggerID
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
}

// A Batch is what one call of Claim found.
type Batch struct {
	Claims []*Claim
	Now    time.Time // the clock of due times, when the triggers were found
	// Suspect says that nothing was claimed, because a trigger must first be tried alone.
	Suspect bool
	// More says that another call may find more at once.
	More bool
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
		all = Batch{Claims: b.Claims, Now: b.Now, Suspect: all.Suspect || b.Suspect, More: all.More || b.More}
		return err
	})
	return all, err
}

func (n *Session) claimHere(ctx context.Context, want Want) (Batch, error) {
	if !n.hasLease(n.store) {
		if err := n.Renew(ctx); err != nil {
			return Batch{}, err
		}
	}
	var p poll
	if err := n.store.Read(ctx, func(q *store.Query) { p = n.poll(q, want, nil) }); err != nil {
		return Batch{}, err
	}
	var claims []*Claim
	if p.foundWork(want) {
		if err := n.store.Write(ctx, func(t *store.Tx) { claims = n.claim(t, &p, want) }); err != nil {
			return Batch{}, err
		}
	}
	return n.hold(claims, &p, want), nil
}

// ClaimIn is Claim inside an offered transaction, so that one sync serves both.
func (n *Session) ClaimIn(ctx context.Context, offer *store.SharedTx, want Want) (Batch, error) {
	var p poll
	var claims []*Claim
	err := n.store.WriteAs(ctx, store.Sharing{In: offer}, func(t *store.Tx) {
		p, claims = n.poll(t.Query, want, t.Shared), nil
		if p.foundWork(want) {
			claims = n.claim(t, &p, want)
		}
	})
	if err != nil {
		return Batch{}, err
	}
	return n.hold(claims, &p, want), nil
}

// hold records claims that have been committed.
func (n *Session) hold(claims []*Claim, p *poll, want Want) Batch {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range claims {
		n.held[c.Process.Key] = c
	}
	return Batch{Claims: claims, Now: p.now, Suspect: p.suspect && !want.Suspect, More: p.hasNew || p.full || len(claims) < len(p.owners)}
}

// A poll is what the head of the queue held a moment ago.
type poll struct {
	now     time.Time
	until   time.Time                  // the due time of the last trigger that was looked at
	owners  map[model.ProcessKey]int64 // the processes to claim, with their dead owner or 0
	orphans []model.ProcessKey         // processes that were purged under their triggers
	hasNew  bool
	full    bool
	suspect bool
}

func (p *poll) foundWork(want Want) bool {
	return (want.Suspect || !p.suspect) && (len(p.owners) > 0 || len(p.orphans) > 0 || p.hasNew)
}

// pollStatement reads the due triggers of processes that no live dispatcher holds.
// It walks the index of due times, so sleeping processes cost it nothing.
const pollStatement = "SELECT e.process_key, e.due_at, e.deaths, COALESCE(p.owner, -1), p.snapshot_size" +
	" FROM bose_event e /*+ INDEX bose_event_due */ LEFT JOIN bose_process p ON p.process_key = e.process_key" +
	" WHERE e.ACTIVATE_FG = 'R' AND e.due_at <= ? AND (? OR e.process_key = ?) AND (COALESCE(p.owner, 0) = 0 OR (? AND p.owner <> ?" +
	" AND NOT EXISTS (SELECT 1 FROM bose_dispatcher d WHERE d.dispatcher_key = p.owner AND d.lease_until > ?)))"

// poll looks at the head of the queue. Claims whose turns were written in the shared transaction count as given up.
func (n *Session) poll(q *store.Query, want Want, shared *store.SharedTx) poll {
	p := poll{now: q.Now(), until: q.Now(), hasNew: q.AnyNew(), owners: map[model.ProcessKey]int64{}}
	seen, size, last := 0, int64(0), ""
	for r := range q.Rows(pollStatement+locks.Answered(q, "e.process_key")+" ORDER BY e.due_at, e.event_id LIMIT ?",
		p.now, n.only == 0, n.only, n.MayTakeOver(n.store), n.key, q.RealNow(), want.Triggers) {
		var key model.ProcessKey
		var due string
		var deaths, owner, snapshotSize int64
		r.Scan((*int64)(&key), &due, &deaths, &owner, &snapshotSize)
		if _, known := p.owners[key]; !known {
			if len(p.owners) >= want.Processes || size > claimBytes {
				p.full = true
				break
			}
			switch {
			case owner < 0:
				p.orphans = append(p.orphans, key)
			case n.holds(key, shared): // it was taken from us and freed again, and our turn still runs
			case deaths+min(owner, 1) >= SuspectDeaths:
				return poll{now: p.now, until: p.now, suspect: true, full: true, owners: map[model.ProcessKey]int64{key: owner}}
			default:
				p.owners[key], size = owner, size+snapshotSize
			}
		}
		seen, last = seen+1, due
	}
	p.full = p.full || seen == want.Triggers
	if p.full {
		p.until = q.ParseTime(last)
	}
	return p
}

func (n *Session) holds(key model.ProcessKey, shared *store.SharedTx) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	c := n.held[key]
	return c != nil && (shared == nil || c.endsIn != shared)
}

func (n *Session) claim(t *store.Tx, p *poll, want Want) []*Claim {
	if p.hasNew {
		intake.AdmitSome(t)
	}
	endings.CloseRest(t, p.orphans, model.Done)
	keys := slices.Sorted(maps.Keys(p.owners))
	t.Exec("UPDATE bose_process /*+ BY KEY */ SET owner = ? WHERE process_key IN (?) AND owner = 0", n.key, store.Ints(keys))
	for _, key := range keys {
		dead := p.owners[key]
		if dead != 0 {
			n.takeOver(t, key, dead, p.now)
		}
	}
	byKey := make(map[model.ProcessKey]*Claim, len(keys))
	taken := make([]*Claim, 0, len(keys))
	var ended []model.ProcessKey
	for _, loaded := range processes.Load(t.Query, " /*+ BY KEY */ WHERE process_key IN (?) AND owner = ?", store.Ints(keys), n.key) {
		c := &Claim{Turn: model.Turn{Process: loaded.Process}, Unreadable: loaded.Unreadable, Created: loaded.Created, shard: t.Store, file: loaded.File}
		taken = append(taken, c)
		if c.Process.Status.Ended() { // a trigger was queued just as it ended
			ended = append(ended, c.Process.Key)
		} else {
			byKey[c.Process.Key] = c
		}
	}
	endings.CloseRest(t, ended, model.Done)
	if p.suspect {
		want.Triggers = 1
	}
	claims := loadTriggers(t, byKey, p.until, want.Triggers)
	n.release(t, keysOf(slices.DeleteFunc(taken, func(c *Claim) bool { return len(c.Triggers) > 0 })))
	loadSurroundings(t.Query, claims)
	return claims
}

// takeOver claims a process from a dispatcher whose lease has run out. The claim
// that it left is the only record of its try, so the death is counted here: for
// every due trigger, or for the first alone once they are tried one by one.
func (n *Session) takeOver(t *store.Tx, key model.ProcessKey, dead int64, now time.Time) {
	if t.Exists("SELECT 1 FROM bose_dispatcher WHERE dispatcher_key = ? AND lease_until > ?", dead, t.RealNow()) ||
		t.Exec("UPDATE bose_process SET owner = ? WHERE process_key = ? AND owner = ?", n.key, key, dead) == 0 {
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

// loadTriggers gives each claim the head of its own queue, and lists those that got
// any, oldest first. A trigger that names a lock first takes it, or is parked. Those of a paused process are held.
func loadTriggers(t *store.Tx, byKey map[model.ProcessKey]*Claim, until time.Time, limit int) (claims []*Claim) {
	keys := store.Ints(slices.Collect(maps.Keys(byKey)))
	for {
		var triggers []queue.Row
		var wanted []string
		var paused []model.ProcessKey
		size := 0
		for r := range t.Rows("SELECT "+queue.WithPayload+" FROM bose_event"+queue.OfProcesses+" AND ACTIVATE_FG = 'R' AND due_at <= ?"+
			locks.Answered(t.Query, "bose_event.process_key")+" ORDER BY due_at, event_id LIMIT ?", keys, until, limit) {
			e := queue.Scan(r)
			triggers = append(triggers, e)
			if byKey[e.Process].Process.Paused && !e.Repairs() {
				paused = append(paused, e.Process)
			}
			if e.Lock != "" && e.Grant == 0 {
				wanted = append(wanted, e.Lock)
			}
			size += len(e.Code) + len(e.Data)
			if size > claimBytes {
				break
			}
		}
		if len(paused) > 0 && t.Err == nil {
			slices.Sort(paused)
			for _, key := range slices.Compact(paused) {
				queue.HoldBack(t, key, until)
			}
			continue
		}
		if len(wanted) > 0 && t.Err == nil {
			t.NotBefore(until) // a clock that was set back must not leave them ready for ever
			locks.Touch(t, wanted...)
			locks.HandOver(t)
			continue
		}
		for _, e := range triggers {
			c := byKey[e.Process]
			if e.Mark == store.MarkMended {
				failMended(t, c, e)
				continue
			}
			if len(c.Triggers) == 0 {
				claims = append(claims, c)
			}
			if e.Token.Process == e.Process {
				e.AnsweredBy = outbox.AnsweredBy(t.Query, e.Token)
			}
			c.Triggers = append(c.Triggers, e.Trigger)
		}
		return claims
	}
}

// loadSurroundings gives claims their locks and their incidents.
func loadSurroundings(q *store.Query, claims []*Claim) {
	grants := locks.HeldBy(q, keysOf(claims))
	for _, c := range claims {
		c.Grants = grants[c.Process.Key]
		if c.Process.Status == model.Errored {
			loadIncidents(q, c)
		}
	}
}

// failMended makes an incident of a mended trigger, whose process this transaction has claimed.
func failMended(t *store.Tx, c *Claim, e queue.Row) {
	var cause string
	t.First("SELECT cause FROM bose_event WHERE event_id = ?", e.ID).Scan(&cause)
	queue.OpenIncident(t, model.Settlement{Trigger: e.ID, Cause: cause, Dump: cause + ": retry to apply it now, or discard it"})
	queue.ReviewIncidents(t, e.Process, nil, c.Process.Status)
	c.Process.Status = model.Errored
}
