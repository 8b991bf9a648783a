package scriptsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/bose-workflow/bose/internal/sqlconn"
)

// Postgres is the Database for a PostgreSQL store. By pool it tells whether the server still
// answers, and restore is the statements that give a transaction the store's settings again.
//
// BOSE's tables guard themselves: each has a trigger that refuses a write while the setting
// bose.script is on. So it does not matter through which view, rule or function a write comes.
func Postgres(own OwnTables, pool *sql.DB, restore string) Database {
	return &postgresDatabase{own: own, pool: pool, restore: restore}
}

type postgresDatabase struct {
	own     OwnTables
	pool    *sql.DB
	restore string
}

type postgresSession struct {
	*postgresDatabase
	conn   *sql.Conn
	client *pgconn.PgConn
}

// lend gives the script the server's own time zone, as any other client has it. Every
// setting is local to the transaction, so none reaches another client of PgBouncer.
func (d *postgresDatabase) lend(ctx context.Context, conn *sql.Conn, limits Limits) (session, error) {
	s := &postgresSession{postgresDatabase: d, conn: conn}
	err := conn.Raw(func(conn any) error {
		s.client = sqlconn.PostgresClient(conn)
		return nil
	})
	if err != nil {
		return nil, err
	}
	// The server's own timer is for a dispatcher that dies, and so cannot cancel the statement.
	patience := min(2*limits.Time+time.Second, math.MaxInt32*time.Millisecond)
	_, err = conn.ExecContext(ctx, fmt.Sprintf("SET LOCAL bose.script = 'on'; SET LOCAL TimeZone = DEFAULT; SET LOCAL lock_timeout = %d; SET LOCAL statement_timeout = %d",
		max(1, limits.LockWait.Milliseconds()), patience.Milliseconds()))
	return s, err
}

func (s *postgresSession) giveBack(ctx context.Context) error {
	_, err := s.conn.ExecContext(ctx, "SET LOCAL bose.script = 'off'; SET LOCAL statement_timeout = DEFAULT; "+s.restore)
	return err
}

func (s *postgresSession) syntax() syntax { return syntax{postgres: true} }

// check looks at what the triggers cannot see: locking reads, and the columns that an INSERT names.
func (s *postgresSession) check(_ context.Context, statement code) error {
	if slices.ContainsFunc(statement.calls(), func(called name) bool { return strings.EqualFold(called.local, "set_config") }) {
		return errors.New("set_config would change the connection for other flows too: run it with sql()")
	}
	for _, w := range statement.writes() {
		if err := s.own.checkWrite(w); err != nil && slices.Contains(w.events, "INSERT") {
			return err
		}
	}
	return s.own.checkLocks(statement)
}

// checkDeferred tries the deferred constraints and triggers now, while their fault is still this call's
// alone and the guard is on. It undoes the try, which leaves them deferred for the calls that follow.
func (s *postgresSession) checkDeferred(ctx context.Context) error {
	_, err := s.conn.ExecContext(ctx, "SAVEPOINT bose_check; SET CONSTRAINTS ALL IMMEDIATE; ROLLBACK TO SAVEPOINT bose_check")
	return s.explain(err)
}

func (s *postgresSession) explain(err error) error {
	const guarded = "BOSE0" // the trigger function bose_guard raises it
	e, ok := errors.AsType[*pgconn.PgError](err)
	if ok && e.Code == guarded {
		return ownTableError(e.TableName)
	}
	return err
}

func (s *postgresSession) locked(err error) bool {
	const serializationFailure, deadlock, lockNotAvailable = "40001", "40P01", "55P03"
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (e.Code == serializationFailure || e.Code == deadlock || e.Code == lockNotAvailable)
}

// kill cancels the statement, which would otherwise run on and keep its locks although the driver has hung up.
func (s *postgresSession) kill(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, killPatience)
	defer cancel()
	_ = s.client.CancelRequest(ctx) // it may have ended by itself
	return s.pool.PingContext(ctx)
}
