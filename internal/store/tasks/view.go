package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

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
				" WHERE state = 'open' AND task_key > ? AND (until_at IS NULL OR until_at > ?)"+where+" ORDER BY task_key LIMIT ?) oldest")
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
		views := taskViews(q, "bose_task k /*+ INDEX bose_task_id */ WHERE task_id = ?"+where+
			" ORDER BY state = 'open' DESC, task_key DESC LIMIT 1", append([]any{id}, args...)...)
		found = len(views) > 0
		if found {
			view = views[0]
		}
	})
	return view, found, err
}
