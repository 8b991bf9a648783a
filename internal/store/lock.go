package store

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

// A lock's holders are its rows of bose_grant, and its waiters are the parked
// triggers that name it. Every change to either first writes the lock's row of
// bose_lock, and ends by handing the lock to its waiters. So parking and unlocking
// cannot pass each other, and no waiter is left beside a free lock.

// touchLocks writes the locks' rows, in one order to keep deadlocks rare, and
// marks them to be handed over before the commit.
func (t *tx) touchLocks(names ...string) {
	if t.locks == nil {
		t.locks = map[string]bool{}
	}
	var fresh []any
	for _, name := range slices.Sorted(slices.Values(names)) {
		if _, written := t.locks[name]; !written {
			fresh = append(fresh, name)
		}
		t.locks[name] = true
	}
	if t.store.dialect.remote { // on SQLite the transaction holds the whole database
		t.insertRows("INSERT INTO bose_lock (lock_id)", 1, fresh, " ON DUPLICATE KEY UPDATE changes = changes + 1")
	}
}

// handOverLocks serves the waiters of every lock that was touched.
func (t *tx) handOverLocks() {
	for _, name := range slices.Sorted(maps.Keys(t.locks)) {
		if t.locks[name] {
			t.locks[name] = false
			if holders := t.handOver(name); holders == 0 && t.store.dialect.remote {
				t.exec("DELETE FROM bose_lock WHERE lock_id = ?", name)
				delete(t.locks, name)
			}
		}
	}
}

// handOver parks every due trigger that names the lock, then grants it to the
// oldest for as long as it has room. It gives the number of holders.
func (t *tx) handOver(name string) int {
	byLock := "bose_event" + t.index("bose_event_lock")
	t.exec("UPDATE "+byLock+" SET ACTIVATE_FG = 'P', parked_at = ?"+
		" WHERE lock_id = ? AND ACTIVATE_FG = 'R' AND parked_at IS NULL AND due_at <= ? AND grant_key = 0", t.now(), name, t.now())
	var holders, room int64 // the holder that allows the fewest slots decides
	t.first("SELECT COUNT(*), MIN(slots) FROM bose_grant WHERE lock_id = ?", name).scan(&holders, &room)
	for holders == 0 || holders < room {
		var next eventRow
		var slots int64
		found := t.first("SELECT event_id, process_key, process_id, subprocess_id, slots FROM "+byLock+
			" WHERE lock_id = ? AND ACTIVATE_FG = 'P' ORDER BY parked_at, due_at, event_id LIMIT 1", name).
			scan(&next.ID, &next.process, &next.processID, &next.Subprocess, &slots)
		if slots = max(1, slots); !found || holders >= slots {
			break
		}
		grant := t.grant(name, slots, next)
		t.exec("UPDATE bose_event SET ACTIVATE_FG = 'R', parked_at = NULL, grant_key = ? WHERE event_id = ?", grant, next.ID)
		holders, room, t.ring = holders+1, min(cmp.Or(room, slots), slots), true
	}
	return int(holders)
}

func (t *tx) grant(name string, slots int64, to eventRow) model.GrantKey {
	subprocess := to.Subprocess
	if subprocess == "" { // a request's subprocess is named after its trigger
		subprocess = model.RequestSubprocess(to.ID)
	}
	return model.GrantKey(t.insert("INSERT INTO bose_grant (lock_id, slots, process_key, process_id, subprocess_id, taken_at) VALUES (?, ?, ?, ?, ?, ?)",
		name, slots, to.process, to.processID, subprocess, t.now()))
}

// takeIfFree gives the lock to a subprocess if nobody holds it or waits for it, else 0.
func (t *tx) takeIfFree(name string, to eventRow) model.GrantKey {
	t.touchLocks(name)
	if t.handOver(name) > 0 {
		return 0
	}
	return t.grant(name, 1, to)
}

// leaveLocks takes triggers out of their locks' queues and frees their grants. The
// caller then removes them or changes their state. A resume's lock is its process's.
func (t *tx) leaveLocks(events []eventRow) {
	t.freeTriggerLocks(slices.DeleteFunc(slices.Clone(events), func(e eventRow) bool { return e.Kind == model.KindResume }))
}

func (t *tx) freeTriggerLocks(events []eventRow) {
	var names []string
	var ids []model.EventID
	for _, e := range events {
		if e.Lock != "" {
			names, ids = append(names, e.Lock), append(ids, e.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	t.touchLocks(names...)
	// A grant may have come since the caller looked; none can now.
	t.deleteGrants(column[model.GrantKey](&t.query, "SELECT grant_key FROM bose_event"+t.byKey()+" WHERE event_id IN (?) AND grant_key <> 0", ints(ids)))
	t.exec("UPDATE bose_event"+t.byKey()+" SET grant_key = 0, parked_at = NULL WHERE event_id IN (?)", ints(ids))
}

func (t *tx) deleteGrants(keys []model.GrantKey) {
	t.exec("DELETE FROM bose_grant WHERE grant_key IN (?)", ints(keys))
}

func (t *tx) unlock(unlocks []model.Unlock) {
	names := make([]string, len(unlocks))
	for i, u := range unlocks {
		names[i] = u.Lock
	}
	t.touchLocks(names...)
	var grants []model.GrantKey
	for _, u := range unlocks {
		if u.Grant != 0 {
			grants = append(grants, u.Grant)
		} else {
			t.exec("DELETE FROM bose_grant WHERE lock_id = ? AND slots = 1", u.Lock)
		}
	}
	t.deleteGrants(grants)
}

// grantsOf gives the locks that processes hold, oldest first.
func (q *query) grantsOf(keys []model.ProcessKey) map[model.ProcessKey][]model.Grant {
	grants := map[model.ProcessKey][]model.Grant{}
	for r := range q.rows("SELECT process_key, grant_key, lock_id FROM bose_grant"+q.index("bose_grant_process")+
		" WHERE process_key IN (?) ORDER BY grant_key", ints(keys)) {
		var key model.ProcessKey
		var g model.Grant
		r.scan((*int64)(&key), (*int64)(&g.Key), &g.Lock)
		grants[key] = append(grants[key], g)
	}
	return grants
}

// freeLocksOf frees every lock that a process holds.
func (t *tx) freeLocksOf(key model.ProcessKey) {
	var unlocks []model.Unlock
	for _, g := range t.grantsOf([]model.ProcessKey{key})[key] {
		unlocks = append(unlocks, model.Unlock{Lock: g.Lock, Grant: g.Key})
	}
	t.unlock(unlocks)
}

// Unlock frees a lock for an operator, from the holders that which picks, and gives their process ids.
func (s *Store) Unlock(ctx context.Context, lock string, which model.Holding, by string) (holders []string, err error) {
	if err := model.CheckID("lock id", lock); err != nil {
		return nil, refuse(Invalid, lock, "%v", err)
	}
	err = s.write(ctx, func(t *tx) {
		t.touchLocks(lock)
		holders = nil
		var grants []model.GrantKey
		var processes []model.ProcessKey
		for r := range t.rows("SELECT grant_key, process_key, process_id FROM bose_grant WHERE lock_id = ? ORDER BY grant_key", lock) {
			var grant model.GrantKey
			var process model.ProcessKey
			var id string
			r.scan((*int64)(&grant), (*int64)(&process), &id)
			if cmp.Or(which.Serial, grant) == grant && cmp.Or(which.Process, id) == id {
				grants, processes, holders = append(grants, grant), append(processes, process), append(holders, id)
			}
		}
		switch {
		case len(grants) == 0 && (which.Serial != 0 || which.Process != ""):
			t.fail(changed(model.HolderChanged, lock, "the holder of the lock %q has changed: the one that you named does not hold it", lock))
		case len(grants) == 0:
			t.fail(refuse(NotApplicable, lock, "nobody holds the lock %q", lock))
		case len(grants) > 1 && !which.All:
			t.fail(refuse(SeveralHolders, lock, "the lock %q has %d holders: pick one by its serial, or ask for all", lock, len(grants)))
		}
		for _, key := range processes {
			t.note(key, "the lock %q was freed%s", lock, byWhom(by))
		}
		t.deleteGrants(grants)
	})
	return holders, err
}
