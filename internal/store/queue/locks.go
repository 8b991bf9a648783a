package queue

import (
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/locks"
)

// LeaveLocks takes triggers out of their locks' queues and frees their grants. The
// caller then removes them or changes their state. A resume's lock is its process's.
func LeaveLocks(t *store.Tx, triggers []Row) {
	FreeLocks(t, slices.DeleteFunc(slices.Clone(triggers), func(e Row) bool { return e.Kind == model.KindResume }))
}

// FreeLocks is LeaveLocks for triggers of every kind, resumes too.
func FreeLocks(t *store.Tx, triggers []Row) {
	var names []string
	var ids []model.EventID
	for _, e := range triggers {
		if e.Lock != "" {
			names, ids = append(names, e.Lock), append(ids, e.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	locks.Touch(t, names...)
	// A grant may have come since the caller looked; none can now.
	locks.DeleteGrants(t, store.Column[model.GrantKey](t.Query, "SELECT grant_key FROM bose_event /*+ BY KEY */ WHERE event_id IN (?) AND grant_key <> 0", store.Ints(ids)))
	t.Exec("UPDATE bose_event /*+ BY KEY */ SET grant_key = 0, parked_at = NULL WHERE event_id IN (?)", store.Ints(ids))
}
