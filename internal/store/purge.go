package store

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// One commit of a purge removes at most this many processes, and the logs of this many turns.
const (
	purgeProcesses = 250
	purgeTurns     = 2000
)

// purgedTables hold rows that go with their process. Its locks are not among them:
// they outlive it, so that one flow can gate another.
var purgedTables = []string{"bose_log", "bose_key", "bose_reply", "bose_command", "bose_watch", "bose_task"}

// A Purge picks the ended processes to remove.
type Purge struct {
	Before time.Time // they ended before this
	Script string    // an exact name, or "" for all
}

// from selects the processes of one status. One whose command is still to be launched,
// or still runs, stays: its row is all that promises the launch.
func (p Purge) from(index string, status model.Status) (string, []any) {
	return "bose_process p" + index + " WHERE p.status = ? AND p.updated_at < ? AND (? OR p.script = ?)" +
			" AND NOT EXISTS (SELECT 1 FROM bose_command c WHERE c.process_key = p.process_key AND c.state <> 'D')",
		[]any{string(status), p.Before, p.Script == "", p.Script}
}

var endedStatuses = []model.Status{model.Done, model.Cancelled}

// Purgeable counts the processes that Purge would remove.
func (s *Store) Purgeable(ctx context.Context, p Purge) (n int, err error) {
	err = s.read(ctx, func(q *query) {
		n = 0
		for _, status := range endedStatuses {
			from, args := p.from(q.index("bose_process_status"), status)
			n += q.count(from, args...)
		}
	})
	return n, err
}

// Purge removes ended processes with their rows and files, in small commits, and
// tells progress the count after each. What an interrupted purge leaves, the next removes.
func (s *Store) Purge(ctx context.Context, p Purge, progress func(removed int)) (removed int, err error) {
	for _, status := range endedStatuses {
		for after := model.ProcessKey(0); ; {
			keys, err := s.nextToPurge(ctx, p, status, after)
			if err != nil {
				return removed, err
			}
			if len(keys) == 0 {
				break
			}
			var n int
			if err := s.writeAside(ctx, func(t *tx) { n = t.purge(p, status, keys) }); err != nil {
				return removed, err
			}
			removed, after = removed+n, keys[len(keys)-1]
			progress(removed)
		}
	}
	if p.Script == "" {
		if _, err := s.mendQueue(ctx); err != nil { // nothing else reads a due time that sorts after all others
			return removed, err
		}
		if err := s.purgeStrays(ctx, p.Before); err != nil {
			return removed, err
		}
	}
	return removed, s.sweepSnapshots(ctx)
}

// writeAside is write for work that can wait. It then rests for as long as it took,
// since SQLite's lock has no queue and live work must find it free.
func (s *Store) writeAside(ctx context.Context, work func(*tx)) error {
	var began time.Time
	if err := s.writeAs(ctx, sharing{alone: true}, func(t *tx) { began = time.Now(); work(t) }); err != nil {
		return err
	}
	select {
	case <-time.After(min(time.Since(began), time.Second)):
	case <-ctx.Done():
	}
	return nil
}

// nextToPurge gives the processes for one commit. A log too long for that is cut down first.
func (s *Store) nextToPurge(ctx context.Context, p Purge, status model.Status, after model.ProcessKey) (keys []model.ProcessKey, err error) {
	var turns int64
	err = s.read(ctx, func(q *query) {
		keys, turns = nil, 0
		from, args := p.from(q.index("bose_process_status"), status)
		for r := range q.rows("SELECT p.process_key, p.turn FROM "+from+" AND p.process_key > ? ORDER BY p.process_key LIMIT ?", append(args, after, purgeProcesses)...) {
			var key, turn int64
			if r.scan(&key, &turn); len(keys) > 0 && turns+turn > purgeTurns {
				break
			}
			keys, turns = append(keys, model.ProcessKey(key)), turns+turn
		}
	})
	for turn := int64(purgeTurns); err == nil && turn < turns; turn += purgeTurns {
		err = s.writeAside(ctx, func(t *tx) { t.exec("DELETE FROM bose_log WHERE process_key = ? AND turn < ?", keys[0], turn) })
	}
	return keys, err
}

func (t *tx) purge(p Purge, status model.Status, candidates []model.ProcessKey) int {
	from, args := p.from(t.byKey(), status)
	keys := column[model.ProcessKey](&t.query, "SELECT p.process_key FROM "+from+" AND p.process_key IN (?)"+t.forUpdate(), append(args, ints(candidates))...)
	failed := column[model.EventID](&t.query, "SELECT event_id FROM bose_event"+t.ofProcesses()+" AND ACTIVATE_FG = 'E'", ints(keys))
	t.deleteEvents(failed)
	t.closeOrphans(keys) // a trigger that was queued just as its process ended must still be seen to fail
	for _, table := range purgedTables {
		t.exec("DELETE FROM "+table+" WHERE process_key IN (?)", ints(keys))
	}
	return t.exec("DELETE FROM bose_process WHERE process_key IN (?)", ints(keys))
}

// purgeStrays removes old failed triggers that have no process to go with.
func (s *Store) purgeStrays(ctx context.Context, before time.Time) error {
	for {
		var ids []model.EventID
		err := s.read(ctx, func(q *query) {
			ids = column[model.EventID](q, "SELECT event_id FROM bose_event e"+q.index("bose_event_due")+" WHERE "+loneFailure+" AND failed_at < ?"+
				" AND NOT EXISTS (SELECT 1 FROM bose_process p WHERE p.process_key = e.process_key) LIMIT ?", before, purgeProcesses)
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := s.writeAside(ctx, func(t *tx) { t.deleteEvents(ids) }); err != nil {
			return err
		}
	}
}
