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
		v.Version, v.Waiting, v.Position = int(version), waits.Decode(waiting), q.Store.PositionOf(int64(v.Key), v.Created)
		if running != 0 && (v.Status == model.Pending || v.Status == model.Sleeping) {
			v.Status = model.Running
		}
		if running != 0 {
			claimedViews = append(claimedViews, len(views))
		}
		views = append(views, v)
	}
	if len(claimedViews) > 0 {
		waiting := memoryWaits(q)
		for _, i := range claimedViews {
			views[i].WaitsForMemory = waiting[views[i].Key]
		}
	}
	return views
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
func Find(ctx context.Context, s *store.Store, id string) (view Process, err error) {
	err = s.At(id).Read(ctx, func(q *store.Query) { view = processView(q, id) })
	return view, err
}

// A ProcessFilter picks processes.
type ProcessFilter struct {
	Status model.Status // "" is any live one
	Ended  bool         // with no Status, ended ones too
	Script string
	Search string // a part of the id
	Cause  string // a part of the cause of an open incident
	Paused *bool
	Before model.Position // only older ones than this, unless it is zero
}

// Processes lists a page of processes, newest first.
func Processes(ctx context.Context, s *store.Store, f ProcessFilter, limit int) ([]Process, error) {
	newestFirst := func(a, b Process) int { return b.Position.Compare(a.Position) }
	return store.GatherPage(ctx, s, limit, newestFirst, func(q *store.Query) []Process {
		from, args := f.page(q, model.Position{}, "DESC", limit)
		return processViews(q, from, args...)
	})
}

// ageOfProcesses orders the processes p.
func ageOfProcesses(q *store.Query) store.Age { return q.Store.AgeBy("p.process_key", "p.created_at") }

// page gives what follows FROM in a statement that reads, in an order, the first processes p that are newer than after.
//
// Each stored status is read from an index in that order, so that a page costs the same however many processes have
// other statuses. It is one statement, so that a process is seen once while its status changes.
func (f ProcessFilter) page(q *store.Query, after model.Position, direction string, limit int) (from string, args []any) {
	var pages []string
	for _, status := range f.storedStatuses(q) {
		having, itsArgs := f.having(q, status, after)
		pages = append(pages, "SELECT process_key FROM (SELECT p.process_key FROM "+having+" ORDER BY "+ageOfProcesses(q).Order(direction)+" LIMIT ?) part")
		args = append(append(args, itsArgs...), limit)
	}
	return "(" + strings.Join(pages, " UNION ALL ") + ") found CROSS JOIN bose_process p ON p.process_key = found.process_key" +
		" ORDER BY " + q.Store.AgeBy("found.process_key", "p.created_at").Order(direction) + " LIMIT ?", append(args, limit)
}

// storedStatuses gives the values of the status column to look at; "" stands for all.
func (f ProcessFilter) storedStatuses(q *store.Query) []model.Status {
	switch {
	case f.Status == model.Running:
		return []model.Status{model.Pending, model.Sleeping}
	case f.Status == "" && f.Cause != "":
		return []model.Status{model.Errored}
	case f.Status == "" && !f.Ended:
		return []model.Status{model.Pending, model.Sleeping, model.Errored}
	case f.Status == "" && q.Store.Sharded(): // the index of ages starts with the status
		return []model.Status{model.Pending, model.Sleeping, model.Errored, model.Done, model.Cancelled}
	}
	return []model.Status{f.Status}
}

// having gives the table and the WHERE that find the filter's processes p of one stored status.
func (f ProcessFilter) having(q *store.Query, status model.Status, after model.Position) (string, []any) {
	index, where, args := " /*+ BY KEY */", "1 = 1", []any{}
	and := func(condition string, more ...any) { where, args = where+" AND "+condition, append(args, more...) }
	beyond := func(side string, position model.Position) {
		if !position.IsZero() {
			condition, more := ageOfProcesses(q).Beyond(side, position)
			and(condition, more...)
		}
	}
	beyond("<", f.Before)
	beyond(">", after)
	if status != "" {
		index = " /*+ INDEX bose_process_status */"
		and("p.status = ?", string(status))
	}
	if q.Store.Sharded() {
		index = " /*+ INDEX bose_process_age */"
	}
	switch f.Status {
	case model.Running:
		and(claimed, q.RealNow())
	case model.Pending, model.Sleeping:
		and("NOT "+claimed, q.RealNow())
	default:
	}
	if f.Script != "" {
		and("p.script = ?", f.Script)
	}
	if f.Search != "" {
		and("INSTR(p.process_id, ?) > 0", f.Search)
	}
	if f.Cause != "" {
		and("EXISTS (SELECT 1 FROM bose_event e /*+ INDEX bose_event_process */ WHERE e.process_key = p.process_key AND "+queue.WithIncident+" AND INSTR(e.cause, ?) > 0)", f.Cause)
	}
	if f.Paused != nil {
		and("(p.paused = 1) = ?", *f.Paused)
	}
	return "bose_process p" + index + " WHERE " + where + " /*+ SCOPE p.script */", args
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
		oldest := func(condition string) []Trigger {
			return triggerViews(q, queue.OfProcess+" AND "+condition+" ORDER BY due_at, event_id LIMIT ?", d.Key, limit)
		}
		const queued = "ACTIVATE_FG <> 'E' AND kind <> 'message'"
		// Failure is read first, so that it never names a later incident than those that are shown.
		d.Failure = queue.Failure(q, d.Key)
		d.Incidents, d.Failed = oldest(queue.WithIncident), oldest(queue.LoneFailure)
		d.Messages, d.MessageCount = oldest("ACTIVATE_FG <> 'E' AND kind = 'message'"), queue.UnreadMessages(q, d.Key)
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
