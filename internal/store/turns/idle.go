package turns

import (
	"context"
	"slices"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/schedules"
)

// A look is what one shard was doing.
type look struct {
	busy    bool
	commits int64 // changes with each transaction, on Vitess
}

// Idle says that nothing is due or running, in any dispatcher. Triggers that are
// kept, failed or parked do not count, nor do commands that answer by themselves, jobs, the calls of a paused queue,
// or notices that wait for another try.
func (n *Session) Idle(ctx context.Context) (idle bool, err error) {
	s := n.store.Whole()
	closed, _, err := callqueues.Closed(ctx, s)
	if err != nil {
		return false, err
	}
	read := func(q *store.Query) []look { return []look{n.look(q, closed)} }
	looks, err := store.Gather(ctx, s, read)
	idle = err == nil && !slices.ContainsFunc(looks, func(l look) bool { return l.busy })
	if !idle || !s.Sharded() {
		return idle, err
	}
	// Work may have gone from a shard that was read later to one that was read earlier. If none has committed since, it has not.
	again, err := store.Gather(ctx, s, read)
	return err == nil && slices.Equal(looks, again), err
}

// look uses one statement, which sees one moment, so no work slips by on its way between the tables.
func (n *Session) look(q *store.Query, closedQueues []string) (l look) {
	triggers, commands := "EXISTS (SELECT 1 FROM bose_event /*+ INDEX bose_event_due */ WHERE", "EXISTS (SELECT 1 FROM bose_command /*+ INDEX bose_command_due */ WHERE"
	const mine = " AND (? OR process_key = ?))"
	all, rest := n.only == 0, ", 0"
	if q.Store.Sharded() {
		rest = " OR EXISTS (SELECT 1 FROM bose_letter), (SELECT SUM(serial) FROM bose_receipt)"
	}
	q.First("SELECT "+store.ExistsNew+
		" OR ? AND "+schedules.ExistsDue+
		" OR "+triggers+" ACTIVATE_FG = 'R' AND due_at <= ?"+mine+
		" OR "+commands+" state = 'Q' AND (due_at <= ? OR ? AND kind <> 'notice')"+mine+
		" OR "+commands+" state = 'R' AND (kind IN ('run', 'http', 'notice') OR closed = 0 AND due_at <= ?)"+mine+
		" OR "+callqueues.ExistsCall+mine+rest,
		all, q.Now(), q.Now(), all, n.only, q.Now(), !n.store.ClockReplaced(), all, n.only, q.Clock().Real(), all, n.only, store.Texts(closedQueues), all, n.only).
		Scan(&l.busy, &l.commits)
	return l
}
