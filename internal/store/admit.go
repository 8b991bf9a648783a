package store

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/model"
)

// Applications insert rows into bose_event themselves. Such a row is new, and may
// hold anything, until whoever next uses the store admits it: checks it, and ties
// it to its process.

// admitAtOnce is how many rows one step of admission takes.
const admitAtOnce = 128

func (q *query) existsNew() string {
	return "EXISTS (SELECT 1 FROM bose_event" + q.index("bose_event_due") + " WHERE ACTIVATE_FG = 'N')"
}

// anyNew says whether there were rows to admit when the query first asked.
func (q *query) anyNew() bool {
	q.realNow() // on a server, this asks too
	if q.hasNew == nil {
		q.hasNew = new(bool)
		q.first("SELECT " + q.existsNew()).scan(q.hasNew)
	}
	return *q.hasNew
}

// Admit checks the rows that applications have inserted, so that their processes can be found.
func (s *Store) Admit(ctx context.Context) error {
	var more bool
	err := s.read(ctx, func(q *query) { more = q.anyNew() })
	for more && err == nil {
		err = s.write(ctx, func(t *tx) { more = t.admit() == admitAtOnce })
	}
	return err
}

// admitAll admits every new row, so that none is overtaken by this transaction's own work.
func (t *tx) admitAll() {
	for more := t.anyNew(); more; {
		more = t.admit() == admitAtOnce
	}
	*t.hasNew = false
}

type newRow struct {
	id model.EventID
	placement
	malformed *Refusal
}

// admit takes some new rows, and counts them.
func (t *tx) admit() int {
	rows := t.newRows()
	var placements []*placement
	for _, r := range rows {
		if r.malformed == nil {
			placements = append(placements, &r.placement)
		}
	}
	t.place(placements)
	var args []any
	for _, r := range rows {
		refusal := cmp.Or(r.malformed, r.refusal)
		if refusal != nil && (refusal.Reason != UnknownScript || !t.startWithoutScript(r)) {
			t.failRow(r, refusal)
			continue
		}
		e := r.event()
		args = append(args, e.ID, "R", e.Due, e.process, string(e.Kind), e.processID, orNull(e.script), orNull(e.Subprocess), orNull(e.Lock))
	}
	columns := []string{"ACTIVATE_FG", "due_at", "process_key", "kind", "process_id", "script", "subprocess_id", "lock_id"}
	t.insertRows("INSERT INTO bose_event (event_id, "+strings.Join(columns, ", ")+")", 1+len(columns), args, t.orUpdate("event_id", columns...))
	for _, r := range rows {
		if r.process != nil && r.process.version == 0 && r.Trigger.Kind == model.KindStart {
			t.openIncident(model.Settlement{Event: r.id, Cause: r.refusal.Error(), Subprocess: model.MainSubprocess,
				Dump: r.refusal.Error() + ": compile it, then retry"})
			t.reviewIncidents(r.process.key, nil, model.Pending)
		}
	}
	t.ring = t.ring || len(args) > 0
	return len(rows)
}

// startWithoutScript makes the process of a start whose script is unknown, so that
// it can be an incident and be retried once the script is compiled.
func (t *tx) startWithoutScript(r *newRow) bool {
	name := path.Base(r.Script)
	if model.CheckID("script name", name) != nil || len(t.processesByID([]string{r.Process})) > 0 {
		return false
	}
	r.process = &processRow{id: r.Process, script: name}
	t.createProcesses([]*processRow{r.process})
	r.receipt = Receipt{Key: r.process.key, Script: name}
	return true
}

func (t *tx) failRow(r *newRow, refusal *Refusal) {
	t.exec("UPDATE bose_event SET due_at = ? WHERE event_id = ?", r.Trigger.Due, r.id)
	t.failAlone([]model.EventID{r.id}, refusal.Error())
}

// newRows reads and locks new rows. Starts come first, so that a continue finds a
// process whose start is due later than itself.
func (t *tx) newRows() (rows []*newRow) {
	from := "SELECT event_id FROM bose_event" + t.index("bose_event_due") + " WHERE ACTIVATE_FG = 'N'"
	ids := column[model.EventID](&t.query, from+" AND LOWER(TRIM(kind)) = 'start' ORDER BY due_at, event_id LIMIT ?", admitAtOnce)
	if len(ids) < admitAtOnce {
		ids = append(ids, column[model.EventID](&t.query, from+" AND LOWER(TRIM(COALESCE(kind, ''))) <> 'start' ORDER BY due_at, event_id LIMIT ?", admitAtOnce-len(ids))...)
	}
	now := t.now()
	for r := range t.rows("SELECT event_id, SUBSTR(kind, 1, 40), SUBSTR(process_id, 1, 1000), SUBSTR(script, 1, 1000), SUBSTR(subprocess_id, 1, 1000),"+
		" SUBSTR(lock_id, 1, 1000), SUBSTR(due_at, 1, 100), SUBSTR(inserted_at, 1, 100),"+
		" OCTET_LENGTH(code), OCTET_LENGTH(data), CASE WHEN OCTET_LENGTH(data) <= ? THEN data END"+
		" FROM bose_event"+t.byKey()+" WHERE event_id IN (?) AND ACTIVATE_FG = 'N' ORDER BY event_id"+t.forUpdate(), t.store.cfg.Limits.Trigger, ints(ids)) {
		n := new(newRow)
		var kind, due, inserted string
		var codeSize, dataSize int64
		e := &n.Trigger
		r.scan(&n.id, &kind, &n.Process, &n.Script, &e.Subprocess, &e.Lock, &due, &inserted, &codeSize, &dataSize, &e.Data)
		e.ID = n.id
		n.malformed = cmp.Or(n.readDue(due, inserted, now), n.readKind(kind), t.store.checkSize("code", int(codeSize)), t.store.checkSize("data", int(dataSize)))
		rows = append(rows, n)
	}
	slices.SortStableFunc(rows, func(a, b *newRow) int { return cmp.Compare(a.rank(), b.rank()) })
	return rows
}

func (r *newRow) rank() int {
	if r.Trigger.Kind == model.KindStart {
		return 0
	}
	return 1
}

func (r *newRow) readKind(text string) *Refusal {
	r.Trigger.Kind = model.Kind(strings.ToLower(strings.TrimSpace(text)))
	switch r.Trigger.Kind {
	case model.KindStart:
		if r.Process == "" {
			r.Process = ulid.Make().String()
		}
	case model.KindRequest:
		r.Trigger.Subprocess = ""
	case model.KindContinue:
	default:
		return refuse(Invalid, text, "the kind is %q: give 'start', 'continue' or 'request'", text)
	}
	return nil
}

// dueLayouts are the ways to write due_at that SQLite's own date functions take.
var dueLayouts = []string{"2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04", "2006-01-02 15:04Z07:00", "2006-01-02"}

func parseDue(text string) (due time.Time, ok bool) {
	for _, layout := range dueLayouts {
		parsed, err := time.Parse(layout, strings.Replace(text, "T", " ", 1))
		if err == nil {
			return cmp.Or(parsed.UTC(), model.First), true // the zero time would be stored as NULL, and never fall due
		}
	}
	return due, false
}

// readDue takes a time that had passed when the row was inserted as that moment,
// so that the row overtakes nothing.
func (r *newRow) readDue(text, inserted string, now time.Time) *Refusal {
	r.Trigger.Due = now
	if text == "" {
		return nil
	}
	due, ok := parseDue(text)
	if !ok {
		return refuse(Invalid, text, "due_at is %q: give a time in UTC, as 2027-04-01 09:00:00", text)
	}
	earliest, _ := parseDue(inserted)
	if earliest.After(now) { // the clock is a virtual one
		earliest = now
	}
	r.Trigger.Due = slices.MaxFunc([]time.Time{due, earliest}, time.Time.Compare)
	return nil
}
