package store

import (
	"context"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

const isIncident = " AND ACTIVATE_FG = 'E' AND incident = 1"

// incidents gives a process's open incidents, in the order of their triggers.
func (q *query) incidents(key model.ProcessKey) []eventRow {
	return q.events(q.ofProcess()+isIncident+" ORDER BY due_at, event_id", key)
}

func (t *tx) openIncident(s model.Settlement) {
	t.exec("UPDATE bose_event SET ACTIVATE_FG = 'E', incident = 1, deaths = 0, failed_at = ?, cause = ?, dump = ?, mark = ?,"+
		" subprocess_id = COALESCE(?, subprocess_id) WHERE event_id = ?",
		t.now(), orNull(s.Cause), orNull(s.Dump), orNull(string(s.Mark)), orNull(s.Subprocess), s.Event)
}

// reviewAll keeps the status and the held triggers of each process in step with its incidents.
func (t *tx) reviewAll(commits []*Commit) {
	var started []model.ProcessKey
	for _, c := range commits {
		p, o := &c.Claim.Process, c.Outcome
		if o.Status.Ended() {
			continue
		}
		assumed, held := make([]model.EventID, 0, len(c.Claim.Incidents)), false
		for _, incident := range c.Claim.Incidents {
			assumed = append(assumed, incident.ID)
		}
		for _, s := range o.Settled {
			if s.Fate == model.Incident {
				assumed = append(assumed, s.Event)
			}
			held = held || s.Fate == model.Held
		}
		if len(assumed) > 0 {
			t.reviewIncidents(p.Key, assumed, o.Status)
		}
		if len(p.Snapshot) == 0 && o.Snapshot != nil && (p.Turn > 0 || held) {
			started = append(started, p.Key)
		}
	}
	t.releaseHeld(started...)
}

// reviewIncidents sets a process's status and ERROR_DUMP from its open incidents.
// If one that a turn took for open has closed, whether by that turn or by an operator
// meanwhile, the triggers that were held get another look.
func (t *tx) reviewIncidents(key model.ProcessKey, assumed []model.EventID, otherwise model.Status) {
	open := idsOf(t.incidents(key))
	if slices.ContainsFunc(assumed, func(id model.EventID) bool { return !slices.Contains(open, id) }) {
		t.releaseHeld(key)
	}
	status, dump := otherwise, ""
	if t.first("SELECT dump FROM bose_event"+t.ofProcess()+isIncident+" ORDER BY failed_at DESC, event_id DESC LIMIT 1", key).scan(&dump) {
		status = model.Errored
	}
	t.exec("UPDATE bose_process SET status = ?, ERROR_DUMP = ? WHERE process_key = ?", string(status), orNull(dump), key)
}

func (t *tx) releaseHeld(keys ...model.ProcessKey) {
	t.exec("UPDATE bose_event"+t.index("bose_event_process")+" SET ACTIVATE_FG = 'R' WHERE process_key IN (?) AND ACTIVATE_FG = 'H'", ints(keys))
}

// reopen makes failed triggers due again, and closes their incidents.
func (t *tx) reopen(p processRow, incidents []eventRow) {
	ids := idsOf(incidents)
	t.exec("UPDATE bose_event"+t.byKey()+" SET ACTIVATE_FG = 'R', incident = 0, failed_at = NULL, cause = NULL, dump = NULL WHERE event_id IN (?)", ints(ids))
	status := model.Pending
	if t.first("SELECT 1 FROM bose_process WHERE process_key = ? AND snapshot_size > 0", p.key).scan(new(int)) {
		status = model.Sleeping
	}
	t.reviewIncidents(p.key, ids, status)
	t.ring = true
}

func noIncident(p processRow) *Refusal {
	r := refuse(NotApplicable, p.id, "process %q has no incident: it is %s", p.id, p.status)
	r.Status = p.status
	return r
}

// Retry makes a process's failed triggers due again, and counts them. With code,
// the oldest of them runs with that in place of its own.
func (s *Store) Retry(ctx context.Context, processID string, seen model.Seen, code *string, by string) (n int, err error) {
	if code != nil {
		if refusal := s.checkSize("code", len(*code)); refusal != nil {
			return 0, refusal
		}
	}
	err = s.write(ctx, func(t *tx) {
		p, found := t.lockSeenProcess(processID, seen)
		incidents := t.incidents(p.key)
		switch n = len(incidents); {
		case !found:
			t.fail(unknownProcess(processID))
			return
		case n == 0:
			t.fail(noIncident(p))
			return
		case p.version == 0:
			t.pinScript(p)
		}
		for i, e := range incidents {
			how := ""
			if i == 0 && code != nil {
				how = ", with new code"
				t.exec("UPDATE bose_event SET code = ? WHERE event_id = ?", rawText(*code), e.ID)
			}
			if e.Grant != 0 && e.Kind != model.KindResume && !t.first("SELECT 1 FROM bose_grant WHERE grant_key = ?", e.Grant).scan(new(int)) {
				t.exec("UPDATE bose_event SET grant_key = 0 WHERE event_id = ?", e.ID) // its lock was freed: it queues anew
			}
			t.note(p.key, "%s was retried%s%s", describe(e.Trigger), byWhom(by), how)
		}
		t.reopen(p, incidents)
	})
	return n, err
}

// pinScript gives a version to a process that was started before its script was compiled.
func (t *tx) pinScript(p processRow) {
	script := t.resolveScript(p.script)
	if script.newest == 0 {
		t.fail(unknownScript(p.script))
	}
	t.exec("UPDATE bose_process SET script = ?, version = ? WHERE process_key = ?", script.name, script.newest, p.key)
}

// Discarded tells what came of a discard.
type Discarded struct {
	Count     int
	Cancelled bool     // one was the start
	Waiters   []string // the subprocesses that waited for one, and get DiscardEx
}

// Discard drops a process's failed triggers, and frees their locks.
// Discarding a start cancels the process. With no incident open, it removes the
// triggers for that id that failed alone.
func (s *Store) Discard(ctx context.Context, processID string, seen model.Seen, by string) (d Discarded, err error) {
	err = s.write(ctx, func(t *tx) {
		p, found := t.lockSeenProcess(processID, seen)
		incidents := t.incidents(p.key)
		if d = (Discarded{Count: len(incidents)}); d.Count == 0 {
			d.Count = t.discardFailedAlone(processID, p.key, by)
		}
		switch {
		case d.Count == 0 && !found:
			t.fail(unknownProcess(processID))
		case d.Count == 0:
			t.fail(noIncident(p))
		case slices.ContainsFunc(incidents, func(e eventRow) bool { return e.Kind == model.KindStart }):
			d.Cancelled = true
			t.cancelAtOnce(p, "its start was discarded"+byWhom(by))
		case len(incidents) > 0:
			// The engine takes them from here: a subprocess may be waiting for one.
			t.freeTriggerLocks(incidents)
			t.exec("UPDATE bose_event"+t.byKey()+" SET lock_id = NULL, mark = ? WHERE event_id IN (?)", string(model.MarkDiscard), ints(idsOf(incidents)))
			for _, e := range incidents {
				t.note(p.key, "%s was discarded%s", describe(e.Trigger), byWhom(by))
				if e.Kind.Own() && e.Subprocess != "" {
					d.Waiters = append(d.Waiters, e.Subprocess)
				}
			}
			t.reopen(p, incidents)
		}
	})
	return d, err
}

func (t *tx) discardFailedAlone(processID string, key model.ProcessKey, by string) int {
	ids := column[model.EventID](&t.query, "SELECT event_id FROM bose_event"+t.index("bose_event_due")+
		" WHERE ACTIVATE_FG = 'E' AND incident = 0 AND process_id = ?", orNull(processID))
	if len(ids) > 0 {
		t.deleteEvents(ids)
		t.note(key, "%d failed triggers were discarded%s", len(ids), byWhom(by))
	}
	return len(ids)
}
