// Package dialect holds all that differs between the databases of a store.
//
// The store writes each statement once, in the SQL that they share, with ? for an
// argument. Rewrite turns these few additions into one database's own words:
//
//	t /*+ INDEX name */    read the table t by that index
//	t /*+ BY KEY */        read it by its primary key
//	/*+ NO INDEX */ c = ?  do not choose an index for this condition
//	a CROSS JOIN b ON ...  an inner join that reads a first
//	SELECT ... FOR UPDATE  lock the rows that are read
//	CAST(c AS CHAR)        the value of a column, as text
//	INSTR(a, b)            where b is in a, or 0
//	c IN (?)               its argument is a List
//
// Without the hints a planner may scan, and MySQL lock, far more rows than a statement needs.
package dialect

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
	schema "github.com/bose-workflow/bose/sql"
)

// TimeLayout is the form in which every database takes and gives a time, always in UTC.
const TimeLayout = "2006-01-02 15:04:05.000000"

// A Dialect describes one kind of database.
type Dialect struct {
	Name   string
	Tables []schema.Table
	// OneWriter says that a transaction has the whole database to itself, and cannot lose the reply to its commit.
	OneWriter bool
	// Clock is the SQL for the present time. It is "" where the host's clock is the database's.
	Clock string

	// Connect opens the store's connections. The commits of a throwaway store need not wait for the disk.
	Connect func(cfg *config.Config, throwaway bool) (Pools, error)
	// Create makes the database if the server lacks it. It is nil where Connect does that.
	Create func(context.Context, config.DB) error
	// Unfit says which setting of the server would make the store's writes fail, or gives "".
	Unfit func(context.Context, *sql.Conn) (string, error)
	// MaxValue gives the size of the largest value that one statement may hold.
	MaxValue func(context.Context, *sql.Conn) (int, error)
	// Classify says what an error means for the transaction that got it.
	Classify func(error) Fault
	// Cause recognises the errors that the store expects while it opens or migrates.
	Cause func(error) Cause

	// Rewrite turns a statement of the store into the database's own words.
	Rewrite func(statement string) string
	// List gives the SQL that stands for "IN (?)", with its arguments.
	List func(List) (string, []any)
	// Bytes gives the argument for text that may hold any byte.
	Bytes func(text string) any
	// Batch says how many rows of args, each of width values, the next INSERT should take.
	Batch func(width int, args []any, maxValue int) int
	// Rows gives what follows the head of an INSERT, and its arguments. row is the SQL of one row, with a ? for each of width values.
	Rows func(head, row string, width int, args []any) (string, []any)
	// Update gives statements that change many rows, whose key has at most UpdateKeys columns. For others, an INSERT that meets each row does as well.
	Update     func(u Update, args []any) []Statement
	UpdateKeys int
	// LastKey reads the key of the last row inserted, where one statement's rows get consecutive keys. Else it is "".
	LastKey string
	// NextKeys takes keys ahead: for the table ?, whose key is the column ?, so many as ?. It is "" where that cannot be done.
	NextKeys string
	// Counter reaches the numbers from which new rows get their keys.
	Counter Counter
	// Returning says that an INSERT tells its key by a RETURNING clause, and not through the driver.
	Returning bool
	// onConflict and newValue are the two halves of OrUpdate.
	onConflict func(key string) string
	newValue   func(column string) string

	// FindTable is a SELECT that gives a row if the table ? exists. Where it is "", the cause NoTable tells.
	FindTable string
	// ListTables is a SELECT that gives the names of the database's tables, in order.
	ListTables string
	// LockSchema waits for other programs that migrate the database. Unless the schema is stepwise,
	// it also begins their transaction. It is nil where there is one writer.
	LockSchema func(context.Context, *sql.Conn, config.DB) error
	// StepwiseSchema says that each change of the schema commits by itself.
	StepwiseSchema bool
}

// Of gives the dialect of a database.
func Of(db config.DB) *Dialect {
	switch db.Driver {
	case config.MySQL:
		return &mysqlDialect
	case config.Postgres:
		return &postgresDialect
	}
	return &sqliteDialect
}

// Pools are a store's connections.
type Pools struct {
	Read, Write *sql.DB
	// Script is for the commits that run a script's statements, which may hold a connection for long.
	Script *sql.DB
	// Scripts guards and bounds those statements.
	Scripts scriptsql.Database
	// Begin starts a transaction.
	Begin string
	// Unlimited opens a pool whose statements may take any time, for a migration.
	Unlimited func() (*sql.DB, error)
	// Reconnect makes each later call choose its host anew. It is nil unless there are several.
	Reconnect func()
	Close     func() error
	// Join makes one call of several statements. It is nil if the database takes none. [Pools.Joiner] says when to use it.
	Join   func([]Statement) Statement
	galera *atomic.Bool
}

// Joiner gives Join for a connection that the Write pool has already given out, or nil if each statement must go by itself.
func (p Pools) Joiner() func([]Statement) Statement {
	if p.galera != nil && p.galera.Load() {
		return nil
	}
	return p.Join
}

// A Statement is SQL in a database's own words, with its arguments.
type Statement struct {
	Text string
	Args []any
}

// Size is about how many bytes it takes to send the statement.
func (s Statement) Size() int {
	size := len(s.Text)
	for _, arg := range s.Args {
		size += sizeOf(arg)
	}
	return size
}

func sizeOf(arg any) int {
	const overhead = 16
	switch arg := arg.(type) {
	case string:
		return overhead + len(arg)
	case []byte:
		return overhead + len(arg)
	case postgresArray:
		return overhead + len(arg.encoded)
	}
	return overhead
}

// A Fault is what an error of the database means for the one who got it.
type Fault int

// The faults.
const (
	Unavailable Fault = iota // away, full or read-only: it may work later
	Contended                // another transaction was in the way: try again
	Raced                    // a key that was free when we looked is taken: try again, and see it
	Rejected                 // the data does not fit: it will never work
	Malformed                // the statement does not fit the schema or the user's rights
)

// A Cause is an error that the store has an answer to.
type Cause int

// The causes.
const (
	Other Cause = iota
	NoDatabase
	NoTable
	AlreadyDone // the table, column or index that a migration adds is there, or the one that it drops is gone
)

// A List is the argument for "IN (?)": integers or texts.
type List struct {
	Ints  []int64
	Texts []string
}

// only gives the member of a list that has just one.
func (l List) only() (member any, is bool) {
	switch {
	case len(l.Ints) == 1:
		return l.Ints[0], true
	case len(l.Texts) == 1:
		return l.Texts[0], true
	}
	return nil, false
}

// digits gives the integers with commas between them.
func (l List) digits() string {
	var digits []byte
	for _, n := range l.Ints {
		digits = append(strconv.AppendInt(digits, n, 10), ',')
	}
	return string(digits[:len(digits)-1])
}

// inFull writes every member of the list into the statement.
func (l List) inFull() (string, []any) {
	if len(l.Texts) == 0 {
		return "IN (" + l.digits() + ")", nil
	}
	args := make([]any, len(l.Texts))
	for i, text := range l.Texts {
		args[i] = text
	}
	return "IN ( " + Placeholders(len(args)) + ")", args // the blank tells it from a list that has yet to be written
}

// Placeholders gives n question marks with commas between them.
func Placeholders(n int) string { return strings.Repeat("?,", n-1) + "?" }

// OrUpdate ends an INSERT so that a row whose key exists gets these columns from the new
// row instead. A column may also be an assignment, whose right side names the table.
func (d *Dialect) OrUpdate(key string, columns ...string) string {
	assignments := make([]string, len(columns))
	for i, column := range columns {
		assignments[i] = column
		if !strings.Contains(column, "=") {
			assignments[i] += " = " + d.newValue(column)
		}
	}
	return d.onConflict(key) + strings.Join(assignments, ", ")
}

// onConflict and excluded are the upsert that SQLite took from PostgreSQL.
func onConflict(key string) string  { return " ON CONFLICT (" + key + ") DO UPDATE SET " }
func excluded(column string) string { return "excluded." + column }

// hints are one database's words for the hints.
type hints struct{ beforeIndex, afterIndex, byKey, noIndex string }

func (h hints) rewrite(statement string) string {
	for {
		before, rest, found := strings.Cut(statement, "/*+ ")
		if !found {
			return statement
		}
		hint, after, _ := strings.Cut(rest, " */")
		switch hint {
		case "BY KEY":
			statement = before + h.byKey + after
		case "NO INDEX":
			statement = before + h.noIndex + after
		default:
			statement = before + h.beforeIndex + strings.TrimPrefix(hint, "INDEX ") + h.afterIndex + after
		}
	}
}

func namesOf(tables []schema.Table) (names scriptsql.OwnTables) {
	for _, table := range tables {
		names = append(names, table.Name)
	}
	return names
}

// remembered saves a rewrite from being done twice, in a dialect whose statements do not hold their lists.
func remembered(rewrite func(string) string) func(string) string {
	const most = 2000
	var known sync.Map
	var count atomic.Int64
	return func(statement string) string {
		if found, is := known.Load(statement); is {
			return found.(string)
		}
		rewritten := rewrite(statement)
		if count.Add(1) <= most {
			known.Store(statement, rewritten)
		}
		return rewritten
	}
}
