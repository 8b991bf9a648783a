package locks

import (
	"cmp"
	"context"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
	"github.com/bose-workflow/bose/internal/store/history"
)

// A holder is a row of bose_grant.
type holder struct {
	grant   model.GrantKey
	process model.ProcessKey
	id      string
}

// An unlocking is an operator's call to free a lock.
type unlocking struct {
	lock, by string
	which    model.Holding
}

// Unlock frees a lock for an operator, from the holders that which picks, and gives their process ids.
func Unlock(ctx context.Context, s *store.Store, lock string, which model.Holding, by string) (ids []string, err error) {
	if err := model.CheckID("lock id", lock); err != nil {
		return nil, store.Refuse(store.Invalid, lock, "%v", err)
	}
	u := unlocking{lock, by, which}
	var freed []holder
	if s.Sharded() {
		freed, err = u.acrossShards(ctx, s)
	} else {
		err = s.Write(ctx, func(t *store.Tx) {
			Touch(t, lock)
			freed = u.pick(t.Query)
			t.Fail(u.check(freed))
			u.free(t, freed)
		})
	}
	for _, h := range freed {
		ids = append(ids, h.id)
	}
	return ids, err
}

// acrossShards finds the holders through the lock's home, and frees each on its own shard if it still holds the same grant.
func (u unlocking) acrossShards(ctx context.Context, s *store.Store) (freed []holder, err error) {
	var askers []string
	err = s.At(u.lock).Read(ctx, func(q *store.Query) {
		askers = store.Column[string](q, "SELECT asker FROM bose_lock_ticket WHERE lock_id = ? AND held = 1", u.lock)
	})
	if err != nil {
		return nil, err
	}
	var picked []holder
	err = store.Split(ctx, s, askers, func(id string) string { return id }, func(shard *store.Store, _ []string) error {
		found, err := store.Gather(ctx, shard, u.pick)
		picked = append(picked, found...)
		return err
	})
	err = cmp.Or(err, u.check(picked))
	if err != nil {
		return nil, err
	}
	err = store.Split(ctx, s, picked, func(h holder) string { return h.id }, func(shard *store.Store, some []holder) error {
		var still []holder
		err := shard.Write(ctx, func(t *store.Tx) {
			Touch(t, u.lock)
			still = slices.DeleteFunc(u.pick(t.Query), func(h holder) bool { return !slices.Contains(some, h) })
			u.free(t, still)
		})
		if err == nil {
			freed = append(freed, still...)
		}
		return err
	})
	return freed, cmp.Or(err, u.check(freed))
}

func (u unlocking) pick(q *store.Query) (picked []holder) {
	for r := range q.Rows("SELECT grant_key, process_key, process_id FROM bose_grant g WHERE lock_id = ? /*+ SCOPE OF g.process_key */ ORDER BY grant_key", u.lock) {
		var h holder
		r.Scan((*int64)(&h.grant), (*int64)(&h.process), &h.id)
		if cmp.Or(u.which.Serial, h.grant) == h.grant && cmp.Or(u.which.Process, h.id) == h.id {
			picked = append(picked, h)
		}
	}
	return picked
}

func (u unlocking) check(picked []holder) error {
	switch {
	case len(picked) == 0 && (u.which.Serial != 0 || u.which.Process != ""):
		return store.RefuseChanged(model.HolderChanged, u.lock, "the holder of the lock %q has changed: the one that you named does not hold it", u.lock)
	case len(picked) == 0:
		return store.Refuse(store.NotApplicable, u.lock, "nobody holds the lock %q", u.lock)
	case len(picked) > 1 && !u.which.All:
		return store.Refuse(store.SeveralHolders, u.lock, "the lock %q has %d holders: pick one by its serial, or ask for all", u.lock, len(picked))
	}
	return nil
}

func (u unlocking) free(t *store.Tx, holders []holder) {
	grants := make([]model.GrantKey, len(holders))
	for i, h := range holders {
		history.Note(t, h.process, "the lock %q was freed%s", u.lock, history.ByWhom(u.by))
		grants[i] = h.grant
		act := audit.Act{Action: "lock.unlock", Who: model.Signer{By: u.by}, Subject: h.id, Saw: struct {
			Lock   string         `json:"lock"`
			Serial model.GrantKey `json:"serial"`
		}{u.lock, h.grant}}
		t.First("SELECT script FROM bose_process WHERE process_key = ?", h.process).Scan(&act.Script)
		audit.RecordAtHome(t, act)
	}
	DeleteGrants(t, grants)
}
