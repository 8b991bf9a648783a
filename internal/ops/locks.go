package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// A Lock is one that is held.
type Lock struct {
	ID       string  `json:"id"`
	Slots    int     `json:"slots"`
	Holders  []Party `json:"holders"`
	Waiters  []Party `json:"waiters"`  // in the order in which they will get it
	Deadlock bool    `json:"deadlock"` // one of its waiters is deadlocked
}

// A Party holds a lock, or waits for it.
type Party struct {
	Process    string       `json:"process"`
	Subprocess string       `json:"subprocess"`
	Status     model.Status `json:"status"` // the process's; "" once it has been purged
	Since      time.Time    `json:"since"`
	// Serial, of a holder, tells apart the times that the lock was taken.
	Serial model.GrantKey `json:"serial,omitempty"`
	// Deadlocked marks a waiter in a ring of waiters, each of which holds what the last one needs.
	Deadlocked bool `json:"deadlocked,omitempty"`
}

// Gone says whether the party's process has ended. Locks outlive their process.
func (p Party) Gone() bool { return p.Status == "" || p.Status.Ended() }

// Locks lists the locks in the order of their ids, and marks deadlocks.
func (o *Ops) Locks(ctx context.Context) ([]Lock, error) {
	v, err := o.look(ctx)
	if err != nil {
		return nil, err
	}
	parties, err := o.store.LockParties(ctx)
	if err != nil {
		return nil, err
	}
	locks := []Lock{}
	for _, p := range parties {
		if len(locks) == 0 || locks[len(locks)-1].ID != p.Lock {
			locks = append(locks, Lock{ID: p.Lock, Slots: p.Slots, Holders: []Party{}, Waiters: []Party{}})
		}
		lock := &locks[len(locks)-1]
		party := Party{Process: p.Process, Subprocess: p.Subprocess, Status: p.Status, Since: v.local(p.Since), Serial: p.Grant}
		if p.Waits {
			lock.Waiters = append(lock.Waiters, party)
		} else {
			lock.Holders, lock.Slots = append(lock.Holders, party), min(lock.Slots, p.Slots)
		}
	}
	markDeadlocks(locks, func(id string) []engine.Subprocess {
		inspection, _ := v.inspect(ctx, id) // what cannot be read proves no deadlock
		if inspection == nil {
			return nil
		}
		return inspection.Subprocesses
	})
	return locks, ctx.Err()
}

// Freed names a lock that was freed, and the processes that held it.
type Freed struct {
	ID      string   `json:"id"`
	Holders []string `json:"holders"`
}

// Unlock frees a lock from the holders that which picks. It passes to its oldest waiters.
func (o *Ops) Unlock(ctx context.Context, id string, which model.Holding, by string) (Freed, error) {
	holders, err := o.store.Unlock(ctx, id, which, by)
	r, refused := errors.AsType[*store.Refusal](err)
	if !refused || r.Reason == store.Invalid {
		return Freed{id, holders}, o.explain(ctx, err)
	}
	e := changed(r.Change, "%v", r)
	parties, _ := o.store.LockParties(ctx) // only for the hints
	if r.Reason == store.NotApplicable {
		e.Kind, e.Near = NotFound, nearest(id, mapped(parties, func(p store.LockParty) string { return p.Lock }))
	}
	if r.Reason == store.SeveralHolders {
		const offered = 10
		for _, p := range parties {
			if p.Lock == id && !p.Waits && len(e.Next) < offered {
				e = e.offer(fmt.Sprintf("free it from %s (%s)", p.Process, p.Subprocess), "unlock", id, "--serial", fmt.Sprint(p.Grant))
			}
		}
		e = e.offer("free it from all", "unlock", id, "--all")
	}
	return Freed{}, e.offer("list the locks", "locks")
}
