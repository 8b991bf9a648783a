package store

import (
	"context"
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
)

// A processRow is a process without its snapshot.
type processRow struct {
	key     model.ProcessKey
	id      string
	script  string
	version int64
	status  model.Status
}

const processColumns = "process_key, process_id, script, version, status"

func (p *processRow) targets() []any {
	return []any{(*int64)(&p.key), &p.id, &p.script, &p.version, (*string)(&p.status)}
}

// processesByID finds those of the ids that are in use.
func (q *query) processesByID(ids []string) map[string]processRow {
	found := make(map[string]processRow, len(ids))
	for r := range q.rows("SELECT "+processColumns+" FROM bose_process"+q.index("bose_process_id")+" WHERE process_id IN (?)", texts(ids)) {
		var p processRow
		r.scan(p.targets()...)
		found[p.id] = p
	}
	return found
}

// lockProcess finds a process and writes its row, which keeps claims and commits
// of it apart from this transaction.
func (t *tx) lockProcess(id string) (p processRow, found bool) {
	if model.CheckID("process id", id) != nil {
		return p, false
	}
	t.admitAll()
	if !t.first("SELECT "+processColumns+" FROM bose_process WHERE process_id = ?"+t.forUpdate(), id).scan(p.targets()...) {
		return p, false
	}
	t.exec("UPDATE bose_process SET updated_at = ? WHERE process_key = ?", t.now(), p.key)
	return p, true
}

// createProcesses inserts pending processes, and fills in their keys.
func (t *tx) createProcesses(rows []*processRow) {
	args, ids := make([]any, 0, 5*len(rows)), make([]string, len(rows))
	now := timeArg(t.now())
	for i, p := range rows {
		args, ids[i] = append(args, p.id, p.script, p.version, now, now), p.id
	}
	t.insertRows("INSERT INTO bose_process (process_id, script, version, created_at, updated_at)", 5, args, "")
	if t.store.dialect.remote { // concurrent inserts may interleave their keys
		found := t.processesByID(ids)
		for _, p := range rows {
			p.key = found[p.id].key
		}
		return
	}
	var last int64
	if len(rows) > 0 && t.first("SELECT last_insert_rowid()").scan(&last) {
		for i, p := range rows {
			p.key = model.ProcessKey(last - int64(len(rows)-1-i))
		}
	}
}

// Snapshot gives a process with its snapshot, which is empty before its start and after its end.
func (s *Store) Snapshot(ctx context.Context, id string) (p model.Process, err error) {
	var last *Claim
	err = s.read(ctx, func(q *query) {
		found := q.loadProcesses(" WHERE process_id = ?", id)
		if len(found) == 0 {
			q.fail(unknownProcess(id))
			return
		}
		if c := found[0]; c.Unreadable != nil && (last == nil || last.file != c.file) {
			q.fail(errStartOver) // a commit may have just replaced the file
		}
		last = found[0]
	})
	if err != nil {
		return p, err
	}
	return last.Process, last.Unreadable
}

// loadProcesses reads processes with their snapshots.
func (q *query) loadProcesses(where string, args ...any) (claims []*Claim) {
	for r := range q.rows("SELECT "+processColumns+", turn, snapshot_size, snapshot_file, snapshot FROM bose_process"+where, args...) {
		var row processRow
		var size int64
		c := new(Claim)
		p := &c.Process
		r.scan(append(row.targets(), &p.Turn, &size, (*string)(&c.file), &p.Snapshot)...)
		p.Key, p.ID, p.Script, p.Version, p.Status = row.key, row.id, row.script, int(row.version), row.status
		q.readSnapshotFile(c)
		// With no snapshot it would pass for a process that has yet to start.
		if size > 0 && len(p.Snapshot) == 0 && c.Unreadable == nil && !p.Status.Ended() {
			c.Unreadable = fmt.Errorf("the snapshot is empty, and had %d bytes: put it back from a backup, then retry", size)
		}
		claims = append(claims, c)
	}
	return claims
}

// Peer tells a script about a process that it is about to start, or write to.
func (s *Store) Peer(ctx context.Context, id string) (peer model.Peer, err error) {
	if err := s.Admit(ctx); err != nil {
		return peer, err
	}
	err = s.read(ctx, func(q *query) {
		peer = model.Peer{}
		if p, found := q.processesByID([]string{id})[id]; found {
			peer = model.Peer{Status: p.status, Unread: q.unreadMessages(p.key)}
		}
	})
	return peer, err
}
