// Package locks keeps the holders and waiters of locks, in bose_grant and bose_lock.
package locks

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// A lock's holders are its rows of bose_grant, and its waiters are the parked
// triggers that name it. Every change to either first writes the lock's row of
// bose_lock, and ends by handing the lock to its waiters. So parking and unlocking
// cannot pass each other, and no waiter is left beside a free lock.

// Touch writes the locks' rows, in one order to keep deadlocks rare, and
// marks them to be handed over before the commit.
func Touch(t *store.Tx, names ...string) {
	if t.Locks == nil {
		t.Locks, t.BeforeCommit = map[string]bool{}, func(t *store.Tx) { HandOver(t) }
	}
	var fresh []any
	for _, name := range slices.Sorted(slices.Values(names)) {
		if _, written := t.Locks[name]; !written {
			fresh = append(fresh, name)
		}
		t.Locks[name] = true
	}
	if !t.Store.Dialect.OneWriter { // or else the transaction already excludes all others
		t.InsertRows("INSERT INTO bose_lock (lock_id)", 1, fresh, t.OrUpdate("lock_id", "changes = bose_lock.changes + 1"))
	}
}

// HandOver serves the waiters of every lock that was touched, and gives the processes that got one. On Vitess it asks the locks' homes to.
func HandOver(t *store.Tx) (granted []model.ProcessKey) {
	for _, name := range slices.Sorted(maps.Keys(t.Locks)) {
		if t.Locks[name] {
			t.Locks[name] = false
			holders := 0
			if t.Store.Sharded() {
				ask(t, name)
			} else {
				var next []model.ProcessKey
				next, holders = serve(t, name)
				granted = append(granted, next...)
			}
			if holders == 0 && !t.Store.Dialect.OneWriter {
				t.Exec("DELETE FROM bose_lock WHERE lock_id = ?", name)
				delete(t.Locks, name)
			}
		}
	}
	return granted
}

// serve parks every due trigger that names the lock, then grants it to the
// oldest for as long as it has room. It gives those, and the number of holders.
func serve(t *store.Tx, name string) (granted []model.ProcessKey, _ int) {
	byLock := "bose_event /*+ INDEX bose_event_lock */"
	t.Exec("UPDATE "+byLock+" SET ACTIVATE_FG = 'P', parked_at = ?"+
		" WHERE lock_id = ? AND ACTIVATE_FG = 'R' AND parked_at IS NULL AND due_at <= ? AND grant_key = 0", t.Now(), name, t.Now())
	var holders, room int64 // the holder that allows the fewest slots decides
	t.First("SELECT COUNT(*), MIN(slots) FROM bose_grant WHERE lock_id = ?", name).Scan(&holders, &room)
	for holders == 0 || holders < room {
		var next Taker
		var slots int64
		found := t.First("SELECT event_id, process_key, process_id, subprocess_id, slots FROM "+byLock+
			" WHERE lock_id = ? AND ACTIVATE_FG = 'P' ORDER BY parked_at, due_at, event_id LIMIT 1", name).
			Scan(&next.Trigger, &next.Process, &next.ProcessID, &next.Subprocess, &slots)
		slots = max(1, slots)
		if !found || holders >= slots {
			break
		}
		grant := grant(t, name, slots, next)
		t.Exec("UPDATE bose_event SET ACTIVATE_FG = 'R', parked_at = NULL, grant_key = ? WHERE event_id = ?", grant, next.Trigger)
		t.Ready(next.Process)
		granted = append(granted, next.Process)
		holders, room = holders+1, min(cmp.Or(room, slots), slots)
	}
	return granted, int(holders)
}

// A Taker is the subprocess that a lock is granted to, with the trigger that asked for it.
type Taker struct {
	Trigger               model.TriggerID
	Process               model.ProcessKey
	ProcessID, Subprocess string
}

func grant(t *store.Tx, name string, slots int64, to Taker) model.GrantKey {
	subprocess := to.Subprocess
	if subprocess == "" { // a request's subprocess is named after its trigger
		subprocess = model.RequestSubprocess(to.Trigger)
	}
	return model.GrantKey(t.Insert("grant_key", "INSERT INTO bose_grant (lock_id, slots, process_key, process_id, subprocess_id, taken_at) VALUES (?, ?, ?, ?, ?, ?)",
		name, slots, to.Process, to.ProcessID, subprocess, t.Now()))
}

// TakeIfFree gives the lock to a subprocess if nobody holds it or waits for it, else 0.
func TakeIfFree(t *store.Tx, name string, to Taker) model.GrantKey {
	Touch(t, name)
	if _, holders := serve(t, name); holders > 0 {
		return 0
	}
	return grant(t, name, 1, to)
}

// DeleteGrants removes holders. The caller has touched their locks.
func DeleteGrants(t *store.Tx, keys []model.GrantKey) {
	t.Exec("DELETE FROM bose_grant WHERE grant_key IN (?)", store.Ints(keys))
	giveUp(t, " /*+ INDEX bose_lock_request_grant */ WHERE grant_key IN (?)", store.Ints(keys))
}

// An Unlocker is a process with a lock that it frees.
type Unlocker struct {
	model.Unlock
	ProcessID string
}

// Release frees locks: one grant of each, or without a grant whoever holds it alone.
func Release(t *store.Tx, unlocks []Unlocker) {
	names := make([]string, len(unlocks))
	for i, u := range unlocks {
		names[i] = u.Lock
	}
	Touch(t, names...)
	var grants []model.GrantKey
	for _, u := range unlocks {
		switch {
		case u.Grant != 0:
			grants = append(grants, u.Grant)
		case t.Store.Sharded():
			releases.Send(t, relay.Letter[release]{From: u.ProcessID, To: u.Lock})
		default:
			t.Exec("DELETE FROM bose_grant WHERE lock_id = ? AND slots = 1", u.Lock)
		}
	}
	DeleteGrants(t, grants)
}

// HeldBy gives the locks that processes hold, oldest first. The map is filled by the next [store.Query.Flush].
func HeldBy(q *store.Query, keys []model.ProcessKey) map[model.ProcessKey][]model.Grant {
	grants := map[model.ProcessKey][]model.Grant{}
	q.Later(func(r store.Row) bool {
		var key model.ProcessKey
		var g model.Grant
		r.Scan((*int64)(&key), (*int64)(&g.Key), &g.Lock)
		grants[key] = append(grants[key], g)
		return true
	}, "SELECT process_key, grant_key, lock_id FROM bose_grant /*+ INDEX bose_grant_process */ WHERE process_key IN (?) ORDER BY grant_key", store.Ints(keys))
	return grants
}

// ReleaseAll frees every lock that a process holds.
func ReleaseAll(t *store.Tx, key model.ProcessKey) {
	grants := HeldBy(t.Query, []model.ProcessKey{key})
	t.Flush()
	var unlocks []Unlocker
	for _, g := range grants[key] {
		unlocks = append(unlocks, Unlocker{Unlock: model.Unlock{Lock: g.Lock, Grant: g.Key}})
	}
	Release(t, unlocks)
}
