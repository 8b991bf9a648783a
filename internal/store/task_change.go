package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// ErrTaskChanged says that a task was closed or reassigned after it had been read.
var ErrTaskChanged = refuse(NotApplicable, "", "the task has changed meanwhile")

// AnswerTask closes a task and queues its answer, if the task still is as it was read.
func (s *Store) AnswerTask(ctx context.Context, task TaskView, answer model.TaskAnswer) error {
	data, err := json.Marshal(answer)
	if err != nil {
		return errors.Join(ErrRejected, err)
	}
	if refusal := s.checkSize("answer", len(data)); refusal != nil {
		return refusal
	}
	return s.write(ctx, func(t *tx) {
		p := t.changeTask(task, "state = 'answered', closed_at = ?, answered_by = ?, answer = ?", t.now(), answer.By, string(data))
		t.queue(eventRow{process: p.key, processID: p.id,
			Trigger: model.Trigger{Kind: model.KindAnswer, Subprocess: task.Subprocess, Wait: task.Wait, Data: string(data)}})
	})
}

// ReassignTask gives a task to another person, or with "" to anybody, if it still is as it was read.
func (s *Store) ReassignTask(ctx context.Context, task TaskView, assignee, by string) error {
	return s.write(ctx, func(t *tx) {
		p := t.changeTask(task, "assignee = ?", assignee)
		if assignee == "" {
			t.note(p.key, "the task %q was opened to anybody%s", task.ID, byWhom(by))
		} else {
			t.note(p.key, "the task %q was reassigned to %s%s", task.ID, assignee, byWhom(by))
		}
	})
}

// changeTask is the conditional write that only one of two racing changes can win.
// It takes the process's row first, as a turn's commit does.
func (t *tx) changeTask(task TaskView, set string, args ...any) processRow {
	p, found := t.lockProcess(task.Process)
	// The deadline may have passed, and its timeout been claimed, while we waited for that row.
	t.dbTime, t.dueTime = time.Time{}, time.Time{}
	if !found || t.exec("UPDATE bose_task SET "+set+" WHERE task_key = ? AND state = 'open' AND assignee = ? AND (until_at IS NULL OR until_at > ?)",
		append(args, task.Key, task.Assignee, t.now())...) == 0 {
		t.fail(ErrTaskChanged)
	}
	return p
}
