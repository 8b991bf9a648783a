package queue

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

const isIncident = " AND ACTIVATE_FG = 'E' AND incident = 1"

// Incidents gives a process's open incidents, in the order of their triggers.
func Incidents(q *store.Query, key model.ProcessKey) []Row {
	return Select(q, OfProcess+isIncident+" ORDER BY due_at, event_id", key)
}

// HasIncidents says whether a process has more than so many open incidents. It reads no more than those.
func HasIncidents(q *store.Query, key model.ProcessKey, moreThan int) bool {
	return q.Exists("SELECT 1 FROM bose_event"+OfProcess+isIncident+" LIMIT 1 OFFSET ?", key, moreThan)
}

// unrepaired picks the incidents, and the triggers that are due again because an operator has closed theirs.
const unrepaired = " AND failed_version IS NOT NULL AND (ACTIVATE_FG = 'R' OR " + WithIncident + ") ORDER BY due_at, event_id"

// FailedFor gives the failed triggers that freeze some subprocesses, or whose repair no turn has applied yet.
func FailedFor(q *store.Query, key model.ProcessKey, subprocesses []string) []Row {
	return Select(q, " /*+ INDEX bose_event_failed */ WHERE process_key = ? AND subprocess_id IN (?)"+unrepaired, key, store.Texts(subprocesses))
}

// FailedMessages is [FailedFor] for the messages of a name.
func FailedMessages(q *store.Query, key model.ProcessKey, name string) []Row {
	return Select(q, messagesOf+" AND name = ?"+unrepaired, key, name)
}

// OpenIncident fails a trigger. The caller then calls ReviewIncidents.
func OpenIncident(t *store.Tx, s model.Settlement) {
	t.Exec("UPDATE bose_event SET ACTIVATE_FG = 'E', incident = 1, deaths = 0, failed_at = ?, cause = ?, cause_group = ?, dump = ?, mark = ?,"+
		" failed_version = (SELECT version FROM bose_process p WHERE p.process_key = bose_event.process_key),"+
		" subprocess_id = COALESCE(?, subprocess_id) WHERE event_id = ?",
		t.Now(), store.OrNull(s.Cause), model.GroupOfCause(s.Cause), store.OrNull(s.Dump), store.OrNull(string(s.Mark)), store.OrNull(s.Subprocess), s.Trigger)
}

// ReviewIncidents sets a process's status and ERROR_DUMP from its open incidents.
// If one that a turn took for open has closed, whether by that turn or by an operator
// meanwhile, the triggers that were held get another look.
func ReviewIncidents(t *store.Tx, key model.ProcessKey, assumed []model.TriggerID, otherwise model.Status) {
	assumed = slices.Compact(slices.Sorted(slices.Values(assumed)))
	if t.Count("bose_event /*+ BY KEY */ WHERE event_id IN (?)"+isIncident, store.Ints(assumed)) < len(assumed) {
		ReleaseHeld(t, key)
	}
	status, dump := otherwise, ""
	// The dump is that of the latest failure. Of very many, only those that were due last are looked at.
	var latest int64
	if t.First("SELECT event_id FROM (SELECT event_id, failed_at FROM bose_event"+OfProcess+isIncident+" ORDER BY due_at DESC LIMIT 32) recent"+
		" ORDER BY failed_at DESC, event_id DESC LIMIT 1", key).Scan(&latest) {
		t.First("SELECT dump FROM bose_event WHERE event_id = ?", latest).Scan(&dump)
		status = model.Errored
	}
	t.Exec("UPDATE bose_process SET status = ?, ERROR_DUMP = ? WHERE process_key = ?", string(status), store.OrNull(dump), key)
}

// ReleaseHeld makes the held triggers of processes ready again.
func ReleaseHeld(t *store.Tx, keys ...model.ProcessKey) {
	t.Exec("UPDATE bose_event /*+ INDEX bose_event_process */ SET ACTIVATE_FG = 'R' WHERE process_key IN (?) AND ACTIVATE_FG = 'H'", store.Ints(keys))
}

// The two kinds of failed trigger.
const (
	WithIncident = "ACTIVATE_FG = 'E' AND incident = 1"
	LoneFailure  = "ACTIVATE_FG = 'E' AND incident = 0"
)

// A FailedRun is one failure of a trigger. A retry that fails again is another.
type FailedRun struct {
	Trigger int64
	Micros  int64
}

// NameFailure gives the name by which model.Seen knows a set of failures.
func NameFailure(runs []FailedRun) string {
	if len(runs) == 0 {
		return ""
	}
	return store.Digest(runs)
}

// Failure names what a discard would drop: a process's incidents or, with none, its triggers that failed alone.
func Failure(q *store.Query, key model.ProcessKey) string {
	for _, condition := range []string{WithIncident, LoneFailure} {
		var runs []FailedRun
		for r := range q.Rows("SELECT event_id, failed_at FROM bose_event"+OfProcess+" AND "+condition+" ORDER BY event_id", key) {
			var trigger int64
			var at time.Time
			r.Scan(&trigger, &at)
			runs = append(runs, FailedRun{Trigger: trigger, Micros: at.UnixMicro()})
		}
		if len(runs) > 0 {
			return NameFailure(runs)
		}
	}
	return ""
}
