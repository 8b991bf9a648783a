package views

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/ages"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// A Picked is a process that an action on many has found.
type Picked struct {
	ID, Script string
	Position   model.Position
	Version    int
	Status     model.Status // as it is stored
	Size       int          // of its snapshot
	Seen       model.Seen   // its serial and, if it has incidents, their name
	// Of its incidents: how many there are, the start of the first one's cause, and when the latest opened.
	Incidents int
	Cause     string
	Failed    time.Time
}

// CountProcesses counts the processes that a filter picks, and gives a position that none of them is newer than.
func CountProcesses(ctx context.Context, s *store.Store, f ProcessFilter) (total int, newest model.Position, err error) {
	type part struct {
		total  int
		newest model.Position
	}
	parts, err := store.Gather(ctx, s, func(q *store.Query) (parts []part) {
		for _, source := range f.sources(q) {
			var p part
			keys, args, _ := source.keys(q, model.Position{}, f.Before)
			q.First("SELECT COUNT(*), "+ages.By(q.Store, "found.process_key", "found.created_at").Newest()+" FROM ("+keys+") found", args...).Scan(&p.total, &p.newest.Key, &p.newest.Created)
			parts = append(parts, p)
		}
		return parts
	})
	for _, p := range parts {
		total += p.total
		if p.newest.Compare(newest) > 0 {
			newest = p.newest
		}
	}
	return total, newest, err
}

// Pick gives the oldest processes that a filter picks, of those that are newer than after.
func Pick(ctx context.Context, s *store.Store, f ProcessFilter, after model.Position, limit int) ([]Picked, error) {
	oldestFirst := func(a, b Picked) int { return a.Position.Compare(b.Position) }
	return store.GatherPage(ctx, s, limit, oldestFirst, func(q *store.Query) []Picked {
		from, args := f.page(q, after, "ASC", limit)
		return pick(q, from, args...)
	})
}

// PickIDs is Pick for the processes that have some ids, in the order of those.
func PickIDs(ctx context.Context, s *store.Store, ids []string) ([]Picked, error) {
	page, err := store.GatherAt(ctx, s, ids, func(q *store.Query, some []string) []Picked {
		return pick(q, "bose_process p /*+ INDEX bose_process_id */ WHERE p.process_id IN (?) /*+ SCOPE p.script */", store.Texts(some))
	})
	slices.SortFunc(page, func(a, b Picked) int { return cmp.Compare(a.ID, b.ID) })
	return page, err
}

func pick(q *store.Query, from string, args ...any) (page []Picked) {
	failed := map[model.ProcessKey]int{} // places in the page
	for r := range q.Rows("SELECT p.process_key, p.process_id, p.script, p.version, p.status, p.snapshot_size, p.created_at FROM "+from, args...) {
		var p Picked
		var created time.Time
		r.Scan((*int64)(&p.Seen.Serial), &p.ID, &p.Script, &p.Version, (*string)(&p.Status), &p.Size, &created)
		p.Position = ages.PositionOf(q.Store, int64(p.Seen.Serial), created)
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
