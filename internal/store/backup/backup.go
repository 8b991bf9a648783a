// Package backup copies an SQLite store into one file while others write to it.
package backup

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/store/snapfile"
	"github.com/bose-workflow/bose/internal/store/snapshots"
)

// A Result describes a finished copy.
type Result struct {
	Processes int
	Bytes     int64
	// Missing are the snapshot files that the store names, and that could not be read.
	Missing []string
}

// Write writes a copy of an SQLite store as it was at one moment, while others
// write to it. The copy is one file: it holds the snapshot files in its rows.
// It appears at path, in place of any file there, only once it is whole.
func Write(ctx context.Context, s *store.Store, path string) (Result, error) {
	stage, err := newStage(filepath.Dir(path))
	if err != nil {
		return Result{}, err
	}
	defer stage.remove()
	staged := filepath.Join(stage.dir, "store.db")
	backup, err := copyTo(ctx, s, staged)
	if err != nil {
		return Result{}, err
	}
	info, err := os.Stat(staged)
	if err != nil {
		return Result{}, err
	}
	backup.Bytes = info.Size()
	if err := snapfile.Sync(staged); err != nil {
		return Result{}, err
	}
	if err := os.Rename(staged, path); err != nil {
		return Result{}, err
	}
	_ = snapshots.Sweep(ctx, s) // the files that were held back; a purge removes them too
	return backup, snapfile.Sync(filepath.Dir(path))
}

func copyTo(ctx context.Context, s *store.Store, path string) (backup Result, err error) {
	release, err := snapshots.Files(s).Hold(ctx)
	if err != nil {
		return backup, err
	}
	defer release()
	if err := vacuumInto(ctx, s, path); err != nil {
		return backup, err
	}
	settings := *s.Config
	settings.DB = config.DB{Driver: config.SQLite, Path: path}
	twin, err := store.Open(ctx, &settings, store.Options{})
	if err != nil {
		return backup, err
	}
	defer func() { err = errors.Join(err, twin.Close()) }()
	missing, err := snapshots.Absorb(ctx, twin)
	if err != nil {
		return backup, err
	}
	for _, name := range missing {
		backup.Missing = append(backup.Missing, snapshots.Files(s).Path(string(name)))
	}
	err = twin.Write(ctx, func(t *store.Tx) {
		// The copy is a store of its own, that no dispatcher serves. Its claims are freed, as nobody died under them.
		t.Exec("UPDATE bose_process SET owner = 0 WHERE owner <> 0")
		t.Exec("DELETE FROM bose_dispatcher")
		t.Exec("UPDATE bose_meta SET value = ? WHERE name = 'store_id'", rand.Text())
		t.Exec("DELETE FROM bose_meta WHERE name = 'test'") // nor is it the store of a test
		// A snapshot that is lost must not pass for that of a process which has not started.
		t.Exec("UPDATE bose_process SET snapshot = x'00', snapshot_file = NULL WHERE snapshot_file IS NOT NULL")
		snapshots.SetState(t, snapshots.State{})
		backup.Processes = t.Count("bose_process")
	})
	if err != nil {
		return backup, err
	}
	// Closing would do the same, but hides a full disk.
	return backup, twin.Read(ctx, func(q *store.Query) { q.Exec("PRAGMA wal_checkpoint(TRUNCATE)") })
}

// vacuumInto needs a connection of its own: those for reading may write no file,
// and the one for writing must stay free.
func vacuumInto(ctx context.Context, s *store.Store, path string) error {
	if err := dialect.CreatePrivate(path); err != nil {
		return err
	}
	source, err := sql.Open("sqlite3", (&url.URL{Scheme: "file", Path: s.Config.DB.Path}).String()+"?mode=ro&_busy_timeout=60000")
	if err != nil {
		return err
	}
	_, err = source.ExecContext(ctx, "VACUUM INTO ?", path)
	if err != nil {
		err = fmt.Errorf("cannot copy %s: %w", s.Config.DB, err)
	}
	return errors.Join(err, source.Close())
}
