package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"syscall"

	"github.com/bose-workflow/bose/internal/store/snapfile"
)

func (s *Store) files() snapfile.Root { return snapfile.Root(s.cfg.Dispatcher.SnapshotDir) }

// readSnapshotFile fills in a snapshot that is not in its row. A fault of that one
// file is the claim's alone; a folder that is gone is an outage.
func (q *query) readSnapshotFile(c *Claim) {
	if c.file == "" {
		return
	}
	files := q.store.files()
	data, err := files.Read(c.file)
	switch {
	case err == nil && len(data) > 0:
		c.Process.Snapshot = data
	case err == nil: // it would pass for a process that has not started
		c.Unreadable = fmt.Errorf("the snapshot file %s is empty: put it back from a backup, then retry", files.Path(string(c.file)))
	case errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE):
		q.fail(err)
	case !files.Has(c.file.Folder()):
		q.fail(fmt.Errorf("the snapshot of %q is a file in %s, which this host cannot see", c.Process.ID, files.Path(c.file.Folder())))
	default:
		c.Unreadable = fmt.Errorf("the snapshot file cannot be read: %w: put it back, then retry", err)
	}
}

// writeSnapshotFiles makes the files that the commits will name, in snapshot_mode = file.
func (n *Session) writeSnapshotFiles(ctx context.Context, commits []*Commit) error {
	if n.folder == "" {
		return nil
	}
	files := map[snapfile.Name][]byte{}
	for _, c := range commits {
		if c.file = ""; c.Outcome.Snapshot != nil && !c.Outcome.Status.Ended() {
			c.file = snapfile.NewName(n.folder, int64(c.key()), c.Claim.Process.Turn+1)
			files[c.file] = c.Outcome.Snapshot
		}
	}
	return n.store.retry(ctx, func() error {
		err := n.store.files().Write(files)
		if err != nil {
			n.store.files().Discard(slices.Collect(maps.Keys(files)))
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, c := range commits { // the store has given its folder up
			c.file = ""
		}
		return nil
	})
}

// chooseSnapshotFiles says which commits name their files. None does once a
// dispatcher in snapshot_mode = db has begun to move the files into the rows.
func (n *Session) chooseSnapshotFiles(t *tx, commits []*Commit) {
	if !slices.ContainsFunc(commits, func(c *Commit) bool { return c.file != "" }) {
		return
	}
	state := t.lockFileState()
	for _, c := range commits {
		c.inFile = c.file != "" && state.open && state.folder == n.folder
	}
}

// snapshotColumns gives the values of snapshot_file and snapshot.
func (c *Commit) snapshotColumns() (file, snapshot any) {
	if c.inFile && c.file != "" {
		return string(c.file), nil
	}
	return nil, c.Outcome.Snapshot
}

// discardSnapshotFiles removes the files that no row names after these commits.
func (n *Session) discardSnapshotFiles(commits []*Commit) {
	var names []snapfile.Name
	for _, c := range commits {
		if c.file != "" && (!c.Landed || !c.inFile) {
			names = append(names, c.file)
		}
		if c.Claim.file != "" && c.Landed && (c.Outcome.Snapshot != nil || c.Outcome.Status.Ended()) {
			names = append(names, c.Claim.file)
		}
	}
	n.store.files().Discard(names)
}

// sweepSnapshots removes the files that crashes, forced cancels and backups have left over.
func (s *Store) sweepSnapshots(ctx context.Context) error {
	var state fileState
	if err := s.read(ctx, func(q *query) { state = q.fileState("") }); err != nil || state.folder == "" || !s.files().Has(state.folder) {
		return err
	}
	return s.files().Walk(state.folder, func(names []snapfile.Name) error {
		var stale []snapfile.Name
		if err := s.read(ctx, func(q *query) { stale = q.staleFiles(names) }); err != nil {
			return err
		}
		return s.files().Remove(ctx, stale)
	})
}

// staleFiles gives the files that no row names or ever will. One for a turn that has
// not committed may be on its way.
func (q *query) staleFiles(names []snapfile.Name) (stale []snapfile.Name) {
	type current struct {
		turn int64
		file string
	}
	keys, rows := make([]int64, len(names)), map[int64]current{}
	for i, name := range names {
		keys[i], _, _ = name.Turn()
	}
	for r := range q.rows("SELECT process_key, turn, snapshot_file FROM bose_process"+q.byKey()+" WHERE process_key IN (?)", ints(keys)) {
		var key int64
		var row current
		r.scan(&key, &row.turn, &row.file)
		rows[key] = row
	}
	for _, name := range names {
		key, turn, ours := name.Turn()
		if row, exists := rows[key]; ours && (!exists || turn <= row.turn && string(name) != row.file) {
			stale = append(stale, name)
		}
	}
	return stale
}
