package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// End is how a process stands when there is no more to wait for.
type End struct {
	Status model.Status // Done, Cancelled or Errored
	Result string       // JSON, when Done
	Dump   string       // when Errored
}

// Await waits until a process has ended or has an incident.
func (s *Store) Await(ctx context.Context, processID string) (End, error) {
	if model.CheckID("process id", processID) != nil {
		return End{}, unknownProcess(processID)
	}
	for admitted := false; ; admitted = true {
		w := &waiter{process: processID}
		if err := s.await(ctx, w); err != nil {
			return End{}, err
		}
		switch {
		case w.end.Status != "":
			return w.end, nil
		case admitted:
			return End{}, unknownProcess(processID)
		}
		if err := s.Admit(ctx); err != nil { // an application may have inserted its start
			return End{}, err
		}
	}
}

// A waiter waits for the end of a process, or until its own look succeeds.
type waiter struct {
	process string
	end     End // has no status if there is no such process
	look    func(*query) bool
	done    chan error
}

// waiters are served by one loop, which looks for all of them in one query: for
// each when it arrives, and for all when a dispatcher announces a commit, and at every poll.
type waiters struct {
	mu      sync.Mutex
	all     map[*waiter]bool // true for one that has not been looked for yet
	arrived chan struct{}
	serving bool
}

func (s *Store) await(ctx context.Context, w *waiter) error {
	ws := &s.waiters
	w.done = make(chan error, 1)
	ws.mu.Lock()
	if ws.all == nil {
		ws.all, ws.arrived = map[*waiter]bool{}, make(chan struct{}, 1)
	}
	ws.all[w] = true
	if !ws.serving {
		ws.serving = true
		go s.serveWaiters()
	}
	ws.mu.Unlock()
	select {
	case ws.arrived <- struct{}{}:
	default:
	}
	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
		ws.mu.Lock()
		defer ws.mu.Unlock()
		delete(ws.all, w)
		return ctx.Err()
	}
}

// take gives the waiters to look for. When there are none at all, the loop must end.
func (ws *waiters) take(all bool) (group []*waiter, serving bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for w, isNew := range ws.all {
		if all || isNew {
			group, ws.all[w] = append(group, w), false
		}
	}
	ws.serving = len(ws.all) > 0
	return group, ws.serving
}

func (ws *waiters) finish(group []*waiter, err error) (left int) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range group {
		delete(ws.all, w)
		w.done <- err
	}
	return len(ws.all)
}

func (s *Store) serveWaiters() {
	poll := time.NewTicker(min(s.cfg.Dispatcher.Poll, time.Second))
	defer poll.Stop()
	s.bell.Follow()
	for all := true; ; {
		group, serving := s.waiters.take(all)
		if !serving {
			return
		}
		if s.waiters.finish(s.lookFor(group)) == 0 {
			continue
		}
		select {
		case <-s.waiters.arrived:
			all = false
		case <-s.bell.Heard():
			all = true
		case <-poll.C:
			all = true
			s.bell.Follow()
		}
	}
}

// lookFor gives the waiters whose wait is over: all of them, if the store fails.
func (s *Store) lookFor(group []*waiter) (over []*waiter, err error) {
	if len(group) == 0 {
		return nil, nil
	}
	err = s.read(s.life, func(q *query) {
		ends := map[string]End{}
		for _, w := range group {
			if w.look == nil {
				ends[w.process] = End{}
			}
		}
		for ids := range slices.Chunk(slices.Collect(maps.Keys(ends)), 1000) {
			for r := range q.rows("SELECT process_id, status, result, ERROR_DUMP FROM bose_process"+q.index("bose_process_id")+" WHERE process_id IN (?)", texts(ids)) {
				var id string
				var end End
				r.scan(&id, (*string)(&end.Status), &end.Result, &end.Dump)
				ends[id] = end
			}
		}
		over = nil
		for _, w := range group {
			if w.end = ends[w.process]; w.look != nil && w.look(q) || w.look == nil && w.end.Status != model.Pending && w.end.Status != model.Sleeping {
				over = append(over, w)
			}
		}
	})
	if err != nil {
		return group, err
	}
	return over, nil
}
