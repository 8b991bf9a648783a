package callqueues

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// WithCalls names the queues in which calls wait for a dispatcher, in order.
func WithCalls(ctx context.Context, s *store.Store) ([]string, error) {
	names, err := store.Gather(ctx, s, func(q *store.Query) (names []string) {
		for name := ""; q.First("SELECT queue"+byQueue+" WHERE state = 'W' AND queue > ? ORDER BY queue LIMIT 1", name).Scan(&name); {
			names = append(names, name)
		}
		return names
	})
	slices.Sort(names)
	return slices.Compact(names), err
}

// Closed names the queues whose waiting calls no amount of running will let go: those that are paused
// and, on a replaced clock, those that wait for a time. It also gives the first such time.
// The list is never empty, so that it can stand in ExistsCall.
func Closed(ctx context.Context, s *store.Store) (closed []string, next time.Time, err error) {
	names, err := WithCalls(ctx, s)
	if err != nil {
		return nil, next, err
	}
	closed = []string{""}
	for _, name := range names {
		c, now, err := read(ctx, s, name)
		if err != nil {
			return nil, next, err
		}
		opens := c.opens(now)
		later := !c.Paused && s.ClockReplaced() && opens.After(now)
		if c.Paused || later {
			closed = append(closed, name)
		}
		if later && (next.IsZero() || opens.Before(next)) {
			next = opens
		}
	}
	return closed, next, nil
}

// ExistsCall begins the condition that a call waits in a queue that is not in a list of Closed. It lacks its last bracket.
const ExistsCall = "EXISTS (SELECT 1 FROM bose_command /*+ INDEX bose_command_due */ WHERE state = 'W' AND queue NOT IN (?)"

// A Load is a queue, with what it holds.
type Load struct {
	Queue
	Calls, Jobs int // that are due, and wait for the queue or for a worker
	Running     int
	Later       int           // that wait for their next try, or for their process to be resumed
	Lag         time.Duration // since the oldest that waits fell due
	Keys        []KeyLoad     // the few with the most that wait
}

// A KeyLoad counts what waits under one key.
type KeyLoad struct {
	Key     string `json:"key"`
	Waiting int    `json:"waiting"`
}

// busiestKeys is how many keys a Load names.
const busiestKeys = 3

// A tally counts one queue's commands in one state, on one shard.
type tally struct {
	queue, state string
	count        int
	lag          time.Duration
	keys         []KeyLoad
}

// Survey lists, by name, the queues that are set, are held, or have commands that have not ended.
// Within a scope, it lists only those that have such commands of its scripts.
func Survey(ctx context.Context, s *store.Store) ([]Load, error) {
	rows, err := store.Gather(ctx, s, listed)
	if err != nil {
		return nil, err
	}
	tallies, err := store.Gather(ctx, s, count)
	if err != nil {
		return nil, err
	}
	loads := map[string]*Load{}
	for _, c := range rows {
		loads[c.Name] = &Load{Queue: c}
	}
	for _, t := range tallies {
		loads[t.queue] = cmp.Or(loads[t.queue], &Load{Queue: Queue{Name: t.queue}})
		loads[t.queue].add(t)
	}
	var list []Load
	for _, name := range slices.Sorted(maps.Keys(loads)) {
		load := *loads[name]
		if caller.ScopeOf(ctx) != nil && load.Calls+load.Jobs+load.Running+load.Later == 0 {
			continue
		}
		slices.SortFunc(load.Keys, func(a, b KeyLoad) int { return cmp.Or(cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(a.Key, b.Key)) })
		load.Keys = load.Keys[:min(len(load.Keys), busiestKeys)]
		list = append(list, load)
	}
	return list, nil
}

func listed(q *store.Query) []Queue {
	now := q.Now()
	return store.Collect(q.Rows("SELECT "+columns+" FROM bose_call_queue WHERE is_set = 1 OR opens_at > ?", now), func(r store.Row, c *Queue) {
		scan(r, c)
		c.forgetHoldBefore(now)
	})
}

func count(q *store.Query) []tally {
	now := q.Now()
	rows := q.Rows("SELECT state, queue, COUNT(*), MIN(due_at)" + byQueue +
		" WHERE state IN ('H', 'J', 'Q', 'R', 'W') AND queue IS NOT NULL /*+ SCOPE OF c.process_key */ GROUP BY state, queue")
	tallies := store.Collect(rows, func(r store.Row, t *tally) {
		var oldest time.Time
		r.Scan(&t.state, &t.queue, &t.count, &oldest)
		t.lag = max(0, now.Sub(oldest))
	})
	for i, t := range tallies {
		if t.state != outbox.WaitingCall && t.state != outbox.WaitingJob {
			continue
		}
		rows := q.Rows("SELECT queue_key, COUNT(*)"+byQueue+" WHERE state = ? AND queue = ? AND queue_key <> '' /*+ SCOPE OF c.process_key */"+
			" GROUP BY queue_key ORDER BY 2 DESC, 1 LIMIT ?", t.state, t.queue, busiestKeys)
		tallies[i].keys = store.Collect(rows, func(r store.Row, k *KeyLoad) { r.Scan(&k.Key, &k.Waiting) })
	}
	return tallies
}

func (l *Load) add(t tally) {
	switch t.state {
	case outbox.WaitingCall:
		l.Calls, l.Lag = l.Calls+t.count, max(l.Lag, t.lag)
	case outbox.WaitingJob:
		l.Jobs, l.Lag = l.Jobs+t.count, max(l.Lag, t.lag)
	case "R":
		l.Running += t.count
	default:
		l.Later += t.count
	}
	for _, k := range t.keys {
		i := slices.IndexFunc(l.Keys, func(known KeyLoad) bool { return known.Key == k.Key })
		if i < 0 {
			l.Keys = append(l.Keys, k)
		} else {
			l.Keys[i].Waiting += k.Waiting
		}
	}
}
