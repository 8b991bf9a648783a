package scriptsql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// MySQL is the Database for a MySQL or MariaDB store. From pool it kills statements,
// and restore is what SET must assign to give a connection the store's settings again.
func MySQL(own OwnTables, pool *sql.DB, restore string) Database {
	return &mysqlDatabase{own: own, pool: pool, restore: restore}
}

type mysqlDatabase struct {
	own     OwnTables
	pool    *sql.DB
	restore string
	catalog catalog
}

type mysqlSession struct {
	*mysqlDatabase
	conn         *sql.Conn
	id           int64  // of the connection
	server       string // tells this server from the others of a cluster
	schema, mode string
	timer        string // the server's variable that limits a statement's time
}

const serverName = "CONCAT(@@hostname, ':', @@port, ':', @@datadir)"

// lend gives the script the server's own sql_mode, as any other client has it.
func (d *mysqlDatabase) lend(ctx context.Context, conn *sql.Conn, limits Limits) (session, error) {
	s := &mysqlSession{mysqlDatabase: d, conn: conn}
	var version string
	err := conn.QueryRowContext(ctx, "SELECT CONNECTION_ID(), "+serverName+", DATABASE(), @@GLOBAL.sql_mode, VERSION()").
		Scan(&s.id, &s.server, &s.schema, &s.mode, &version)
	if err != nil {
		return nil, err
	}
	// The server's own timer is for a dispatcher that dies, and so cannot kill the statement.
	patience, lockWait := 2*limits.Time+time.Second, int64(limits.LockWait/time.Second)
	timeout := int64(patience / time.Second)
	s.timer = "max_statement_time"
	if !strings.Contains(version, "MariaDB") {
		s.timer, timeout, lockWait = "max_execution_time", patience.Milliseconds(), max(lockWait, 1)
	}
	_, err = conn.ExecContext(ctx, fmt.Sprintf("SET sql_mode = DEFAULT, innodb_lock_wait_timeout = %d, lock_wait_timeout = %[1]d, %s = %d", lockWait, s.timer, timeout))
	return s, err
}

func (s *mysqlSession) giveBack(ctx context.Context) error {
	_, err := s.conn.ExecContext(ctx, "SET "+s.restore+", lock_wait_timeout = DEFAULT, "+s.timer+" = DEFAULT")
	if err != nil {
		s.discard()
	}
	return err
}

// discard closes the connection, so that the pool does not keep it.
func (s *mysqlSession) discard() { _ = s.conn.Raw(func(any) error { return driver.ErrBadConn }) }

func (s *mysqlSession) syntax() syntax {
	return syntax{mysqlComments: true, backslashes: !strings.Contains(s.mode, "NO_BACKSLASH_ESCAPES")}
}

// checkDeferred has nothing to do, since MySQL defers no constraint.
func (s *mysqlSession) checkDeferred(context.Context) error { return nil }

func (s *mysqlSession) explain(err error) error { return err }

func (s *mysqlSession) locked(err error) bool {
	const recordChanged, lockWaitTimeout, deadlock = 1020, 1205, 1213
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && (e.Number == recordChanged || e.Number == lockWaitTimeout || e.Number == deadlock)
}

// killPatience is how long a server may take to answer before it counts as away.
const killPatience = 5 * time.Second

// kill ends the connection in the server, which would otherwise finish the
// statement and keep its locks although the driver has hung up.
func (s *mysqlSession) kill(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, killPatience)
	defer cancel()
	conn, err := s.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var server string
	if err := conn.QueryRowContext(ctx, "SELECT "+serverName).Scan(&server); err != nil {
		return err
	}
	if server == s.server { // on another, the id is somebody else's
		_, _ = conn.ExecContext(ctx, fmt.Sprint("KILL CONNECTION ", s.id)) // it may have ended by itself
	}
	return nil
}

func (s *mysqlSession) check(ctx context.Context, statement code) error {
	if err := s.own.checkLocks(statement); err != nil {
		return err
	}
	walk := inspection{mysqlSession: s, seen: map[visit]bool{}}
	err := walk.code(ctx, statement, s.schema)
	if err != nil {
		s.catalog.forget() // whoever mends the cause may retry at once
	}
	return err
}
