package views

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// A Picked is a process that an action on many has found.
type Picked struct {
	ID, Script string
	Version    int
	Status     model.Status // as it is stored
	Size       int          // of its snapshot
	Seen       model.Seen   // its serial and, if it has incidents, their name
	// Of its incidents: how many there are, the start of the first one's cause, and when the latest opened.
	Incidents int
	Cause     string
	Failed    time.Time
}

// CountProcesses counts the processes that a filter picks, and gives the key of the newest.
func CountProcesses(ctx context.Context, s *store.Store, f ProcessFilter) (total int, newest model.ProcessKey, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		total, newest = 0, 0
		for _, status := range f.storedStatuses() {
			var n int
			var last model.ProcessKey
			having, args := f.having(q, status, 0)
			q.First("SELECT COUNT(*), MAX(p.process_key) FROM "+having, args...).Scan(&n, (*int64)(&last))
			total, newest = total+n, max(newest, last)
		}
	})
	return total, newest, err
}

// Pick gives the oldest processes that a filter picks, of those whose keys are above after.
func Pick(ctx context.Context, s *store.Store, f ProcessFilter, after model.ProcessKey, limit int) (page []Picked, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		from, args := f.page(q, after, "ASC", limit)
		page = pick(q, from, args...)
	})
	return page, err
}

// PickIDs is Pick for the processes that have some ids.
func PickIDs(ctx context.Context, s *store.Store, ids []string) (page []Picked, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		page = pick(q, "bose_process p /*+ INDEX bose_process_id */ WHERE p.process_id IN (?) /*+ SCOPE p.script */ ORDER BY p.process_id", store.Texts(ids))
	})
	return page, err
}

func pick(q *store.Query, from string, args ...any) (page []Picked) {
	failed := map[model.ProcessKey]int{} // places in the page
	for r := range q.Rows("SELECT p.process_key, p.process_id, p.script, p.version, p.status, p.snapshot_size FROM "+from, args...) {
		var p Picked
		r.Scan((*int64)(&p.Seen.Serial), &p.ID, &p.Script, &p.Version, (*string)(&p.Status), &p.Size)
		if p.Status == model.Errored {
			failed[p.Seen.Serial] = len(page)
		}
		page = append(page, p)
	}
	runs := map[*Picked][]queue.FailedRun{}
	for r := range q.Rows("SELECT process_key, event_id, failed_at, SUBSTR(cause, 1, 200) FROM bose_event"+queue.OfProcesses+" AND "+queue.WithIncident+
		" ORDER BY event_id", store.Ints(slices.Collect(maps.Keys(failed)))) {
		var key, trigger int64
		var at time.Time
		var cause string
		r.Scan(&key, &trigger, &at, &cause)
		p := &page[failed[model.ProcessKey(key)]]
		runs[p] = append(runs[p], queue.FailedRun{Trigger: trigger, Micros: at.UnixMicro()})
		p.Cause = cmp.Or(p.Cause, cause)
		if at.After(p.Failed) {
			p.Failed = at
		}
	}
	for p, its := range runs {
		p.Incidents, p.Seen.Failure = len(its), queue.NameFailure(its)
	}
	return page
}
