package store

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/waits"
)

// A ProcessView is a process as people see it.
type ProcessView struct {
	Key              model.ProcessKey
	ID               string
	Script           string
	Version          int
	Status           model.Status // Running while a dispatcher has claimed it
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
func (q *query) processViews(from string, args ...any) (views []ProcessView) {
	var claimedViews []int
	oldestCause := "SELECT cause FROM bose_event e" + q.index("bose_event_process") +
		" WHERE e.process_key = p.process_key AND " + withIncident + " ORDER BY due_at, event_id LIMIT 1"
	ofStart := func(column, condition string) string {
		return ", CASE WHEN p.status = 'pending' THEN (SELECT " + column + " FROM bose_event e" + q.index("bose_event_process") +
			" WHERE e.process_key = p.process_key AND kind = 'start' AND " + condition + " LIMIT 1) END"
	}
	for r := range q.rows("SELECT p.process_key, p.process_id, p.script, p.version, p.status, p.waiting, p.created_at, p.updated_at, "+claimed+
		", CASE WHEN p.status = 'error' THEN ("+oldestCause+") END"+
		ofStart("due_at", "ACTIVATE_FG = 'R'")+ofStart("lock_id", "ACTIVATE_FG = 'P'")+" FROM "+from, append([]any{q.realNow()}, args...)...) {
		var v ProcessView
		var version, running int64
		var waiting string
		r.scan((*int64)(&v.Key), &v.ID, &v.Script, &version, (*string)(&v.Status), &waiting, &v.Created, &v.Updated, &running, &v.Cause,
			&v.StartDue, &v.StartLock)
		v.Version, v.Waiting = int(version), waits.Decode(waiting)
		if running != 0 && (v.Status == model.Pending || v.Status == model.Sleeping) {
			v.Status = model.Running
		}
		if running != 0 {
			claimedViews = append(claimedViews, len(views))
		}
		views = append(views, v)
	}
	if len(claimedViews) > 0 {
		waiting := q.memoryWaits()
		for _, i := range claimedViews {
			views[i].WaitsForMemory = waiting[views[i].Key]
		}
	}
	return views
}

func (q *query) processView(id string) ProcessView {
	views := q.processViews("bose_process p WHERE p.process_id = ?", id)
	if len(views) == 0 {
		q.fail(unknownProcess(id))
		return ProcessView{}
	}
	return views[0]
}

// Process finds one process.
func (s *Store) Process(ctx context.Context, id string) (view ProcessView, err error) {
	err = s.read(ctx, func(q *query) { view = q.processView(id) })
	return view, err
}

// A ProcessFilter picks a page of processes, newest first.
type ProcessFilter struct {
	Status model.Status // "" is any live one
	Ended  bool         // with no Status, ended ones too
	Script string
	Search string           // a part of the id
	Before model.ProcessKey // 0 starts at the newest
	Limit  int
}

// Processes lists a page of processes.
func (s *Store) Processes(ctx context.Context, f ProcessFilter) (views []ProcessView, err error) {
	err = s.read(ctx, func(q *query) {
		// Each stored status is read from the index in key order, so that a page costs
		// the same however many processes have other statuses. It is one statement, so
		// that a process is seen once while its status changes.
		var pages []string
		var args []any
		for _, status := range f.storedStatuses() {
			page, pageArgs := q.keysPage(f, status)
			pages, args = append(pages, "SELECT process_key FROM ("+page+") newest"), append(args, pageArgs...)
		}
		views = q.processViews("("+strings.Join(pages, " UNION ALL ")+") found CROSS JOIN bose_process p"+
			" ON p.process_key = found.process_key ORDER BY found.process_key DESC LIMIT ?", append(args, f.Limit)...)
	})
	return views, err
}

// storedStatuses gives the values of the status column to look at; "" stands for all.
func (f ProcessFilter) storedStatuses() []model.Status {
	switch {
	case f.Status == model.Running:
		return []model.Status{model.Pending, model.Sleeping}
	case f.Status == "" && !f.Ended:
		return []model.Status{model.Pending, model.Sleeping, model.Errored}
	}
	return []model.Status{f.Status}
}

func (q *query) keysPage(f ProcessFilter, status model.Status) (string, []any) {
	index, where, args := q.byKey(), "p.process_key < ?", []any{int64(math.MaxInt64)}
	and := func(condition string, arg any) { where, args = where+" AND "+condition, append(args, arg) }
	if f.Before != 0 {
		args[0] = int64(f.Before)
	}
	if status != "" {
		index = q.index("bose_process_status")
		and("p.status = ?", string(status))
	}
	switch f.Status {
	case model.Running:
		and(claimed, q.realNow())
	case model.Pending, model.Sleeping:
		and("NOT "+claimed, q.realNow())
	default:
	}
	if f.Script != "" {
		and("p.script = ?", f.Script)
	}
	if f.Search != "" {
		and("INSTR(p.process_id, ?) > 0", f.Search)
	}
	return "SELECT p.process_key FROM bose_process p" + index + " WHERE " + where + " ORDER BY p.process_key DESC LIMIT ?", append(args, f.Limit)
}

// IDsAround gives the process ids among which a mistyped one is likeliest to be:
// its neighbours in sorted order, and the newest.
func (s *Store) IDsAround(ctx context.Context, id string) (ids []string, err error) {
	err = s.read(ctx, func(q *query) {
		const all = "SELECT process_id FROM bose_process"
		ids = column[string](q, all+" ORDER BY process_key DESC LIMIT 2000")
		for _, spelling := range slices.Compact([]string{strings.ToLower(id), id, strings.ToUpper(id)}) {
			ids = append(ids, column[string](q, all+" WHERE process_id >= ? ORDER BY process_id LIMIT 200", spelling)...)
			ids = append(ids, column[string](q, all+" WHERE process_id < ? ORDER BY process_id DESC LIMIT 200", spelling)...)
		}
	})
	return ids, err
}

// A ProcessDetail is all that the store's tables say of one process.
type ProcessDetail struct {
	ProcessView
	Result string // JSON, once it is done
	Dump   string
	// Failure is for model.Seen.
	Failure  string
	Locks    []model.Grant
	Retrying map[model.WaitID]Retrying
	// Each list holds its oldest triggers, and its count is of all of them.
	Incidents, Failed, Messages, Queued []EventView
	MessageCount, QueuedCount           int
}

// Detail describes a process, with at most limit triggers in each list.
func (s *Store) Detail(ctx context.Context, id string, limit int) (d ProcessDetail, err error) {
	err = s.read(ctx, func(q *query) {
		d = ProcessDetail{ProcessView: q.processView(id)}
		q.first("SELECT result, ERROR_DUMP FROM bose_process WHERE process_key = ?", d.Key).scan(&d.Result, &d.Dump)
		d.Locks = q.grantsOf([]model.ProcessKey{d.Key})[d.Key]
		d.Retrying = q.retrying(d.Key)
		oldest := func(condition string) []EventView {
			return q.eventViews(q.ofProcess()+" AND "+condition+" ORDER BY due_at, event_id LIMIT ?", d.Key, limit)
		}
		const queued = "ACTIVATE_FG <> 'E' AND kind <> 'message'"
		// Failure is read first, so that it never names a later incident than those that are shown.
		d.Failure = q.failure(d.Key)
		d.Incidents, d.Failed = oldest(withIncident), oldest(loneFailure)
		d.Messages, d.MessageCount = oldest("ACTIVATE_FG <> 'E' AND kind = 'message'"), q.unreadMessages(d.Key)
		d.Queued, d.QueuedCount = oldest(queued), q.count("bose_event"+q.ofProcess()+" AND "+queued, d.Key)
	})
	return d, err
}

func (q *query) count(from string, args ...any) (n int) {
	q.first("SELECT COUNT(*) FROM "+from, args...).scan(&n)
	return n
}

// KeyTaken says whether a submission's key was used before, which makes it a repeat.
func (s *Store) KeyTaken(ctx context.Context, sub model.Submission) (taken bool, err error) {
	err = s.read(ctx, func(q *query) {
		scope, script := model.ProcessKey(0), ""
		if sub.Trigger.Kind == model.KindStart {
			script = q.resolveScript(sub.Script).name
		} else {
			scope = q.processesByID([]string{sub.Process})[sub.Process].key
		}
		taken = q.count("bose_key WHERE scope = ? AND script = ? AND trigger_key = ?", scope, script, sub.Key) > 0
	})
	return taken, err
}
