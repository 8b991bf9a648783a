package store

import "context"

func (t *tx) insertTasks(commits []*Commit) {
	var args []any
	for _, c := range commits {
		for _, task := range c.Outcome.Tasks {
			args = append(args, task.ID, c.key(), task.Wait, c.Claim.Process.ID, task.Subprocess, task.Assignee, t.now(), task.Until, task.Title, t.json(task.Form))
		}
	}
	t.insertRows("INSERT INTO bose_task (task_id, process_key, wait_id, process_id, subprocess_id, assignee, created_at, until_at, title, form)", 10, args, "")
}

// withdrawTasks closes a process's tasks that nobody has answered.
func (t *tx) withdrawTasks(where string, args ...any) {
	t.exec("UPDATE bose_task"+t.index("bose_task_process")+" SET state = 'withdrawn', closed_at = ? WHERE process_key = ? AND state = 'open'"+where,
		append([]any{t.now()}, args...)...)
}

// TaskOpen says whether a task with that id awaits its answer.
func (s *Store) TaskOpen(ctx context.Context, id string) (open bool, err error) {
	err = s.read(ctx, func(q *query) {
		open = q.first("SELECT 1 FROM bose_task"+q.index("bose_task_id")+" WHERE task_id = ? AND state = 'open'", id).scan(new(int))
	})
	return open, err
}
