package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Rule names one thing that must hold.
type Rule string

// The rules.
const (
	Lost       Rule = "lost"        // an accepted trigger neither applied nor failed visibly
	Twice      Rule = "twice"       // something happened more than once
	Unasked    Rule = "unasked"     // something happened that nobody asked for, or that was refused
	Order      Rule = "order"       // one sender's triggers applied out of order
	Torn       Rule = "torn"        // the parts of a turn disagree
	Unfinished Rule = "unfinished"  // work is left over
	Books      Rule = "books"       // the ledger does not balance
	Crowded    Rule = "two holders" // a lock had more holders than slots, or a queue more tries than it allows
	Command    Rule = "command"     // a command ran without its commit, or a commit without its command
	Early      Rule = "early"       // a timer fired before its time
	Mixed      Rule = "mixed"       // a process ran the code or the constants of two versions
	Stale      Rule = "stale"       // the result of a try that had lost its lease was applied
	Restless   Rule = "restless"    // a process went on while it was paused
)

// A Violation is one breach of a rule.
type Violation struct {
	Rule    Rule
	Subject string // a process, an account or a lock
	Detail  string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s: %s", v.Rule, v.Subject, v.Detail) }

type judge struct {
	*History
	found []Violation
}

func (j *judge) report(rule Rule, subject, format string, args ...any) {
	j.found = append(j.found, Violation{rule, subject, fmt.Sprintf(format, args...)})
}

// Run gives every violation in h, sorted.
func Run(h *History) []Violation {
	j := &judge{History: h}
	j.triggers()
	j.processes()
	j.schedule()
	j.ledger()
	j.locks()
	j.commands()
	j.jobs()
	j.versions()
	j.upgrades()
	j.pauses()
	j.moves()
	slices.SortFunc(j.found, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Detail, b.Detail))
	})
	return j.found
}

// said gives the rest of each line of output that starts with word. A process that does not exist said nothing.
func (p *Process) said(word string) (rests []string) {
	if p == nil {
		return nil
	}
	for _, line := range p.Output {
		if first, rest, _ := strings.Cut(line, " "); first == word {
			rests = append(rests, rest)
		}
	}
	return rests
}

// noted counts the notes that start with text.
func (p *Process) noted(text string) int {
	return count(p.Notes, func(note Note) bool { return strings.HasPrefix(note.Text, text) })
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

func groupBy[T any](items []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}
