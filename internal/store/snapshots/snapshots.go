// Package snapshots keeps track of the snapshot files of snapshot_mode = file: where they are,
// which are stale, and how they move back into their rows. Package snapfile has the files themselves.
package snapshots

import (
	"context"
	"os"
	"strings"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/snapfile"
)

// Files gives the folder that holds the snapshot files of this host.
func Files(s *store.Store) snapfile.Root { return snapfile.Root(s.Config.Dispatcher.SnapshotDir) }

// Sweep removes the files that crashes, forced cancels and backups have left over.
func Sweep(ctx context.Context, s *store.Store) error {
	state, err := store.Fetch(ctx, s, func(q *store.Query) State { return readState(q, "") })
	if err != nil || state.Folder == "" || !Files(s).Has(state.Folder) {
		return err
	}
	return Files(s).Walk(state.Folder, func(names []snapfile.Name) error {
		stale, err := store.Fetch(ctx, s, func(q *store.Query) []snapfile.Name { return staleFiles(q, names) })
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

// A State says where a store's snapshot files are. It is the row "snapshots" of
// bose_meta: "open FOLDER HOST", "closed FOLDER HOST", or empty when there are none.
type State struct {
	Open   bool // commits may name new files
	Folder string
	host   string // only shown to people: a host is known by whether it sees the folder
}

func readState(q *store.Query, lock string) State {
	var value string
	q.First("SELECT value FROM bose_meta WHERE name = 'snapshots'" + lock).Scan(&value)
	parts := strings.SplitN(value, " ", 3)
	if len(parts) == 3 {
		return State{Open: parts[0] == "open", Folder: parts[1], host: parts[2]}
	}
	return State{}
}

// LockState reads the state, and keeps others from changing it.
func LockState(t *store.Tx) State { return readState(t.Query, " FOR UPDATE") }

// SetState stores the state.
func SetState(t *store.Tx, state State) {
	value := ""
	switch {
	case state.Open:
		value = "open " + state.Folder + " " + state.host
	case state.Folder != "":
		value = "closed " + state.Folder + " " + state.host
	}
	t.Exec("INSERT INTO bose_meta (name, value) VALUES ('snapshots', ?)"+t.OrUpdate("name", "value"), value)
}

// HostName is the name under which this host appears in the store.
func HostName() string {
	host, _ := os.Hostname() // the empty name will do
	return strings.ToValidUTF8(host, "?")
}

const anyInFile = "SELECT 1 FROM bose_process WHERE snapshot_file IS NOT NULL LIMIT 1"

// AdoptMode makes the store follow this dispatcher's snapshot_mode, or refuses
// a dispatcher that could not read every snapshot. It gives the folder for new files, if any.
func AdoptMode(ctx context.Context, s *store.Store) (folder string, err error) {
	wantFiles := s.Config.Dispatcher.SnapshotMode == config.SnapshotsInFiles
	if s.Sharded() {
		if wantFiles {
			err = store.Refuse(store.NotApplicable, "", "a store on Vitess keeps its snapshots in its shards: set snapshot_mode = db in %s", s.Config.File())
		}
		return "", err
	}
	state, err := store.Fetch(ctx, s, func(q *store.Query) State { return readState(q, "") })
	if err != nil || !wantFiles && state.Folder == "" {
		return "", err
	}
	var fresh string
	err = s.Write(ctx, func(t *store.Tx) {
		state = LockState(t)
		if state.Folder != "" && !Files(s).Has(state.Folder) {
			checkUnused(t, state)
			state = State{}
		}
		if wantFiles {
			checkOneHost(t)
		}
		if wantFiles && state.Folder == "" && t.Err == nil {
			if fresh == "" {
				fresh, err = Files(s).NewFolder()
				if err != nil {
					t.Fail(store.Refuse(store.NotApplicable, "", "cannot make a folder for snapshot files: %v\n  check snapshot_dir in %s", err, s.Config.File()))
				}
			}
			state.Folder = fresh
		}
		state.Open, state.host = wantFiles, HostName()
		SetState(t, state)
	})
	if err != nil || wantFiles || state.Folder == "" {
		return state.Folder, err
	}
	return "", leaveFileMode(ctx, s, state.Folder)
}

// checkUnused refuses to go on without a folder that is still needed.
func checkUnused(t *store.Tx, state State) {
	if t.Exists(anyInFile) || state.Open && t.Exists("SELECT 1 FROM bose_dispatcher WHERE lease_until > ?", t.Clock().Real()) {
		t.Fail(store.Refuse(store.NotApplicable, state.host, "the store %s keeps its snapshots in files on the host %s, and there is no %s here: snapshot_mode = file allows one host"+
			"\n  for more hosts:    set snapshot_mode = db on %[2]s, and restart its dispatcher"+
			"\n  to move the host:  stop it, and copy that folder here", t.Store.Config.DB, state.host, Files(t.Store).Path(state.Folder)))
	}
}

func checkOneHost(t *store.Tx) {
	var other string
	if t.First("SELECT host FROM bose_dispatcher WHERE lease_until > ? AND host <> ?", t.Clock().Real(), HostName()).Scan(&other) {
		t.Fail(store.Refuse(store.NotApplicable, other, "snapshot_mode = file allows one host, and a dispatcher on %s serves the store %s: stop it, or set snapshot_mode = db in %s",
			other, t.Store.Config.DB, t.Store.Config.File()))
	}
}

// leaveFileMode moves the files into their rows and gives up the folder, after which any host may serve.
func leaveFileMode(ctx context.Context, s *store.Store, folder string) error {
	if _, err := Absorb(ctx, s); err != nil {
		return err
	}
	if err := Sweep(ctx, s); err != nil {
		return err
	}
	var left bool
	err := s.Write(ctx, func(t *store.Tx) {
		state := LockState(t)
		left = !state.Open && state.Folder == folder && !t.Exists(anyInFile)
		if left {
			SetState(t, State{})
		}
	})
	if err == nil && left {
		Files(s).Drop(folder)
	}
	return err
}

// absorbBytes bounds the snapshots that one commit moves into their rows.
const absorbBytes = 32 << 20

// Absorb copies each snapshot file into its row, a few in each commit.
// A row whose file cannot be read, or is too large for it, is left as it is and reported.
func Absorb(ctx context.Context, s *store.Store) (skipped []snapfile.Name, err error) {
	for after := int64(0); ; {
		var keys []int64
		var names []snapfile.Name
		err := s.Read(ctx, func(q *store.Query) {
			keys, names = nil, nil
			var total int64
			for r := range q.Rows("SELECT process_key, snapshot_file, snapshot_size FROM bose_process /*+ BY KEY */"+
				" WHERE process_key > ? AND snapshot_file IS NOT NULL ORDER BY process_key LIMIT 500", after) {
				var key, size int64
				var name string
				r.Scan(&key, &name, &size)
				keys, names = append(keys, key), append(names, snapfile.Name(name))
				total += size
				if total > absorbBytes {
					break
				}
			}
		})
		if err != nil || len(keys) == 0 {
			return skipped, err
		}
		var unread []snapfile.Name
		err = s.Write(ctx, func(t *store.Tx) {
			unread = nil
			for i, name := range names {
				data, err := Files(s).Read(name)
				if err != nil || len(data) == 0 || len(data) > s.MaxValue {
					unread = append(unread, name)
				} else {
					t.Exec("UPDATE bose_process SET snapshot = ?, snapshot_file = NULL WHERE process_key = ? AND snapshot_file = ?", data, keys[i], string(name))
				}
			}
		})
		if err != nil {
			return skipped, err
		}
		skipped, after = append(skipped, unread...), keys[len(keys)-1]
	}
}
