package tasks

import (
	"context"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// On Vitess a task lives with its process. Its id has a home, which names the processes
// that have used it, so that a flow can ask about an id without asking every shard.

var (
	idsUsed = relay.NewKind("task_id_used", func(t *store.Tx, letters []relay.Letter[model.ProcessKey]) {
		var args []any
		for _, l := range letters {
			args = append(args, l.To, l.Body, l.From)
		}
		t.InsertRows("INSERT IGNORE INTO bose_task_home (task_id, owner_key, owner_id)", 3, args, "")
	}).Urgent()
	idsPurged = relay.NewKind("task_id_purged", func(t *store.Tx, letters []relay.Letter[model.ProcessKey]) {
		var args []any
		for _, l := range letters {
			args = append(args, l.To, l.Body)
		}
		t.Exec("DELETE FROM bose_task_home /*+ BY KEY */ WHERE FALSE"+strings.Repeat(" OR task_id = ? AND owner_key = ?", len(letters)), args...)
	})
)

// houseNew tells the homes of the ids of the turns' new tasks.
func houseNew(t *store.Tx, turns []store.Turn) {
	if !t.Store.Sharded() {
		return
	}
	var letters []relay.Letter[model.ProcessKey]
	for _, turn := range turns {
		for _, task := range turn.Outcome.Tasks {
			letters = append(letters, relay.Letter[model.ProcessKey]{From: turn.Process.ID, To: task.ID, Body: turn.Process.Key})
		}
	}
	idsUsed.Send(t, letters...)
}

// House gives homes to the task ids of processes that were copied to this shard. It may be repeated.
func House(t *store.Tx, processes []model.ProcessKey) { idsUsed.Send(t, idsOf(t.Query, processes)...) }

// Forget removes processes that are about to be purged from the homes of their tasks' ids.
func Forget(t *store.Tx, processes []model.ProcessKey) {
	idsPurged.Send(t, idsOf(t.Query, processes)...)
}

func idsOf(q *store.Query, processes []model.ProcessKey) []relay.Letter[model.ProcessKey] {
	if !q.Store.Sharded() {
		return nil
	}
	rows := q.Rows("SELECT DISTINCT process_id, task_id, process_key FROM bose_task /*+ INDEX bose_task_process */ WHERE process_key IN (?)", store.Ints(processes))
	return store.Collect(rows, func(r store.Row, l *relay.Letter[model.ProcessKey]) {
		r.Scan(&l.From, &l.To, &l.Body)
	})
}

// fromOwners reads the shards that the home of an id names. On one database it reads nothing.
func fromOwners[T any](ctx context.Context, s *store.Store, id string, read func(*store.Query) []T) ([]T, error) {
	if !s.Sharded() {
		return nil, nil
	}
	owners, err := store.Gather(ctx, s.At(id), func(q *store.Query) []string {
		return store.Column[string](q, "SELECT owner_id FROM bose_task_home WHERE task_id = ?", id)
	})
	if err != nil {
		return nil, err
	}
	return store.GatherAt(ctx, s.Whole(), owners, func(q *store.Query, _ []string) []T { return read(q) })
}

// IsOpen says whether a task with that id awaits its answer. On Vitess it first looks
// where s stands, since the home may not have heard yet of the asker's own task.
func IsOpen(ctx context.Context, s *store.Store, id string) (bool, error) {
	read := func(q *store.Query) []int64 {
		return store.Column[int64](q, "SELECT task_key FROM bose_task /*+ INDEX bose_task_id */ WHERE task_id = ? AND state = 'open' LIMIT 1", id)
	}
	open, err := store.Gather(ctx, s, read)
	if err == nil && len(open) == 0 {
		open, err = fromOwners(ctx, s, id, read)
	}
	return len(open) > 0, err
}
