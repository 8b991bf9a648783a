package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/memory"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// A search is one pass over the states, under what is known to matter.
type search struct {
	*world
	visited map[key]*knot // nil for a state that is no knot
	knots   []*knot
	// pending is a queue, and bytes about how much memory it holds.
	pending []work
	bytes   int
	report  Report
	// noted holds the subjects of the report's notes.
	noted map[string]bool
}

// work is the steps to take from a state: all its moves, or these.
type work struct {
	from  *node
	steps []Step
}

func (w work) size() int {
	const step = 256
	return w.from.size() + step*len(w.steps)
}

// A cut is a bound that ends a search.
type cut string

func (c cut) Error() string { return string(c) }

// heapFloor spares a search most collections: each step leaves some kilobytes of garbage, and keeps little.
const heapFloor = 32 << 20

var errMatters = errors.New("more matters than the search had assumed")

func (w *world) explore(ctx context.Context) (Report, error) {
	if w.plan.Timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, w.plan.Timeout, cut(fmt.Sprintf("its time of %v was up", w.plan.Timeout)))
		defer stop()
	}
	defer w.begin(ctx)()
	defer memory.RaiseFloor(heapFloor)()
	for {
		w.matters = w.seen
		s := &search{world: w, visited: map[key]*knot{}, noted: map[string]bool{}}
		s.report = Report{Findings: []Finding{}, Unreached: []Line{}, Notes: []string{}}
		err := s.run(ctx)
		if ctx.Err() != nil && err != nil {
			err = context.Cause(ctx)
		}
		if errors.Is(err, errMatters) {
			continue
		}
		if reason, wasCut := errors.AsType[cut](err); wasCut {
			s.report.Cut, err = string(reason), nil
		}
		return s.conclude(), err
	}
}

func (s *search) run(ctx context.Context) error {
	s.add(work{from: s.root()})
	for len(s.pending) > 0 {
		next := s.pending[0]
		s.pending[0], s.pending, s.bytes = work{}, s.pending[1:], s.bytes-next.size()
		if next.steps == nil {
			next.steps = s.moves(next.from)
		}
		for _, step := range next.steps {
			if err := s.try(ctx, next.from, step); err != nil {
				return err
			}
		}
		if k := next.from.knot; k != nil {
			k.open--
		}
		if s.plan.Progress != nil {
			s.plan.Progress(s.report.States)
		}
	}
	return nil
}

func (s *search) add(w work) {
	s.pending, s.bytes = append(s.pending, w), s.bytes+w.size()
	if w.from.knot != nil {
		w.from.knot.open++
	}
}

// try takes a step at once, and at the later moments that could make a difference.
func (s *search) try(ctx context.Context, n *node, step Step) error {
	if budget := engine.MemoryBudget(s.subject.Settings); s.bytes > budget {
		return cut(fmt.Sprintf("the states that wait for a visit take more than the %d MiB of [dispatcher] memory_budget", budget>>20))
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	o, err := s.take(ctx, n, step)
	switch {
	case errors.Is(err, errEndless):
		s.giveUp(n, fmt.Sprintf("a step still computed after %d million instructions", mostPauses), "look for an endless loop after this path: "+o.trail.String())
		return nil
	case o.unread != nil:
		s.giveUp(n, "the flow reads a file that cannot be read here", o.unread.Error()+`; give its content as the reply file_read="..."`)
		return nil
	case err != nil:
		return err
	case s.seen != s.matters:
		return errMatters
	}
	if err := s.arrive(n, &o); err != nil {
		return err
	}
	if len(o.others) > 0 { // each is one step longer than this one
		s.add(work{n, o.others})
	}
	if step.After > 0 || step.Event == Deadline || n.ask != nil {
		return nil
	}
	for _, step.After = range laterMoments(n, &o) {
		if err := s.try(ctx, n, step); err != nil {
			return err
		}
	}
	return nil
}

// giveUp leaves out a step that cannot be followed, and goes on with the others.
func (s *search) giveUp(from *node, why, advice string) {
	if from.knot != nil {
		from.knot.loosens = true
	}
	s.report.Cut = why
	s.note(why, advice)
}

// arrive takes in where a step has led.
func (s *search) arrive(from *node, o *outcome) error {
	if o.fault != nil {
		s.found(o.fault, o.trail)
	}
	if o.next == nil { // an incident loosens no knot
		return nil
	}
	reached, err := s.visit(o.next)
	switch {
	case from.knot == nil || o.trail.step.Event == Cancel: // a flow that only a cancel can end is still stuck
	case reached == nil:
		from.knot.loosens = true
	default:
		reached.before = append(reached.before, from.knot)
	}
	return err
}

// visit looks at a state, unless it has been visited, and gives its knot.
func (s *search) visit(n *node) (*knot, error) {
	if k, visited := s.visited[n.key]; visited && !s.unmerged {
		s.noteLocks(n)
		return k, nil
	}
	if most := cmp.Or(s.plan.MaxStates, DefaultMaxStates); s.report.States == most {
		return nil, cut(fmt.Sprintf("it reached the limit of %d states", most))
	}
	s.report.States++
	s.visited[n.key] = nil
	holds, err := s.checkInvariant(n)
	if !holds || n.process.Status.Ended() {
		s.noteLocks(n)
		return nil, err
	}
	if step := &n.trail.step; step.waiter != nil { // a copy, so that the path does not keep all the waiters of a past state
		step.waiter = new(*step.waiter)
	}
	unsent := s.noteUnsent(n)
	n.knot = knotOf(n)
	if n.knot != nil {
		n.knot.loosens = unsent
		s.visited[n.key], s.knots = n.knot, append(s.knots, n.knot)
		n.knot.certain = !slices.ContainsFunc(s.moves(n), func(step Step) bool { return step.Event != Cancel })
	}
	s.add(work{from: n})
	return n.knot, nil
}

func (s *search) checkInvariant(n *node) (holds bool, err error) {
	if s.plan.Invariant == nil {
		return true, nil
	}
	wrong, err := s.plan.Invariant(History{n.calls, n.process.Status, n.result})
	if wrong != "" {
		f := fault{Invariant, wrong, lang.Place{File: s.script, Line: 1}}
		if len(n.calls) > 0 {
			f.place = n.calls[len(n.calls)-1].place
		}
		s.found(&f, n.trail)
	}
	return wrong == "" && err == nil, err
}

// found keeps one finding of each kind for each line: the first, whose path is the shortest.
func (s *search) found(f *fault, t *trail) {
	known := slices.ContainsFunc(s.report.Findings, func(other Finding) bool {
		return other.Kind == f.kind && other.Line == Line{f.place.File, f.place.Line} && (f.kind != Invariant || other.Message == f.message)
	})
	if !known {
		s.report.Findings = append(s.report.Findings, t.finding(*f))
	}
}

func (s *search) note(subject, text string) {
	const most = 20
	if !s.noted[subject] && len(s.noted) < most {
		s.noted[subject], s.report.Notes = true, append(s.report.Notes, text)
	}
}

func (s *search) noteLocks(n *node) {
	if n.process.Status != model.Done {
		return
	}
	for _, g := range n.process.Queue.Grants {
		if subject := "lock " + g.Lock; !s.noted[subject] {
			s.note(subject, fmt.Sprintf("the lock %q outlives the process after this path: %s", g.Lock, n.trail))
		}
	}
}

// noteUnsent notes the messages for which a state waits and which the plan does not have, and says whether there are any.
func (s *search) noteUnsent(n *node) (unsent bool) {
	for i := range n.waiters {
		for _, name := range n.waiters[i].names {
			if slices.ContainsFunc(s.plan.Messages, func(m Message) bool { return m.Name == name }) {
				continue
			}
			unsent = true
			if subject := "message " + name; !s.noted[subject] {
				s.note(subject, fmt.Sprintf("%v waits for the message %q, which was not given", n.waiters[i].place, name))
			}
		}
	}
	return unsent
}

func (s *search) conclude() Report {
	r := &s.report
	for _, k := range deadlocks(s.knots) {
		s.found(&k.fault, k.trail)
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return len(a.Path) - len(b.Path) })
	for _, place := range s.coverage.Unreached() {
		r.Unreached = append(r.Unreached, Line{place.File, place.Line})
	}
	r.Complete = r.Cut == ""
	r.Notes = append(r.Notes, s.replies.unused()...)
	return *r
}

func firstLine(message string) string {
	message, _, _ = strings.Cut(message, "\n  ") // what follows is a quoted line, or advice
	return draft.OneLine(message, draft.MaxCause)
}
