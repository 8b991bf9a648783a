// Package tasks keeps the questions that flows ask people, in bose_task.
package tasks

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// Insert opens the tasks that turns have asked for.
func Insert(t *store.Tx, turns []store.Turn) {
	var args []any
	for _, turn := range turns {
		for _, task := range turn.Outcome.Tasks {
			args = append(args, task.ID, turn.Process.Key, task.Wait, turn.Process.ID, task.Subprocess, task.Assignee, t.Now(), task.Until, task.Title, t.Json(task.Form))
		}
	}
	t.InsertRows("INSERT INTO bose_task (task_id, process_key, wait_id, process_id, subprocess_id, assignee, created_at, until_at, title, form)", 10, args, "")
}

// Withdraw closes a process's tasks that nobody has answered.
func Withdraw(t *store.Tx, where string, args ...any) {
	t.Exec("UPDATE bose_task /*+ INDEX bose_task_process */ SET state = 'withdrawn', closed_at = ? WHERE process_key = ? AND state = 'open'"+where,
		append([]any{t.Now()}, args...)...)
}

// IsOpen says whether a task with that id awaits its answer.
func IsOpen(ctx context.Context, s *store.Store, id string) (open bool, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		open = q.Exists("SELECT 1 FROM bose_task /*+ INDEX bose_task_id */ WHERE task_id = ? AND state = 'open'", id)
	})
	return open, err
}

// ErrChanged says that a task was closed or reassigned after it had been read.
var ErrChanged = store.Refuse(store.NotApplicable, "", "the task has changed meanwhile")

// Answer closes a task and queues its answer, if the task still is as it was read.
func Answer(ctx context.Context, s *store.Store, task View, answer model.TaskAnswer) error {
	data, err := json.Marshal(answer)
	if err != nil {
		return errors.Join(store.ErrRejected, err)
	}
	if refusal := s.CheckSize("answer", len(data)); refusal != nil {
		return refusal
	}
	return s.Write(ctx, func(t *store.Tx) {
		p := changeTask(t, task, "state = 'answered', closed_at = ?, answered_by = ?, answer = ?", t.Now(), answer.By, string(data))
		queue.Insert(t, queue.Row{Process: p.Key, ProcessID: p.ID,
			Trigger: model.Trigger{Kind: model.KindAnswer, Subprocess: task.Subprocess, Wait: task.Wait, Data: string(data)}})
	})
}

// Reassign gives a task to another person, or with "" to anybody, if it still is as it was read.
func Reassign(ctx context.Context, s *store.Store, task View, assignee, by string) error {
	return s.Write(ctx, func(t *store.Tx) {
		p := changeTask(t, task, "assignee = ?", assignee)
		if assignee == "" {
			history.Note(t, p.Key, "the task %q was opened to anybody%s", task.ID, history.ByWhom(by))
		} else {
			history.Note(t, p.Key, "the task %q was reassigned to %s%s", task.ID, assignee, history.ByWhom(by))
		}
	})
}

// changeTask is the conditional write that only one of two racing changes can win.
// It takes the process's row first, as a turn's commit does.
func changeTask(t *store.Tx, task View, set string, args ...any) processes.Row {
	p, found := intake.LockProcess(t, task.Process)
	// The deadline may have passed, and its timeout been claimed, while we waited for that row.
	t.ForgetTime()
	if !found || t.Exec("UPDATE bose_task SET "+set+" WHERE task_key = ? AND state = 'open' AND assignee = ? AND (until_at IS NULL OR until_at > ?)",
		append(args, task.Key, task.Assignee, t.Now())...) == 0 {
		t.Fail(ErrChanged)
	}
	return p
}
