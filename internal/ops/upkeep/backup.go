package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/backup"
	schema "github.com/bose-workflow/bose/sql"
)

// A Backup is a finished copy of the store.
type Backup struct {
	Path      string   `json:"path"`
	Processes int      `json:"processes"`
	Bytes     int64    `json:"bytes"`
	Missing   []string `json:"missing,omitempty"` // snapshot files that could not be read, and that the copy lacks
}

// BackUp copies a live SQLite store, with its snapshot files, into one new file.
// It replaces an earlier one only if told to.
func BackUp(ctx context.Context, settings *config.Config, path string, replace bool) (Backup, error) {
	db := settings.DB
	switch db.Driver {
	case config.Postgres:
		return Backup{}, fmt.Errorf("%s is a PostgreSQL store, which PostgreSQL's own tools back up\n  for example:  pg_dump --format=custom --file=bose.dump %s", db, db.Database)
	case config.MySQL:
		return Backup{}, fmt.Errorf("%s is a MySQL store, which MySQL's own tools back up\n  for example:  mysqldump --single-transaction --hex-blob %s"+
			"\n  on Vitess:    vtctldclient BackupShard, for each shard while nothing writes to the store", db, db.Database)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return Backup{}, err
	}
	// Opening would make an empty store, and a copy of that could then replace a good backup.
	if _, err := os.Stat(db.Path); err != nil {
		return Backup{}, fmt.Errorf("there is no store to back up: %w\n  check --db, BOSE_DB, or [db] in %s", err, settings.File())
	}
	if err := checkBackupTarget(db.Path, path, replace); err != nil {
		return Backup{}, fmt.Errorf("cannot back up to %s: %w", path, err)
	}
	o, err := ops.Open(ctx, settings, ops.Options{})
	if err != nil {
		return Backup{}, err
	}
	defer o.Close()
	made, err := backup.Write(ctx, o.Store, path)
	if err != nil {
		return Backup{}, fmt.Errorf("cannot back up to %s: %w", path, err)
	}
	return Backup{Path: path, Processes: made.Processes, Bytes: made.Bytes, Missing: made.Missing}, nil
}

func checkBackupTarget(store, path string, replace bool) error {
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("its folder cannot be used: %w", err)
	}
	target := filepath.Join(dir, filepath.Base(path))
	resolved, err := filepath.EvalSymlinks(store)
	if err != nil {
		return err
	}
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		if target == resolved+suffix || path == store+suffix {
			return errors.New("that is the store itself: name another file")
		}
	}
	if _, err := os.Lstat(target + "-wal"); err == nil { // SQLite would apply it to the new file
		return fmt.Errorf("a store there is in use, as %s-wal shows: name another file", filepath.Base(target))
	}
	switch info, err := os.Lstat(target); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it exists, and is no plain file: name a new file")
	case !replace:
		return errors.New("it exists: name a new file, or add --force")
	}
	return nil
}

// Init makes the store that the settings name, or brings it up to date.
func Init(ctx context.Context, settings *config.Config) error { return store.Init(ctx, settings) }

// VSchema gives what a keyspace of Vitess must be told before Init.
func VSchema() string { return schema.VSchema() }
