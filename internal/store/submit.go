package store

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/bose-workflow/bose/internal/model"
)

// A Receipt says what became of a submission.
type Receipt struct {
	Process string // the process's id; for a repeated start, the first one's
	Key     model.ProcessKey
	Script  string
	// Event is the trigger's id, for a request, an upgrade, and a trigger with a key.
	Event model.EventID
	// Repeat says that nothing was queued: the key was used before, or the token is stale.
	Repeat bool
}

// Submit queues a trigger, and returns once that is committed. The calls that
// arrive while one commit is under way share the next.
func (s *Store) Submit(ctx context.Context, submission model.Submission) (Receipt, error) {
	if refusal := s.check(&submission); refusal != nil && submission.Key == "" {
		return Receipt{}, refusal // with a key, a repeat goes before any refusal
	}
	call := &submitCall{placement: placement{Submission: submission}, done: make(chan error, 1)}
	s.inbox.add(s, call)
	var err error
	select {
	case err = <-call.done:
	case <-ctx.Done():
		if s.inbox.withdraw(call) {
			return Receipt{}, ctx.Err()
		}
		err = <-call.done // it is being committed, and the caller must learn how that ends
	}
	switch {
	case err != nil:
		return Receipt{}, err
	case call.refusal != nil:
		return Receipt{}, call.refusal
	}
	return call.receipt, nil
}

type submitCall struct {
	placement
	done chan error
}

// An inbox holds the submissions that wait for the next commit.
type inbox struct {
	mu       sync.Mutex
	waiting  []*submitCall
	flushing bool
}

// maxGroup is the most submissions in one commit.
const maxGroup = 512

func (in *inbox) add(s *Store, call *submitCall) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.waiting = append(in.waiting, call)
	if !in.flushing {
		in.flushing = true
		go func() {
			for group := in.take(); len(group) > 0; group = in.take() {
				s.commitGroup(group)
			}
		}()
	}
}

func (in *inbox) take() []*submitCall {
	runtime.Gosched() // callers that the last commit released are about to come back
	in.mu.Lock()
	defer in.mu.Unlock()
	n := min(len(in.waiting), maxGroup)
	group := slices.Clone(in.waiting[:n])
	in.waiting = slices.Delete(in.waiting, 0, n)
	in.flushing = n > 0
	return group
}

func (in *inbox) withdraw(call *submitCall) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	i := slices.Index(in.waiting, call)
	if i >= 0 {
		in.waiting = slices.Delete(in.waiting, i, i+1)
	}
	return i >= 0
}

func (s *Store) commitGroup(group []*submitCall) {
	placements := make([]*placement, len(group))
	for i, call := range group {
		placements[i] = &call.placement
	}
	err := s.write(s.life, func(t *tx) {
		t.admitAll()
		for _, p := range placements {
			t.keepPlace(p)
		}
		t.submit(placements)
	})
	for i, call := range group {
		if len(group) > 1 && errors.Is(err, ErrRejected) { // only the one that does not fit may fail
			s.commitGroup(group[i : i+1])
		} else {
			call.done <- err
		}
	}
}

// submit places submissions, and queues those that are taken.
func (t *tx) submit(placements []*placement) {
	t.place(placements)
	events := make([]eventRow, 0, len(placements))
	for _, p := range placements {
		switch kind := p.Trigger.Kind; {
		case p.refusal != nil || p.receipt.Repeat:
		case p.Key != "" || kind == model.KindRequest || kind == model.KindUpgrade:
			t.queue(events...)
			events, p.receipt.Event = events[:0], t.queueOne(p.event())
			t.rememberKey(p)
		default:
			events = append(events, p.event())
		}
	}
	t.queue(events...)
	for _, p := range placements {
		if p.twin != nil {
			p.receipt = p.twin.receipt
			p.receipt.Repeat = true
		}
		if p.receipt.Repeat {
			t.note(p.receipt.Key, "%s was dropped: %s", describe(p.Trigger), p.whyDropped)
		} else if p.By != "" && p.refusal == nil {
			t.note(p.receipt.Key, "%s was queued%s", describe(p.Trigger), byWhom(p.By))
		}
	}
}
