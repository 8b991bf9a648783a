package sqlconn

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"math"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-sqlite3"
)

type sqliteConn struct{ conn *sqlite3.SQLiteConn }

// OpenSQLite opens the database at an absolute path, creating it if need be,
// or a temporary one if the path is empty. No value may pass maxValue bytes.
func OpenSQLite(path string, maxValue int) (Conn, error) {
	dsn := "file:?_foreign_keys=1"
	if path != "" {
		dsn = "file:" + (&url.URL{Path: path}).EscapedPath() + "?_sync=FULL&_foreign_keys=1"
	}
	opened, err := (&sqlite3.SQLiteDriver{}).Open(dsn)
	if err != nil {
		return nil, err
	}
	conn := opened.(*sqlite3.SQLiteConn)
	conn.SetLimit(sqlite3.SQLITE_LIMIT_LENGTH, min(maxValue, math.MaxInt32))
	return sqliteConn{conn}, nil
}

func (c sqliteConn) Close() error { return c.conn.Close() }

func (c sqliteConn) State(context.Context) (State, error) {
	return State{InTransaction: !c.conn.AutoCommit(), Temporary: c.conn.GetFilename("main") == ""}, nil
}

// Run takes several statements too, and gives the rows of them all. It cuts
// them apart itself: the driver would hide the failure of all but the last.
func (c sqliteConn) Run(ctx context.Context, query string, params []driver.Value, visit Visitor) (changes int64, err error) {
	if strings.Contains(query, "\x00") {
		return 0, errors.New("the query holds a NUL character; pass such text as a ? parameter")
	}
	ends := statementEnds(query)
	start, used := 0, 0
	for i, end := range ends {
		last := i == len(ends)-1
		stmt, err := c.conn.PrepareContext(ctx, query[start:end])
		if err != nil && !last && err.Error() == "incomplete input" && ctx.Err() == nil {
			continue // a semicolon inside CREATE TRIGGER
		}
		if err != nil {
			return 0, err
		}
		wanted := used + stmt.NumInput()
		if wanted > len(params) || last && wanted < len(params) {
			err = parameterCountError(wanted, len(params))
		} else {
			changes, err = c.runStatement(ctx, stmt.(*sqlite3.SQLiteStmt), query[start:end], params[used:wanted], visit)
		}
		_ = stmt.Close() // it could only repeat the statement's error
		if err != nil {
			return 0, err
		}
		start, used = end, wanted
	}
	return changes, nil
}

func (c sqliteConn) runStatement(ctx context.Context, stmt *sqlite3.SQLiteStmt, query string, params []driver.Value, visit Visitor) (int64, error) {
	args := namedValues(params)
	for i, arg := range args {
		if text, ok := arg.Value.(string); ok && !utf8.ValidString(text) {
			args[i].Value = []byte(text)
		}
	}
	if err := bindDecimals(query, args); err != nil {
		return 0, err
	}
	before, err := queryInt(ctx, c.conn, "SELECT total_changes()")
	if err != nil {
		return 0, err
	}
	rows, err := stmt.QueryContext(ctx, args)
	if err != nil {
		return 0, err
	}
	// The driver rewrites the values of DATE, DATETIME, TIMESTAMP and BOOLEAN
	// columns, and zeroes a date such as 2027/04/01. It goes by this very slice.
	clear(rows.(*sqlite3.SQLiteRows).DeclTypes())
	count, err := readRows(rows, visit)
	err = cmp.Or(err, rows.Close())
	if err != nil || count > 0 {
		return count, err
	}
	// changes() alone would still tell of an earlier statement.
	after, err := queryInt(ctx, c.conn, "SELECT total_changes()")
	if err != nil || after == before {
		return 0, err
	}
	return queryInt(ctx, c.conn, "SELECT changes()")
}

// statementEnds gives the offset after each stretch of query that ends at a
// semicolon, or at the end, and holds more than blanks and comments.
func statementEnds(query string) []int {
	var ends []int
	blank := true
	for i := 0; i < len(query); {
		switch rest := query[i:]; {
		case strings.HasPrefix(rest, "--"):
			i = after(query, i+2, "\n")
		case strings.HasPrefix(rest, "/*"):
			i = after(query, i+2, "*/")
		case rest[0] == '\'' || rest[0] == '"' || rest[0] == '`':
			i, blank = after(query, i+1, rest[:1]), false
		case rest[0] == '[':
			i, blank = after(query, i+1, "]"), false
		case rest[0] == ';':
			i++
			if !blank {
				ends = append(ends, i)
			}
			blank = true
		case strings.HasPrefix(rest, "\ufeff"):
			i += len("\ufeff")
		default:
			i, blank = i+1, blank && rest[0] <= ' '
		}
	}
	if !blank {
		ends = append(ends, len(query))
	}
	return ends
}

// after gives the offset past the first closer at or after from, or the end.
func after(s string, from int, closer string) int {
	if i := strings.Index(s[from:], closer); i >= 0 {
		return from + i + len(closer)
	}
	return len(s)
}
