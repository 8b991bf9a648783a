package turns

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/locks"
)

// The holders of a busy lock run one after another, so each would wait for a commit of its own. On SQLite the commit
// that hands a lock over runs the next holder's turn as well, and so on. Those are its followers. Like an early turn,
// a follower may not touch the outside world. If it would, it has an ordinary turn after the commit.

// followFor is how long a commit takes on followers. No other writer gets in meanwhile.
const followFor = 10 * time.Millisecond

// A Follow runs a follower's turn, for which the time is now. It gives nil if that cannot be finished at once.
type Follow func(c *Claim, now time.Time) *model.Outcome

// writeFollowers follows for as long as one process at a time is handed a lock.
func (n *Session) writeFollowers(t *store.Tx, follow Follow) (followers []*Commit) {
	for began := time.Now(); time.Since(began) < followFor && t.Err == nil; {
		granted := locks.HandOver(t)
		if len(granted) != 1 || t.AnyNew() {
			break
		}
		keys := n.reserve(granted, t)
		follower := n.writeFollower(t, keys, follow)
		n.hold(keys, nil)
		if follower == nil {
			break
		}
		followers = append(followers, follower)
	}
	return followers
}

// writeFollower reads a process, and writes its turn's outcome or nothing.
func (n *Session) writeFollower(t *store.Tx, keys []model.ProcessKey, follow Follow) *Commit {
	claims := n.claim(t, 0, keys, t.Now(), 2) // to see whether it has more than one trigger
	if len(claims) == 0 {
		return nil
	}
	c := &Commit{Claim: claims[0]}
	if c.Claim.mayFollow() {
		c.Claim.Tentative = true
		c.Outcome = follow(c.Claim, t.Now())
	}
	if c.Outcome == nil || c.HasStatements() || slices.ContainsFunc(c.Outcome.Settled, func(s model.Settlement) bool { return s.Fate != model.Applied }) {
		return nil
	}
	n.writeTurns(t, []*Commit{c})
	return c
}

// mayFollow is false for a process that has parts or incidents, whose turn reads more of it and would miss this transaction's
// changes. It is also false if several triggers are due, since the engine may put a later one first, as it does a retried one.
func (c *Claim) mayFollow() bool {
	return !parts.IsMark(c.Process.Snapshot) && c.Process.Status != model.Errored && len(c.Triggers) == 1 && c.Triggers[0].Deaths == 0
}
