package store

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
	"github.com/bose-workflow/bose/internal/store/snapfile"
)

// A Backup describes a finished copy.
type Backup struct {
	Processes int
	Bytes     int64
	// Missing are the snapshot files that the store names, and that could not be read.
	Missing []string
}

// Backup writes a copy of an SQLite store as it was at one moment, while others
// write to it. The copy is one file: it holds the snapshot files in its rows.
// It appears at path, in place of any file there, only once it is whole.
func (s *Store) Backup(ctx context.Context, path string) (Backup, error) {
	stage, err := newStage(filepath.Dir(path))
	if err != nil {
		return Backup{}, err
	}
	defer stage.remove()
	staged := filepath.Join(stage.dir, "store.db")
	backup, err := s.copyTo(ctx, staged)
	if err != nil {
		return Backup{}, err
	}
	info, err := os.Stat(staged)
	if err != nil {
		return Backup{}, err
	}
	backup.Bytes = info.Size()
	if err := snapfile.Sync(staged); err != nil {
		return Backup{}, err
	}
	if err := os.Rename(staged, path); err != nil {
		return Backup{}, err
	}
	_ = s.sweepSnapshots(ctx) // the files that were held back; a purge removes them too
	return backup, snapfile.Sync(filepath.Dir(path))
}

func (s *Store) copyTo(ctx context.Context, path string) (backup Backup, err error) {
	release, err := s.files().Hold(ctx)
	if err != nil {
		return backup, err
	}
	defer release()
	if err := s.vacuumInto(ctx, path); err != nil {
		return backup, err
	}
	settings := *s.cfg
	settings.DB = config.DB{Driver: config.SQLite, Path: path}
	twin, err := Open(ctx, &settings, Options{})
	if err != nil {
		return backup, err
	}
	defer func() { err = errors.Join(err, twin.Close()) }()
	missing, err := twin.absorbSnapshotFiles(ctx)
	if err != nil {
		return backup, err
	}
	for _, name := range missing {
		backup.Missing = append(backup.Missing, s.files().Path(string(name)))
	}
	err = twin.write(ctx, func(t *tx) {
		// The copy is a store of its own, that no dispatcher serves. Its claims are freed, as nobody died under them.
		t.exec("UPDATE bose_process SET owner = 0 WHERE owner <> 0")
		t.exec("DELETE FROM bose_dispatcher")
		t.exec("UPDATE bose_meta SET value = ? WHERE name = 'store_id'", rand.Text())
		// A snapshot that is lost must not pass for that of a process which has not started.
		t.exec("UPDATE bose_process SET snapshot = x'00', snapshot_file = NULL WHERE snapshot_file IS NOT NULL")
		t.setFileState(fileState{})
		backup.Processes = t.count("bose_process")
	})
	if err != nil {
		return backup, err
	}
	// Closing would do the same, but hides a full disk.
	_, err = twin.pools.write.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	return backup, err
}

// vacuumInto needs a connection of its own: those for reading may write no file,
// and the one for writing must stay free.
func (s *Store) vacuumInto(ctx context.Context, path string) error {
	if err := createPrivate(path); err != nil {
		return err
	}
	source, err := sql.Open("sqlite3", (&url.URL{Scheme: "file", Path: s.cfg.DB.Path}).String()+"?mode=ro&_busy_timeout=60000")
	if err != nil {
		return err
	}
	if _, err = source.ExecContext(ctx, "VACUUM INTO ?", path); err != nil {
		err = fmt.Errorf("cannot copy %s: %w", s.cfg.DB, err)
	}
	return errors.Join(err, source.Close())
}
