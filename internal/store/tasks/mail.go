package tasks

import (
	"context"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// The column tell_at is when a task's people are next owed a mail. A turn's commit only sets it, so it needs
// neither a further statement nor the main shard, where the addresses are.

// firstTelling is tell_at for a task that has just come to an audience. One for anybody is mailed to nobody.
func firstTelling(t *store.Tx, a model.Audience) time.Time {
	if a == (model.Audience{}) {
		return time.Time{}
	}
	return t.Now()
}

// A Telling is a task whose people are owed a mail, and the mails for them.
type Telling struct {
	View
	Reminder bool
	Mails    []outbox.Notice

	owner    model.ProcessKey
	at, next time.Time
}

// Untold gives up to limit tellings of a single shard, with no mails yet. Times that have passed together make one.
func Untold(ctx context.Context, s *store.Store, limit int) ([]Telling, error) {
	return store.Fetch(ctx, s, func(q *store.Query) (tellings []Telling) {
		due := map[int64]Telling{}
		var keys []int64
		for r := range q.Rows("SELECT task_key, process_key, tell_at FROM bose_task /*+ INDEX bose_task_tell */ WHERE state = 'open' AND tell_at <= ? ORDER BY tell_at LIMIT ?", q.Now(), limit) {
			var t Telling
			r.Scan(&t.Key, &t.owner, &t.at)
			due[t.Key], keys = t, append(keys, t.Key)
		}
		for _, v := range taskViews(q, "bose_task k /*+ BY KEY */ WHERE task_key IN (?) ORDER BY task_key", store.Ints(keys)) {
			t, reminders := due[v.Key], slices.Clone(v.Form.Reminders)
			for i := range reminders {
				reminders[i] = reminders[i].Truncate(time.Microsecond) // as tell_at holds it
			}
			t.View, t.Reminder = v, t.at.After(v.Created) && slices.ContainsFunc(reminders, t.at.Equal)
			if i := slices.IndexFunc(reminders, q.Now().Before); i >= 0 {
				t.next = reminders[i]
			}
			tellings = append(tellings, t)
		}
		return tellings
	})
}

// Tell queues the mails of those tasks that still are as Untold gave them, so only one dispatcher does.
func Tell(ctx context.Context, s *store.Store, tellings []Telling) error {
	return s.Write(ctx, func(t *store.Tx) {
		var mails []outbox.TaskMail
		for _, telling := range tellings {
			if t.Change("UPDATE bose_task /*+ BY KEY */ SET tell_at = ? WHERE task_key = ? AND state = 'open' AND tell_at = ? AND assignee = ? AND group_name = ?",
				telling.next, telling.Key, telling.at, telling.Assignee, telling.Group) == 0 {
				continue
			}
			for _, n := range telling.Mails {
				mails = append(mails, outbox.TaskMail{Notice: n, Process: telling.owner, ProcessID: telling.Process, Subprocess: telling.Subprocess})
			}
		}
		outbox.InsertTaskMails(t, mails)
	})
}
