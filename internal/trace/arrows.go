package trace

// arrowKind says why one step comes after another.
type arrowKind int

const (
	arrowFlow    arrowKind = iota // down a lane
	arrowFork                     // from a bar to a branch that begins there
	arrowJoin                     // from a branch to the bar that joined it
	arrowPending                  // the same, from a branch that has yet to end
	arrowSignal                   // from a step to the one in another lane that it woke or killed
	arrowLater                    // unseen: it only keeps a request below what came before it
)

type arrow struct {
	from, to *step
	kind     arrowKind
}

// flatten lists the lanes that are drawn, each before its branches.
func flatten(roots []*lane) []*lane {
	var all []*lane
	for _, root := range roots {
		all = append(all, root)
		walk(root.steps, func(s *step) { all = append(all, s.forks...) })
	}
	return all
}

// findArrows gives the arrows between the steps that are drawn. They form no cycle.
func findArrows(lanes []*lane) []arrow {
	var steps []*step
	laneOf := map[*step]*lane{}
	for _, l := range lanes {
		for _, s := range l.steps {
			steps, laneOf[s] = append(steps, s), l
		}
	}
	var arrows []arrow
	known := map[[2]*step]bool{}
	add := func(from, to *step, kind arrowKind) {
		if ends := [2]*step{from, to}; laneOf[from] != nil && !known[ends] && (kind == arrowFlow || laneOf[from] != laneOf[to]) {
			arrows, known[ends] = append(arrows, arrow{from, to, kind}), true
		}
	}
	for _, l := range lanes {
		for i, s := range l.steps {
			if i+1 < len(l.steps) {
				add(s, l.steps[i+1], arrowFlow)
			}
			for _, branch := range s.forks {
				add(s, branch.steps[0], arrowFork)
			}
			for _, branch := range s.joins {
				if branch.foldedInto != nil {
					branch = branch.foldedInto
				}
				if branch.live {
					add(branch.last(), s, arrowPending)
				} else {
					add(branch.last(), s, arrowJoin)
				}
			}
		}
	}
	for _, l := range lanes {
		for _, s := range l.steps {
			add(s.cause, s, arrowSignal)
		}
		add(l.after, l.steps[0], arrowLater)
	}
	return withoutCycles(steps, arrows)
}

// withoutCycles leaves out the arrows between lanes that would have to point upwards.
// There are such only where one shape stands for both an earlier and a later step.
// The steps must be in an order that every arrowFlow and arrowFork follows.
func withoutCycles(steps []*step, arrows []arrow) []arrow {
	out, unmet := map[*step][]int{}, map[*step]int{}
	for i, a := range arrows {
		out[a.from] = append(out[a.from], i)
		unmet[a.to]++
	}
	placed, keep := map[*step]bool{}, make([]bool, len(arrows))
	place := func(first *step) {
		placed[first] = true
		for ready := []*step{first}; len(ready) > 0; ready = ready[1:] {
			for _, i := range out[ready[0]] {
				to := arrows[i].to
				keep[i] = !placed[to]
				unmet[to]--
				if unmet[to] == 0 && !placed[to] {
					placed[to], ready = true, append(ready, to)
				}
			}
		}
	}
	for _, forced := range []bool{false, true} {
		for _, s := range steps {
			if !placed[s] && (forced || unmet[s] == 0) {
				place(s)
			}
		}
	}
	var kept []arrow
	for i, a := range arrows {
		if keep[i] {
			kept = append(kept, a)
		}
	}
	return kept
}
