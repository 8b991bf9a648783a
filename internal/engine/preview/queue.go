package preview

import (
	"cmp"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// queue stands in for the store's triggers and locks of one process. It knows of no
// other process, so a lock is free unless this process holds it.
type queue struct {
	rows      []*row
	grants    []model.Grant
	lastID    model.TriggerID
	lastGrant model.GrantKey
}

type row struct {
	model.Trigger
	aside model.Fate // Kept or Held, or 0 for one that is ready
}

// firstKey is greater than the key of every grant that a store has given out.
const firstKey = 1 << 60

func newQueue(s Subject) queue {
	q := queue{grants: s.Grants, lastGrant: firstKey}
	for _, tr := range s.Triggers {
		q.rows, q.lastID = append(q.rows, &row{Trigger: tr}), max(q.lastID, tr.ID)
	}
	for _, tr := range s.Kept {
		q.rows, q.lastID = append(q.rows, &row{tr, model.Kept}), max(q.lastID, tr.ID)
	}
	return q
}

func (q *queue) add(tr model.Trigger) model.Trigger {
	q.lastID++
	tr.ID = q.lastID
	q.rows = append(q.rows, &row{Trigger: tr})
	return tr
}

// due gives the triggers of the next turn. Each that names a lock takes it, or is left out.
func (q *queue) due(now time.Time) (triggers []model.Trigger) {
	slices.SortFunc(q.rows, func(a, b *row) int { return cmp.Or(a.Due.Compare(b.Due), cmp.Compare(a.ID, b.ID)) })
	for _, r := range q.rows {
		if r.aside != 0 || r.Due.After(now) {
			continue
		}
		if r.Lock != "" && r.Grant == 0 {
			r.Grant = q.take(r.Lock, r.Slots)
		}
		if r.Lock == "" || r.Grant != 0 {
			triggers = append(triggers, r.Trigger)
		}
	}
	return triggers
}

// nextTime gives the first time after now at which a trigger is due, or the zero time.
func (q *queue) nextTime(now time.Time) (next time.Time) {
	for _, r := range q.rows {
		if r.aside == 0 && r.Due.After(now) && (next.IsZero() || r.Due.Before(next)) {
			next = r.Due
		}
	}
	return next
}

// take gives a new holding of a lock, or 0 if its slots are taken.
func (q *queue) take(lock string, slots int) model.GrantKey {
	free := max(slots, 1)
	for _, g := range q.grants {
		if g.Lock == lock {
			free--
		}
	}
	if free < 1 {
		return 0
	}
	q.lastGrant++
	q.grants = append(q.grants, model.Grant{Key: q.lastGrant, Lock: lock})
	return q.lastGrant
}

func (q *queue) free(key model.GrantKey) {
	q.grants = slices.DeleteFunc(q.grants, func(g model.Grant) bool { return g.Key == key })
}

// leaveLock frees the lock of a trigger that was not applied. A resume's lock is its process's.
func (q *queue) leaveLock(r *row) {
	if r.Kind != model.KindResume {
		q.free(r.Grant)
		r.Grant = 0
	}
}

func (q *queue) drop(matches func(*row) bool) {
	q.rows = slices.DeleteFunc(q.rows, func(r *row) bool {
		if !matches(r) {
			return false
		}
		q.leaveLock(r)
		return true
	})
}

// commit acts on an outcome in the order that [model.Outcome] gives.
func (q *queue) commit(out *model.Outcome) {
	fates := map[model.TriggerID]model.Fate{}
	for _, s := range out.Settled {
		fates[s.Trigger] = s.Fate
	}
	q.rows = slices.DeleteFunc(q.rows, func(r *row) bool { return fates[r.ID] == model.Applied })
	for _, r := range q.rows {
		if fate := fates[r.ID]; fate == model.Kept || fate == model.Held {
			r.aside = fate
			q.leaveLock(r)
			delete(fates, r.ID)
		}
		// A preview ends at an incident, so only the start holds triggers back.
		if r.aside == model.Held && out.Status != model.Pending || slices.Contains(out.Revived, r.ID) {
			r.aside = 0
		}
	}
	q.drop(func(r *row) bool { return fates[r.ID] != 0 || !r.Kind.Own() && r.ID < out.CloseBefore })
	for _, tr := range out.Queued {
		q.add(tr)
	}
	withdrawn := map[model.WaitID]bool{}
	for _, w := range out.Withdrawn {
		withdrawn[w.Wait] = true
	}
	q.drop(func(r *row) bool { return r.Kind.Own() && withdrawn[r.Wait] })
	for _, unlock := range out.Unlocks {
		q.free(unlock.Grant)
	}
}
