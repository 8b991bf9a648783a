package testkit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	_ "github.com/mattn/go-sqlite3" // the driver that connect names

	"github.com/bose-workflow/bose/internal/config"
)

// Drivers names the kinds of database on which EachDB runs a test.
func Drivers() []string { return []string{config.SQLite, config.MySQL, config.Postgres} }

// NewDB makes an empty database for a driver. Creating the tables is left to the caller.
func NewDB(t testing.TB, driver string) config.DB {
	t.Helper()
	switch driver {
	case config.SQLite:
		return SQLite(t)
	case config.MySQL:
		return MySQL(t)
	case config.Postgres:
		return Postgres(t)
	}
	t.Fatalf("the test kit has no driver %q, only %q", driver, Drivers())
	return config.DB{}
}

// SQLite names a file that does not exist yet, in a folder of the test's own.
func SQLite(t testing.TB) config.DB {
	t.Helper()
	return config.DB{Driver: config.SQLite, Path: filepath.Join(t.TempDir(), "bose.db")}
}

// EachDB runs test as a subtest for each driver, with a new database.
func EachDB(t *testing.T, test func(t *testing.T, db config.DB)) {
	t.Helper()
	for _, driver := range Drivers() {
		t.Run(driver, func(t *testing.T) { test(t, NewDB(t, driver)) })
	}
}

// EachServer is EachDBInParallel for the databases that are servers.
func EachServer(t *testing.T, test func(t *testing.T, db config.DB)) {
	t.Helper()
	eachInParallel(t, Drivers()[1:], test)
}

// EachDBInParallel is EachDB, with the subtests beside each other and the package's other tests.
func EachDBInParallel(t *testing.T, test func(t *testing.T, db config.DB)) {
	t.Helper()
	eachInParallel(t, Drivers(), test)
}

func eachInParallel(t *testing.T, drivers []string, test func(t *testing.T, db config.DB)) {
	t.Parallel()
	for _, driver := range drivers {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			test(t, NewDB(t, driver))
		})
	}
}

// Connect reaches a database as an application would, until the test ends.
// One call may hold several statements.
func Connect(t testing.TB, db config.DB) *sql.DB {
	t.Helper()
	pool, err := connect(db)
	Check(t, err)
	t.Cleanup(func() { pool.Close() })
	return pool
}

func connect(db config.DB) (*sql.DB, error) {
	switch db.Driver {
	case config.SQLite:
		return sql.Open("sqlite3", db.Path+"?_busy_timeout=60000")
	case config.MySQL:
		return connectMySQL(db)
	case config.Postgres:
		return connectPostgres(db)
	}
	return nil, fmt.Errorf("the test kit has no driver %q, only %q", db.Driver, Drivers())
}

// visit connects to a database for one piece of work, whose context ends when patience runs out.
func visit(db config.DB, work func(context.Context, *sql.DB) error) error {
	pool, err := connect(db)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	return errors.Join(work(ctx, pool), pool.Close())
}

func execOnce(db config.DB, statements string) error {
	return visit(db, func(ctx context.Context, pool *sql.DB) error { return ErrorOf(pool.ExecContext(ctx, statements)) })
}

// Rows runs a statement, and gives its rows as text. NULL is "".
func Rows(pool *sql.DB, statement string, args ...any) ([][]string, error) {
	rows, err := pool.Query(statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var table [][]string
	for rows.Next() {
		targets, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range targets {
			targets[i] = new(sql.NullString)
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i, target := range targets {
			texts[i] = target.(*sql.NullString).String
		}
		table = append(table, texts)
	}
	return table, rows.Err()
}
