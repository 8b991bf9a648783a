package turns

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// A poll is what the queue held a moment ago, at its head or where a round has looked.
type poll struct {
	queue.Sight
	until   time.Time                  // the due time of the last trigger that was looked at
	owners  map[model.ProcessKey]int64 // the processes to claim, with their dead owner or 0
	orphans []model.ProcessKey         // processes that were purged under their triggers
	hasNew  bool
	suspect bool
}

// pollStatement reads the due triggers of processes that no live dispatcher holds.
// It walks the index of due times, so sleeping processes cost it nothing.
const pollStatement = "SELECT e.process_key, e.due_at, e.deaths, COALESCE(p.owner, -1), p.snapshot_size, p.script" +
	" FROM bose_event e /*+ INDEX bose_event_due */ LEFT JOIN bose_process p ON p.process_key = e.process_key" +
	" WHERE e.ACTIVATE_FG = 'R' AND e.due_at <= ? AND (? OR e.process_key = ?) AND (COALESCE(p.owner, 0) = 0 OR (? AND p.owner <> ?" +
	" AND NOT EXISTS (SELECT 1 FROM bose_dispatcher d WHERE d.dispatcher_key = p.owner AND d.lease_until > ?)))" +
	" AND (p.gap_until IS NULL OR p.gap_until < ?)"

func (n *Session) poll(q *store.Query, want Want) poll {
	p := poll{Sight: queue.Sight{Now: q.Now()}, until: q.Now(), hasNew: q.AnyNew(), owners: map[model.ProcessKey]int64{}}
	seen, size, last := 0, int64(0), ""
	// A server sends all the rows that it is asked for. So in a backlog, a poll asks for about as many as the last one has needed.
	limit := want.Triggers
	if perHundred := int(n.triggersPerHundred.Load()); perHundred > 0 {
		needed := perHundred * want.Processes / 100
		limit = min(limit, needed+needed/9+1) // with some to spare
	}
	var key model.ProcessKey
	var due, script string
	var deaths, owner, snapshotSize int64
	narrowed, args := want.Round.Narrow("p.script", "e.due_at")
	for r := range q.Rows(pollStatement+locks.Answered(q, "e.process_key")+narrowed+" ORDER BY e.due_at, e.event_id LIMIT ?",
		slices.Concat([]any{p.Now, n.only == 0, n.only, n.Lease.MayTakeOver(n.store), n.Lease.key, q.Clock().Real(), q.Clock().Real()}, args, []any{limit})...) {
		r.Scan((*int64)(&key), &due, &deaths, &owner, &snapshotSize, &script)
		if _, known := p.owners[key]; !known {
			if len(p.owners) >= want.Processes || size > claimBytes {
				p.Full = true
				break
			}
			p.Add(q, script, due)
			switch {
			case owner < 0:
				p.orphans = append(p.orphans, key)
			case n.holds(key): // it is being claimed, or it was taken from us and freed again while our turn still runs
			case deaths+min(owner, 1) < SuspectDeaths:
				p.owners[key], size = owner, size+snapshotSize
			case !want.Round.Narrowed(): // a suspect is tried once it has come to the head
				return poll{Sight: queue.Sight{Now: p.Now, Full: true}, until: p.Now, suspect: true, owners: map[model.ProcessKey]int64{key: owner}}
			}
		}
		seen, last = seen+1, due
	}
	p.Full = p.Full || seen == limit
	if p.Full {
		p.until = q.ParseTime(last)
		n.triggersPerHundred.Store(int64(100 * seen / max(1, len(p.owners))))
	} else if !want.Round.Narrowed() {
		n.triggersPerHundred.Store(0)
	}
	return p
}
