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

// A snapshotFolder takes the snapshot files of commits. It is "" in snapshot_mode = db.
type snapshotFolder string

// write makes the files that the commits will name. Parts always go in the database.
func (f snapshotFolder) write(ctx context.Context, s *store.Store, commits []*Commit) error {
	if f == "" {
		return nil
	}
	files := map[snapfile.Name][]byte{}
	for _, c := range commits {
		c.file = ""
		if c.Outcome.Snapshot != nil && c.Outcome.Parts == nil && !c.Outcome.Status.Ended() {
			c.file = snapfile.NewName(string(f), int64(c.key()), c.Claim.Process.Turn+1)
			files[c.file] = c.Outcome.Snapshot
		}
	}
	return s.Retry(ctx, func() error {
		err := snapshots.Files(s).Write(files)
		if err != nil {
			snapshots.Files(s).Discard(slices.Collect(maps.Keys(files)))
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

// choose says which commits name their files. None does once a
// dispatcher in snapshot_mode = db has begun to move the files into the rows.
func (f snapshotFolder) choose(t *store.Tx, commits []*Commit) {
	if !slices.ContainsFunc(commits, func(c *Commit) bool { return c.file != "" }) {
		return
	}
	state := snapshots.LockState(t)
	for _, c := range commits {
		c.inFile = c.file != "" && state.Open && state.Folder == string(f)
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
func discardSnapshotFiles(s *store.Store, commits []*Commit) {
	var names []snapfile.Name
	for _, c := range commits {
		if c.file != "" && (!c.Landed || !c.inFile) {
			names = append(names, c.file)
		}
		if c.Claim.file != "" && c.Landed && (c.Outcome.Snapshot != nil || c.Outcome.Status.Ended()) {
			names = append(names, c.Claim.file)
		}
	}
	snapshots.Files(s).Discard(names)
}
