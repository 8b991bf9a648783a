package dialect

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mattn/go-sqlite3"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
	schema "github.com/bose-workflow/bose/sql"
)

// sqliteMaxValue is below SQLITE_MAX_LENGTH, which bounds a whole row.
const sqliteMaxValue = 900_000_000

var sqliteDialect = Dialect{
	Name:       config.SQLite,
	Tables:     schema.Tables,
	OneWriter:  true,
	Connect:    connectSQLite,
	Unfit:      func(context.Context, *sql.Conn) (string, error) { return "", nil },
	MaxValue:   func(context.Context, *sql.Conn) (int, error) { return sqliteMaxValue, nil },
	Classify:   classifySQLite,
	Cause:      func(error) Cause { return Other },
	Rewrite:    remembered(rewriteForSQLite),
	List:       listForSQLite,
	Bytes:      func(text string) any { return text },
	Batch:      batchInFewSizes,
	Rows:       rowsForSQLite,
	LastKey:    "SELECT last_insert_rowid()",
	onConflict: onConflict,
	newValue:   excluded,
	Counter:    sqliteCounter,
	ListTables: `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name`,
	FindTable:  "SELECT 1 FROM sqlite_schema WHERE name = ?",
}

func rewriteForSQLite(statement string) string {
	statement = hints{beforeIndex: "INDEXED BY ", byKey: "NOT INDEXED", noIndex: "+"}.rewrite(strings.TrimSuffix(statement, " FOR UPDATE"))
	// SQLite plans with the value of a bare ? in these places, and so compiles the statement again each time it runs.
	if strings.HasPrefix(statement, "SELECT ") && strings.Contains(statement, " ORDER BY ") {
		statement = strings.ReplaceAll(statement, " = ?", " = IFNULL(?, NULL)")
	}
	return strings.ReplaceAll(statement, "LIMIT ?", "LIMIT ? + 0")
}

// listForSQLite passes the list as one argument, so that one prepared statement serves lists of every length.
func listForSQLite(l List) (string, []any) {
	const each = "IN (SELECT value FROM json_each(?))"
	if only, is := l.only(); is { // reading a list takes as long as the rest of a small statement
		return "IN (IFNULL(?, NULL))", []any{only}
	}
	if len(l.Texts) == 0 {
		return each, []any{"[" + l.digits() + "]"}
	}
	array, _ := json.Marshal(l.Texts) // strings always marshal
	return each, []any{string(array)}
}

// batchInFewSizes uses few sizes, so that the prepared statements stay cached.
func batchInFewSizes(width int, args []any, _ int) int {
	for _, size := range [...]int{32, 8, 2} {
		if len(args)/width >= size {
			return size
		}
	}
	return 1
}

// A sqliteFile is this program's connections to one file. Its stores share them:
// SQLite takes one writer at a time, and waiting for a connection is much quicker
// than polling for the file's lock.
type sqliteFile struct {
	read, write *sql.DB
	users       int
}

var sqliteFiles = struct {
	sync.Mutex
	open map[string]*sqliteFile
}{open: map[string]*sqliteFile{}}

func connectSQLite(cfg *config.Config, throwaway bool) (Pools, error) {
	path := cfg.DB.Path
	sqliteFiles.Lock()
	defer sqliteFiles.Unlock()
	file := sqliteFiles.open[path]
	if file == nil {
		var err error
		file, err = openSQLite(path, throwaway)
		if err != nil {
			return Pools{}, err
		}
		sqliteFiles.open[path] = file
	}
	file.users++
	release := func() error {
		sqliteFiles.Lock()
		defer sqliteFiles.Unlock()
		file.users--
		if file.users > 0 {
			return nil
		}
		delete(sqliteFiles.open, path)
		return errors.Join(file.read.Close(), file.write.Close())
	}
	return Pools{Read: file.read, Write: file.write, Scripts: scriptsql.SQLite(namesOf(schema.Tables)), Begin: "BEGIN IMMEDIATE", Close: release}, nil
}

// sqliteWriter is the driver of the connection that writes. SQLite keeps the pages that each statement changes,
// so that it can undo that statement alone. In a temporary file, those are as many bytes again as the commit writes.
const sqliteWriter = "bose-sqlite-writer"

func init() {
	sql.Register(sqliteWriter, &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error {
		_, err := conn.Exec("PRAGMA temp_store = MEMORY", nil)
		return err
	}})
}

func openSQLite(path string, throwaway bool) (*sqliteFile, error) {
	synchronous := "FULL"
	if throwaway {
		synchronous = "OFF"
	}
	if err := CreatePrivate(path); err != nil {
		return nil, err
	}
	// SQLite's own wait for a lock sleeps up to 100 ms at a time, so it is turned
	// off in favour of the store's retries.
	name := (&url.URL{Scheme: "file", Path: path}).String() +
		"?mode=rw&_synchronous=" + synchronous + "&_busy_timeout=0&_mutex=no&_stmt_cache_size=256&_cache_size=-16384"
	write, err := sql.Open(sqliteWriter, name+"&_journal_mode=WAL&_foreign_keys=1")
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
	return &sqliteFile{read: read, write: write}, nil
}

// CreatePrivate makes a missing file for its owner alone: whoever can write to a
// store can run commands. It must not open a file that exists, since closing that
// would drop this program's locks on it.
func CreatePrivate(path string) error {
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

func classifySQLite(err error) Fault {
	var e sqlite3.Error
	if !errors.As(err, &e) {
		return Unavailable
	}
	switch e.Code {
	case sqlite3.ErrBusy, sqlite3.ErrLocked, sqlite3.ErrProtocol:
		return Contended
	case sqlite3.ErrTooBig, sqlite3.ErrConstraint, sqlite3.ErrMismatch:
		return Rejected
	case sqlite3.ErrError, sqlite3.ErrRange, sqlite3.ErrAuth:
		return Malformed
	}
	return Unavailable
}
