// Package purge removes ended processes with all that belongs to them.
package purge

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/endings"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/snapshots"
	"github.com/bose-workflow/bose/internal/store/tasks"
)

// One commit of a purge removes at most this many processes, and the logs of this many turns.
const (
	purgeProcesses = 250
	purgeTurns     = 2000
)

// Tables hold rows that go with their process. Its locks are not among them:
// they outlive it, so that one flow can gate another.
var Tables = []string{"bose_part", "bose_log", "bose_key", "bose_reply", "bose_command", "bose_watch", "bose_child", "bose_fact", "bose_task"}

// A Filter picks the ended processes to remove.
type Filter struct {
	Before time.Time // they ended before this
	Script string    // an exact name, or "" for all
}

// from selects the processes of one status. One whose command is still to be launched,
// or still runs, stays: its row is all that promises the launch.
func (p Filter) from(index string, status model.Status) (string, []any) {
	return "bose_process p" + index + " WHERE p.status = ? AND p.updated_at < ? AND (? OR p.script = ?)" +
			" AND NOT EXISTS (SELECT 1 FROM bose_command c WHERE c.process_key = p.process_key AND c.state <> 'D')",
		[]any{string(status), p.Before, p.Script == "", p.Script}
}

var endedStatuses = []model.Status{model.Done, model.Cancelled}

// Count counts the processes that Run would remove.
func Count(ctx context.Context, s *store.Store, p Filter) (int, error) {
	return store.Sum(ctx, s, func(q *store.Query) (n int) {
		for _, status := range endedStatuses {
			from, args := p.from(" /*+ INDEX bose_process_status */", status)
			n += q.Count(from, args...)
		}
		return n
	})
}

// Run removes ended processes with their rows and files, in small commits, and
// tells progress the count after each. What an interrupted purge leaves, the next removes.
func Run(ctx context.Context, s *store.Store, p Filter, progress func(removed int)) (removed int, err error) {
	err = s.Each(ctx, func(shard *store.Store) error {
		return purgeShard(ctx, shard, p, func(more int) {
			removed += more
			progress(removed)
		})
	})
	if err == nil && p.Script == "" {
		err = callqueues.Purge(ctx, s)
	}
	if err != nil {
		return removed, err
	}
	return removed, snapshots.Sweep(ctx, s)
}

func purgeShard(ctx context.Context, s *store.Store, p Filter, tell func(removed int)) error {
	for _, status := range endedStatuses {
		for after := model.ProcessKey(0); ; {
			keys, err := nextToPurge(ctx, s, p, status, after)
			if err != nil {
				return err
			}
			if len(keys) == 0 {
				break
			}
			var n int
			if err := s.WriteAside(ctx, func(t *store.Tx) { n = remove(t, p, status, keys) }); err != nil {
				return err
			}
			after = keys[len(keys)-1]
			tell(n)
		}
	}
	if p.Script != "" {
		return nil
	}
	if _, err := store.MendQueue(ctx, s); err != nil { // nothing else reads a due time that sorts after all others
		return err
	}
	return purgeStrays(ctx, s, p.Before)
}

// nextToPurge gives the processes for one commit. A log too long for that is cut down first.
func nextToPurge(ctx context.Context, s *store.Store, p Filter, status model.Status, after model.ProcessKey) (keys []model.ProcessKey, err error) {
	var turns int64
	err = s.Read(ctx, func(q *store.Query) {
		keys, turns = nil, 0
		from, args := p.from(" /*+ INDEX bose_process_status */", status)
		for r := range q.Rows("SELECT p.process_key, p.turn FROM "+from+" AND p.process_key > ? ORDER BY p.process_key LIMIT ?", append(args, after, purgeProcesses)...) {
			var key, turn int64
			r.Scan(&key, &turn)
			if len(keys) > 0 && turns+turn > purgeTurns {
				break
			}
			keys, turns = append(keys, model.ProcessKey(key)), turns+turn
		}
	})
	for turn := int64(purgeTurns); err == nil && turn < turns; turn += purgeTurns {
		err = s.WriteAside(ctx, func(t *store.Tx) { t.Exec("DELETE FROM bose_log WHERE process_key = ? AND turn < ?", keys[0], turn) })
	}
	return keys, err
}

func remove(t *store.Tx, p Filter, status model.Status, candidates []model.ProcessKey) int {
	from, args := p.from(" /*+ BY KEY */", status)
	keys := store.Column[model.ProcessKey](t.Query, "SELECT p.process_key FROM "+from+" AND p.process_key IN (?) FOR UPDATE", append(args, store.Ints(candidates))...)
	failed := store.Column[model.TriggerID](t.Query, "SELECT event_id FROM bose_event"+queue.OfProcesses+" AND ACTIVATE_FG = 'E'", store.Ints(keys))
	queue.Delete(t, failed)
	endings.CloseRest(t, keys, model.Done) // a trigger that was queued just as its process ended must still be seen to fail
	intake.ForgetKeys(t, keys)
	tasks.Forget(t, keys)
	for _, table := range Tables {
		t.Exec("DELETE FROM "+table+" WHERE process_key IN (?)", store.Ints(keys))
	}
	return t.Change("DELETE FROM bose_process WHERE process_key IN (?)", store.Ints(keys))
}

// purgeStrays removes old failed triggers that have no process to go with.
func purgeStrays(ctx context.Context, s *store.Store, before time.Time) error {
	for {
		ids, err := store.Fetch(ctx, s, func(q *store.Query) []model.TriggerID {
			return store.Column[model.TriggerID](q, "SELECT event_id FROM bose_event e /*+ INDEX bose_event_due */ WHERE "+queue.LoneFailure+" AND failed_at < ?"+
				" AND NOT EXISTS (SELECT 1 FROM bose_process p WHERE p.process_key = e.process_key) LIMIT ?", before, purgeProcesses)
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := s.WriteAside(ctx, func(t *store.Tx) { queue.Delete(t, ids) }); err != nil {
			return err
		}
	}
}
