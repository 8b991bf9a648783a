package store

import (
	"slices"
	"sync"

	"github.com/bose-workflow/bose/internal/model"
)

// A transaction that makes triggers ready offers their processes to the dispatcher of its own program, if there
// is one. What that claims there needs no poll and no commit of its own, which halves the syncs of a flow's step.

// A Claimer may claim processes inside the transaction that has made them ready. It says whether it has taken them
// all. Unless it gives nil, ended is called once it is known whether the transaction has landed.
type Claimer func(t *Tx, keys []model.ProcessKey) (all bool, ended func(landed bool))

// A guest is a dispatcher in the transactions of others.
type guest struct {
	store *Store
	claim Claimer
}

// guests has this program's guest for each database. A copy of a store has the same id, so its address counts too.
var guests sync.Map

// TakeOffers has this program's transactions offer their ready processes to claim, until stop is called.
func (s *Store) TakeOffers(claim Claimer) (stop func()) {
	g := &guest{s, claim}
	if !s.Sharded() {
		guests.LoadOrStore(s.address, g)
	}
	return func() { guests.CompareAndDelete(s.address, g) }
}

// An offer is what one transaction has for a guest.
type offer struct {
	ready, claimable []model.ProcessKey
	takenBy          *guest
	ended            func(landed bool)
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
	if len(o.ready) == 0 || t.Err != nil {
		return false
	}
	found, present := guests.Load(t.Store.address)
	if !present {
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
	o.takenBy, o.ready = found.(*guest), others
	t.Store = o.takenBy.store // its settings say where the snapshots are
	all, ended := o.takenBy.claim(t, keys)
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
		s, landed := o.takenBy.store, false
		_ = s.Read(s.Life, func(q *Query) { landed = w.settle(&Tx{Query: q}) }) // it waits out an outage, and fails only once the guest has left
		o.end(landed)
	}()
}
