package sqlconn

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

func open(t *testing.T, db config.DB) Conn {
	t.Helper()
	connect := func() (Conn, error) {
		if db.Driver == config.SQLite {
			return OpenSQLite(db.Path, 1<<20)
		}
		if db.Driver == config.Postgres {
			connector, err := db.Postgres(nil)
			if err != nil {
				return nil, err
			}
			return OpenPostgres(t.Context(), connector)
		}
		settings, err := db.MySQL()
		if err != nil {
			return nil, err
		}
		return OpenMySQL(t.Context(), settings, false)
	}
	conn, err := connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func run(t *testing.T, conn Conn, query string, params ...driver.Value) (cells []driver.Value, changes int64) {
	t.Helper()
	changes, err := conn.Run(t.Context(), query, params, func(_ []string, row []driver.Value) error {
		cells = append(cells, row...)
		return nil
	})
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return cells, changes
}

func ignoreRows([]string, []driver.Value) error { return nil }

func TestValuesComeBackWithoutLoss(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		conn := open(t, db)
		table := "CREATE TABLE t (i BIGINT, f FLOAT, d DATE, dt DATETIME(6), ts TIMESTAMP NULL, b BOOLEAN, n INT, s TEXT, raw BLOB)"
		if db.Driver == config.Postgres {
			table = strings.NewReplacer("DATETIME", "TIMESTAMP", "BOOLEAN", "SMALLINT", "BLOB", "BYTEA").Replace(table)
		}
		run(t, conn, table)
		want := []driver.Value{int64(9007199254740993), 0.1, "2027-04-01", "2027-04-01 09:00:00.000123", "2027-04-01 09:00:00", int64(2), nil, "", "\x00\xff"}
		run(t, conn, "INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", want...)
		plain, _ := run(t, conn, "SELECT * FROM t")
		bound, _ := run(t, conn, "SELECT * FROM t WHERE b = ?", int64(2))
		if !slices.Equal(plain, want) || !slices.Equal(bound, want) {
			t.Errorf("got %#v\nand %#v", plain, bound)
		}
	})
}

func TestChangesCountsRowsMatched(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		conn := open(t, db)
		for _, step := range []struct {
			query string
			want  int64
		}{
			{"CREATE TABLE t (n INT)", 0},
			{"INSERT INTO t VALUES (1), (2), (3)", 3},
			{"CREATE TABLE u (n INT)", 0},
			{"UPDATE t SET n = n WHERE n < 3", 2},
			{"/* led by a comment */ UPDATE t SET n = n", 3},
			{"DELETE FROM t WHERE n = 9", 0},
			{"SELECT * FROM t WHERE n > 1; ", 2},
		} {
			if _, got := run(t, conn, step.query); got != step.want {
				t.Errorf("%s: got %d, want %d", step.query, got, step.want)
			}
		}
	})
}

func TestParametersMustMatchPlaceholders(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		conn := open(t, db)
		for _, params := range [][]driver.Value{{"a"}, {"a", "b", "c"}} {
			_, err := conn.Run(t.Context(), "SELECT ?, '?', ?", params, ignoreRows)
			if want := parameterCountError(2, len(params)); err == nil || err.Error() != want.Error() {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}

func TestStateSeesTransactions(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		conn := open(t, db)
		for i, query := range []string{"CREATE TABLE t (n INT)", "BEGIN", "INSERT INTO t VALUES (1)", "ROLLBACK"} {
			run(t, conn, query)
			if got, err := conn.State(t.Context()); err != nil || got != (State{InTransaction: i == 1 || i == 2}) {
				t.Errorf("after %s: got %+v, %v", query, got, err)
			}
		}
	})
}

func TestContextInterruptsAQuery(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		query := "SELECT SLEEP(600)"
		if db.Driver == config.SQLite {
			query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
		}
		if db.Driver == config.Postgres {
			query = "SELECT pg_sleep(600)"
		}
		conn := open(t, db)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := conn.Run(ctx, query, nil, ignoreRows); err == nil || ctx.Err() == nil {
			t.Errorf("got %v", err)
		}
	})
}

func TestARefusedResultIsNotReadToItsEnd(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		conn := open(t, db)
		run(t, conn, "CREATE TABLE t (n INT)")
		run(t, conn, "INSERT INTO t VALUES (0)"+strings.Repeat(", (0)", 999))
		enough := errors.New("enough")
		_, err := conn.Run(t.Context(), "SELECT 1 FROM t a, t b, t c, t d", nil, func([]string, []driver.Value) error { return enough })
		if !errors.Is(err, enough) {
			t.Errorf("got %v", err)
		}
	})
}

func TestALostConnectionStaysLost(t *testing.T) {
	db := testkit.MySQL(t)
	conn := open(t, db)
	id, _ := run(t, conn, "SELECT CONNECTION_ID()")
	run(t, conn, "BEGIN")
	run(t, open(t, db), fmt.Sprint("KILL ", id[0]))
	for range 2 {
		if _, err := conn.Run(t.Context(), "COMMIT", nil, ignoreRows); err == nil {
			t.Error("the commit of a lost transaction succeeded")
		}
	}
}

func TestAStoredProcedureGivesAllItsResults(t *testing.T) {
	conn := open(t, testkit.MySQL(t))
	run(t, conn, "CREATE PROCEDURE p() BEGIN SELECT 'a'; SELECT 'b', 'c'; END")
	if got, _ := run(t, conn, "CALL p()"); !slices.Equal(got, []driver.Value{"a", "b", "c"}) {
		t.Errorf("got %v", got)
	}
}

func TestSQLiteRunsSeveralStatements(t *testing.T) {
	conn := open(t, testkit.SQLite(t))
	got, _ := run(t, conn, `CREATE TABLE t ([a;] TEXT UNIQUE);; -- it's; a comment
		CREATE TRIGGER echo AFTER INSERT ON t WHEN new."a;" = ';' BEGIN INSERT INTO t VALUES ('x'); INSERT INTO t VALUES ('y'); END;
		INSERT INTO t VALUES (?); SELECT * FROM t WHERE "a;" <> ?; /* the end */`, ";", "x")
	if !slices.Equal(got, []driver.Value{";", "y"}) {
		t.Errorf("got %v", got)
	}
	if _, err := conn.Run(t.Context(), "INSERT INTO t VALUES ('x'); SELECT 1", nil, ignoreRows); err == nil {
		t.Error("the failure of the first statement was hidden")
	}
}

func TestSQLiteTakesAPathAsItIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?mode=ro#%41.db")
	run(t, open(t, config.DB{Driver: config.SQLite, Path: path}), "CREATE TABLE t (n)")
	if _, err := os.Stat(path); err != nil {
		t.Error(err)
	}
}
