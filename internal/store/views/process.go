// Package views lists and counts what the store holds, for people to read. It writes nothing.
package views

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/facts"
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/waits"
)

// A Process is a process as people see it.
type Process struct {
	Key              model.ProcessKey
	Position         model.Position
	ID               string
	Script           string
	Version          int
	Status           model.Status // Running while a dispatcher has claimed it
	Paused           bool
	Waiting          model.Waiting
	Cause            string // of its oldest incident
	Created, Updated time.Time
	Tags             map[string]string
	WaitsForMemory   bool // its turn does
	// Of a pending process: when its start is due, and the lock that it is parked for.
	StartDue  time.Time
	StartLock string
}

// claimed holds for a process p that a live dispatcher has claimed. Its argument is the real time.
const claimed = "(p.owner <> 0 AND p.owner IN (SELECT dispatcher_key FROM bose_dispatcher WHERE lease_until > ?))"

// processViews reads the processes p that from selects.
func processViews(q *store.Query, from string, args ...any) (views []Process) {
	var claimedViews []int
	oldestCause := "SELECT cause FROM bose_event e /*+ INDEX bose_event_process */" +
		" WHERE e.process_key = p.process_key AND " + queue.WithIncident + " ORDER BY due_at, event_id LIMIT 1"
	ofStart := func(column, condition string) string {
		return ", CASE WHEN p.status = 'pending' THEN (SELECT " + column + " FROM bose_event e /*+ INDEX bose_event_process */" +
			" WHERE e.process_key = p.process_key AND kind = 'start' AND " + condition + " LIMIT 1) END"
	}
	for r := range q.Rows("SELECT p.process_key, p.process_id, p.script, p.version, p.status, p.paused, p.waiting, p.created_at, p.updated_at, "+claimed+
		", CASE WHEN p.status = 'error' THEN ("+oldestCause+") END"+
		ofStart("due_at", "ACTIVATE_FG = 'R'")+ofStart("lock_id", "ACTIVATE_FG = 'P'")+" FROM "+from, append([]any{q.RealNow()}, args...)...) {
		var v Process
		var version, running int64
		var waiting string
		r.Scan((*int64)(&v.Key), &v.ID, &v.Script, &version, (*string)(&v.Status), &v.Paused, &waiting, &v.Created, &v.Updated, &running, &v.Cause,
			&v.StartDue, &v.StartLock)
		v.Version, v.Waiting, v.Position = int(version), waits.Decode(waiting), store.PositionOf(q.Store, int64(v.Key), v.Created)
		if running != 0 && (v.Status == model.Pending || v.Status == model.Sleeping) {
			v.Status = model.Running
		}
		if running != 0 {
			claimedViews = append(claimedViews, len(views))
		}
		views = append(views, v)
	}
	addTags(q, views)
	if len(claimedViews) > 0 {
		waiting := memoryWaits(q)
		for _, i := range claimedViews {
			views[i].WaitsForMemory = waiting[views[i].Key]
		}
	}
	return views
}

func addTags(q *store.Query, views []Process) {
	keys := make([]model.ProcessKey, len(views))
	for i, v := range views {
		keys[i] = v.Key
	}
	tags := facts.Tags(q, keys)
	for i := range views {
		views[i].Tags = tags[views[i].Key]
	}
}

func processView(q *store.Query, id string) Process {
	views := processViews(q, "bose_process p WHERE p.process_id = ? /*+ SCOPE p.script */", id)
	if len(views) == 0 {
		q.Fail(store.NoProcess(id))
		return Process{}
	}
	return views[0]
}

// Find finds one process.
func Find(ctx context.Context, s *store.Store, id string) (Process, error) {
	return store.Fetch(ctx, s.At(id), func(q *store.Query) Process { return processView(q, id) })
}

// Processes lists a page of processes, newest first.
func Processes(ctx context.Context, s *store.Store, f ProcessFilter, limit int) ([]Process, error) {
	newestFirst := func(a, b Process) int { return b.Position.Compare(a.Position) }
	return store.GatherPage(ctx, s, limit, newestFirst, func(q *store.Query) []Process {
		from, args := f.page(q, model.Position{}, "DESC", limit)
		return processViews(q, from, args...)
	})
}

// IDsAround gives the process ids among which a mistyped one is likeliest to be:
// its neighbours in sorted order, and the newest.
func IDsAround(ctx context.Context, s *store.Store, id string) ([]string, error) {
	return store.Gather(ctx, s, func(q *store.Query) (ids []string) {
		const all = "SELECT process_id FROM bose_process"
		ids = store.Column[string](q, all+" WHERE process_key > 0 /*+ SCOPE script */ ORDER BY process_key DESC LIMIT 2000")
		for _, spelling := range slices.Compact([]string{strings.ToLower(id), id, strings.ToUpper(id)}) {
			ids = append(ids, store.Column[string](q, all+" WHERE process_id >= ? /*+ SCOPE script */ ORDER BY process_id LIMIT 200", spelling)...)
			ids = append(ids, store.Column[string](q, all+" WHERE process_id < ? /*+ SCOPE script */ ORDER BY process_id DESC LIMIT 200", spelling)...)
		}
		return ids
	})
}

// A Detail is all that the store's tables say of one process.
type Detail struct {
	Process
	Result string // JSON, once it is done
	Dump   string
	// StartData is what package terms keeps of that, and Schedule is the one that started it.
	StartData, Schedule string
	// Failure is for model.Seen.
	Failure string
	Locks   []model.Grant
	Calls   map[model.WaitID]Call
	// Each list holds its oldest triggers, and its count is of all of them.
	Incidents, Failed, Messages, Queued []Trigger
	MessageCount, QueuedCount           int
}

// Describe describes a process, with at most limit triggers in each list.
func Describe(ctx context.Context, s *store.Store, id string, limit int) (d Detail, err error) {
	err = s.At(id).Read(ctx, func(q *store.Query) {
		d = Detail{Process: processView(q, id)}
		q.First("SELECT result, ERROR_DUMP FROM bose_process WHERE process_key = ?", d.Key).Scan(&d.Result, &d.Dump)
		d.Locks = locks.HeldBy(q, []model.ProcessKey{d.Key})[d.Key]
		d.Calls = calls(q, d.Key)
		d.StartData, d.Schedule = facts.OfStart(q, d.Key)
		oldest := func(condition string) []Trigger {
			return triggerViews(q, queue.OfProcess+" AND "+condition+" ORDER BY due_at, event_id LIMIT ?", d.Key, limit)
		}
		const queued = "ACTIVATE_FG <> 'E' AND kind <> 'message'"
		// Failure is read first, so that it never names a later incident than those that are shown.
		d.Failure = queue.Failure(q, d.Key)
		d.Incidents, d.Failed = oldest(queue.WithIncident), oldest(queue.LoneFailure)
		d.Messages, d.MessageCount = oldest("ACTIVATE_FG <> 'E' AND kind = 'message'"), queue.UnreadMessages(q, []string{d.ID})[d.ID]
		d.Queued, d.QueuedCount = oldest(queued), q.Count("bose_event"+queue.OfProcess+" AND "+queued, d.Key)
	})
	return d, err
}

// memoryWaits gives the processes whose turns wait for memory in a live dispatcher.
func memoryWaits(q *store.Query) map[model.ProcessKey]bool {
	waiting := map[model.ProcessKey]bool{}
	for _, list := range store.Column[string](q, "SELECT memory_waits FROM bose_dispatcher WHERE lease_until > ? AND memory_waits IS NOT NULL", q.RealNow()) {
		var keys []model.ProcessKey
		q.Fail(json.Unmarshal([]byte(list), &keys))
		for _, key := range keys {
			waiting[key] = true
		}
	}
	return waiting
}

// Snapshot gives a process with its snapshot, which is empty before its start and after its end.
func Snapshot(ctx context.Context, s *store.Store, id string) (p model.Process, err error) {
	var last *processes.Loaded
	err = s.At(id).Read(ctx, func(q *store.Query) {
		found := processes.LoadWhole(q, " WHERE process_id = ? /*+ SCOPE script */", id)
		if len(found) == 0 {
			q.Fail(store.NoProcess(id))
			return
		}
		c := found[0]
		if c.Unreadable != nil && (last == nil || last.File != c.File) {
			q.Fail(store.ErrStartOver) // a commit may have just replaced the file
		}
		last = c
	})
	if err != nil {
		return p, err
	}
	return last.Process, last.Unreadable
}
