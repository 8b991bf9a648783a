package turns

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/snapfile"
	"github.com/bose-workflow/bose/internal/store/snapshots"
)

// writeSnapshotFiles makes the files that the commits will name, in snapshot_mode = file. Parts always go in the database.
func (n *Session) writeSnapshotFiles(ctx context.Context, commits []*Commit) error {
	if n.folder == "" {
		return nil
	}
	files := map[snapfile.Name][]byte{}
	for _, c := range commits {
		c.file = ""
		if c.Outcome.Snapshot != nil && c.Outcome.Parts == nil && !c.Outcome.Status.Ended() {
			c.file = snapfile.NewName(n.folder, int64(c.key()), c.Claim.Process.Turn+1)
			files[c.file] = c.Outcome.Snapshot
		}
	}
	return n.store.Retry(ctx, func() error {
		err := snapshots.Files(n.store).Write(files)
		if err != nil {
			snapshots.Files(n.store).Discard(slices.Collect(maps.Keys(files)))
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
func (n *Session) chooseSnapshotFiles(t *store.Tx, commits []*Commit) {
	if !slices.ContainsFunc(commits, func(c *Commit) bool { return c.file != "" }) {
		return
	}
	state := snapshots.LockState(t)
	for _, c := range commits {
		c.inFile = c.file != "" && state.Open && state.Folder == n.folder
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
	snapshots.Files(n.store).Discard(names)
}
