package queue

import (
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/store"
)

const (
	// lateAfter is how long the head of a queue must have waited for its scripts to be served in rounds.
	lateAfter = 100 * time.Millisecond
	// restFor is how long a look that has found nothing is not made again. A slow one rests longer, up to longestRest.
	restFor, longestRest = 100 * time.Millisecond, 500 * time.Millisecond
	// commitTime is how long after its due time a row usually shows at the latest.
	commitTime = 250 * time.Millisecond
	// trustFor is the least time for which the stretches are trusted. A row may come into one, as when a lock is handed over.
	trustFor = 2 * time.Second
)

// A Round shares a queue of triggers or commands among scripts. The queue is served oldest first until it has a
// backlog. Then each look at its head is followed by looks that pass over the scripts that have been served, until
// none is left. So a script waits for one batch of each other script, however many those have queued.
//
// A nil Round always looks at the head.
type Round struct {
	served    []string // in order; none while the next look is at the head
	stretches map[string]stretch
	trustEnds time.Time
	began     time.Time
}

// A stretch is the start of the queue that holds only a set of scripts, so that a look need not read it again.
type stretch struct{ until, restEnds time.Time }

// A Sight is what one look has found.
type Sight struct {
	Now     time.Time
	Full    bool // there was more than it could take
	scripts []string
	oldest  time.Time
}

// Add counts a row in. The oldest comes first.
func (s *Sight) Add(q *store.Query, script, due string) {
	if len(s.scripts) == 0 {
		s.oldest = q.ParseTime(due)
	}
	if !slices.Contains(s.scripts, script) {
		s.scripts = append(s.scripts, script)
	}
}

// Narrowed says that the next look passes over some scripts, and so that the head has more.
func (r *Round) Narrowed() bool { return r != nil && len(r.served) > 0 }

// Narrow gives the condition for the next look, from the SQL for a row's script and due time.
func (r *Round) Narrow(script, due string) (condition string, args []any) {
	if !r.Narrowed() {
		return "", nil
	}
	r.began = time.Now()
	from := r.stretches[r.name()].until
	if from.IsZero() {
		return " AND " + script + " NOT IN (?)", []any{store.Texts(r.served)}
	}
	return " AND " + script + " NOT IN (?) AND " + due + " >= ?", []any{store.Texts(r.served), from}
}

func (r *Round) name() string { return strings.Join(r.served, "/") }

// Saw moves the round on, after a look.
func (r *Round) Saw(s Sight) {
	if r == nil {
		return
	}
	if r.Narrowed() {
		r.remember(s)
	} else if s.Now.Sub(s.oldest) < lateAfter {
		return
	}
	r.served = slices.Sorted(slices.Values(append(r.served, s.scripts...)))
	if !s.Full || len(s.scripts) == 0 || s.Now.Before(r.stretches[r.name()].restEnds) {
		r.served = nil
	}
	if s.Now.After(r.trustEnds) {
		r.stretches = nil
	}
}

func (r *Round) remember(s Sight) {
	if r.stretches == nil { // to read the queue from its start takes at most a twentieth of the time
		r.stretches, r.trustEnds = map[string]stretch{}, s.Now.Add(max(trustFor, 20*time.Since(r.began)))
	}
	if len(s.scripts) == 0 {
		rest := min(max(restFor, 20*time.Since(r.began)), longestRest)
		r.stretches[r.name()] = stretch{until: s.Now.Add(-commitTime), restEnds: s.Now.Add(rest)}
	} else {
		r.stretches[r.name()] = stretch{until: s.oldest}
	}
}
