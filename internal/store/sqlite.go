package store

import (
	"cmp"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
)

// sqliteMaxValue is below SQLITE_MAX_LENGTH, which bounds a whole row.
const sqliteMaxValue = 900_000_000

var sqliteDialect = dialect{
	name:     config.SQLite,
	connect:  connectSQLite,
	scripts:  sqliteScripts,
	classify: classifySQLite,
	begin:    "BEGIN IMMEDIATE",
}

// sqliteScripts gives scripts little time, since nobody else can write during it.
func sqliteScripts(cfg *config.Config, _ pools) scripts {
	return scripts{database: scriptsql.SQLite(ownTables(config.SQLite)), lanes: newLanes(1, 0), limit: cmp.Or(cfg.Limits.Transaction, time.Second)}
}

// A sqliteFile is this program's connections to one file. Its stores share them:
// SQLite takes one writer at a time, and waiting for a connection is much quicker
// than polling for the file's lock.
type sqliteFile struct {
	read, write *sql.DB
	gate        *gate
	users       int
}

var sqliteFiles = struct {
	sync.Mutex
	open map[string]*sqliteFile
}{open: map[string]*sqliteFile{}}

func connectSQLite(cfg *config.Config) (pools, error) {
	path := cfg.DB.Path
	sqliteFiles.Lock()
	defer sqliteFiles.Unlock()
	file := sqliteFiles.open[path]
	if file == nil {
		var err error
		if file, err = openSQLite(path, virtualClock(cfg.DB) != nil); err != nil {
			return pools{}, err
		}
		sqliteFiles.open[path] = file
	}
	file.users++
	return pools{read: file.read, write: file.write, gate: file.gate, close: func() error {
		sqliteFiles.Lock()
		defer sqliteFiles.Unlock()
		if file.users--; file.users > 0 {
			return nil
		}
		delete(sqliteFiles.open, path)
		return errors.Join(file.read.Close(), file.write.Close())
	}}, nil
}

// openSQLite opens a file. That of a test is thrown away, so its commits do not wait for the disk.
func openSQLite(path string, ofTest bool) (*sqliteFile, error) {
	synchronous := "FULL"
	if ofTest {
		synchronous = "OFF"
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	// SQLite's own wait for a lock sleeps up to 100 ms at a time, so it is turned
	// off in favour of the store's retries.
	name := (&url.URL{Scheme: "file", Path: path}).String() +
		"?mode=rw&_synchronous=" + synchronous + "&_busy_timeout=0&_mutex=no&_stmt_cache_size=128&_cache_size=-16384"
	write, err := sql.Open("sqlite3", name+"&_journal_mode=WAL&_foreign_keys=1")
	if err != nil {
		return nil, err
	}
	read, err := sql.Open("sqlite3", name+"&_query_only=1")
	if err != nil {
		return nil, errors.Join(err, write.Close())
	}
	write.SetMaxOpenConns(1)
	read.SetMaxOpenConns(8)
	read.SetMaxIdleConns(8)
	return &sqliteFile{read: read, write: write, gate: newGate()}, nil
}

// createPrivate makes a missing file for its owner alone: whoever can write to a
// store can run commands. It must not open a file that exists, since closing that
// would drop this program's locks on it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func classifySQLite(err error) fault {
	var e sqlite3.Error
	if !errors.As(err, &e) {
		return unavailable
	}
	switch e.Code {
	case sqlite3.ErrBusy, sqlite3.ErrLocked, sqlite3.ErrProtocol:
		return contended
	case sqlite3.ErrTooBig, sqlite3.ErrConstraint, sqlite3.ErrMismatch:
		return rejected
	case sqlite3.ErrError, sqlite3.ErrRange, sqlite3.ErrAuth:
		return malformed
	}
	return unavailable
}
