package callqueues

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// A Desk hands out jobs to the workers that ask one program. All who wait for one queue are served by one
// loop, and by one take at a time: when one of them arrives, when a dispatcher on this host has committed
// jobs, when a job ends here, and at every poll.
type Desk struct {
	store *store.Store

	mu       sync.Mutex
	counters map[counterKey]*counter // while their loops run
	bell     *bell.Bell              // open once a worker has asked
}

// NewDesk makes a desk for a store.
func NewDesk(s *store.Store) *Desk { return &Desk{store: s, counters: map[counterKey]*counter{}} }

// A counterKey names a queue, and the scope of the workers who ask for it.
type counterKey struct{ name, scope string }

// A counter is the loop of one queue.
type counter struct {
	*Desk
	counterKey
	ctx    context.Context // has the scope, and lasts as long as the store
	taker  *Taker
	nudged chan struct{}
	asking []*request // oldest first; guarded by the desk's lock
}

// An Ask is what a worker asks for.
type Ask struct {
	Max         int
	Wait, Lease time.Duration
}

// A request is an ask that has not been answered.
type request struct {
	Ask
	ctx   context.Context
	until time.Time
	reply chan reply // unbuffered, so that jobs go only to a worker that is still there
}

type reply struct {
	jobs []outbox.Launch
	err  error
}

// MaxJobs is the most jobs that one take gives.
const MaxJobs = 500

// Take gives jobs of a queue as soon as there are any, or none once the ask's wait is over.
func (d *Desk) Take(ctx context.Context, name string, ask Ask) ([]outbox.Launch, error) {
	r := &request{Ask: ask, ctx: ctx, until: time.Now().Add(ask.Wait), reply: make(chan reply)}
	d.mu.Lock()
	if d.bell == nil {
		d.bell = bell.Client(d.store.ID)
		go d.listen(d.bell)
	}
	scope := caller.ScopeOf(ctx)
	key := counterKey{name, fmt.Sprintf("%#v", scope)}
	c := d.counters[key]
	if c == nil {
		c = &counter{Desk: d, counterKey: key, ctx: caller.Within(d.store.Life, scope), taker: NewJobTaker(d.store), nudged: make(chan struct{}, 1)}
		d.counters[key] = c
		go c.serve()
	}
	c.asking = append(c.asking, r)
	bell.Poke(c.nudged)
	d.mu.Unlock()
	select {
	case got := <-r.reply:
		return got.jobs, got.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Nudge makes the loops of some queues look again, since their limits may now let a job go.
func (d *Desk) Nudge(names ...string) {
	d.nudgeIf(func(name string) bool { return slices.Contains(names, name) })
}

func (d *Desk) nudgeIf(concerns func(name string) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.counters {
		if concerns(c.name) {
			bell.Poke(c.nudged)
		}
	}
}

func (d *Desk) listen(b *bell.Bell) {
	defer b.Close()
	renew := time.NewTicker(time.Second)
	defer renew.Stop()
	b.FollowJobs()
	for {
		select {
		case <-b.Heard():
			d.nudgeIf(func(string) bool { return true })
		case <-renew.C:
			b.FollowJobs()
		case <-d.store.Life.Done():
			return
		}
	}
}

func (c *counter) serve() {
	for failed := false; ; {
		select {
		case <-c.nudged:
		default:
		}
		asking, serving := c.present(failed)
		if !serving {
			return
		}
		pause, err := c.serveOnce(asking)
		failed = err != nil
		if pause > 0 {
			select {
			case <-c.nudged:
			case <-time.After(pause):
			}
		}
	}
}

// present gives the requests whose workers are still there. It ends the loop if there are none,
// unless the ledger has yet to learn of jobs that were handed out, and the store works.
func (c *counter) present(failed bool) (asking []*request, serving bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asking = slices.DeleteFunc(c.asking, func(r *request) bool { return r.ctx.Err() != nil })
	serving = len(c.asking) > 0 || !failed && len(c.taker.Unsettled()) > 0
	if !serving {
		delete(c.counters, c.counterKey)
	}
	return slices.Clone(c.asking), serving
}

// serveOnce takes jobs for the requests, and answers those that got any or whose wait is over.
// It gives the pause until it is worth another look.
func (c *counter) serveOnce(asking []*request) (pause time.Duration, err error) {
	owners, leases := share(asking)
	began := time.Now()
	taken, err := c.taker.Take(c.ctx, c.name, leases)
	jobs := map[*request][]outbox.Launch{}
	for i, job := range taken.Launches {
		jobs[owners[i]] = append(jobs[owners[i]], job)
	}
	pause = min(c.store.Config.Dispatcher.Poll, time.Second)
	if taken.OpensIn > 0 {
		pause = min(pause, taken.OpensIn)
	}
	var unseen []outbox.Launch
	for _, r := range asking {
		// If all that was asked for has been taken, there may be more for those who got none.
		over := !r.until.After(began) && len(taken.Launches) < len(leases)
		if err == nil && len(jobs[r]) == 0 && !over {
			pause = min(pause, time.Until(r.until))
		} else if !c.answer(r, reply{jobs[r], err}) {
			unseen = append(unseen, jobs[r]...)
		}
	}
	for range taken.Launches {
		c.taker.Begun(taken.Permit, time.Now().Add(taken.Permit.Margin))
	}
	if len(taken.Launches) > 0 {
		pause = 0
	}
	return pause, errors.Join(err, outbox.PutBack(c.ctx, c.store, unseen))
}

// share says who gets each job of a take, and with what lease. Each request gets one before any gets two.
func share(asking []*request) (owners []*request, leases []time.Duration) {
	for round, dealt := 0, true; dealt; round++ {
		dealt = false
		for _, r := range asking {
			if round < r.Max && len(owners) < MaxJobs {
				owners, leases, dealt = append(owners, r), append(leases, r.Lease), true
			}
		}
	}
	return owners, leases
}

// answer ends a request, and says whether its worker was still there.
func (c *counter) answer(r *request, with reply) bool {
	c.mu.Lock()
	c.asking = slices.DeleteFunc(c.asking, func(other *request) bool { return other == r })
	c.mu.Unlock()
	select {
	case r.reply <- with:
		return true
	case <-r.ctx.Done():
		return false
	}
}
