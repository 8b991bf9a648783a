package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	maxTallyLines = 8
	maxOutcomes   = 3 // conditions listed under one decision
)

// tally counts the steps of one kind within a fold.
type tally struct {
	first, last *step
	count       int
	outcomes    map[string]int // the conditions that followed
}

// summary gives one shape that counts the steps, with those of their branches, by kind.
// It has the most pressing state among them. Without a name it is named for their number.
func summary(name string, steps []*step) *step {
	folded := &step{shape: shapeFold}
	var tallies []*tally
	byKind := map[likeness]*tally{}
	total := 0
	var previous *tally
	walk(steps, func(s *step) {
		total++
		folded.state = max(folded.state, s.state)
		if folded.from.IsZero() || !s.from.IsZero() && s.from.Before(folded.from) {
			folded.from = s.from
		}
		if end := cmp.Or(s.to, s.from); end.After(folded.to) {
			folded.to = end
		}
		if previous != nil && previous.first.shape == shapeDecision && s.guard != "" {
			previous.outcomes[oneLine(s.guard, maxQuoted)]++
		}
		kind := byLabel(s)
		if byKind[kind] == nil {
			byKind[kind] = &tally{first: s, outcomes: map[string]int{}}
			tallies = append(tallies, byKind[kind])
		}
		previous = byKind[kind]
		previous.last = s
		previous.count++
	})
	folded.name = cmp.Or(name, counted(total, "step", "steps"))
	folded.notes = tallyLines(tallies)
	return folded
}

// tallyLines lists the kinds in the order they were taken. If they are too many it keeps
// the failures, the waits that stand, and then the commonest.
func tallyLines(tallies []*tally) []string {
	tallies = slices.DeleteFunc(tallies, func(t *tally) bool { return t.first.shape == shapeEnd })
	ranked := slices.Clone(tallies)
	slices.SortStableFunc(ranked, func(a, b *tally) int {
		return cmp.Or(cmp.Compare(b.first.state, a.first.state), cmp.Compare(b.count, a.count))
	})
	ranked = ranked[:min(len(ranked), maxTallyLines)]

	var notes []string
	others := 0
	for _, t := range tallies {
		if !slices.Contains(ranked, t) {
			others += t.count
			continue
		}
		lead := [...]string{waiting: "now at: ", failed: "failed: "}[t.first.state]
		notes = append(notes, number(t.count)+" × "+lead+span(t.first.caption(), t.last.caption())+t.outcomeList())
	}
	if others > 0 {
		notes = append(notes, "and "+counted(others, "other step", "other steps"))
	}
	return notes
}

func (t *tally) outcomeList() string {
	if len(t.outcomes) == 0 {
		return ""
	}
	guards := slices.SortedFunc(maps.Keys(t.outcomes), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.outcomes[b], t.outcomes[a]), cmp.Compare(a, b))
	})
	for i, guard := range guards {
		if i == maxOutcomes {
			guards = append(guards[:i], "…")
			break
		}
		guards[i] = guard + ": " + number(t.outcomes[guard])
	}
	return " [" + strings.Join(guards, ", ") + "]"
}

// span names a run of like things by its first and its last.
func span(first, last string) string {
	if first == last {
		return first
	}
	// The words that both begin with are written once: "Read row 1 … 1000".
	shared := 0
	for i := 0; i < min(len(first), len(last)) && first[i] == last[i]; i++ {
		if first[i] == ' ' {
			shared = i + 1
		}
	}
	last = last[shared:]
	return oneLine(first, maxQuoted) + " … " + oneLine(last, maxQuoted)
}
