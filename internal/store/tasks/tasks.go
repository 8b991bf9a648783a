// Package tasks keeps the questions that flows ask people, in bose_task.
package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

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
	houseNew(t, turns)
}

// Withdraw closes a process's tasks that nobody has answered.
func Withdraw(t *store.Tx, where string, args ...any) {
	t.Exec("UPDATE bose_task /*+ INDEX bose_task_process */ SET state = 'withdrawn', closed_at = ? WHERE process_key = ? AND state = 'open'"+where,
		append([]any{t.Now()}, args...)...)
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
	return s.At(task.Process).Write(ctx, func(t *store.Tx) {
		p := changeTask(t, task, "state = 'answered', closed_at = ?, answered_by = ?, answer = ?", t.Now(), answer.By, string(data))
		queue.Insert(t, queue.Row{Process: p.Key, ProcessID: p.ID,
			Trigger: model.Trigger{Kind: model.KindAnswer, Subprocess: task.Subprocess, Wait: task.Wait, Data: string(data)}})
	})
}

// Reassign gives a task to another person, or with "" to anybody, if it still is as it was read.
func Reassign(ctx context.Context, s *store.Store, task View, assignee, by string) error {
	return s.At(task.Process).Write(ctx, func(t *store.Tx) {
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

// A View is a task as people see it.
type View struct {
	model.Task
	Key             int64 // never used twice, though the id may be
	Process         string
	State           model.TaskState
	Created, Closed time.Time
	Answer          *model.TaskAnswer
}

// taskViews reads the tasks k that from selects.
func taskViews(q *store.Query, from string, args ...any) (views []View) {
	now := q.Now()
	for r := range q.Rows("SELECT k.task_key, task_id, state, wait_id, process_id, subprocess_id, assignee, created_at, until_at, closed_at,"+
		" title, form, answer FROM "+from, args...) {
		var v View
		var form, answer string
		r.Scan(&v.Key, &v.ID, (*string)(&v.State), (*int64)(&v.Wait), &v.Process, &v.Subprocess, &v.Assignee, &v.Created, &v.Until, &v.Closed,
			&v.Title, &form, &answer)
		err := json.Unmarshal([]byte(form), &v.Form)
		if err == nil && answer != "" {
			err = json.Unmarshal([]byte(answer), &v.Answer)
		}
		if err != nil {
			q.Unfit(fmt.Errorf("the task %q cannot be read: %w", v.ID, err))
		}
		// A deadline holds from its instant, whether or not a dispatcher has seen to it.
		overdue := !v.Until.IsZero() && (v.State == model.TaskOpen && !now.Before(v.Until) || v.State == model.TaskWithdrawn && !v.Closed.Before(v.Until))
		if overdue {
			v.State, v.Closed = model.TaskExpired, v.Until
		}
		views = append(views, v)
	}
	return views
}

// A Filter picks tasks.
type Filter struct {
	Assignees []string // nil is anybody's, and "" is nobody's
	Process   string
}

func (f Filter) where() (conditions string, args []any) {
	if f.Assignees != nil {
		conditions, args = " AND assignee IN (?)", []any{store.Texts(f.Assignees)}
	}
	if f.Process != "" {
		conditions, args = conditions+" AND process_id = ?", append(args, f.Process)
	}
	return conditions, args
}

// List lists the open tasks whose keys follow after, oldest first.
func List(ctx context.Context, s *store.Store, f Filter, after int64, limit int) (views []View, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		// Each assignee's tasks are read from the index in key order, so that a page
		// costs the same however many tasks others have.
		var pages []string
		var args []any
		page := func(index, where string, whereArgs ...any) {
			if f.Process != "" {
				index, where = "bose_task_process", where+" AND process_key = (SELECT process_key FROM bose_process WHERE process_id = ?)"
				whereArgs = append(whereArgs, f.Process)
			}
			pages = append(pages, "SELECT task_key FROM (SELECT task_key FROM bose_task /*+ INDEX "+index+" */"+
				" WHERE state = 'open' AND task_key > ? AND (until_at IS NULL OR until_at > ?)"+where+" /*+ SCOPE OF bose_task.process_key */ ORDER BY task_key LIMIT ?) oldest")
			args = append(append(append(args, after, q.Now()), whereArgs...), limit)
		}
		if f.Assignees == nil {
			page("bose_task_state", "")
		}
		for _, assignee := range f.Assignees {
			page("bose_task_inbox", " AND assignee = ?", assignee)
		}
		views = taskViews(q, "("+strings.Join(pages, " UNION ALL ")+") found CROSS JOIN bose_task k ON k.task_key = found.task_key"+
			" ORDER BY found.task_key LIMIT ?", append(args, limit)...)
	})
	return views, err
}

// Find finds, among the tasks that f picks, the open one with that id, or else the
// newest. A key other than 0 names one use of the id.
func Find(ctx context.Context, s *store.Store, id string, key int64, f Filter) (view View, found bool, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		where, args := f.where()
		if key != 0 {
			where, args = where+" AND task_key = ?", append(args, key)
		}
		views := taskViews(q, "bose_task k /*+ INDEX bose_task_id */ WHERE task_id = ? /*+ SCOPE OF k.process_key */"+where+
			" ORDER BY state = 'open' DESC, task_key DESC LIMIT 1", append([]any{id}, args...)...)
		found = len(views) > 0
		if found {
			view = views[0]
		}
	})
	return view, found, err
}
