package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A query runs statements on one connection. The first error sticks: later
// statements do nothing and find no rows, and read or write reports it.
//
// Beyond what database/sql takes, an argument may be a time.Time (the zero time
// is NULL), a rawText, or one list made by ints or texts, for "IN (?)".
type query struct {
	store *Store
	ctx   context.Context
	conn  *sql.Conn
	err   error

	dbTime  time.Time // the database's clock, once it has been read
	dueTime time.Time
	hasNew  *bool
}

// fail makes err the query's error, unless it has one.
func (q *query) fail(err error) {
	if q.err == nil {
		q.err = err
	}
}

// exec runs a statement and counts the rows that it matched.
func (q *query) exec(statement string, args ...any) int {
	result := q.run(statement, args)
	if result == nil {
		return 0
	}
	n, err := result.RowsAffected()
	q.fail(err)
	return int(n)
}

// insert runs an INSERT and gives the key of its row.
func (q *query) insert(statement string, args ...any) int64 {
	result := q.run(statement, args)
	if result == nil {
		return 0
	}
	key, err := result.LastInsertId()
	q.fail(err)
	return key
}

func (q *query) run(statement string, args []any) sql.Result {
	if q.err != nil {
		return nil
	}
	statement, args, ok := q.bind(statement, args)
	if !ok {
		return nil
	}
	result, err := q.conn.ExecContext(q.ctx, statement, args...)
	q.fail(err)
	return result
}

// A row is the current row of a result.
type row struct {
	q    *query
	rows *sql.Rows
}

// rows runs a SELECT. No other statement may run until the loop over it has ended.
func (q *query) rows(statement string, args ...any) iter.Seq[row] {
	return func(yield func(row) bool) {
		if q.err != nil {
			return
		}
		statement, args, ok := q.bind(statement, args)
		if !ok {
			return
		}
		rows, err := q.conn.QueryContext(q.ctx, statement, args...)
		if err != nil {
			q.fail(err)
			return
		}
		defer func() { q.fail(rows.Close()) }()
		for q.err == nil && rows.Next() {
			if !yield(row{q, rows}) {
				return
			}
		}
		q.fail(rows.Err())
	}
}

// scan reads the row. NULL gives the empty string and the zero time.
func (r row) scan(into ...any) {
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
	r.q.fail(r.rows.Scan(into...))
}

// first runs a SELECT for its first row; scan then says whether there was one.
func (q *query) first(statement string, args ...any) firstRow {
	return firstRow{q.rows(statement, args...)}
}

type firstRow struct{ rows iter.Seq[row] }

func (f firstRow) scan(into ...any) bool {
	for r := range f.rows {
		r.scan(into...)
		return r.q.err == nil
	}
	return false
}

// column runs a SELECT of one column.
func column[T any](q *query, statement string, args ...any) (values []T) {
	for r := range q.rows(statement, args...) {
		var value T
		r.scan(&value)
		values = append(values, value)
	}
	return values
}

// A list is the argument for "IN (?)". A statement with an empty one is not run.
type list struct {
	ints  []int64
	texts []string
}

func ints[T ~int64](values []T) list {
	l := list{ints: make([]int64, len(values))}
	for i, v := range values {
		l.ints[i] = int64(v)
	}
	return l
}

func texts(values []string) list { return list{texts: values} }

// rawText is text that may hold any byte. The empty text is NULL.
type rawText string

// orNull stores text that people read: the empty text is NULL, and stray bytes are replaced.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// bind turns our own kinds of argument into the driver's, in place.
func (q *query) bind(statement string, args []any) (string, []any, bool) {
	if !q.store.dialect.remote {
		// SQLite plans with the value of a bare LIMIT ?, and so compiles the statement again each time it runs.
		statement = strings.ReplaceAll(statement, "LIMIT ?", "LIMIT ? + 0")
	}
	listAt := -1
	for i, arg := range args {
		switch arg := arg.(type) {
		case time.Time:
			args[i] = timeArg(arg)
		case rawText:
			switch {
			case arg == "":
				args[i] = nil
			case q.store.dialect.remote: // MySQL checks text against its character set
				args[i] = []byte(arg)
			default:
				args[i] = string(arg)
			}
		case list:
			listAt = i
		}
	}
	if listAt < 0 {
		return statement, args, true
	}
	l := args[listAt].(list)
	if len(l.ints)+len(l.texts) == 0 {
		return "", nil, false
	}
	members, memberArgs := l.sql(q.store.dialect)
	return strings.Replace(statement, "IN (?)", "IN ("+members+")", 1), slices.Concat(args[:listAt], memberArgs, args[listAt+1:]), true
}

// sql writes the list for MySQL in full, and for SQLite as one argument, so that
// a single prepared statement serves lists of every length.
func (l list) sql(d *dialect) (string, []any) {
	const each = "SELECT value FROM json_each(?)"
	if len(l.texts) == 0 {
		var digits []byte
		for _, n := range l.ints {
			digits = append(strconv.AppendInt(digits, n, 10), ',')
		}
		members := string(digits[:len(digits)-1])
		if d.remote {
			return members, nil
		}
		return each, []any{"[" + members + "]"}
	}
	if !d.remote {
		array, _ := json.Marshal(l.texts) // strings always marshal
		return each, []any{string(array)}
	}
	args := make([]any, len(l.texts))
	for i, text := range l.texts {
		args[i] = text
	}
	return placeholders(len(args)), args
}

func placeholders(n int) string { return strings.Repeat("?,", n-1) + "?" }

// insertRows runs "head VALUES (...), (...) tail" over args, which holds rows of
// width values each, in as few statements as the database takes well.
func (q *query) insertRows(head string, width int, args []any, tail string) {
	group := "(" + placeholders(width) + ")"
	for len(args) > 0 && q.err == nil {
		n := q.rowsInStatement(width, args)
		q.run(head+" VALUES "+strings.Repeat(group+",", n-1)+group+tail, args[:n*width])
		args = args[n*width:]
	}
}

func (q *query) rowsInStatement(width int, args []any) int {
	n := len(args) / width
	if !q.store.dialect.remote { // few sizes, so that the prepared statements stay cached
		for _, size := range [...]int{32, 8, 2} {
			if n >= size {
				return size
			}
		}
		return 1
	}
	room := min(q.store.maxValue, 1<<20) / 2 // escaping may double a value
	for i, arg := range args {
		if room -= sizeOf(arg); room < 0 {
			return max(1, i/width)
		}
	}
	return n
}

func sizeOf(arg any) int {
	const overhead = 16
	switch arg := arg.(type) {
	case string:
		return overhead + len(arg)
	case rawText:
		return overhead + len(arg)
	case []byte:
		return overhead + len(arg)
	}
	return overhead
}

// orUpdate ends an INSERT so that a row whose key exists gets these columns instead.
func (q *query) orUpdate(key string, columns ...string) string {
	head, format := " ON CONFLICT ("+key+") DO UPDATE SET ", "%s = excluded.%[1]s"
	if q.store.dialect.remote {
		head, format = " ON DUPLICATE KEY UPDATE ", "%s = VALUES(%[1]s)"
	}
	assignments := make([]string, len(columns))
	for i, name := range columns {
		assignments[i] = fmt.Sprintf(format, name)
	}
	return head + strings.Join(assignments, ", ")
}

// index follows a table's name, and makes the statement use that index. Without
// it a planner may scan, and on MySQL lock, far more rows than the statement needs.
func (q *query) index(name string) string {
	if q.store.dialect.remote {
		return " FORCE INDEX (" + name + ")"
	}
	return " INDEXED BY " + name
}

// byKey is index for a table's integer primary key.
func (q *query) byKey() string {
	if q.store.dialect.remote {
		return " FORCE INDEX (PRIMARY)"
	}
	return " NOT INDEXED"
}

// forUpdate ends a SELECT that must lock the rows that it reads.
func (q *query) forUpdate() string { return q.store.dialect.forUpdate }
