package intake

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/store/facts"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// Applications insert rows into bose_event themselves. Such a row is new, and may
// hold anything, until whoever next uses the store admits it: checks it, and ties
// it to its process.

// admitAtOnce is how many rows one step of admission takes.
const admitAtOnce = 128

// Admit checks the rows that applications have inserted, so that their processes can be found.
// For the whole of a store on Vitess, it passes over the shards that are down: the call that needs one says so.
func Admit(ctx context.Context, s *store.Store) error {
	if s.Sharded() && s == s.Whole() {
		_ = s.Each(ctx, func(shard *store.Store) error { return Admit(store.WithoutPatience(ctx), shard) })
		return ctx.Err()
	}
	more, err := store.Fetch(ctx, s, (*store.Query).AnyNew)
	for more && err == nil {
		err = s.Write(ctx, func(t *store.Tx) { more = AdmitSome(t) == admitAtOnce })
	}
	return err
}

// AdmitAll admits every new row, so that none is overtaken by this transaction's own work.
func AdmitAll(t *store.Tx) {
	for more := t.AnyNew(); more; {
		more = AdmitSome(t) == admitAtOnce
	}
	t.SkipNew()
}

type newRow struct {
	Placement
	malformed *store.Refusal
}

// AdmitSome takes some new rows, and counts them.
func AdmitSome(t *store.Tx) int {
	rows := newRows(t)
	var placements []*Placement
	for _, r := range rows {
		if r.malformed == nil {
			placements = append(placements, &r.Placement)
		}
	}
	lookUp(t, placements).place()
	var args []any
	for _, r := range rows {
		refusal := cmp.Or(r.malformed, r.Refusal)
		if refusal != nil && (refusal.Reason != store.UnknownScript || !startWithoutScript(t, r)) {
			failRow(t, r, refusal)
			continue
		}
		e := r.row()
		args = append(args, e.ID, "R", e.Due, e.Process, string(e.Kind), e.ProcessID, store.OrNull(e.Script), store.OrNull(e.Subprocess), store.OrNull(e.Lock))
	}
	t.UpdateRows(dialect.Update{
		Table: "bose_event", Key: []string{"event_id"}, Set: []string{"ACTIVATE_FG", "due_at", "process_key", "kind", "process_id", "script", "subprocess_id", "lock_id"},
	}, args)
	for _, r := range rows {
		if r.process != nil && r.process.Version == 0 && r.Kind == model.KindStart {
			queue.OpenIncident(t, model.Settlement{Trigger: r.ID, Cause: r.Refusal.Error(), Subprocess: model.MainSubprocess,
				Dump: r.Refusal.Error() + ": compile it, then retry"})
			queue.ReviewIncidents(t, r.process.Key, nil, model.Pending)
		}
	}
	t.Wake = t.Wake || len(args) > 0
	return len(rows)
}

// startWithoutScript makes the process of a start whose script is unknown, so that
// it can be an incident and be retried once the script is compiled.
func startWithoutScript(t *store.Tx, r *newRow) bool {
	name := path.Base(r.Script)
	if model.CheckID("script name", name) != nil || len(processes.ByID(t.Query, []string{r.Process})) > 0 {
		return false
	}
	r.process = &processes.Row{ID: r.Process, Script: name}
	processes.Create(t, []*processes.Row{r.process})
	r.Receipt = Receipt{Key: r.process.Key, Script: name}
	facts.ReplaceData(t, r.process.Key, r.Data)
	return true
}

func failRow(t *store.Tx, r *newRow, refusal *store.Refusal) {
	t.Exec("UPDATE bose_event SET due_at = ? WHERE event_id = ?", r.Due, r.ID)
	queue.FailAlone(t, []model.TriggerID{r.ID}, refusal.Error())
}

// newRows reads and locks new rows. Starts come first, so that a continue finds a
// process whose start is due later than itself.
func newRows(t *store.Tx) (rows []*newRow) {
	from := "SELECT event_id FROM bose_event /*+ INDEX bose_event_due */ WHERE ACTIVATE_FG = 'N'"
	ids := store.Column[model.TriggerID](t.Query, from+" AND LOWER(TRIM(kind)) = 'start' ORDER BY due_at, event_id LIMIT ?", admitAtOnce)
	if len(ids) < admitAtOnce {
		ids = append(ids, store.Column[model.TriggerID](t.Query, from+" AND LOWER(TRIM(COALESCE(kind, ''))) <> 'start' ORDER BY due_at, event_id LIMIT ?", admitAtOnce-len(ids))...)
	}
	now := t.Now()
	for r := range t.Rows("SELECT event_id, SUBSTR(kind, 1, 40), SUBSTR(process_id, 1, 1000), SUBSTR(script, 1, 1000), SUBSTR(subprocess_id, 1, 1000),"+
		" SUBSTR(lock_id, 1, 1000), SUBSTR(CAST(due_at AS CHAR), 1, 100), SUBSTR(CAST(inserted_at AS CHAR), 1, 100),"+
		" OCTET_LENGTH(code), OCTET_LENGTH(data), CASE WHEN OCTET_LENGTH(data) <= ? THEN data END"+
		" FROM bose_event /*+ BY KEY */ WHERE event_id IN (?) AND ACTIVATE_FG = 'N' ORDER BY event_id FOR UPDATE", t.Store.Config.Limits.Trigger, store.Ints(ids)) {
		n := new(newRow)
		var kind, due, inserted string
		var codeSize, dataSize int64
		r.Scan(&n.ID, &kind, &n.Process, &n.Script, &n.Subprocess, &n.Lock, &due, &inserted, &codeSize, &dataSize, &n.Data)
		n.malformed = cmp.Or(n.readDue(due, inserted, now), n.readKind(kind), t.Store.CheckSize("code", int(codeSize)), t.Store.CheckSize("data", int(dataSize)))
		rows = append(rows, n)
	}
	for _, r := range rows {
		if r.Kind == model.KindStart && r.Process == "" { // on Vitess, its id must live where the row is
			t.Elsewhere(func(ctx context.Context) (err error) {
				r.Process, err = t.Store.NewID(ctx, func() string { return ulid.Make().String() })
				return err
			})
		}
	}
	slices.SortStableFunc(rows, func(a, b *newRow) int { return cmp.Compare(a.rank(), b.rank()) })
	return rows
}

func (r *newRow) rank() int {
	if r.Kind == model.KindStart {
		return 0
	}
	return 1
}

func (r *newRow) readKind(text string) *store.Refusal {
	r.Kind = model.Kind(strings.ToLower(strings.TrimSpace(text)))
	switch r.Kind {
	case model.KindRequest:
		r.Subprocess = ""
	case model.KindStart, model.KindContinue:
	default:
		return store.Refuse(store.Invalid, text, "the kind is %q: give 'start', 'continue' or 'request'", text)
	}
	return nil
}

// readDue takes a time that had passed when the row was inserted, or none, as that moment,
// so that the row keeps its place among the others.
func (r *newRow) readDue(text, inserted string, now time.Time) *store.Refusal {
	r.Due = now
	due, ok := store.ParseDue(text)
	if !ok && text != "" {
		return store.Refuse(store.Invalid, text, "due_at is %q: give a time in UTC, as 2027-04-01 09:00:00", text)
	}
	earliest, _ := store.ParseDue(inserted)
	if earliest.After(now) { // the clock is a virtual one
		earliest = now
	}
	if ok || !earliest.IsZero() {
		r.Due = slices.MaxFunc([]time.Time{due, earliest}, time.Time.Compare)
	}
	return nil
}
