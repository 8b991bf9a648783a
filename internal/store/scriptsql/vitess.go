package scriptsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Vitess is the Database for one shard of a keyspace. From pool it learns whether the shard still answers.
//
// The store's sessions are aimed at their shard, where nothing checks that a row belongs. So a script's
// statements run unaimed: vtgate routes them, and refuses one that would take the transaction to a second shard.
func Vitess(own OwnTables, pool *sql.DB, keyspace, shard string) Database {
	return &vitessDatabase{own: own, pool: pool, keyspace: keyspace, shard: shard}
}

type vitessDatabase struct {
	own             OwnTables
	pool            *sql.DB
	keyspace, shard string
}

// A vitessSession reads and fails as one of MySQL does.
type vitessSession struct {
	mysqlSession
	db *vitessDatabase
}

var errOtherShard = errors.New("it reaches past the shard of this process: use only rows whose vindex column holds the process's id, or use sql()")

func (d *vitessDatabase) lend(ctx context.Context, conn *sql.Conn, limits Limits) (session, error) {
	s := &vitessSession{mysqlSession{conn: conn}, d}
	// vtgate goes on with a statement after the driver has hung up, so it gets a timer of its own.
	return s, s.use(ctx, d.keyspace, limits.Time+time.Second)
}

func (s *vitessSession) giveBack(ctx context.Context) error {
	return s.use(ctx, s.db.keyspace+":"+s.db.shard, 0)
}

func (s *vitessSession) use(ctx context.Context, target string, timeout time.Duration) error {
	_, err := s.conn.ExecContext(ctx, "USE `"+strings.ReplaceAll(target, "`", "``")+"`")
	if err == nil {
		_, err = s.conn.ExecContext(ctx, fmt.Sprint("SET query_timeout = ", timeout.Milliseconds()))
	}
	if err != nil {
		s.discard()
	}
	return err
}

// checkDeferred finds a read of another shard. vtgate lets that pass, until a statement that is no read goes there too.
func (s *vitessSession) checkDeferred(ctx context.Context) error {
	_, err := s.conn.ExecContext(ctx, "SAVEPOINT bose_check")
	return s.explain(err)
}

// check looks no further than the statement, since Vitess makes no triggers or routines, and only InnoDB tables.
func (s *vitessSession) check(_ context.Context, statement code) error {
	for _, w := range statement.writes() {
		if err := s.db.own.checkWrite(w); err != nil {
			return err
		}
	}
	return s.db.own.checkLocks(statement)
}

func (s *vitessSession) explain(err error) error {
	if err != nil && strings.Contains(err.Error(), "multi-db transaction attempted") {
		// The session keeps its connection to that shard, and would have every later transaction refused.
		s.discard()
		return errOtherShard
	}
	return err
}

func (s *vitessSession) kill(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, killPatience)
	defer cancel()
	_, err := s.db.pool.ExecContext(ctx, "SELECT 1 FROM bose_shard")
	return err
}
