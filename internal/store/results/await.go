// Package results waits for the end of a process, or for the reply to a request. It keeps bose_reply.
package results

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// End is how a process stands when there is no more to wait for.
type End struct {
	Status model.Status // Done, Cancelled or Errored
	Result string       // JSON, when Done
	Dump   string       // when Errored
	row    processes.Row
}

// Process gives the row that the end was read from.
func (e End) Process() processes.Row { return e.row }

// Await waits until a process has ended or has an incident.
func (a *Awaiter) Await(ctx context.Context, processID string) (End, error) {
	if model.CheckID("process id", processID) != nil {
		return End{}, store.NoProcess(processID)
	}
	for admitted := false; ; admitted = true {
		w := &waiter{process: processID, scope: caller.ScopeOf(ctx)}
		if err := a.await(ctx, w); err != nil {
			return End{}, err
		}
		switch {
		case w.end.Status != "":
			return w.end, nil
		case admitted:
			return End{}, store.NoProcess(processID)
		}
		if err := intake.Admit(ctx, a.store.At(processID)); err != nil { // an application may have inserted its start
			return End{}, err
		}
	}
}

// A waiter waits for the end of a process, or until its own look succeeds.
type waiter struct {
	process string
	scope   model.Scope
	end     End  // has no status if there is no such process
	live    bool // its process was pending or sleeping at a look since the last poll
	look    func(*store.Query) bool
	done    chan error
}

// An Awaiter serves the waiters of one program by one loop, which looks for all of them in one query to a shard: for
// each when it arrives, and for all when a dispatcher announces a commit, and at every poll.
type Awaiter struct {
	store   *store.Store
	mu      sync.Mutex
	all     map[*waiter]bool // true for one that has not been looked for yet
	arrived chan struct{}
	serving bool
}

// NewAwaiter makes an awaiter for a store.
func NewAwaiter(s *store.Store) *Awaiter {
	return &Awaiter{store: s, all: map[*waiter]bool{}, arrived: make(chan struct{}, 1)}
}

func (a *Awaiter) await(ctx context.Context, w *waiter) error {
	w.done = make(chan error, 1)
	a.mu.Lock()
	a.all[w] = true
	if !a.serving {
		a.serving = true
		go a.serve()
	}
	a.mu.Unlock()
	bell.Poke(a.arrived)
	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.all, w)
		return ctx.Err()
	}
}

// take gives the waiters to look for. When there are none at all, the loop must end.
func (a *Awaiter) take(all bool) (group []*waiter, serving bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for w, isNew := range a.all {
		if all || isNew {
			group, a.all[w] = append(group, w), false
		}
	}
	a.serving = len(a.all) > 0
	return group, a.serving
}

// finish ends the waits of a group, and counts all that are left.
func (a *Awaiter) finish(group []*waiter, err error) (left int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range group {
		delete(a.all, w)
		w.done <- err
	}
	return len(a.all)
}

// Once it has looked for a crowd of waiters, the loop rests for a time for each. Otherwise every commit would cost a read of them all.
const (
	crowd       = 16
	restForEach = 20 * time.Microsecond
)

func (a *Awaiter) serve() {
	s := a.store
	poll := time.NewTicker(min(s.Config.Dispatcher.Poll, time.Second))
	defer poll.Stop()
	s.Bell.Follow()
	var rested <-chan time.Time // until then, announcements wait
	for all, polls := true, true; ; {
		group, serving := a.take(all)
		if !serving {
			return
		}
		for _, w := range group {
			w.live = w.live && !polls // only a look at every row shows that one was purged
		}
		left := a.lookFor(group)
		if left == 0 {
			continue
		}
		if all && left >= crowd {
			rested = time.After(time.Duration(left) * restForEach)
		}
		heard := s.Bell.Heard()
		if rested != nil {
			heard = nil
		}
		all, polls = false, false
		select {
		case <-a.arrived:
		case <-rested:
			rested = nil
		case <-heard:
			all = true
		case <-poll.C:
			all, polls = true, true
			s.Bell.Follow()
		}
	}
}

// lookFor ends the waits that are over, and those whose shard fails. It counts all that are left.
func (a *Awaiter) lookFor(group []*waiter) (left int) {
	unreached := map[*waiter]bool{}
	for _, w := range group {
		unreached[w] = true
	}
	err := store.Split(a.store.Life, a.store, group, func(w *waiter) string { return w.process }, func(shard *store.Store, some []*waiter) error {
		for _, w := range some {
			delete(unreached, w)
		}
		a.finish(lookOn(shard, some))
		return nil
	})
	return a.finish(slices.Collect(maps.Keys(unreached)), err)
}

// lookOn gives the waiters of one shard whose wait is over: all of them, if it fails.
func lookOn(shard *store.Store, group []*waiter) (over []*waiter, err error) {
	err = shard.Read(shard.Life, func(q *store.Query) {
		ends := map[string]End{}
		var live, unseen []string
		for _, w := range group {
			switch {
			case w.live:
				live = append(live, w.process)
			case w.look == nil:
				unseen = append(unseen, w.process)
			}
		}
		readEnds(q, ends, live, " AND status NOT IN ('pending', 'sleeping')")
		readEnds(q, ends, unseen, "")
		over = nil
		for _, w := range group {
			end, found := ends[w.process]
			if w.live && !found {
				continue
			}
			w.end = end
			if !w.scope.Allows(w.end.row.Script) {
				w.end = End{}
			}
			w.live = w.look == nil && (w.end.Status == model.Pending || w.end.Status == model.Sleeping)
			if w.look != nil && w.look(q) || w.look == nil && !w.live {
				over = append(over, w)
			}
		}
	})
	if err != nil {
		return group, err
	}
	return over, nil
}

func readEnds(q *store.Query, ends map[string]End, ids []string, condition string) {
	slices.Sort(ids) // many may wait for one process
	for some := range slices.Chunk(slices.Compact(ids), 1000) {
		for r := range q.Rows("SELECT "+processes.Columns+", result, ERROR_DUMP FROM bose_process /*+ INDEX bose_process_id */ WHERE process_id IN (?)"+condition, store.Texts(some)) {
			var end End
			r.Scan(append(end.row.Targets(), &end.Result, &end.Dump)...)
			end.Status = end.row.Status
			ends[end.row.ID] = end
		}
	}
}

// InsertReplies stores what requests and upgrades gave.
func InsertReplies(t *store.Tx, turns []store.Turn) {
	var args []any
	for _, turn := range turns {
		for _, reply := range turn.Outcome.Replies {
			args = append(args, turn.Process.Key, reply.Trigger, store.OrNull(reply.Error), store.OrNull(reply.Result))
		}
	}
	t.InsertRows("INSERT INTO bose_reply (process_key, event_id, error, result)", 4, args, t.OrUpdate("process_key, event_id", "error", "result"))
}

// AwaitReply waits for what a request or an upgrade gives. If it fails, or can no
// longer run, the reply's Error says why.
func (a *Awaiter) AwaitReply(ctx context.Context, receipt intake.Receipt) (model.Reply, error) {
	if receipt.Trigger == 0 {
		return model.Reply{}, errors.New("only a request or an upgrade has a reply")
	}
	reply := new(model.Reply)
	err := a.await(ctx, &waiter{process: receipt.Process, look: func(q *store.Query) bool {
		*reply = model.Reply{Trigger: receipt.Trigger}
		// The status is read first: whatever ends the process has written the reply by then.
		var status, cause string
		q.First("SELECT status FROM bose_process WHERE process_key = ?", receipt.Key).Scan(&status)
		if q.First("SELECT error, result FROM bose_reply WHERE process_key = ? AND event_id = ?", receipt.Key, receipt.Trigger).Scan(&reply.Error, &reply.Result) {
			return true
		}
		switch {
		case q.First("SELECT cause FROM bose_event"+queue.OfProcess+" AND ACTIVATE_FG = 'E' AND (event_id = ? OR incident = 1 AND subprocess_id = ?)",
			receipt.Key, receipt.Trigger, model.RequestSubprocess(receipt.Trigger)).Scan(&cause):
			reply.Error = cause
		case status == "":
			reply.Error = "the process was purged"
		case model.Status(status).Ended():
			reply.Error = fmt.Sprintf("the process ended (%s) before there was a result", status)
		}
		return reply.Error != ""
	}})
	if err != nil { // the look may still be running
		return model.Reply{}, err
	}
	return *reply, nil
}

// ForgetFailure removes a request or an upgrade that failed alone, now that its caller has the error.
func ForgetFailure(ctx context.Context, s *store.Store, receipt intake.Receipt) error {
	return s.At(receipt.Process).Write(ctx, func(t *store.Tx) {
		t.Exec("DELETE FROM bose_event WHERE event_id = ? AND process_key = ? AND name = ? AND "+queue.LoneFailure,
			receipt.Trigger, receipt.Key, model.AwaitedRequest)
	})
}
