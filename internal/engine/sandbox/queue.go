package sandbox

import (
	"cmp"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// Queue stands in for the store's triggers and locks of one process. It knows of no
// other process, so a lock is free unless this process holds it. The zero Queue is empty.
type Queue struct {
	Rows   []Row
	Grants []model.Grant

	lastID model.TriggerID
	given  model.GrantKey // how many grants it has made
}

// A Row is a trigger in the queue.
type Row struct {
	model.Trigger
	Aside model.Fate // Kept or Held, or 0 for one that is ready
}

// firstKey is greater than the key of every grant that a store has given out.
const firstKey = 1 << 60

// NewQueue takes over what a store holds.
func NewQueue(ready, kept []model.Trigger, grants []model.Grant) Queue {
	q := Queue{Grants: grants}
	for _, tr := range ready {
		q.Rows, q.lastID = append(q.Rows, Row{Trigger: tr}), max(q.lastID, tr.ID)
	}
	for _, tr := range kept {
		q.Rows, q.lastID = append(q.Rows, Row{tr, model.Kept}), max(q.lastID, tr.ID)
	}
	return q
}

// Clone gives a queue that can go another way.
func (q Queue) Clone() Queue {
	q.Rows, q.Grants = slices.Clone(q.Rows), slices.Clone(q.Grants)
	return q
}

// Number gives a trigger its id, for a caller that applies it at once.
func (q *Queue) Number(tr model.Trigger) model.Trigger {
	q.lastID++
	tr.ID = q.lastID
	return tr
}

// Add queues a trigger, and gives it with its id.
func (q *Queue) Add(tr model.Trigger) model.Trigger {
	tr = q.Number(tr)
	q.Rows = append(q.Rows, Row{Trigger: tr})
	return tr
}

// Sort puts the rows in the order in which a dispatcher takes them.
func (q *Queue) Sort() {
	slices.SortFunc(q.Rows, func(a, b Row) int { return cmp.Or(a.Due.Compare(b.Due), cmp.Compare(a.ID, b.ID)) })
}

// Due gives the triggers of the next turn. Each that names a lock takes it, or is left out.
func (q *Queue) Due(now time.Time) (triggers []model.Trigger) {
	q.Sort()
	for i := range q.Rows {
		if r := &q.Rows[i]; r.Aside == 0 && !r.Due.After(now) && q.Admit(r) {
			triggers = append(triggers, r.Trigger)
		}
	}
	return triggers
}

// Admit takes the lock that a row names, and says whether the row can then be applied.
func (q *Queue) Admit(r *Row) bool {
	if r.Lock != "" && r.Grant == 0 {
		r.Grant = q.Take(r.Lock, r.Slots)
	}
	return r.Lock == "" || r.Grant != 0
}

// NextTime gives the first time after now at which a trigger is due, or the zero time.
func (q *Queue) NextTime(now time.Time) (next time.Time) {
	for _, r := range q.Rows {
		if r.Aside == 0 && r.Due.After(now) && (next.IsZero() || r.Due.Before(next)) {
			next = r.Due
		}
	}
	return next
}

// HasSlot says whether the process's own holdings leave room for another.
func (q *Queue) HasSlot(lock string, slots int) bool {
	free := max(slots, 1)
	for _, g := range q.Grants {
		if g.Lock == lock {
			free--
		}
	}
	return free > 0
}

// Take gives a new holding of a lock, or 0 if its slots are taken.
func (q *Queue) Take(lock string, slots int) model.GrantKey {
	if !q.HasSlot(lock, slots) {
		return 0
	}
	q.given++
	q.Grants = append(q.Grants, model.Grant{Key: firstKey + q.given, Lock: lock})
	return firstKey + q.given
}

func (q *Queue) free(key model.GrantKey) {
	q.Grants = slices.DeleteFunc(q.Grants, func(g model.Grant) bool { return g.Key == key })
}

// leaveLock frees the lock of a trigger that was not applied. A resume's lock is its process's.
func (q *Queue) leaveLock(r *Row) {
	if r.Kind != model.KindResume {
		q.free(r.Grant)
		r.Grant = 0
	}
}

func (q *Queue) drop(matches func(Row) bool) {
	q.Rows = slices.DeleteFunc(q.Rows, func(r Row) bool {
		if !matches(r) {
			return false
		}
		q.leaveLock(&r)
		return true
	})
}

// commit acts on an outcome in the order that [model.Outcome] gives.
func (q *Queue) commit(out *model.Outcome) {
	fates := map[model.TriggerID]model.Fate{}
	for _, s := range out.Settled {
		fates[s.Trigger] = s.Fate
	}
	q.Rows = slices.DeleteFunc(q.Rows, func(r Row) bool { return fates[r.ID] == model.Applied })
	for i := range q.Rows {
		r := &q.Rows[i]
		if fate := fates[r.ID]; fate == model.Kept || fate == model.Held {
			r.Aside = fate
			q.leaveLock(r)
			delete(fates, r.ID)
		}
		// Nothing in a sandbox goes on after an incident, so only the start holds triggers back.
		if r.Aside == model.Held && out.Status != model.Pending || slices.Contains(out.Revived, r.ID) {
			r.Aside = 0
		}
	}
	q.drop(func(r Row) bool { return fates[r.ID] != 0 || !r.Kind.Own() && r.ID < out.CloseBefore })
	for _, tr := range out.Queued {
		q.Add(tr)
	}
	withdrawn := map[model.WaitID]bool{}
	for _, w := range out.Withdrawn {
		withdrawn[w.Wait] = true
	}
	q.drop(func(r Row) bool { return r.Kind.Own() && withdrawn[r.Wait] })
	for _, unlock := range out.Unlocks {
		q.free(unlock.Grant)
	}
}
