package turns

import (
	"context"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// writeParts brings the parts of large snapshots in step with the rows that the same transaction writes.
func writeParts(t *store.Tx, commits []*Commit) {
	for _, c := range commits {
		before, o := c.Claim.Process.Snapshot, c.Outcome
		replaced := o.Status.Ended() || o.Snapshot != nil && (o.Parts == nil || o.Parts.Fresh)
		if replaced && (parts.IsMark(before) || parts.IsBundle(before) || o.Parts != nil) {
			processes.DeleteParts(t, c.key())
		}
		if o.Parts == nil || o.Status.Ended() {
			continue
		}
		var removed []int64
		args := make([]any, 0, 3*len(o.Parts.Written))
		for _, number := range slices.Sorted(maps.Keys(o.Parts.Written)) {
			if part := o.Parts.Written[number]; part != nil {
				args = append(args, int64(c.key()), number, part)
			} else {
				removed = append(removed, number)
			}
		}
		t.Exec("DELETE FROM bose_part WHERE process_key = ? AND part IN (?)", c.key(), store.Ints(removed))
		t.InsertRows("INSERT INTO bose_part (process_key, part, records)", 3, args, t.OrUpdate("process_key, part", "records"))
	}
}

// ReadFrom lets the turn of a claim read what it did not come with. s is the store of its process.
func (c *Claim) ReadFrom(ctx context.Context, s *store.Store) {
	c.Stored = &claimReader{ctx: ctx, store: s, claim: c}
}

// A claimReader is the [model.Stored] of a claim. If the claim is lost meanwhile, it
// may read parts of a later turn. The engine notices that, and the fence drops the outcome.
type claimReader struct {
	ctx   context.Context
	store *store.Store
	claim *Claim
	// bySubprocess holds the incidents of the subprocesses that were asked about.
	bySubprocess map[string][]model.Trigger
}

func (r *claimReader) Parts(numbers []int64) (map[int64][]byte, error) {
	return store.Fetch(r.ctx, r.store, func(q *store.Query) map[int64][]byte { return processes.Parts(q, r.claim.Process.Key, numbers) })
}

// IncidentsOf asks at first for all the subprocesses that the turn's triggers name, since the turn will want those too.
func (r *claimReader) IncidentsOf(subprocess string) ([]model.Trigger, error) {
	if found, asked := r.bySubprocess[subprocess]; asked {
		return found, nil
	}
	ids := []string{subprocess}
	if r.bySubprocess == nil {
		r.bySubprocess = map[string][]model.Trigger{}
		for _, tr := range r.claim.Triggers {
			ids = append(ids, tr.Subprocess)
		}
	}
	found, err := r.incidents(func(q *store.Query) []queue.Row { return queue.FailedFor(q, r.claim.Process.Key, ids) })
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		r.bySubprocess[id] = nil
	}
	for _, tr := range found {
		r.bySubprocess[tr.Subprocess] = append(r.bySubprocess[tr.Subprocess], tr)
	}
	return r.bySubprocess[subprocess], nil
}

func (r *claimReader) FailedMessages(name string) (int, error) {
	found, err := r.incidents(func(q *store.Query) []queue.Row { return queue.FailedMessages(q, r.claim.Process.Key, name) })
	return len(found), err
}

// incidents gives the failed triggers that are not the turn's own. One that an operator has retried
// since the claim is among them, so that nothing overtakes it, just as if the claim had read it.
func (r *claimReader) incidents(read func(*store.Query) []queue.Row) (found []model.Trigger, err error) {
	c := r.claim
	isOwn := func(e queue.Row) bool {
		return slices.ContainsFunc(c.Triggers, func(tr model.Trigger) bool { return tr.ID == e.ID })
	}
	err = r.store.Read(r.ctx, func(q *store.Query) { found = asIncidents(q, slices.DeleteFunc(read(q), isOwn)) })
	for _, tr := range found {
		c.incidentsRead = append(c.incidentsRead, tr.ID)
	}
	return found, err
}

// manyIncidents is more incidents than a turn is given.
const manyIncidents = 32

// loadIncidents gives a claim its incidents, unless they are many. A cancel needs them all, and so does a copy, which has no triggers.
func loadIncidents(q *store.Query, c *Claim) {
	needsAll := len(c.Triggers) == 0 || slices.ContainsFunc(c.Triggers, func(tr model.Trigger) bool { return tr.Kind == model.KindCancel })
	c.ManyIncidents = !needsAll && queue.HasIncidents(q, c.Process.Key, manyIncidents)
	if !c.ManyIncidents {
		c.Incidents = asIncidents(q, queue.Incidents(q, c.Process.Key))
	}
}

// asIncidents gives failed triggers as [model.Turn] has them.
func asIncidents(q *store.Query, rows []queue.Row) (incidents []model.Trigger) {
	for _, e := range rows {
		if e.Kind == model.KindResume { // its answer may name a lock, which a kill has to free
			q.First("SELECT data FROM bose_event WHERE event_id = ? AND OCTET_LENGTH(data) < 100", e.ID).Scan(&e.Data)
		}
		incidents = append(incidents, e.Trigger)
	}
	return incidents
}
