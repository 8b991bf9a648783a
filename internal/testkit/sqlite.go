package testkit

import (
	"database/sql"
	"path/filepath"
	"testing"

	_ "github.com/mattn/go-sqlite3" // the driver that connect names

	"github.com/bose-workflow/bose/internal/config"
)

var sqliteDriver = driver{
	name:    config.SQLite,
	create:  SQLite,
	connect: func(db config.DB) (*sql.DB, error) { return sql.Open("sqlite3", db.Path+"?_busy_timeout=60000") },
}

// SQLite names a file that does not exist yet, in a folder of the test's own.
func SQLite(t testing.TB) config.DB {
	t.Helper()
	return config.DB{Driver: config.SQLite, Path: filepath.Join(t.TempDir(), "bose.db")}
}
