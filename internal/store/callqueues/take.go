package callqueues

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// A Taker takes the calls, or the jobs, that the limits of their queues let go. Only one Take of a queue
// may run at a time, but Begun may be called at any time.
type Taker struct {
	store *store.Store
	state string
	only  model.ProcessKey
	// apart makes a take use the transactions that it needs on shards, also on one database.
	apart bool

	mu    sync.Mutex
	begun map[string][]beginning // by queue, until its ledger has them
}

// A beginning is a try that has reached its service.
type beginning struct {
	reserved time.Time // where the ledger has it
	at       time.Time // on this host's clock
}

// NewCallTaker makes the taker of a dispatcher, which serves only one process unless that is 0.
func NewCallTaker(s *store.Store, only model.ProcessKey) *Taker {
	return &Taker{store: s, state: outbox.WaitingCall, only: only, begun: map[string][]beginning{}}
}

// NewJobTaker makes a taker for workers.
func NewJobTaker(s *store.Store) *Taker {
	return &Taker{store: s, state: outbox.WaitingJob, begun: map[string][]beginning{}}
}

// Taken is what one take gave.
type Taken struct {
	Launches []outbox.Launch
	Permit   Permit
	// OpensIn is how long the queue's rate or hold lets nothing more go, or 0.
	OpensIn time.Duration
}

// A Permit is the place of a take's tries in their queue's rate. Each try counts as about to begin until
// its taker is told that it has, or until a dispatcher's lease has passed. The zero Permit needs no telling.
type Permit struct {
	queue    string
	reserved time.Time
	// Margin is how long a try is taken to need, once it has been sent, to reach its service.
	Margin time.Duration
}

// Begun says that one of a permit's tries has reached its service by a time, or never will.
// The next Take of its queue enters that in the ledger.
func (k *Taker) Begun(p Permit, at time.Time) {
	if p == (Permit{}) {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.begun[p.queue] = append(k.begun[p.queue], beginning{p.reserved, at})
}

// Unsettled names the queues whose ledgers lack something that Begun was told.
func (k *Taker) Unsettled() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Keys(k.begun))
}

// Take takes at most as many commands from a queue as there are leases. The first gets the first lease, and so on.
func (k *Taker) Take(ctx context.Context, name string, leases []time.Duration) (Taken, error) {
	for {
		taken, again, err := k.tryTake(ctx, name, leases)
		if err != nil || !again {
			return taken, err
		}
	}
}

// tryTake plans a take from plain reads, and then commits it. It asks for another try if others came between.
func (k *Taker) tryTake(ctx context.Context, name string, leases []time.Duration) (taken Taken, again bool, err error) {
	k.mu.Lock()
	begun := k.begun[name]
	k.mu.Unlock()
	l := &line{ctx: ctx, store: k.store, queue: name, state: k.state, only: k.only}
	priority, waiting := l.highest(model.MaxPriority + 1)
	if l.err != nil || !waiting && len(begun) == 0 {
		return taken, false, cmp.Or(l.err, l.missed)
	}
	asked := time.Now()
	c, now, err := read(ctx, k.store, name)
	if err != nil {
		return taken, false, err
	}
	for _, b := range begun { // now was read after asked, so this errs on the late side
		c.ledger.enter(b.reserved, -1)
		c.ledger.enter(c.Rate.rounded(now.Add(b.at.Sub(asked))), 1)
	}
	p := picker{line: l, queue: &c, now: now}
	p.makeRoom(len(leases))
	if waiting && p.room > 0 {
		p.pick(priority)
	}
	if l.err != nil {
		return taken, false, l.err
	}
	if len(p.picked) > 0 || len(begun) > 0 {
		var landed bool
		taken, landed, err = k.commit(ctx, &c, now, p.picked, leases)
		if err != nil || !landed {
			return Taken{}, err == nil, err
		}
		k.settle(name, len(begun))
	}
	taken.OpensIn = c.opens(now).Sub(now)
	return taken, len(p.picked) > 0 && len(taken.Launches) == 0, nil
}

// makeRoom works out how many of the wanted tries the queue's limits allow.
func (p *picker) makeRoom(wanted int) {
	c := p.queue
	p.room, p.running = wanted, map[string]int{}
	switch {
	case c.Paused || c.HeldUntil.After(p.now):
		p.room = 0
	case c.Rate.Tries > 0:
		p.room = min(p.room, c.ledger.room(c.Rate, p.now))
	default:
		c.ledger.Starts = nil
	}
	if p.room > 0 && (c.Concurrency > 0 || c.PerKey > 0) {
		p.running = p.line.running()
	}
	if c.Concurrency > 0 {
		free := c.Concurrency
		for _, tries := range p.running {
			free -= tries
		}
		p.room = min(p.room, free)
	}
}

func (k *Taker) settle(name string, entered int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.begun[name] = k.begun[name][entered:]
	if len(k.begun[name]) == 0 {
		delete(k.begun, name)
	}
}

// commit launches the picked commands, and stores the queue. If the queue has changed since it was read, nothing has landed.
func (k *Taker) commit(ctx context.Context, c *Queue, now time.Time, picked []waiter, leases []time.Duration) (taken Taken, landed bool, err error) {
	taken.Permit = k.reserve(c, now, len(picked))
	home := k.store.At(c.Name)
	if k.apart || slices.ContainsFunc(picked, func(w waiter) bool { return k.store.At(w.processID) != home }) {
		taken.Launches, landed, err = k.commitApart(ctx, c, picked, leases)
	} else {
		err = home.Write(ctx, func(t *store.Tx) {
			taken.Launches, landed = nil, c.commit(t)
			if landed {
				taken.Launches = outbox.TakeWaiting(t, tokens(picked), leases)
			}
		})
	}
	if landed && err == nil {
		for range len(picked) - len(taken.Launches) {
			k.Begun(taken.Permit, time.Time{}) // so long ago that it does not count
		}
	}
	return taken, landed, err
}

// commitApart is for commands that live on other shards than their queue. They are launched first, so that
// whoever reads the queue's new revision also sees them running, and are put back if the queue has changed.
func (k *Taker) commitApart(ctx context.Context, c *Queue, picked []waiter, leases []time.Duration) (launches []outbox.Launch, landed bool, err error) {
	err = store.Split(ctx, k.store, picked, func(w waiter) string { return w.processID }, func(shard *store.Store, some []waiter) error {
		var taken []outbox.Launch
		err := shard.Write(ctx, func(t *store.Tx) { taken = outbox.TakeWaiting(t, tokens(some), leases[len(launches):]) })
		if err == nil {
			launches = append(launches, taken...)
		}
		return err
	})
	if err == nil {
		err = k.store.At(c.Name).Write(ctx, func(t *store.Tx) { landed = c.commit(t) })
	}
	if err != nil || !landed {
		return nil, false, errors.Join(err, outbox.PutBack(ctx, k.store, launches))
	}
	return launches, true, nil
}

// reserve enters tries in the queue's ledger. On a replaced clock no time passes until they begin.
func (k *Taker) reserve(c *Queue, now time.Time, tries int) Permit {
	switch {
	case c.Rate.Tries == 0:
		return Permit{}
	case k.store.ClockReplaced():
		c.ledger.enter(now, tries)
		return Permit{}
	}
	permit := Permit{queue: c.Name, reserved: now.Add(k.store.Config.Dispatcher.Lease), Margin: min(c.Rate.Per/20, time.Second)}
	c.ledger.enter(permit.reserved, tries)
	return permit
}

func tokens(waiters []waiter) []model.Token {
	list := make([]model.Token, len(waiters))
	for i, w := range waiters {
		list[i] = w.token
	}
	return list
}
