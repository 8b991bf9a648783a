// Package snapshots keeps track of the snapshot files of snapshot_mode = file: where they are,
// which are stale, and how they move back into their rows. Package snapfile has the files themselves.
package snapshots

import (
	"context"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/snapfile"
)

// Files gives the folder that holds the snapshot files of this host.
func Files(s *store.Store) snapfile.Root { return snapfile.Root(s.Config.Dispatcher.SnapshotDir) }

// Sweep removes the files that crashes, forced cancels and backups have left over.
func Sweep(ctx context.Context, s *store.Store) error {
	var state State
	err := s.Read(ctx, func(q *store.Query) { state = readState(q, "") })
	if err != nil || state.Folder == "" || !Files(s).Has(state.Folder) {
		return err
	}
	return Files(s).Walk(state.Folder, func(names []snapfile.Name) error {
		var stale []snapfile.Name
		err := s.Read(ctx, func(q *store.Query) { stale = staleFiles(q, names) })
		if err != nil {
			return err
		}
		return Files(s).Remove(ctx, stale)
	})
}

// staleFiles gives the files that no row names or ever will. One for a turn that has
// not committed may be on its way.
func staleFiles(q *store.Query, names []snapfile.Name) (stale []snapfile.Name) {
	type current struct {
		turn int64
		file string
	}
	keys, rows := make([]int64, len(names)), map[int64]current{}
	for i, name := range names {
		keys[i], _, _ = name.Turn()
	}
	for r := range q.Rows("SELECT process_key, turn, snapshot_file FROM bose_process /*+ BY KEY */ WHERE process_key IN (?)", store.Ints(keys)) {
		var key int64
		var row current
		r.Scan(&key, &row.turn, &row.file)
		rows[key] = row
	}
	for _, name := range names {
		key, turn, ours := name.Turn()
		row, exists := rows[key]
		if ours && (!exists || turn <= row.turn && string(name) != row.file) {
			stale = append(stale, name)
		}
	}
	return stale
}
