package store

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// A transaction that makes triggers ready offers their processes to the dispatcher of its own program, if there
// is one. What that claims there needs no poll and no commit of its own, which halves the syncs of a flow's step.

// A Claimer is a dispatcher's part in the transactions of others.
type Claimer interface {
	// Owner gives the dispatcher's key if it has room for so many more processes, and else 0. It promises nothing.
	Owner(processes int) int64
	// Claim may claim processes inside the transaction that has made them ready. It says whether it has taken them
	// all. Unless it gives nil, ended is called once it is known whether the transaction has landed.
	Claim(t *Tx, keys []model.ProcessKey) (all bool, ended func(landed bool))
}

// A guest is a claimer, with its own store.
type guest struct {
	Claimer
	store *Store
}

// guests has this program's guest for each database. A copy of a store has the same id, so its address counts too.
var guests sync.Map

// TakeOffers has this program's transactions offer their ready processes to c, until stop is called.
func (s *Store) TakeOffers(c Claimer) (stop func()) {
	g := &guest{c, s}
	if !s.Sharded() {
		guests.LoadOrStore(s.address, g)
	}
	return func() { guests.CompareAndDelete(s.address, g) }
}

// An offer is what one transaction has for a guest.
type offer struct {
	ready, claimable []model.ProcessKey
	guest            *guest // nil if the transaction makes no offer
	// promised are the processes whose rows name the guest already, and that it has yet to take.
	promised map[model.ProcessKey]*Promised
	ended    func(landed bool)
}

// A Promised is a process whose row the transaction has written with the guest as its owner.
// That saves the claim from writing the row again, and from reading it.
type Promised struct {
	Process model.Process
	Created time.Time
	Queued  []model.Trigger // all that a new process has, and none for any other. Some databases do not tell their ids.
}

// NextOwner gives the owner with which to write processes that go on at once, or 0. Each that is written so must be passed to [Tx.Promise].
func (t *Tx) NextOwner(processes int) int64 {
	if t.offer.guest == nil || t.AnyNew() {
		return 0
	}
	return t.offer.guest.Owner(processes)
}

// Promise notes a process as its row now stands. The transaction must not change that again.
func (t *Tx) Promise(p model.Process, created time.Time) {
	if t.offer.promised == nil {
		t.offer.promised = map[model.ProcessKey]*Promised{}
	}
	t.offer.promised[p.Key] = &Promised{Process: p, Created: created}
}

// TakePromised gives a process to the guest, which must then hold it or release it. It gives nil if that was not promised.
func (t *Tx) TakePromised(key model.ProcessKey) *Promised {
	p := t.offer.promised[key]
	delete(t.offer.promised, key)
	return p
}

// freePromised leaves those that the guest has not taken to any dispatcher.
func (t *Tx) freePromised() {
	if left := t.offer.promised; len(left) > 0 {
		t.Exec("UPDATE bose_process /*+ BY KEY */ SET owner = 0 WHERE process_key IN (?)", Ints(slices.Collect(maps.Keys(left))))
	}
}

// Queued notes a trigger that has been inserted, and may be due.
func (t *Tx) Queued(key model.ProcessKey, trigger *model.Trigger) {
	if p := t.offer.promised[key]; p != nil && p.Process.Turn == 0 {
		p.Queued = append(p.Queued, *trigger)
	}
	if trigger.Due.After(t.Now()) {
		t.Wake = true
	} else {
		t.Ready(key)
	}
}

// Ready notes that a trigger of a process is due. Unless the process is claimed in this transaction, dispatchers are woken after it.
func (t *Tx) Ready(key model.ProcessKey) { t.offer.ready = append(t.offer.ready, key) }

// Claimable lets processes be claimed in this transaction. It has locked their rows, or else no process's row,
// because a claim of any other could deadlock. Where there is one writer, every process is claimable.
func (t *Tx) Claimable(keys ...model.ProcessKey) {
	if !t.Store.Dialect.OneWriter {
		t.offer.claimable = append(t.offer.claimable, keys...)
	}
}

// offerReady says whether a guest has taken part in the transaction. If that
// fails it, the transaction starts over, so that its caller gets only errors of its own.
func (t *Tx) offerReady() bool {
	o := &t.offer
	if o.guest == nil || len(o.ready) == 0 || t.Err != nil {
		return false
	}
	slices.Sort(o.claimable)
	var keys, others []model.ProcessKey
	for _, key := range slices.Compact(slices.Sorted(slices.Values(o.ready))) {
		if _, claimable := slices.BinarySearch(o.claimable, key); claimable || t.Store.Dialect.OneWriter {
			keys = append(keys, key)
		} else {
			others = append(others, key)
		}
	}
	if len(keys) == 0 {
		return false
	}
	own := t.Store
	o.ready = others
	t.Store = o.guest.store // its settings say where the snapshots are
	all, ended := o.guest.Claim(t, keys)
	o.ended = ended
	t.finishWork()
	t.Store, t.Wake = own, t.Wake || !all
	if t.Err != nil {
		t.Err = ErrStartOver
	}
	return true
}

func (o *offer) end(landed bool) {
	if ended := o.ended; ended != nil {
		o.ended = nil
		ended(landed)
	}
}

// settle ends the offer of a transaction whose caller has given up asking whether it landed.
// The guest goes on asking, since it would hold claims that it does not know of.
func (o *offer) settle(w *writer) {
	if o.ended == nil {
		return
	}
	w.stuck = true
	go func() {
		s, landed := o.guest.store, false
		_ = s.Read(s.Life, func(q *Query) { landed = w.settle(&Tx{Query: q}) }) // it waits out an outage, and fails only once the guest has left
		o.end(landed)
	}()
}
