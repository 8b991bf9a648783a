package trace

import (
	"cmp"
	"slices"
)

// When things fold.
const (
	maxBranches = 6   // a bar with more branches than this is a wide fan-out
	maxPlaces   = 3   // lanes that a fan-out keeps for its failed branches, and for its waiting ones
	maxShapes   = 150 // once the diagram has this many, each further lane is one shape
	maxDepth    = 4   // and so is a lane that is this many forks from the top
)

// fold shortens the lanes in place, and gives those that have no parent. What waits
// or has failed is either left as it is or counted in a shape of the same state.
func fold(roots []*lane) []*lane {
	states := map[*lane]state{}
	for _, root := range roots {
		findStates(root, states)
	}
	roots = slices.Concat(roots[:1], foldFanOut(roots[1:], states, "request", "requests"))

	shapes := 0
	level := slices.Clone(roots)
	for depth := 0; len(level) > 0; depth++ {
		// Lanes that have failed or wait come first, so that they are the last to be folded.
		slices.SortStableFunc(level, func(a, b *lane) int { return cmp.Compare(states[b], states[a]) })
		var next []*lane
		for _, l := range level {
			if (depth >= maxDepth || shapes >= maxShapes) && (len(l.steps) > 1 || len(l.last().forks) > 0) {
				l.steps = []*step{summary("", l.steps)}
				continue
			}
			l.steps = foldSteps(l.steps, states)
			for _, s := range l.steps {
				s.forks = foldFanOut(s.forks, states, "branch", "branches")
				next = append(next, s.forks...)
				shapes += 1 + len(s.forks)
			}
		}
		level = next
	}
	return roots
}

// findStates records for each lane the most pressing state in it or under it.
func findStates(l *lane, states map[*lane]state) state {
	worst := past
	for _, s := range l.steps {
		worst = max(worst, s.state)
		for _, branch := range s.forks {
			worst = max(worst, findStates(branch, states))
		}
	}
	states[l] = worst
	return worst
}

// foldFanOut gives the lanes to draw for branches that began together: the finished
// ones as one, and the others by the place where they stand.
func foldFanOut(branches []*lane, states map[*lane]state, one, many string) []*lane {
	if len(branches) <= maxBranches {
		return branches
	}
	var byState [failed + 1][]*lane
	for _, branch := range branches {
		byState[states[branch]] = append(byState[states[branch]], branch)
	}
	var kept []*lane
	for st, alike := range byState {
		for _, group := range byPlace(alike, state(st)) {
			if len(group) == 1 {
				kept = append(kept, group[0])
				continue
			}
			merged := mergeLanes(group, counted(len(group), one, many))
			states[merged] = state(st)
			kept = append(kept, merged)
		}
	}
	return kept
}

// byPlace splits branches of one state into at most maxPlaces groups.
func byPlace(branches []*lane, st state) [][]*lane {
	switch {
	case len(branches) == 0:
		return nil
	case st == past:
		return [][]*lane{branches}
	case len(branches) <= maxPlaces:
		return slices.Collect(slices.Chunk(branches, 1))
	}
	var groups [][]*lane
	places := map[likeness]int{}
	for _, branch := range branches {
		place := byLabel(branch.last())
		if _, known := places[place]; !known {
			places[place] = min(len(places), maxPlaces-1)
		}
		if places[place] == len(groups) {
			groups = append(groups, nil)
		}
		groups[places[place]] = append(groups[places[place]], branch)
	}
	return groups
}

func mergeLanes(group []*lane, count string) *lane {
	merged := &lane{name: span(group[0].name, group[len(group)-1].name), after: group[0].after}
	var steps []*step
	for _, l := range group {
		l.foldedInto, merged.live = merged, merged.live || l.live
		steps = append(steps, l.steps...)
	}
	merged.steps = []*step{summary(count, steps)}
	return merged
}

// foldStretch gives the one shape that stands for consecutive steps of a lane. It takes
// over the branches that outlast the stretch, and its joins of branches from before it.
func foldStretch(name string, steps []*step, states map[*lane]state) *step {
	joinedHere := map[*lane]bool{}
	for _, s := range steps {
		for _, branch := range s.joins {
			joinedHere[branch] = true
		}
	}
	var outlasting, joins []*lane
	for _, s := range steps {
		joins = append(joins, s.joins...)
		s.forks = slices.DeleteFunc(s.forks, func(branch *lane) bool {
			outlasts := states[branch] != past || branch.joined && !joinedHere[branch]
			if outlasts {
				outlasting = append(outlasting, branch)
			}
			return outlasts
		})
	}
	folded := summary(name, steps)
	folded.guard, folded.forks, folded.joins = steps[0].guard, outlasting, joins
	return folded
}
