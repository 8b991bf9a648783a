package store

import (
	"context"
	"database/sql"
	"iter"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/dialect"
)

// A Query runs statements on one connection. The first error sticks: later
// statements do nothing and find no rows, and read or write reports it.
//
// Beyond what database/sql takes, an argument may be a time.Time (the zero time
// is NULL), or a list made by Ints or Texts, for "IN (?)". Package dialect has the SQL's notation.
type Query struct {
	Store *Store
	ctx   context.Context
	Conn  *sql.Conn
	Err   error

	pipeline pipeline
	clock    clockState
}

// Context is the caller's. See package caller.
func (q *Query) Context() context.Context { return q.ctx }

// Fail makes err the query's error, unless it has one.
func (q *Query) Fail(err error) {
	if q.Err == nil {
		q.Err = err
	}
}

// Exec runs a statement whose result is not needed. In a transaction on a server it may be sent
// with a later one, and only then fail.
func (q *Query) Exec(statement string, args ...any) { q.Later(nil, statement, args...) }

// Change runs a statement and counts the rows that it matched.
func (q *Query) Change(statement string, args ...any) int {
	result := q.run(statement, args)
	if result == nil {
		return 0
	}
	n, err := result.RowsAffected()
	q.Fail(err)
	return int(n)
}

// Insert runs an INSERT of one row, and gives the key that the database chose for it in keyColumn.
func (q *Query) Insert(keyColumn, statement string, args ...any) (key int64) {
	if q.Store.Dialect.Returning {
		q.First(statement+" RETURNING "+keyColumn, args...).Scan(&key)
		return key
	}
	result := q.run(statement, args)
	if result == nil {
		return 0
	}
	key, err := result.LastInsertId()
	q.Fail(err)
	return key
}

// A Row is the current row of a result.
type Row struct {
	q    *Query
	rows *sql.Rows
}

// Rows runs a SELECT. No other statement may run until the loop over it has ended.
func (q *Query) Rows(statement string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		q.Later(yield, statement, args...)
		q.Flush()
	}
}

// Scan reads the row. NULL gives the empty string and the zero time.
func (r Row) Scan(into ...any) {
	for i, target := range into {
		switch target := target.(type) {
		case *string:
			into[i] = (*textColumn)(target)
		case *time.Time:
			into[i] = (*timeColumn)(target)
		case *int64:
			into[i] = (*intColumn)(target)
		}
	}
	r.q.Fail(r.rows.Scan(into...))
}

// Exists says whether a SELECT gives a row.
func (q *Query) Exists(statement string, args ...any) bool {
	return q.First(statement, args...).Scan(new(any))
}

// First runs a SELECT for its first row; scan then says whether there was one.
func (q *Query) First(statement string, args ...any) FirstRow {
	return FirstRow{q.Rows(statement, args...)}
}

// A FirstRow is a SELECT that has yet to run.
type FirstRow struct{ rows iter.Seq[Row] }

// Scan reads the first row, and says whether there was one.
func (f FirstRow) Scan(into ...any) bool {
	for r := range f.rows {
		r.Scan(into...)
		return r.q.Err == nil
	}
	return false
}

// Collect gives a value for each row, which scan fills in.
func Collect[T any](rows iter.Seq[Row], scan func(Row, *T)) (values []T) {
	for r := range rows {
		var value T
		scan(r, &value)
		values = append(values, value)
	}
	return values
}

// Column runs a SELECT of one column.
func Column[T any](q *Query, statement string, args ...any) []T {
	return Collect(q.Rows(statement, args...), func(r Row, value *T) { r.Scan(value) })
}

// Ints is the argument for "IN (?)". A statement with an empty list is not run.
func Ints[T ~int64](values []T) dialect.List {
	l := dialect.List{Ints: make([]int64, len(values))}
	for i, v := range values {
		l.Ints[i] = int64(v)
	}
	return l
}

// Texts is Ints for texts.
func Texts(values []string) dialect.List { return dialect.List{Texts: values} }

// bind turns a statement and its arguments into the database's own. It reports false if a list is empty.
func (q *Query) bind(statement string, args []any) (dialect.Statement, bool) {
	statement, args = caller.ApplyScope(q.ctx, q.Store.Dialect, statement, args)
	d, bound := q.Store.Dialect, make([]any, 0, len(args))
	for _, arg := range args {
		switch value := arg.(type) {
		case time.Time:
			bound = append(bound, q.Time(value))
		case dialect.List:
			if len(value.Ints)+len(value.Texts) == 0 {
				return dialect.Statement{}, false
			}
			in, members := d.List(value)
			statement, bound = strings.Replace(statement, "IN (?)", in, 1), append(bound, members...)
		default:
			bound = append(bound, arg)
		}
	}
	return dialect.Statement{Text: d.Rewrite(statement), Args: bound}, true
}

// Count counts the rows of a table, whose name a WHERE may follow.
func (q *Query) Count(from string, args ...any) (n int) {
	q.First("SELECT COUNT(*) FROM "+from, args...).Scan(&n)
	return n
}
