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
	"github.com/bose-workflow/bose/internal/store/ages"
	"github.com/bose-workflow/bose/internal/store/facts"
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/waits"
)

// A Process is a process as people see it.
type Process struct {
	ID      string            `json:"id"`
	Script  string            `json:"script"`
	Version int               `json:"version"`
	Status  model.Status      `json:"status"` // Running while a dispatcher has claimed it
	Paused  bool              `json:"paused"`
	Waiting string            `json:"waiting,omitempty"` // what it waits for, in words, once it is to be shown
	For     model.Waiting     `json:"-"`                 // the same as data, for another language
	Cause   string            `json:"cause,omitempty"`   // of its oldest incident
	Created time.Time         `json:"created"`
	Updated time.Time         `json:"updated"`
	Tags    map[string]string `json:"tags,omitempty"`
	// Cancelling says that it has taken a cancel, and ends once its calls and its handlers have.
	Cancelling bool `json:"cancelling,omitempty"`
	// WaitsForMemory says that its turn is held up, as Waiting explains.
	WaitsForMemory bool `json:"waits_for_memory,omitempty"`
	// Serial tells apart the processes that have had this id.
	Serial   model.ProcessKey `json:"serial"`
	Position model.Position   `json:"-"`
}

// Settled says whether a wait for its end would return at once.
func (p Process) Settled() bool { return p.Status.Ended() || p.Status == model.Errored }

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
		ofStart("due_at", "ACTIVATE_FG = 'R'")+ofStart("lock_id", "ACTIVATE_FG = 'P'")+" FROM "+from, append([]any{q.Clock().Real()}, args...)...) {
		var v Process
		var running int64
		var waiting, startLock string
		var startDue time.Time
		r.Scan((*int64)(&v.Serial), &v.ID, &v.Script, &v.Version, (*string)(&v.Status), &v.Paused, &waiting, &v.Created, &v.Updated, &running, &v.Cause,
			&startDue, &startLock)
		v.Position = ages.PositionOf(q.Store, int64(v.Serial), v.Created)
		if running != 0 && (v.Status == model.Pending || v.Status == model.Sleeping) {
			v.Status = model.Running
		}
		stored := waits.Decode(v.Script, waiting)
		v.For, v.Cancelling = waitsOf(v, stored, startDue, startLock), stored.Cancelling && !v.Status.Ended()
		if running != 0 {
			claimedViews = append(claimedViews, len(views))
		}
		views = append(views, v)
	}
	addTags(q, views)
	if len(claimedViews) > 0 {
		waiting := memoryWaits(q)
		for _, i := range claimedViews {
			v := &views[i]
			v.WaitsForMemory = waiting[v.Serial]
			if v.WaitsForMemory && !v.Status.Ended() {
				v.For = model.Waiting{Waits: []model.Wait{{Kind: model.WaitMemory}}}
			}
		}
	}
	return views
}

// waitsOf says what a process waits for. One that is pending has no stored waits, but a start that is due at some time or is parked for a lock.
func waitsOf(p Process, stored model.Waiting, startDue time.Time, startLock string) model.Waiting {
	start := model.Wait{Subprocess: "start", Kind: model.WaitDispatcher}
	switch {
	case p.Status.Ended(), p.Status == model.Pending && p.Paused: // a pause holds the start
		return model.Waiting{}
	case p.Status != model.Pending:
		return model.Waiting{Waits: stored.Waits, More: stored.More}
	case startLock != "":
		start.Kind, start.Subject = model.WaitLock, startLock
	case startDue.Sub(p.Created) > time.Second:
		start.Kind, start.Until = model.WaitTimer, startDue
	}
	return model.Waiting{Waits: []model.Wait{start}}
}

func addTags(q *store.Query, views []Process) {
	keys := make([]model.ProcessKey, len(views))
	for i, v := range views {
		keys[i] = v.Serial
	}
	tags := facts.Tags(q, keys)
	for i := range views {
		views[i].Tags = tags[views[i].Serial]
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
		q.First("SELECT result, ERROR_DUMP FROM bose_process WHERE process_key = ?", d.Serial).Scan(&d.Result, &d.Dump)
		d.Locks = locks.HeldBy(q, []model.ProcessKey{d.Serial})[d.Serial]
		d.Calls = calls(q, d.Serial)
		d.StartData, d.Schedule = facts.OfStart(q, d.Serial)
		oldest := func(condition string) []Trigger {
			return triggerViews(q, queue.OfProcess+" AND "+condition+" ORDER BY due_at, event_id LIMIT ?", d.Serial, limit)
		}
		const queued = "ACTIVATE_FG <> 'E' AND kind <> 'message'"
		// Failure is read first, so that it never names a later incident than those that are shown.
		d.Failure = queue.Failure(q, d.Serial)
		d.Incidents, d.Failed = oldest(queue.WithIncident), oldest(queue.LoneFailure)
		d.Messages, d.MessageCount = oldest("ACTIVATE_FG <> 'E' AND kind = 'message'"), queue.UnreadMessages(q, []string{d.ID})[d.ID]
		d.Queued, d.QueuedCount = oldest(queued), q.Count("bose_event"+queue.OfProcess+" AND "+queued, d.Serial)
	})
	return d, err
}

// memoryWaits gives the processes whose turns wait for memory in a live dispatcher.
func memoryWaits(q *store.Query) map[model.ProcessKey]bool {
	waiting := map[model.ProcessKey]bool{}
	for _, list := range store.Column[string](q, "SELECT memory_waits FROM bose_dispatcher WHERE lease_until > ? AND memory_waits IS NOT NULL", q.Clock().Real()) {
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
