package sqlconn

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/testkit"
)

func TestPostgresTakesParametersAsTheStatementNeedsThem(t *testing.T) {
	conn := open(t, testkit.Postgres(t))
	run(t, conn, "CREATE TABLE t (code TEXT, quantity INT, paid BOOLEAN, day DATE, details JSONB, raw BYTEA)")
	run(t, conn, "INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", int64(7), "3", int64(1), "2027-04-01", `{"path": "a\\b"}`, `\x41`)
	got, _ := run(t, conn, `SELECT quantity * ?, ? + ?, day + ?, paid, details ->> 'path', details ?? 'path', raw FROM t WHERE code = ? AND quantity > ? LIMIT?`,
		Decimal("1.10"), int64(1<<40), int64(1), int64(1), int64(7), 2.5, int64(1))
	want := []driver.Value{Decimal("3.30"), int64(1<<40 + 1), "2027-04-02", int64(1), `a\b`, int64(1), `\x41`}
	if !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestACommitThatPostgresTurnsIntoARollbackIsAnError(t *testing.T) {
	conn := open(t, testkit.Postgres(t))
	for end, want := range map[string]error{"/* done */ commit": errRolledBack, "END": errRolledBack, "ROLLBACK": nil} {
		run(t, conn, "BEGIN")
		if _, err := conn.Run(t.Context(), "SELECT 1 / 0", nil, ignoreRows); err == nil {
			t.Fatal("it divided by zero")
		}
		if _, err := conn.Run(t.Context(), end, nil, ignoreRows); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", end, err, want)
		}
	}
}

func TestClosingWaitsForTheCancelOfAnInterruptedStatement(t *testing.T) {
	conn := open(t, testkit.Postgres(t)).(postgresConn)
	ctx, interrupt := context.WithCancel(t.Context())
	result := conn.conn.Exec(ctx, "SELECT pg_sleep(600)")
	interrupt()
	if err := result.Close(); !errors.Is(err, context.Canceled) {
		t.Fatalf("the statement gave %v", err)
	}
	began := time.Now()
	testkit.Check(t, conn.Close())
	select {
	case <-conn.conn.CleanupDone():
	default:
		if time.Since(began) < closePatience {
			t.Error("Close did not wait for the cancel")
		}
	}
}

var placeholderCases = map[string]string{
	"a = ? AND b IN (?,?)":          "a =  $1  AND b IN ( $2 , $3 )",
	`'?''?' "?""?" '\' ?`:           `'?''?' "?""?" '\'  $1 `,
	`E'\'?' date'\' ?`:              `E'\'?' date'\'  $1 `,
	"$$?$$ $a$ $$ ? $a$ a$b$ ?":     "$$?$$ $a$ $$ ? $a$ a$b$  $1 ",
	"/* /* ? */ ? */ -- ?\n? ??| ?": "/* /* ? */ ? */ -- ?\n $1  ?|  $2 ",
	"'?":                            "'?",
}

func TestOnlyAPlaceholderIsNumbered(t *testing.T) {
	for query, want := range placeholderCases {
		if got, _ := NumberPlaceholders(query); got != want {
			t.Errorf("%q became %q, want %q", query, got, want)
		}
	}
}

func FuzzNumberPlaceholders(f *testing.F) {
	for query := range placeholderCases {
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		numbered, places := NumberPlaceholders(query)
		if slices.ContainsFunc(places, func(i int) bool { return query[i] != '?' }) || !strings.Contains(query, "?") && numbered != query {
			t.Errorf("%q became %q, with placeholders at %v", query, numbered, places)
		}
	})
}
