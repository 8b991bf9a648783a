// Package locks lists and frees locks, and finds deadlocks.
package locks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	lockstore "github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/views"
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

// List lists the locks in the order of their ids, and marks deadlocks.
func List(ctx context.Context, o *ops.Ops) ([]Lock, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	if caller.ScopeOf(ctx) != nil {
		return listInScope(ctx, o)
	}
	parties, err := views.LockParties(ctx, o.Store)
	if err != nil {
		return nil, err
	}
	locks := []Lock{}
	for _, p := range parties {
		if len(locks) == 0 || locks[len(locks)-1].ID != p.Lock {
			locks = append(locks, Lock{ID: p.Lock, Slots: p.Slots, Holders: []Party{}, Waiters: []Party{}})
		}
		lock := &locks[len(locks)-1]
		party := Party{Process: p.Process, Subprocess: p.Subprocess, Status: p.Status, Since: v.Local(p.Since), Serial: p.Grant}
		if p.Waits {
			lock.Waiters = append(lock.Waiters, party)
		} else {
			lock.Holders, lock.Slots = append(lock.Holders, party), min(lock.Slots, p.Slots)
		}
	}
	reader := snapshots.NewReader(v)
	markDeadlocks(locks, func(id string) []engine.Subprocess {
		inspection, _ := reader.Inspect(ctx, id) // what cannot be read proves no deadlock
		if inspection == nil {
			return nil
		}
		return inspection.Subprocesses
	})
	return locks, ctx.Err()
}

// listInScope lists all locks and then leaves out what the caller may not see, since a deadlock may pass through that.
func listInScope(ctx context.Context, o *ops.Ops) ([]Lock, error) {
	locks, err := List(caller.Within(ctx, nil), o)
	if err != nil {
		return nil, err
	}
	parties, err := views.LockParties(ctx, o.Store)
	visible := map[[2]string]bool{}
	for _, p := range parties {
		visible[[2]string{p.Lock, p.Process}] = true
	}
	for i := range locks {
		l := &locks[i]
		hidden := func(p Party) bool { return !visible[[2]string{l.ID, p.Process}] }
		l.Holders, l.Waiters = slices.DeleteFunc(l.Holders, hidden), slices.DeleteFunc(l.Waiters, hidden)
	}
	return slices.DeleteFunc(locks, func(l Lock) bool { return len(l.Holders)+len(l.Waiters) == 0 }), err
}

// Freed names a lock that was freed, and the processes that held it.
type Freed struct {
	ID      string   `json:"id"`
	Holders []string `json:"holders"`
}

// Unlock frees a lock from the holders that which picks. It passes to its oldest waiters.
func Unlock(ctx context.Context, o *ops.Ops, id string, which model.Holding, by string) (Freed, error) {
	holders, err := lockstore.Unlock(ctx, o.Store, id, which, by)
	r, refused := errors.AsType[*store.Refusal](err)
	if !refused || r.Reason == store.Invalid {
		return Freed{id, holders}, o.Explain(ctx, err)
	}
	e := ops.Changed(r.Change, "%v", r)
	parties, _ := views.LockParties(ctx, o.Store) // only for the hints
	if r.Reason == store.NotApplicable {
		e.Kind, e.Near = ops.NotFound, ops.Nearest(id, ops.Mapped(parties, func(p views.LockParty) string { return p.Lock }))
	}
	if r.Reason == store.SeveralHolders {
		const offered = 10
		for _, p := range parties {
			if p.Lock == id && !p.Waits && len(e.Next) < offered {
				e = e.Offer(fmt.Sprintf("free it from %s (%s)", p.Process, p.Subprocess), "unlock", id, "--serial", fmt.Sprint(p.Grant))
			}
		}
		e = e.Offer("free it from all", "unlock", id, "--all")
	}
	return Freed{}, e.Offer("list the locks", "locks")
}
