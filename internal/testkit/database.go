package testkit

import (
	"database/sql"
	"slices"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
)

// A driver is one kind of database. Each has a file of its own.
type driver struct {
	name    string                           // as in config.DB.Driver
	create  func(testing.TB) config.DB       // makes an empty database
	connect func(config.DB) (*sql.DB, error) // one call on the pool may hold several statements
}

var drivers = []driver{sqliteDriver, mysqlDriver, postgresDriver}

// Drivers names the kinds of database on which EachDB runs a test.
func Drivers() (names []string) {
	for _, d := range drivers {
		names = append(names, d.name)
	}
	return names
}

func driverOf(t testing.TB, name string) driver {
	t.Helper()
	i := slices.Index(Drivers(), name)
	if i < 0 {
		t.Fatalf("the test kit has no driver %q, only %q", name, Drivers())
	}
	return drivers[i]
}

// NewDB makes an empty database for a driver. Creating the tables is left to the caller.
func NewDB(t testing.TB, driver string) config.DB {
	t.Helper()
	return driverOf(t, driver).create(t)
}

// EachDB runs test as a subtest for each driver, with a new database.
func EachDB(t *testing.T, test func(t *testing.T, db config.DB)) {
	t.Helper()
	for _, d := range drivers {
		t.Run(d.name, func(t *testing.T) { test(t, d.create(t)) })
	}
}

// EachServer is EachDBInParallel for the databases that are servers.
func EachServer(t *testing.T, test func(t *testing.T, db config.DB)) {
	t.Helper()
	t.Parallel()
	eachInParallel(t, drivers[1:], test)
}

// EachDBInParallel is EachDB, with the subtests beside each other and the package's other tests.
func EachDBInParallel(t *testing.T, test func(t *testing.T, db config.DB)) {
	t.Helper()
	t.Parallel()
	eachInParallel(t, drivers, test)
}

func eachInParallel(t *testing.T, drivers []driver, test func(t *testing.T, db config.DB)) {
	for _, d := range drivers {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			test(t, d.create(t))
		})
	}
}

// Connect reaches a database as an application would, until the test ends.
// One call may hold several statements.
func Connect(t testing.TB, db config.DB) *sql.DB {
	t.Helper()
	pool, err := driverOf(t, db.Driver).connect(db)
	Check(t, err)
	t.Cleanup(func() { pool.Close() })
	return pool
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
