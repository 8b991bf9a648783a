package store

import (
	"context"
	"os"
	"strings"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store/snapfile"
)

// A fileState says where a store's snapshot files are. It is the row "snapshots" of
// bose_meta: "open FOLDER HOST", "closed FOLDER HOST", or empty when there are none.
type fileState struct {
	open   bool // commits may name new files
	folder string
	host   string // only shown to people: a host is known by whether it sees the folder
}

func (q *query) fileState(lock string) fileState {
	var value string
	q.first("SELECT value FROM bose_meta WHERE name = 'snapshots'" + lock).scan(&value)
	if parts := strings.SplitN(value, " ", 3); len(parts) == 3 {
		return fileState{open: parts[0] == "open", folder: parts[1], host: parts[2]}
	}
	return fileState{}
}

func (t *tx) lockFileState() fileState { return t.fileState(t.forUpdate()) }

func (t *tx) setFileState(state fileState) {
	value := ""
	switch {
	case state.open:
		value = "open " + state.folder + " " + state.host
	case state.folder != "":
		value = "closed " + state.folder + " " + state.host
	}
	t.exec("INSERT INTO bose_meta (name, value) VALUES ('snapshots', ?)"+t.orUpdate("name", "value"), value)
}

func hostName() string {
	host, _ := os.Hostname() // the empty name will do
	return strings.ToValidUTF8(host, "?")
}

const anyInFile = "SELECT 1 FROM bose_process WHERE snapshot_file IS NOT NULL LIMIT 1"

// adoptSnapshotMode makes the store follow this dispatcher's snapshot_mode, or refuses
// a dispatcher that could not read every snapshot. It gives the folder for new files, if any.
func (s *Store) adoptSnapshotMode(ctx context.Context) (folder string, err error) {
	wantFiles := s.cfg.Dispatcher.SnapshotMode == config.SnapshotsInFiles
	var state fileState
	if err := s.read(ctx, func(q *query) { state = q.fileState("") }); err != nil || !wantFiles && state.folder == "" {
		return "", err
	}
	var fresh string
	err = s.write(ctx, func(t *tx) {
		state = t.lockFileState()
		if state.folder != "" && !s.files().Has(state.folder) {
			t.checkUnused(state)
			state = fileState{}
		}
		if wantFiles {
			t.checkOneHost()
		}
		if wantFiles && state.folder == "" && t.err == nil {
			if fresh == "" {
				if fresh, err = s.files().NewFolder(); err != nil {
					t.fail(refuse(NotApplicable, "", "cannot make a folder for snapshot files: %v\n  check snapshot_dir in %s", err, s.cfg.File()))
				}
			}
			state.folder = fresh
		}
		state.open, state.host = wantFiles, hostName()
		t.setFileState(state)
	})
	if err != nil || wantFiles || state.folder == "" {
		return state.folder, err
	}
	return "", s.leaveFileMode(ctx, state.folder)
}

// checkUnused refuses to go on without a folder that is still needed.
func (t *tx) checkUnused(state fileState) {
	if t.first(anyInFile).scan(new(int)) || state.open && t.first("SELECT 1 FROM bose_dispatcher WHERE lease_until > ?", t.realNow()).scan(new(int)) {
		t.fail(refuse(NotApplicable, state.host, "the store %s keeps its snapshots in files on the host %s, and there is no %s here: snapshot_mode = file allows one host"+
			"\n  for more hosts:    set snapshot_mode = db on %[2]s, and restart its dispatcher"+
			"\n  to move the host:  stop it, and copy that folder here", t.store.cfg.DB, state.host, t.store.files().Path(state.folder)))
	}
}

func (t *tx) checkOneHost() {
	var other string
	if t.first("SELECT host FROM bose_dispatcher WHERE lease_until > ? AND host <> ?", t.realNow(), hostName()).scan(&other) {
		t.fail(refuse(NotApplicable, other, "snapshot_mode = file allows one host, and a dispatcher on %s serves the store %s: stop it, or set snapshot_mode = db in %s",
			other, t.store.cfg.DB, t.store.cfg.File()))
	}
}

// leaveFileMode moves the files into their rows and gives up the folder, after which any host may serve.
func (s *Store) leaveFileMode(ctx context.Context, folder string) error {
	if _, err := s.absorbSnapshotFiles(ctx); err != nil {
		return err
	}
	if err := s.sweepSnapshots(ctx); err != nil {
		return err
	}
	var left bool
	err := s.write(ctx, func(t *tx) {
		state := t.lockFileState()
		if left = !state.open && state.folder == folder && !t.first(anyInFile).scan(new(int)); left {
			t.setFileState(fileState{})
		}
	})
	if err == nil && left {
		s.files().Drop(folder)
	}
	return err
}

// absorbSnapshotFiles copies each snapshot file into its row, a few in each commit.
// A row whose file cannot be read, or is too large for it, is left as it is and reported.
func (s *Store) absorbSnapshotFiles(ctx context.Context) (skipped []snapfile.Name, err error) {
	for after := int64(0); ; {
		var keys []int64
		var names []snapfile.Name
		err := s.read(ctx, func(q *query) {
			keys, names = nil, nil
			var total int64
			for r := range q.rows("SELECT process_key, snapshot_file, snapshot_size FROM bose_process"+q.byKey()+
				" WHERE process_key > ? AND snapshot_file IS NOT NULL ORDER BY process_key LIMIT 500", after) {
				var key, size int64
				var name string
				r.scan(&key, &name, &size)
				keys, names = append(keys, key), append(names, snapfile.Name(name))
				if total += size; total > claimBytes {
					break
				}
			}
		})
		if err != nil || len(keys) == 0 {
			return skipped, err
		}
		var unread []snapfile.Name
		err = s.write(ctx, func(t *tx) {
			unread = nil
			for i, name := range names {
				if data, err := s.files().Read(name); err != nil || len(data) == 0 || len(data) > s.maxValue {
					unread = append(unread, name)
				} else {
					t.exec("UPDATE bose_process SET snapshot = ?, snapshot_file = NULL WHERE process_key = ? AND snapshot_file = ?", data, keys[i], string(name))
				}
			}
		})
		if err != nil {
			return skipped, err
		}
		skipped, after = append(skipped, unread...), keys[len(keys)-1]
	}
}
