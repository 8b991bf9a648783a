package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"

	"github.com/bose-workflow/bose/internal/lazy"
)

// A Counter reaches the numbers from which a database takes the keys of new rows.
// The names that it is given are those of BOSE's own tables and columns.
type Counter struct {
	// Read gives the last key that was given out, or 0 if there is none or the column has no counter.
	Read func(ctx context.Context, conn *sql.Conn, table, column string) (int64, error)
	// Set makes the next key the one after last.
	Set func(ctx context.Context, conn *sql.Conn, table, column string, last int64) error
}

var sqliteCounter = Counter{
	Read: func(ctx context.Context, conn *sql.Conn, table, _ string) (last int64, err error) {
		err = conn.QueryRowContext(ctx, "SELECT COALESCE(MAX(seq), 0) FROM sqlite_sequence WHERE name = ?", table).Scan(&last)
		return last, err
	},
	Set: func(ctx context.Context, conn *sql.Conn, table, _ string, last int64) error {
		_, err := conn.ExecContext(ctx, "DELETE FROM sqlite_sequence WHERE name = ?", table)
		if err == nil {
			_, err = conn.ExecContext(ctx, "INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", table, last)
		}
		return err
	},
}

var mysqlNextKey = lazy.Regexp(` AUTO_INCREMENT=(\d+)`)

var mysqlCounter = Counter{
	// information_schema has the number too, but MySQL caches it there for a day.
	Read: func(ctx context.Context, conn *sql.Conn, table, _ string) (int64, error) {
		var definition string
		err := conn.QueryRowContext(ctx, "SHOW CREATE TABLE "+table).Scan(new(string), &definition)
		found := mysqlNextKey().FindStringSubmatch(definition)
		if found == nil {
			return 0, err
		}
		next, err := strconv.ParseInt(found[1], 10, 64)
		return next - 1, err
	},
	Set: func(ctx context.Context, conn *sql.Conn, table, _ string, last int64) error {
		_, err := conn.ExecContext(ctx, fmt.Sprintf("ALTER TABLE %s AUTO_INCREMENT = %d", table, last+1))
		return err
	},
}
