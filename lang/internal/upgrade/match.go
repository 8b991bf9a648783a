package upgrade

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A pair is a function and the one that it has become.
type pair struct {
	old, new side
	prints   *fingerprinter
	// twins holds the new step of each old call or definition whose match is beyond doubt.
	twins map[*step]*step
}

// A side is one function of a pair, with the fingerprints of its steps.
type side struct {
	*function
	// ids and shapes are parallel to the steps. A shape leaves out the wording of texts.
	ids, shapes []fingerprint
	shaper      *fingerprinter
	// count says how many steps have each fingerprint.
	count map[fingerprint]int
	// kin holds the calls of each callee, and the definitions of each name.
	kin map[fingerprint][]*step
}

func newPair(old, new *function, prints *fingerprinter) *pair {
	p := &pair{prints: prints}
	p.old, p.new = p.side(old), p.side(new)
	p.findTwins()
	return p
}

// findTwins pairs the steps of each family by their labels, or else by their wording.
func (p *pair) findTwins() {
	p.twins = map[*step]*step{}
	isUnchanged := slices.Equal(p.old.ids, p.new.ids)
	oldLabel, newLabel := p.labeller(p.old), p.labeller(p.new)
	for family, old := range p.old.kin {
		new := p.new.kin[family]
		byLabel, byWording := pairUp(old, new, oldLabel, newLabel), pairUp(old, new, p.old.id, p.new.id)
		for _, s := range old {
			switch {
			case byLabel[s] != nil && oldLabel(s) != 0:
				p.twins[s] = byLabel[s]
			case isUnchanged:
				p.twins[s] = p.new.body().steps[s.index]
			default:
				p.twins[s] = byWording[s]
			}
		}
	}
}

func (p *pair) side(f *function) side {
	s := side{function: f, shaper: p.prints.reworded(), count: map[fingerprint]int{}, kin: map[fingerprint][]*step{}}
	for _, step := range f.body().steps {
		id := step.fingerprint(p.prints)
		if step.kind == definitionStep {
			id = combine(id, p.prints.whole(step.node))
		}
		s.ids, s.shapes = append(s.ids, id), append(s.shapes, step.fingerprint(s.shaper))
		s.count[id]++
		if step.kind == callStep || step.kind == definitionStep {
			s.kin[p.family(step)] = append(s.kin[p.family(step)], step)
		}
	}
	return s
}

func (s *step) fingerprint(prints *fingerprinter) fingerprint {
	return combine(combine(prints.head(s.node), s.kind), s.holds)
}

// family is the same for calls of one callee, and for definitions of one name.
func (p *pair) family(s *step) fingerprint {
	switch n := s.node.(type) {
	case *syntax.Call:
		if method, ok := n.Fn.(*syntax.Member); ok {
			return combine(0, method.Name)
		}
		return p.prints.of(n.Fn)
	case *syntax.New:
		return combine(p.prints.of(n.Class), "new")
	case *syntax.Eval:
		return 0
	}
	return p.prints.of(s.node)
}

// labeller gives the fingerprint of a call's label:, or of the name under which a closure is put, or 0.
func (p *pair) labeller(of side) func(*step) fingerprint {
	return func(s *step) fingerprint {
		for _, arg := range argumentsOf(s.node) {
			if arg.Kind == syntax.NamedArg && arg.Name == "label" {
				return p.prints.of(arg.Value)
			}
		}
		return p.prints.of(of.body().bindings[s.node])
	}
}

// match gives the steps that a call or a definition may have become. The place is
// certain only if there is just one.
func (p *pair) match(s *step) []*step {
	old, new := p.old.kin[p.family(s)], p.new.kin[p.family(s)]
	if len(new) == 0 || len(old) == 1 && len(new) == 1 {
		return new
	}
	if twin := p.twins[s]; twin != nil {
		return []*step{twin}
	}
	if len(old) > maxKin || len(new) > maxKin {
		return new
	}

	// The steps in and around it must decide, and from both ends: if the best new
	// step is more like another old one, then this one was removed.
	best := likest(p.old, s, p.new, new)
	if len(old) == len(new) { // none was added or removed, so a tie goes by their order
		same := new[slices.Index(old, s)]
		if slices.Contains(best, same) && slices.Contains(likest(p.new, same, p.old, old), s) {
			return []*step{same}
		}
	}
	if len(best) == 1 && !slices.Equal(likest(p.new, best[0], p.old, old), []*step{s}) {
		return nil
	}
	return best
}

func (s side) id(of *step) fingerprint { return s.ids[of.index] }

// highest gives the steps that have the highest score.
func highest(steps []*step, score func(*step) int) (best []*step) {
	top := -1
	for _, s := range steps {
		switch points := score(s); {
		case points > top:
			top, best = points, []*step{s}
		case points == top:
			best = append(best, s)
		}
	}
	return best
}

// These bound the work on a huge function: the calls of one callee that are told apart,
// and the steps on each side of a place that count. A candidate gets a longer reach,
// or steps that were added around it would push the ones that match out of sight.
const (
	maxKin         = 1000
	reach          = 150
	candidateReach = 5 * reach
)

// What a step is worth as a sign that two places are one.
const (
	rewordedStep = 1
	sameStep     = 2
)

// likest gives those of the candidates, on the other side, whose place is most like that of s.
func likest(own side, s *step, other side, candidates []*step) []*step {
	if s.kind == definitionStep {
		inside := own.inside(s)
		candidates = highest(candidates, func(c *step) int { return shared(inside, other.inside(c)) })
	}
	before, after := own.body().around(s, reach)
	return highest(candidates, func(c *step) int {
		otherBefore, otherAfter := other.body().around(c, candidateReach)
		return 2*own.worth(s, other, c) + own.common(before, other, otherBefore) + own.common(after, other, otherAfter)
	})
}

// worth says how good a sign it is that a step of this side faces one of the other.
func (s side) worth(own *step, other side, facing *step) int {
	switch {
	case s.id(own) == other.id(facing):
		return sameStep
	case s.shapes[own.index] == other.shapes[facing.index]:
		return rewordedStep
	}
	return 0
}

// common scores the best common subsequence of some steps of this side and some of the other.
func (s side) common(own []*step, other side, others []*step) int {
	row := make([]int, len(others)+1)
	for _, a := range own {
		diagonal := 0
		for j, b := range others {
			diagonal, row[j+1] = row[j+1], max(row[j], row[j+1], diagonal+s.worth(a, other, b))
		}
	}
	return row[len(others)]
}

// inside counts the steps of each shape in the function that a step defines.
func (s side) inside(definition *step) map[fingerprint]int {
	counts := map[fingerprint]int{}
	for _, step := range s.version.byNode[definition.node].body().steps {
		counts[step.fingerprint(s.shaper)]++
	}
	return counts
}

func shared(a, b map[fingerprint]int) (count int) {
	for shape, n := range a {
		count += min(n, b[shape])
	}
	return count
}
