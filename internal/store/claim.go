package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/snapfile"
)

// A Claim is a process that one session alone may commit, with its due triggers.
type Claim struct {
	model.Turn
	// Unreadable says why the snapshot could not be read. The turn must then fail unrun.
	Unreadable error

	file snapfile.Name // where the snapshot is, if not in the row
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
func (n *Session) Claim(ctx context.Context, want Want) (Batch, error) {
	var p poll
	if err := n.store.read(ctx, func(q *query) { p = n.poll(q, want, nil) }); err != nil {
		return Batch{}, err
	}
	var claims []*Claim
	if p.foundWork(want) {
		if err := n.store.write(ctx, func(t *tx) { claims = n.claim(t, &p, want) }); err != nil {
			return Batch{}, err
		}
	}
	return n.hold(claims, &p, want), nil
}

// Offers gives SQLite transactions of this program that have queued triggers, and
// are still open. Whoever receives one must call ClaimIn with it at once.
func (n *Session) Offers() <-chan *SharedTx {
	if g := n.store.pools.gate; g != nil {
		return g.offered
	}
	return nil
}

// ClaimIn is Claim inside an offered transaction, so that one sync serves both.
func (n *Session) ClaimIn(ctx context.Context, offer *SharedTx, want Want) (Batch, error) {
	var p poll
	var claims []*Claim
	err := n.store.writeAs(ctx, sharing{in: offer}, func(t *tx) {
		if p, claims = n.poll(&t.query, want, t.shared.settled), nil; p.foundWork(want) {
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
func (q *query) pollStatement() string {
	return "SELECT e.process_key, e.due_at, e.deaths, COALESCE(p.owner, -1), p.snapshot_size" +
		" FROM bose_event e" + q.index("bose_event_due") + " LEFT JOIN bose_process p ON p.process_key = e.process_key" +
		" WHERE e.ACTIVATE_FG = 'R' AND e.due_at <= ? AND ? IN (0, e.process_key) AND (COALESCE(p.owner, 0) = 0 OR (? AND p.owner <> ?" +
		" AND NOT EXISTS (SELECT 1 FROM bose_dispatcher d WHERE d.dispatcher_key = p.owner AND d.lease_until > ?)))" +
		" ORDER BY e.due_at, e.event_id LIMIT ?"
}

// poll looks at the head of the queue. Claims that are settled count as given up.
func (n *Session) poll(q *query, want Want, settled map[*Claim]bool) poll {
	p := poll{now: q.now(), until: q.now(), hasNew: q.anyNew(), owners: map[model.ProcessKey]int64{}}
	seen, size, last := 0, int64(0), ""
	for r := range q.rows(q.pollStatement(), p.now, n.only, n.MayTakeOver(), n.key, q.realNow(), want.Triggers) {
		var key model.ProcessKey
		var due string
		var deaths, owner, snapshotSize int64
		r.scan((*int64)(&key), &due, &deaths, &owner, &snapshotSize)
		if _, known := p.owners[key]; !known {
			if len(p.owners) >= want.Processes || size > claimBytes {
				p.full = true
				break
			}
			switch {
			case owner < 0:
				p.orphans = append(p.orphans, key)
			case n.holds(key, settled): // it was taken from us and freed again, and our turn still runs
			case deaths+min(owner, 1) >= SuspectDeaths:
				return poll{now: p.now, until: p.now, suspect: true, full: true, owners: map[model.ProcessKey]int64{key: owner}}
			default:
				p.owners[key], size = owner, size+snapshotSize
			}
		}
		seen, last = seen+1, due
	}
	if p.full = p.full || seen == want.Triggers; p.full {
		q.fail((*timeColumn)(&p.until).Scan(last))
	}
	return p
}

func (n *Session) holds(key model.ProcessKey, settled map[*Claim]bool) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	c := n.held[key]
	return c != nil && !settled[c]
}

func (n *Session) claim(t *tx, p *poll, want Want) []*Claim {
	if p.hasNew {
		t.admit()
	}
	t.closeOrphans(p.orphans)
	keys := slices.Sorted(maps.Keys(p.owners))
	t.exec("UPDATE bose_process"+t.byKey()+" SET owner = ? WHERE process_key IN (?) AND owner = 0", n.key, ints(keys))
	for _, key := range keys {
		if dead := p.owners[key]; dead != 0 {
			n.takeOver(t, key, dead, p.now)
		}
	}
	byKey := make(map[model.ProcessKey]*Claim, len(keys))
	taken := t.loadProcesses(t.byKey()+" WHERE process_key IN (?) AND owner = ?", ints(keys), n.key)
	var ended []model.ProcessKey
	for _, c := range taken {
		if c.Process.Status.Ended() { // a trigger was queued just as it ended
			ended = append(ended, c.Process.Key)
		} else {
			byKey[c.Process.Key] = c
		}
	}
	t.closeRest(ended, model.Done)
	if p.suspect {
		want.Triggers = 1
	}
	claims := t.loadTriggers(byKey, p.until, want.Triggers)
	n.release(t, keysOf(slices.DeleteFunc(taken, func(c *Claim) bool { return len(c.Triggers) > 0 })))
	t.loadSurroundings(claims)
	return claims
}

// takeOver claims a process from a dispatcher whose lease has run out. The claim
// that it left is the only record of its try, so the death is counted here: for
// every due trigger, or for the first alone once they are tried one by one.
func (n *Session) takeOver(t *tx, key model.ProcessKey, dead int64, now time.Time) {
	if t.first("SELECT 1 FROM bose_dispatcher WHERE dispatcher_key = ? AND lease_until > ?", dead, t.realNow()).scan(new(int)) ||
		t.exec("UPDATE bose_process SET owner = ? WHERE process_key = ? AND owner = ?", n.key, key, dead) == 0 {
		return
	}
	const due = " AND ACTIVATE_FG = 'R' AND due_at <= ?"
	first := t.events(t.ofProcess()+due+" ORDER BY due_at, event_id LIMIT 1", key, now)
	if len(first) > 0 && first[0].Deaths >= SuspectDeaths {
		t.exec("UPDATE bose_event SET deaths = deaths + 1 WHERE event_id = ?", first[0].ID)
		return
	}
	t.exec("UPDATE bose_event"+t.index("bose_event_process")+" SET deaths = deaths + 1 WHERE process_key = ?"+due+" AND deaths < ?", key, now, SuspectDeaths)
}

// loadTriggers gives each claim the head of its own queue, and lists those that got
// any, oldest first. A trigger that names a lock first takes it, or is parked.
func (t *tx) loadTriggers(byKey map[model.ProcessKey]*Claim, until time.Time, limit int) (claims []*Claim) {
	keys := ints(slices.Collect(maps.Keys(byKey)))
	for {
		var events []eventRow
		var locks []string
		size := 0
		for r := range t.rows("SELECT "+withPayload+" FROM bose_event"+t.ofProcesses()+" AND ACTIVATE_FG = 'R' AND due_at <= ?"+
			" ORDER BY due_at, event_id LIMIT ?", keys, until, limit) {
			e := r.scanEvent()
			if events = append(events, e); e.Lock != "" && e.Grant == 0 {
				locks = append(locks, e.Lock)
			}
			if size += len(e.Code) + len(e.Data); size > claimBytes {
				break
			}
		}
		if len(locks) > 0 && t.err == nil {
			if t.now().Before(until) { // a clock that was set back must not leave them ready for ever
				t.dueTime = until
			}
			t.touchLocks(locks...)
			t.handOverLocks()
			continue
		}
		for _, e := range events {
			c := byKey[e.process]
			if e.Mark == markMended {
				t.failMended(c, e)
				continue
			}
			if len(c.Triggers) == 0 {
				claims = append(claims, c)
			}
			if e.Token.Process == e.process {
				e.AnsweredBy = t.answeredBy(e.Token)
			}
			c.Triggers = append(c.Triggers, e.Trigger)
		}
		return claims
	}
}

// loadSurroundings gives claims their locks and their incidents.
func (t *tx) loadSurroundings(claims []*Claim) {
	grants := t.grantsOf(keysOf(claims))
	for _, c := range claims {
		c.Grants = grants[c.Process.Key]
		if c.Process.Status == model.Errored {
			for _, e := range t.incidents(c.Process.Key) {
				if e.Kind == model.KindResume { // its answer may name a lock, which a kill has to free
					t.first("SELECT data FROM bose_event WHERE event_id = ? AND OCTET_LENGTH(data) < 100", e.ID).scan(&e.Data)
				}
				c.Incidents = append(c.Incidents, e.Trigger)
			}
		}
	}
}
