// Package sqlconn is one connection to a script's own SQLite, MySQL or PostgreSQL database.
// It works on the drivers directly, because database/sql would swap a broken
// connection for a new one, and so move the rest of a transaction outside it.
// It never retries or reconnects; that is the caller's decision.
package sqlconn

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/mattn/go-sqlite3"
)

// A Conn is a connection, for one goroutine at a time.
type Conn interface {
	// Run executes a query and hands each row of its result to visit. It gives
	// the number of rows that the statement matched or returned. Parameters and
	// cells are nil, int64, float64, Decimal or string.
	Run(ctx context.Context, query string, params []driver.Value, visit Visitor) (changes int64, err error)
	// State tells what would be lost by closing the connection now.
	State(ctx context.Context) (State, error)
	// Close rolls back any open transaction.
	Close() error
}

// A Visitor takes one row. It must not keep the slices.
type Visitor func(columns []string, cells []driver.Value) error

// State is what a connection holds that a new one would not.
type State struct {
	InTransaction bool
	Temporary     bool // the database itself ends with the connection
	ManualCommit  bool // MySQL's autocommit is off
}

func namedValues(params []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(params))
	for i, param := range params {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: param}
	}
	return named
}

func parameterCountError(placeholders, given int) error {
	return fmt.Errorf("the query has %d ? placeholder(s), but %d parameter(s) were given", placeholders, given)
}

// readRows visits the rows of the current result, and counts them.
func readRows(rows driver.Rows, visit Visitor) (int64, error) {
	columns := rows.Columns()
	cells := make([]driver.Value, len(columns))
	readers := make([]cellReader, len(columns))
	for i := range readers {
		readers[i] = readerOf(rows, i)
	}
	for count := int64(0); ; count++ {
		if err := rows.Next(cells); errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return 0, err
		}
		for i, cell := range cells {
			cells[i] = readers[i](cell)
		}
		if err := visit(columns, cells); err != nil {
			return 0, err
		}
	}
}

// A cellReader turns what the driver gives for a cell into one of the types that a Visitor takes.
type cellReader func(driver.Value) driver.Value

// readerOf picks the reader for the column at an index of a result.
func readerOf(rows driver.Rows, i int) cellReader {
	name := strings.ToUpper(rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
	_, isSQLite := rows.(*sqlite3.SQLiteRows) // there, MySQL's types are only names
	switch {
	case name == "BIT" && !isSQLite:
		return bitColumnAt(rows, i).number
	case name == "UNSIGNED BIGINT" && !isSQLite, strings.HasPrefix(name, "DECIMAL"), strings.HasPrefix(name, "NUMERIC"):
		return decimalCell
	}
	return plainCell
}

func plainCell(cell driver.Value) driver.Value {
	switch c := cell.(type) {
	case []byte:
		return string(c)
	case float32: // a plain conversion would turn 0.1 into 0.10000000149
		wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(c), 'g', -1, 32), 64)
		return wide
	}
	return cell
}

// queryInt runs a query of ours that gives one integer.
func queryInt(ctx context.Context, conn driver.QueryerContext, query string) (n int64, err error) {
	rows, err := conn.QueryContext(ctx, query, nil)
	if err != nil {
		return 0, err
	}
	_, err = readRows(rows, func(_ []string, cells []driver.Value) error {
		n, _ = cells[0].(int64)
		return nil
	})
	return n, errors.Join(err, rows.Close())
}

// RunOn is Conn.Run on a connection of a pool, inside whatever transaction it has open.
// On a server, a query that ctx or visit ends may go on in the server until it is killed.
func RunOn(ctx context.Context, pooled *sql.Conn, query string, params []driver.Value, visit Visitor) (changes int64, err error) {
	rawErr := pooled.Raw(func(conn any) error {
		client := PostgresClient(conn)
		if client != nil {
			changes, err = postgresConn{client}.Run(ctx, query, params, visit)
			return nil
		}
		switch conn := conn.(type) {
		case *sqlite3.SQLiteConn:
			changes, err = sqliteConn{conn}.Run(ctx, query, params, visit)
		case mysqlDriverConn:
			changes, err = (&mysqlConn{conn: conn}).run(ctx, query, params, visit)
		default:
			err = fmt.Errorf("a connection of the type %T cannot run a script's SQL", conn)
		}
		return nil
	})
	return changes, cmp.Or(rawErr, err)
}
