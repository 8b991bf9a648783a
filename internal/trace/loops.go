package trace

import "unicode"

const (
	minRounds    = 4  // fewer rounds are drawn one by one
	minLoopSteps = 10 // and so is a loop with fewer steps, its branches' included
	maxLaneSteps = 60 // a lane that is longer with its loops folded loses its middle
	keptAtEnds   = 12 // steps that it then keeps at each end
)

// Two steps with the same likeness count as one step in different rounds of a loop.
type likeness struct {
	shape shape
	state state
	name  string
	line  int
}

// byLabel takes steps for the same if their names differ only in numbers.
func byLabel(s *step) likeness {
	var name []rune
	for _, r := range oneLine(s.name, maxLabel) {
		switch {
		case !unicode.IsDigit(r):
			name = append(name, r)
		case len(name) == 0 || name[len(name)-1] != '0':
			name = append(name, '0')
		}
	}
	return likeness{shape: s.shape, state: s.state, name: string(name)}
}

// byLine takes steps for the same if one line of the script made them. It is the second
// choice, since a script may record all its steps through one function.
func byLine(s *step) likeness {
	if s.line == 0 {
		return byLabel(s)
	}
	return likeness{shape: s.shape, state: s.state, line: s.line}
}

// foldSteps folds a lane's loops, and leaves at most maxLaneSteps steps.
func foldSteps(steps []*step, states map[*lane]state) []*step {
	loops := findLoops(steps, byLabel)
	if lengthWith(loops, steps) > maxLaneSteps {
		if other := findLoops(steps, byLine); lengthWith(other, steps) < lengthWith(loops, steps) {
			loops = other
		}
	}
	if lengthWith(loops, steps) > maxLaneSteps {
		loops = []loop{{from: keptAtEnds, to: len(steps) - keptAtEnds}}
	}
	var kept []*step
	next := 0
	for _, l := range loops {
		name := "Repeated " + number(l.rounds) + " times"
		if l.rounds == 0 {
			name = number(l.to-l.from) + " more steps"
		}
		kept = append(kept, steps[next:l.from]...)
		kept = append(kept, foldStretch(name, steps[l.from:l.to], states))
		next = l.to
	}
	return append(kept, steps[next:]...)
}

// loop is the stretch steps[from:to].
type loop struct{ from, to, rounds int }

func lengthWith(loops []loop, steps []*step) int {
	n := len(steps)
	for _, l := range loops {
		n -= l.to - l.from - 1
	}
	return n
}

// findLoops finds the stretches that consist of steps which the lane takes again and
// again. Their rounds need not be equal. A rare step, such as an escalation in round
// 500, belongs to no loop, and so stays in sight between two of them.
func findLoops(steps []*step, alike func(*step) likeness) []loop {
	// Each step gets the number of its kind, counted in the order in which kinds first appear.
	numbers := map[likeness]int{}
	kinds := make([]int, len(steps))
	var uses []int
	for i, s := range steps {
		like := alike(s)
		if _, known := numbers[like]; !known {
			numbers[like], uses = len(uses), append(uses, 0)
		}
		kinds[i] = numbers[like]
		uses[kinds[i]]++
	}
	common := func(i int) bool { return i < len(steps) && steps[i].state == past && uses[kinds[i]] >= minRounds }

	var loops []loop
	lastUse := make([]int, len(uses))
	for from := 0; from < len(steps); from++ {
		end := from
		for ; common(end); end++ {
			lastUse[kinds[end]] = end
		}
		// One loop ends and the next begins where no kind is used on both sides.
		for reach, i := from, from; i < end; i++ {
			reach = max(reach, lastUse[kinds[i]])
			if reach > i {
				continue
			}
			if l := wholeRounds(kinds, from, i+1); l.rounds >= minRounds && size(steps[l.from:l.to]) >= minLoopSteps {
				loops = append(loops, l)
			}
			from = i + 1
		}
	}
	return loops
}

// wholeRounds trims kinds[from:to] to whole rounds. A round begins with the kind that
// the lane took first, and the last is whole if it ends as an earlier one did.
func wholeRounds(kinds []int, from, to int) loop {
	uses := map[int]int{}
	head := -1
	for _, kind := range kinds[from:to] {
		uses[kind]++
		if uses[kind] == minRounds && (head < 0 || kind < head) {
			head = kind
		}
	}
	if head < 0 {
		return loop{}
	}
	l := loop{from: from, to: to, rounds: uses[head]}
	for kinds[l.from] != head {
		l.from++
	}
	lastRound := l.from
	for i := l.from + 1; i < to; i++ {
		if kinds[i] == head {
			if kinds[i-1] == kinds[to-1] {
				return l
			}
			lastRound = i
		}
	}
	l.to, l.rounds = lastRound, l.rounds-1
	return l
}

// size counts the steps with those of their own branches.
func size(steps []*step) int {
	n := len(steps)
	for _, s := range steps {
		for _, branch := range s.forks {
			n += len(branch.steps)
		}
	}
	return n
}
