package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// This file checks that an edit has not moved work across a call in progress, so
// that it would be done twice or never.

// A view divides the steps of a function by where they lie from one of them.
type view struct {
	at *step
	// behind and ahead are nearest first. aside are in the branches that were not taken.
	behind, ahead, aside []*step
}

func (b *body) viewFrom(at *step) view {
	v, onPath := view{at: at}, at.path()
	v.behind, v.ahead = b.around(at, math.MaxInt)
	for _, s := range b.steps {
		if !onPath(s.arm) {
			v.aside = append(v.aside, s)
		}
	}
	return v
}

// gains says how many more steps of each fingerprint there are in new than in old.
func (p *pair) gains(old, new []*step) map[fingerprint]int {
	counts := map[fingerprint]int{}
	for _, s := range old {
		counts[p.old.id(s)]--
	}
	for _, s := range new {
		counts[p.new.id(s)]++
	}
	return counts
}

// skipped gives the new steps that lie behind the place, in their order.
func (p *pair) skipped(old, new view) (steps []*step) {
	gained := p.gains(old.behind, new.behind)
	for _, s := range new.behind {
		if gained[p.new.id(s)] > 0 {
			gained[p.new.id(s)]--
			steps = append(steps, s)
		}
	}
	slices.Reverse(steps)
	return steps
}

// checkBranch fails if the call has left the branch that the process took, for one that does other things.
func (p *pair) checkBranch(old, new view) error {
	behind, aside := p.gains(old.behind, new.behind), p.gains(old.aside, new.aside)
	isLeft := func(s *step) bool { return s.kind == entryStep && behind[p.old.id(s)] < 0 && aside[p.old.id(s)] > 0 }
	if !slices.ContainsFunc(old.behind, isLeft) {
		return nil
	}
	ahead := p.gains(old.ahead, new.ahead)
	for _, s := range slices.Concat(new.ahead, new.aside) {
		if id := p.new.id(s); s.acts() && ahead[id]*aside[id] < 0 {
			return fmt.Errorf("%s has moved to another branch than the process took, which changes whether %s runs", describeCall(old.at.node), where(s.node))
		}
	}
	return nil
}

// checkLoops fails if a loop in progress has been split in two, or joined with another.
func (p *pair) checkLoops(old, new view) error {
	oldSteps, newSteps := slices.Concat(old.behind, old.ahead), slices.Concat(new.behind, new.ahead)
	twins := pairUp(newSteps, oldSteps, p.new.id, p.old.id)
	for _, s := range newSteps {
		twin := twins[s]
		if twin == nil || !s.acts() {
			continue
		}
		shared, sharedBefore := commonLoop(s, new.at).depth(), commonLoop(twin, old.at).depth()
		own, ownBefore := s.loop.depth()-shared, twin.loop.depth()-sharedBefore
		if (shared-sharedBefore)*(own-ownBefore) < 0 {
			return fmt.Errorf("%s has moved between the loop around %s and another, so some rounds would do it twice or never",
				where(s.node), describeCall(old.at.node))
		}
	}
	return nil
}

// acts reports whether running s twice, or not at all, could matter beyond a variable's first value.
func (s *step) acts() bool {
	switch s.node.(type) {
	case *syntax.VarDecl, *syntax.Return, *syntax.Break, *syntax.Continue, *syntax.Label:
		return false
	}
	return s.kind == callStep || s.kind == statementStep
}

// A balance says how many more times the new code does one deed than the old, on each side of a place.
type balance struct {
	behind, ahead int
	// firstBehind and firstAhead are where the new code does it, or nil.
	firstBehind, firstAhead syntax.Node
}

// balances gives those of the deeds that an edit has added or removed on either side of a place.
func (c *comparison) balances(old, new view) map[fingerprint]*balance {
	all := map[fingerprint]*balance{}
	of := func(d deed) *balance {
		if all[d.id] == nil {
			all[d.id] = &balance{}
		}
		return all[d.id]
	}
	for _, d := range c.deeds(c.old, old.at, old.behind) {
		of(d).behind--
	}
	for _, d := range c.deeds(c.old, old.at, old.ahead) {
		of(d).ahead--
	}
	for _, d := range c.deeds(c.new, new.at, new.behind) {
		b := of(d)
		b.behind, b.firstBehind = b.behind+1, cmp.Or(b.firstBehind, d.node)
	}
	for _, d := range c.deeds(c.new, new.at, new.ahead) {
		b := of(d)
		b.ahead, b.firstAhead = b.ahead+1, cmp.Or(b.firstAhead, d.node)
	}
	maps.DeleteFunc(all, func(_ fingerprint, b *balance) bool { return b.behind == 0 && b.ahead == 0 })
	return all
}

// A deed is something that a step does, under a fingerprint that is the same in any function.
type deed struct {
	id   fingerprint
	node syntax.Node
}

// deeds gives what some steps around a place do, in the functions that they call too. A step counts
// both as it is written and by its gist, so that it is recognised when it is reworded as it moves.
func (c *comparison) deeds(v *Version, at *step, steps []*step) (deeds []deed) {
	add := func(s *step) {
		deeds = append(deeds, deed{c.deedPrints.of(s.node), s.node})
		if gist := c.gist(v, s.node); gist != 0 {
			deeds = append(deeds, deed{gist, s.node})
		}
	}
	for _, s := range steps {
		_, inHead := s.statement.(*syntax.Loop)
		countsOtherLoop := inHead && s.kind == statementStep && commonLoop(s, at) != s.loop
		if s.acts() && !countsOtherLoop {
			add(s)
		}
	}
	for _, callee := range v.reachedFrom(steps) {
		for _, s := range callee.body().steps {
			setsLocal := slices.ContainsFunc(writtenBy(s.node), callee.ownUses().declares)
			if s.acts() && !setsLocal {
				add(s)
			}
		}
	}
	return deeds
}

// gist is the same for two calls of one of the script's functions, for two calls of a built-in with
// one first argument, and for two steps that add to one variable. It is 0 for other steps.
func (c *comparison) gist(v *Version, n syntax.Node) fingerprint {
	if target := steppedBy(n); target != nil {
		return combine(c.deedPrints.of(target), "stepped")
	}
	call, ok := n.(*syntax.Call)
	if !ok {
		return 0
	}
	gist := combine(c.deedPrints.of(call.Fn), "called")
	if v.builtin(call) != nil && len(call.Args) > 0 {
		return combine(gist, c.deedPrints.of(call.Args[0].Value))
	}
	return gist
}

// checkOrder fails if a deed has crossed the place where one task stands. All its calls
// count together, since a statement may have moved from one function to another.
func checkOrder(calls []*call) error {
	behind, ahead := map[fingerprint]int{}, map[fingerprint]int{}
	for _, c := range calls {
		for id, b := range c.route.balances {
			behind[id] += b.behind
			ahead[id] += b.ahead
		}
	}
	for _, c := range slices.Backward(calls) {
		from, to := c.route.from.node, c.route.at.node
		var faults []string
		for id, b := range c.route.balances {
			switch {
			case behind[id] < 0 && ahead[id] > 0 && b.ahead > 0:
				faults = append(faults, fmt.Sprintf("%s has moved from before %s to after it, and so would run twice", where(b.firstAhead), describeCall(from)))
			case behind[id] > 0 && ahead[id] < 0 && b.behind > 0:
				faults = append(faults, fmt.Sprintf("%s has moved from after %s to before it, and so would never run", where(b.firstBehind), describeCall(from)))
			}
		}
		if len(faults) > 0 { // the least of them is named, so that the error is always the same
			return fmt.Errorf("%s: %s; allow that with %s, or %s", where(from), slices.Min(faults), mapFlag(from, to), c.from.finishAdvice())
		}
	}
	return nil
}
