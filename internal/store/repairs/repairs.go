// Package repairs holds what an operator does to one process: retry, discard, cancel by force
// and note. Each repair is one transaction, which first locks the process.
package repairs

import (
	"context"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/endings"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/registry"
)

// ForceCancel ends a process at once, and runs none of its code. A turn of it that
// is under way will commit nothing.
func ForceCancel(ctx context.Context, s *store.Store, processID string, seen model.Seen, by string) error {
	return s.At(processID).Write(ctx, func(t *store.Tx) {
		p, found := intake.LockSeenProcess(t, processID, seen)
		switch {
		case !found:
			t.Fail(store.NoProcess(processID))
		case p.Status.Ended():
			t.Fail(store.ProcessEnded(processID, p.Status))
		default:
			record(t, "cancel", p, by, forced{true})
			endings.CancelAtOnce(t, p, "it was forced"+history.ByWhom(by))
		}
	})
}

// reopen makes failed triggers due again, and closes their incidents.
func reopen(t *store.Tx, p processes.Row, incidents []queue.Row) {
	ids := queue.IDs(incidents)
	t.Exec("UPDATE bose_event /*+ BY KEY */ SET ACTIVATE_FG = 'R', incident = 0, failed_at = NULL, cause = NULL, dump = NULL WHERE event_id IN (?)", store.Ints(ids))
	status := model.Pending
	if t.Exists("SELECT 1 FROM bose_process WHERE process_key = ? AND snapshot_size > 0", p.Key) {
		status = model.Sleeping
	}
	queue.ReviewIncidents(t, p.Key, ids, status)
	t.Wake = true
}

func noIncident(p processes.Row) *store.Refusal {
	r := store.Refuse(store.NotApplicable, p.ID, "process %q has no incident: it is %s", p.ID, p.Status)
	r.Status = p.Status
	return r
}

// Retry makes a process's failed triggers due again, and counts them. With code,
// the oldest of them runs with that in place of its own.
func Retry(ctx context.Context, s *store.Store, processID string, seen model.Seen, code *string, by string) (n int, err error) {
	if code != nil {
		if refusal := s.CheckSize("code", len(*code)); refusal != nil {
			return 0, refusal
		}
	}
	err = s.At(processID).Write(ctx, func(t *store.Tx) {
		p, found := intake.LockSeenProcess(t, processID, seen)
		incidents := queue.Incidents(t.Query, p.Key)
		n = len(incidents)
		switch {
		case !found:
			t.Fail(store.NoProcess(processID))
			return
		case n == 0:
			t.Fail(noIncident(p))
			return
		case p.Version == 0:
			pinScript(t, p)
		}
		record(t, "retry", p, by, replacement{Code: code})
		for i, e := range incidents {
			how := ""
			if i == 0 && code != nil {
				how = ", with new code"
				t.Exec("UPDATE bose_event SET code = ? WHERE event_id = ?", t.RawText(*code), e.ID)
			}
			queueForFreedLock(t, e)
			history.Note(t, p.Key, "%s was retried%s%s", queue.Describe(e.Trigger), history.ByWhom(by), how)
		}
		reopen(t, p, incidents)
	})
	return n, err
}

// queueForFreedLock makes a failed trigger queue anew for its lock, if somebody has freed that.
func queueForFreedLock(t *store.Tx, e queue.Row) {
	if e.Grant != 0 && e.Kind != model.KindResume && !t.Exists("SELECT 1 FROM bose_grant WHERE grant_key = ?", e.Grant) {
		t.Exec("UPDATE bose_event SET grant_key = 0 WHERE event_id = ?", e.ID)
	}
}

// pinScript gives a version to a process that was started before its script was compiled.
func pinScript(t *store.Tx, p processes.Row) {
	script := registry.Find(t.Query, p.Script)
	if script.Newest == 0 {
		t.Fail(registry.UnknownScript(p.Script))
	}
	t.Exec("UPDATE bose_process SET script = ?, version = ? WHERE process_key = ?", script.Name, script.Newest, p.Key)
}

// A Repair says how many failed triggers of a process were retried or discarded.
type Repair struct {
	ID       string `json:"id"`
	Triggers int    `json:"triggers"`
	// Cancelled says that a start was discarded, and its process with it.
	Cancelled bool `json:"cancelled,omitempty"`
	// Thrown lists the subprocesses that get DiscardEx, for they waited for what was discarded.
	Thrown []string `json:"thrown,omitempty"`
}

// Discard drops a process's failed triggers, and frees their locks.
// Discarding a start cancels the process. With no incident open, it removes the
// triggers for that id that failed alone.
func Discard(ctx context.Context, s *store.Store, processID string, seen model.Seen, by string) (d Repair, err error) {
	err = s.At(processID).Write(ctx, func(t *store.Tx) {
		p, found := intake.LockSeenProcess(t, processID, seen)
		incidents := queue.Incidents(t.Query, p.Key)
		d = Repair{ID: processID, Triggers: len(incidents)}
		if d.Triggers == 0 {
			d.Triggers = discardFailedAlone(t, processID, p.Key, by)
		} else {
			record(t, "discard", p, by, nil)
		}
		switch {
		case d.Triggers == 0 && !found:
			t.Fail(store.NoProcess(processID))
		case d.Triggers == 0:
			t.Fail(noIncident(p))
		case slices.ContainsFunc(incidents, func(e queue.Row) bool { return e.Kind == model.KindStart }):
			d.Cancelled = true
			endings.CancelAtOnce(t, p, "its start was discarded"+history.ByWhom(by))
		case len(incidents) > 0:
			// The engine takes them from here: a subprocess may be waiting for one.
			queue.FreeLocks(t, incidents)
			t.Exec("UPDATE bose_event /*+ BY KEY */ SET lock_id = NULL, mark = ? WHERE event_id IN (?)", string(model.MarkDiscard), store.Ints(queue.IDs(incidents)))
			for _, e := range incidents {
				history.Note(t, p.Key, "%s was discarded%s", queue.Describe(e.Trigger), history.ByWhom(by))
				if e.Kind.Own() && e.Subprocess != "" {
					d.Thrown = append(d.Thrown, e.Subprocess)
				}
			}
			reopen(t, p, incidents)
		}
	})
	return d, err
}

func discardFailedAlone(t *store.Tx, processID string, key model.ProcessKey, by string) int {
	ids := store.Column[model.TriggerID](t.Query, "SELECT event_id FROM bose_event /*+ INDEX bose_event_due */"+
		" WHERE ACTIVATE_FG = 'E' AND incident = 0 AND process_id = ? /*+ SCOPE OF bose_event.process_key */", store.OrNull(processID))
	if len(ids) > 0 {
		recordCleared(t, ids, by)
		queue.Delete(t, ids)
		history.Note(t, key, "%d failed triggers were discarded%s", len(ids), history.ByWhom(by))
	}
	return len(ids)
}
