package scriptsql

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"strings"

	"github.com/mattn/go-sqlite3"
)

// SQLite is the Database for an SQLite store.
func SQLite(own OwnTables) Database {
	return sqliteDatabase{append(slices.Clone(own), "sqlite_sequence")} // it keeps BOSE's keys from being used twice
}

type sqliteDatabase struct{ own OwnTables }

type sqliteSession struct {
	sqliteDatabase
	conn     *sql.Conn
	maxValue int    // the store's own limit
	denied   string // the table that authorize last kept a statement from
}

func (d sqliteDatabase) lend(_ context.Context, conn *sql.Conn, limits Limits) (session, error) {
	s := &sqliteSession{sqliteDatabase: d, conn: conn}
	return s, s.raw(func(c *sqlite3.SQLiteConn) {
		// Nothing interrupts a function that builds one huge value.
		s.maxValue = c.SetLimit(sqlite3.SQLITE_LIMIT_LENGTH, min(limits.Value, math.MaxInt32))
		c.RegisterAuthorizer(s.authorize)
	})
}

func (s *sqliteSession) giveBack(context.Context) error {
	return s.raw(func(c *sqlite3.SQLiteConn) {
		c.SetLimit(sqlite3.SQLITE_LIMIT_LENGTH, s.maxValue)
		c.RegisterAuthorizer(nil)
	})
}

func (s *sqliteSession) raw(use func(*sqlite3.SQLiteConn)) error {
	return s.conn.Raw(func(conn any) error {
		use(conn.(*sqlite3.SQLiteConn))
		return nil
	})
}

// authorize is asked by SQLite about each write, also about those of triggers and foreign keys.
func (s *sqliteSession) authorize(action int, table, column, _ string) int {
	stamps := table == queueTable && column == "inserted_at" // the queue's own trigger does this
	writes := action == sqlite3.SQLITE_UPDATE && !stamps || action == sqlite3.SQLITE_DELETE ||
		action == sqlite3.SQLITE_INSERT && !strings.EqualFold(table, queueTable)
	if writes && s.own.has(table) {
		s.denied = table
		return sqlite3.SQLITE_DENY
	}
	return sqlite3.SQLITE_OK
}

func (s *sqliteSession) explain(err error) error {
	if s.denied != "" {
		err, s.denied = ownTableError(s.denied), ""
	}
	return err
}

func (s *sqliteSession) syntax() syntax { return syntax{brackets: true} }

// check looks at the columns of an INSERT, of which SQLite tells authorize nothing.
func (s *sqliteSession) check(_ context.Context, statement code) error {
	for _, w := range statement.writes() {
		if err := s.own.checkWrite(w); err != nil {
			return err
		}
	}
	return nil
}

// checkDeferred leaves the constraints to the commit, since SQLite has no way to try them before.
func (s *sqliteSession) checkDeferred(context.Context) error { return nil }

// locked is never so, since the transaction already has the whole file.
func (s *sqliteSession) locked(error) bool { return false }

// kill has nothing to do, since the driver interrupts the statement.
func (s *sqliteSession) kill(context.Context) error { return nil }
