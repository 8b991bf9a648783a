// Package testdb gives tests real, empty databases.
//
// It starts servers in temporary folders, listening on a private socket and on
// loopback only. They and their files go when the test binary ends, however it
// ends, so a package needs no TestMain. Commits survive a killed server, but
// are not synced to the disk unless Options.Durable asks for it.
//
// BOSE_TEST_SERVER picks the kind of server: mariadb (the default), mysql
// (the mysqld that BOSE_TEST_MYSQLD names) or galera (three MariaDB nodes).
// Without the server's programs a test is skipped, or fails if CI is true.
// Creating the tables is left to the caller.
package testdb

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/bose-workflow/bose/internal/config"
)

// Each runs test as two subtests, "sqlite" and "mysql", each with a new database.
func Each(t *testing.T, test func(t *testing.T, db config.DB)) {
	t.Helper()
	t.Run(config.SQLite, func(t *testing.T) { test(t, SQLite(t)) })
	t.Run(config.MySQL, func(t *testing.T) { test(t, MySQL(t)) })
}

// SQLite names a file that does not exist yet, in a folder of the test's own.
func SQLite(t testing.TB) config.DB {
	t.Helper()
	return config.DB{Driver: config.SQLite, Path: filepath.Join(t.TempDir(), "bose.db")}
}

var shared = sync.OnceValues(func() (*Server, error) { return start(Options{}) })

// MySQL makes an empty database on the server that the test binary's tests
// share. A test that disturbs the server needs a Private one.
func MySQL(t testing.TB) config.DB {
	t.Helper()
	server, err := shared()
	require(t, err)
	return server.Database(t)
}

// Private starts a server, or a cluster, for this test alone.
func Private(t testing.TB, options Options) *Server {
	t.Helper()
	server, err := start(options)
	require(t, err)
	t.Cleanup(server.close)
	return server
}

// Open connects to a MySQL database until the test ends. One call may hold
// several statements.
func Open(t testing.TB, db config.DB) *sql.DB {
	t.Helper()
	pool, err := open(db)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pool.Close() })
	return pool
}

func open(db config.DB) (*sql.DB, error) {
	settings, err := db.MySQL()
	if err != nil {
		return nil, err
	}
	settings.MultiStatements = true
	connector, err := mysql.NewConnector(settings)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Missing ends a test that needs something which this machine lacks. It skips
// the test and says so, unless CI is true: there nothing may go untested.
func Missing(t testing.TB, what string) {
	t.Helper()
	if ci, _ := strconv.ParseBool(os.Getenv("CI")); ci {
		t.Fatalf("%s; with CI=true that is a failure", what)
	}
	fmt.Fprintf(os.Stderr, "SKIPPED %s: %s\n", t.Name(), what)
	t.Skip(what)
}

var errNotInstalled = errors.New("not installed")

func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) {
		Missing(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
}
