// Package processes makes and reads the rows of bose_process. Package turns writes their outcomes.
package processes

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/snapfile"
	"github.com/bose-workflow/bose/internal/store/snapshots"
)

// A Row is a process without its snapshot.
type Row struct {
	Key     model.ProcessKey
	ID      string
	Script  string
	Version int64
	Status  model.Status
	Parent  string // the id of the process that starts it; only Create uses it
	Owner   int64  // from [store.Tx.NextOwner]; only Create uses it
}

// Columns are those of a Row.
const Columns = "process_key, process_id, script, version, status"

// Targets gives what Scan needs to read Columns.
func (p *Row) Targets() []any {
	return []any{(*int64)(&p.Key), &p.ID, &p.Script, &p.Version, (*string)(&p.Status)}
}

// ByID finds those of the ids that are in use.
func ByID(q *store.Query, ids []string) map[string]Row {
	found := make(map[string]Row, len(ids))
	ByIDLater(q, ids, func(p Row) { found[p.ID] = p })
	q.Flush()
	return found
}

// ByIDLater is ByID by the next [store.Query.Flush].
func ByIDLater(q *store.Query, ids []string, take func(Row)) {
	q.Later(func(r store.Row) bool {
		var p Row
		r.Scan(p.Targets()...)
		take(p)
		return true
	}, "SELECT "+Columns+" FROM bose_process /*+ INDEX bose_process_id */ WHERE process_id IN (?)", store.Texts(ids))
}

var table = &store.Numbered{
	Table: "bose_process", Key: "process_key", Columns: []string{"process_id", "script", "version", "created_at", "updated_at", "parent_id", "owner"},
}

// Expect says that Create may follow for so many processes. See [store.Tx.ReserveKeys].
func Expect(t *store.Tx, processes int) { t.ReserveKeys(table, processes) }

// Create inserts pending processes, and fills in their keys.
func Create(t *store.Tx, rows []*Row) {
	args, ids := make([]any, 0, len(table.Columns)*len(rows)), make([]string, len(rows))
	now := t.Time(t.Now())
	for i, p := range rows {
		args, ids[i] = append(args, p.ID, p.Script, p.Version, now, now, store.OrNull(p.Parent), p.Owner), p.ID
	}
	keys := t.InsertNumbered(table, args)
	for i, key := range keys {
		rows[i].Key = model.ProcessKey(key)
	}
	if keys == nil { // concurrent inserts may interleave their keys
		made := ByID(t.Query, ids)
		for _, p := range rows {
			p.Key = made[p.ID].Key
		}
	}
	for _, p := range rows {
		if p.Owner != 0 {
			t.Promise(model.Process{Key: p.Key, ID: p.ID, Script: p.Script, Version: int(p.Version), Status: model.Pending}, t.Now())
		}
	}
}

// A Loaded is a process with its snapshot.
type Loaded struct {
	Process    model.Process
	Created    time.Time
	Unreadable error         // why the snapshot could not be read
	File       snapfile.Name // where the snapshot is, if not in the row
}

// Load reads processes with their snapshots.
func Load(q *store.Query, where string, args ...any) (loaded []*Loaded) {
	LoadLater(q, func(c Loaded) { loaded = append(loaded, &c) }, where, args...)
	q.Flush()
	return loaded
}

// LoadLater is Load by the next [store.Query.Flush].
func LoadLater(q *store.Query, take func(Loaded), where string, args ...any) {
	var row Row
	var size int64
	c := new(Loaded)
	p := &c.Process
	targets := append(row.Targets(), &c.Created, &p.Paused, &p.Turn, &size, (*string)(&c.File), &p.Snapshot)
	q.Later(func(r store.Row) bool {
		*c = Loaded{}
		r.Scan(targets...)
		p.Key, p.ID, p.Script, p.Version, p.Status = row.Key, row.ID, row.Script, int(row.Version), row.Status
		readSnapshotFile(q, c)
		// With no snapshot it would pass for a process that has yet to start.
		if size > 0 && len(p.Snapshot) == 0 && c.Unreadable == nil && !p.Status.Ended() {
			c.Unreadable = fmt.Errorf("the snapshot is empty, and had %d bytes: put it back from a backup, then retry", size)
		}
		take(*c)
		return true
	}, "SELECT "+Columns+", created_at, paused, turn, snapshot_size, snapshot_file, snapshot FROM bose_process"+where, args...)
}

// readSnapshotFile fills in a snapshot that is not in its row. A fault of that one
// file is the process's alone; a folder that is gone is an outage.
func readSnapshotFile(q *store.Query, c *Loaded) {
	if c.File == "" {
		return
	}
	files := snapshots.Files(q.Store)
	data, err := files.Read(c.File)
	switch {
	case err == nil && len(data) > 0:
		c.Process.Snapshot = data
	case err == nil: // it would pass for a process that has not started
		c.Unreadable = fmt.Errorf("the snapshot file %s is empty: put it back from a backup, then retry", files.Path(string(c.File)))
	case errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE):
		q.Fail(err)
	case !files.Has(c.File.Folder()):
		q.Fail(fmt.Errorf("the snapshot of %q is a file in %s, which this host cannot see", c.Process.ID, files.Path(c.File.Folder())))
	default:
		c.Unreadable = fmt.Errorf("the snapshot file cannot be read: %w: put it back, then retry", err)
	}
}
