package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
)

const deadlockPrefix = "deadlock: "

// A knot is a state in which some subprocesses wait for each other. Another subprocess may yet kill one
// of them or free a lock, so it is a deadlock only if every way from it leads to knots alone.
type knot struct {
	fault
	trail *trail
	// open counts the work on it that the search has yet to do.
	open int
	// certain says that it has no way on, so that this work is not needed.
	certain bool
	// loosens says that some way from it may lead out.
	loosens bool
	before  []*knot
}

// knotOf gives nil for a state in which every wait can end.
func knotOf(n *node) *knot {
	stuck := stuckWaiters(n)
	if len(stuck) == 0 {
		return nil
	}
	k := &knot{fault: fault{kind: Deadlock, place: culprit(n, stuck).place}, trail: n.trail}
	var waits []string
	for _, s := range stuck {
		if len(s.targets) > 0 {
			waits = append(waits, fmt.Sprintf("%s waits for the end of %s", s.id, strings.Join(s.targets, " and ")))
			continue
		}
		waits = append(waits, fmt.Sprintf("%s waits for the lock %q, held by %s", s.id, s.subject, strings.Join(awaited(n, s), " and ")))
	}
	k.message = deadlockPrefix + strings.Join(waits, "; ")
	return k
}

// awaited gives the subprocesses whose ends or locks s waits for.
func awaited(n *node, s *waiter) (ids []string) {
	if len(s.targets) > 0 {
		return s.targets
	}
	for _, g := range n.grants {
		if g.Lock == s.subject {
			ids = addOnce(ids, g.Owner)
		}
	}
	return ids
}

// culprit picks the wait at which a deadlock is reported. It leaves out those that only
// queue up behind it, so that one deadlock is one finding however many they become.
func culprit(n *node, stuck []*waiter) *waiter {
	for core := slices.Clone(stuck); ; stuck = slices.Clone(core) {
		needed := map[string]bool{}
		for _, s := range core {
			for _, id := range awaited(n, s) {
				needed[id] = true
			}
		}
		core = slices.DeleteFunc(core, func(s *waiter) bool { return !needed[s.id] })
		if len(core) == 0 || len(core) == len(stuck) {
			break
		}
	}
	if i := slices.IndexFunc(stuck, func(s *waiter) bool { return len(s.targets) == 0 }); i >= 0 {
		return stuck[i]
	}
	return stuck[len(stuck)-1]
}

// stuckWaiters gives those that are left when all who need nobody else are taken away, and then all who need only those.
func stuckWaiters(n *node) (stuck []*waiter) {
	for i := range n.waiters {
		s := &n.waiters[i]
		needsEnds := len(s.targets) > 0 && len(s.names) == 0 && !s.timed
		needsLock := s.kind == model.WaitLock && !s.timed || s.kind == model.WaitTimer && s.subject != ""
		if needsEnds || needsLock {
			stuck = append(stuck, s)
		}
	}
	if len(stuck) == 0 || n.ask != nil {
		return nil
	}
	// An ended subprocess frees no lock, so it is not among these either.
	goesOn := map[string]bool{}
	for i := range n.waiters {
		goesOn[n.waiters[i].id] = true
	}
	for _, s := range stuck {
		goesOn[s.id] = false
	}
	isStuck := func(id string) bool { return !goesOn[id] }
	canEnd := func(s *waiter) bool {
		switch {
		case s.kind == model.WaitSelect:
			return slices.ContainsFunc(s.targets, func(id string) bool { return !isStuck(id) })
		case len(s.targets) > 0:
			return !slices.ContainsFunc(s.targets, isStuck)
		}
		free := max(1, s.slots)
		for _, g := range n.grants {
			if g.Lock == s.subject && isStuck(g.Owner) {
				free--
			}
		}
		return free > 0
	}
	for before := -1; len(stuck) != before; {
		before = len(stuck)
		stuck = slices.DeleteFunc(stuck, func(s *waiter) bool {
			goesOn[s.id] = canEnd(s)
			return goesOn[s.id]
		})
	}
	return stuck
}

// deadlocks gives the knots from which no way leads out, in their order.
func deadlocks(knots []*knot) []*knot {
	var loose []*knot
	for _, k := range knots {
		if k.loosens || k.open > 0 && !k.certain {
			k.loosens, loose = true, append(loose, k)
		}
	}
	for ; len(loose) > 0; loose = loose[1:] {
		for _, k := range loose[0].before {
			if !k.loosens {
				k.loosens, loose = true, append(loose, k)
			}
		}
	}
	return slices.DeleteFunc(knots, func(k *knot) bool { return k.loosens })
}
