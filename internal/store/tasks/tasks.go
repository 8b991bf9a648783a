// Package tasks keeps the questions that flows ask people, in bose_task.
package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/ages"
	"github.com/bose-workflow/bose/internal/store/audit"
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
			args = append(args, task.ID, turn.Process.Key, task.Wait, turn.Process.ID, task.Subprocess, task.Assignee, t.Now(), task.Until, task.Title, t.Json(task.Form),
				task.Group, store.JoinNames(task.NotBy), task.Priority, cmp.Or(task.Until, never), firstTelling(t, task.Audience))
		}
	}
	t.InsertRows("INSERT INTO bose_task (task_id, process_key, wait_id, process_id, subprocess_id, assignee, created_at, until_at, title, form,"+
		" group_name, not_by, priority, due_at, tell_at)", 15, args, "")
	houseNew(t, turns)
}

// Withdraw closes a process's tasks that nobody has answered.
func Withdraw(t *store.Tx, where string, args ...any) {
	t.Exec("UPDATE bose_task /*+ INDEX bose_task_process */ SET state = 'withdrawn', closed_at = ? WHERE process_key IN (?) AND state = 'open'"+where,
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
		p := changeTask(t, task, "state = 'answered', closed_at = ?, answered_by = ?, answered_for = ?, answer = ?",
			t.Now(), answer.By, store.OrNull(answer.OnBehalfOf), string(data))
		record(t, task, "answer", answer.Signer, struct {
			Choice string          `json:"choice"`
			Values json.RawMessage `json:"values"`
		}{answer.Choice, answer.Values})
		if answer.EnteredBy != "" {
			history.Note(t, p.Key, "the answer of %s to the task %q was entered by %s", answer.By, task.ID, answer.EnteredBy)
		}
		queue.Insert(t, queue.Row{Process: p.Key, ProcessID: p.ID,
			Trigger: model.Trigger{Kind: model.KindAnswer, Subprocess: task.Subprocess, Wait: task.Wait, Data: string(data)}})
	})
}

// A Move says how a task came to another audience.
type Move struct {
	Verb string // for the audit log, as in "claim"
	Did  string // for the process's log, as in "claimed"
	Who  model.Signer
	Tell bool // the new audience is owed a mail
}

// Reassign gives a task to another audience, if it still is as it was read.
func Reassign(ctx context.Context, s *store.Store, task View, to model.Audience, m Move) error {
	former := task.Former
	if !slices.Contains(former, task.Audience) {
		former = append(slices.Clip(former), task.Audience)
	}
	return s.At(task.Process).Write(ctx, func(t *store.Tx) {
		p := changeTask(t, task, "assignee = ?, group_name = ?, former = ?", to.Assignee, to.Group, t.Json(former))
		if m.Tell {
			t.Exec("UPDATE bose_task SET tell_at = ? WHERE task_key = ?", firstTelling(t, to), task.Key)
		}
		history.Note(t, p.Key, "the task %q was %s%s", task.ID, m.Did, history.ByWhom(m.Who.Signature()))
		record(t, task, m.Verb, m.Who, to)
	})
}

// record puts an action into the audit log, with the task as the person had it before them.
func record(t *store.Tx, task View, verb string, who model.Signer, sent any) {
	audit.RecordAtHome(t, audit.Act{Action: "task." + verb, Who: who, Script: task.Script, Subject: task.Process, Sent: sent, Saw: struct {
		ID     string `json:"task"`
		Serial int64  `json:"serial"`
		Title  string `json:"title"`
		model.Audience
		NotBy []string  `json:"not_by,omitempty"`
		Until time.Time `json:"until,omitzero"`
		model.TaskForm
	}{task.ID, task.Key, task.Title, task.Audience, task.NotBy, task.Until, task.Form}})
}

// changeTask is the conditional write that only one of two racing changes can win.
// It takes the process's row first, as a turn's commit does.
func changeTask(t *store.Tx, task View, set string, args ...any) processes.Row {
	p, found := intake.LockProcess(t, task.Process)
	// The deadline may have passed, and its timeout been claimed, while we waited for that row.
	t.Clock().Forget()
	if !found || t.Change("UPDATE bose_task SET "+set+" WHERE task_key = ? AND state = 'open' AND assignee = ? AND group_name = ? AND (until_at IS NULL OR until_at > ?)",
		append(args, task.Key, task.Assignee, task.Group, t.Now())...) == 0 {
		t.Fail(ErrChanged)
	}
	return p
}

// A View is a task as people see it.
type View struct {
	model.Task
	Key             int64 // never used twice, though the id may be
	Process, Script string
	State           model.TaskState
	Created, Closed time.Time
	Answer          *model.TaskAnswer
	Former          []model.Audience // those who had it before
	Reminded        bool             // it is open, and the time of a reminder has come
	age             model.Position
}

// taskViews reads the tasks k that from selects.
func taskViews(q *store.Query, from string, args ...any) []View {
	now := q.Now()
	rows := q.Rows("SELECT k.task_key, task_id, state, wait_id, process_id, subprocess_id, assignee, created_at, until_at, closed_at,"+
		" title, form, answer, group_name, not_by, former, priority, (SELECT script FROM bose_process p WHERE p.process_key = k.process_key) FROM "+from, args...)
	return store.Collect(rows, func(r store.Row, v *View) {
		var form, answer, notBy, former string
		r.Scan(&v.Key, &v.ID, (*string)(&v.State), (*int64)(&v.Wait), &v.Process, &v.Subprocess, &v.Assignee, &v.Created, &v.Until, &v.Closed,
			&v.Title, &form, &answer, &v.Group, &notBy, &former, &v.Priority, &v.Script)
		v.NotBy, v.age = store.SplitNames(notBy), ages.PositionOf(q.Store, v.Key, v.Created)
		err := json.Unmarshal([]byte(form), &v.Form)
		if err == nil && answer != "" {
			err = json.Unmarshal([]byte(answer), &v.Answer)
		}
		if err == nil && former != "" {
			err = json.Unmarshal([]byte(former), &v.Former)
		}
		if err != nil {
			q.Unfit(fmt.Errorf("the task %q cannot be read: %w", v.ID, err))
		}
		// A deadline holds from its instant, whether or not a dispatcher has seen to it.
		overdue := !v.Until.IsZero() && (v.State == model.TaskOpen && !now.Before(v.Until) || v.State == model.TaskWithdrawn && !v.Closed.Before(v.Until))
		if overdue {
			v.State, v.Closed = model.TaskExpired, v.Until
		}
		v.Reminded = v.State == model.TaskOpen && len(v.Form.Reminders) > 0 && !now.Before(v.Form.Reminders[0])
	})
}

// Find gives the newest uses of an id, the open one first. A key other than 0 names one use.
func Find(ctx context.Context, s *store.Store, id string, key int64) ([]View, error) {
	const most = 20
	read := func(q *store.Query) []View {
		where, args := "task_id = ?", []any{id}
		if key != 0 {
			where, args = where+" AND task_key = ?", append(args, key)
		}
		return taskViews(q, "bose_task k /*+ INDEX bose_task_id */ WHERE "+where+" /*+ SCOPE OF k.process_key */"+
			" ORDER BY state = 'open' DESC, task_key DESC LIMIT ?", append(args, most)...)
	}
	uses, err := fromOwners(ctx, s, id, read)
	// The home may be down, or not have heard of a new task yet.
	if err != nil || !slices.ContainsFunc(uses, func(v View) bool { return v.State == model.TaskOpen }) {
		uses, err = store.Gather(ctx, s, read)
	}
	// Keys say nothing of the order between shards.
	slices.SortStableFunc(uses, func(a, b View) int { return cmp.Or(b.Closed, never).Compare(cmp.Or(a.Closed, never)) })
	return uses, err
}
