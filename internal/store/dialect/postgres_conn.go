package dialect

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/sqlconn"
)

// postgresConnector makes connections that give up on a server which is silent for too long.
// One that is the store's own keeps some of the settings that Pools.Begin makes for each transaction.
func postgresConnector(db config.DB, u use, kept string) (driver.Connector, error) {
	connector, err := db.Postgres(func(settings *pgx.ConnConfig) {
		dial := settings.DialFunc
		settings.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			socket, err := dial(ctx, network, address)
			if err != nil || u.timeout == 0 {
				return socket, err
			}
			return impatientSocket{socket, u.timeout}, nil
		}
	})
	return storeConnector{connector, u.own, kept}, err
}

// An impatientSocket closes when a read or a write takes too long. Its deadlines are left to pgx.
type impatientSocket struct {
	net.Conn
	timeout time.Duration
}

func (s impatientSocket) Read(b []byte) (int, error) {
	defer time.AfterFunc(s.timeout, func() { _ = s.Close() }).Stop()
	return s.Conn.Read(b)
}

func (s impatientSocket) Write(b []byte) (int, error) {
	defer time.AfterFunc(s.timeout, func() { _ = s.Close() }).Stop()
	return s.Conn.Write(b)
}

type storeConnector struct {
	driver.Connector
	own  bool
	kept string
}

// planByIndexes makes a session plan each statement once, and by indexes as the other databases do. Left to its
// statistics, it would plan while a queue is empty, and then read all of that queue once it has filled.
const planByIndexes = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off;" +
	" SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off; SET jit = off; SET max_parallel_workers_per_gather = 0"

// Connect sets the time zone with a statement, which PgBouncer remembers for this client.
// As a parameter of the connection it would also become the DEFAULT that scripts go back to.
func (c storeConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := &postgresConn{pgxConn: opened.(*pgxConn)}
	server := conn.Conn().PgConn()
	results, err := server.Exec(ctx, "SET TimeZone = 'UTC'; SELECT pg_backend_pid()").ReadAll()
	// A pooler makes the process id up. Behind one, the session is not ours to keep plans in.
	if err == nil && c.own && string(results[1].Rows[0][0]) == fmt.Sprint(server.PID()) {
		conn.prepared, conn.kept = map[string]*pgconn.StatementDescription{}, c.kept+"; "
		err = server.Exec(ctx, planByIndexes+"; "+strings.ReplaceAll(c.kept, "SET LOCAL", "SET")).Close()
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

type pgxConn = stdlib.Conn

// A postgresConn takes and gives values as the other databases do: text with any
// byte in it, times as text in UTC, and truth as 1 or 0. It also takes several statements in one call.
type postgresConn struct {
	*pgxConn
	prepared map[string]*pgconn.StatementDescription // nil if it may prepare nothing
	kept     string                                  // the part of Pools.Begin that the session has for good
}

func (c *postgresConn) Close() error { return sqlconn.ClosePostgres(c.Conn().PgConn()) }

func (c *postgresConn) IsValid() bool { return !c.Conn().IsClosed() }

// CheckNamedValue lets joined statements and arrays through.
func (c *postgresConn) CheckNamedValue(arg *driver.NamedValue) error {
	switch arg.Value.(type) {
	case []Statement, postgresArray:
		return nil
	}
	return driver.ErrSkip
}

// joinForPostgres passes the statements as the one argument of a call that has no text.
func joinForPostgres(statements []Statement) Statement { return Statement{Args: []any{statements}} }

func statementsOf(text string, args []driver.NamedValue) []Statement {
	if text == "" {
		return args[0].Value.([]Statement)
	}
	s := Statement{Text: text, Args: make([]any, len(args))}
	for i, arg := range args {
		s.Args[i] = arg.Value
	}
	return []Statement{s}
}

func (c *postgresConn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	statements := statementsOf(text, args)
	if statements[len(statements)-1].Text == "COMMIT" && c.Conn().PgConn().TxStatus() != 'T' { // the server would roll back, or do nothing, and report a success
		return nil, errors.New("the transaction failed before its commit")
	}
	if len(args) == 0 { // it may be several
		return c.pgxConn.ExecContext(ctx, text, nil)
	}
	results, err := c.send(ctx, statements)
	if err != nil {
		return nil, err
	}
	var last pgconn.CommandTag
	for results.NextResult() {
		last, _ = results.ResultReader().Close() // the error comes again below
	}
	return driver.RowsAffected(last.RowsAffected()), results.Close()
}

func (c *postgresConn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	results, err := c.send(ctx, statementsOf(text, args))
	if err != nil {
		return nil, err
	}
	rows := &postgresRows{results: results}
	if err := rows.NextResultSet(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return rows, nil
}

// maxPrepared is how many statements a connection keeps.
const maxPrepared = 400

// send writes statements to the server in one go.
func (c *postgresConn) send(ctx context.Context, statements []Statement) (*pgconn.MultiResultReader, error) {
	server := c.Conn().PgConn()
	if len(c.prepared) > maxPrepared {
		if err := server.Exec(ctx, "DEALLOCATE ALL").Close(); err != nil {
			return nil, err
		}
		clear(c.prepared)
	}
	batch := new(pgconn.Batch)
	for _, s := range statements {
		if !strings.Contains(s.Text, "bose_") && len(s.Args) == 0 { // such as Pools.Begin, which is several, and has no plan
			for text := range strings.SplitSeq(strings.Replace(s.Text, c.kept, "", 1), "; ") {
				batch.ExecParams(text, nil, nil, nil, nil)
			}
			continue
		}
		values, formats, err := postgresArguments(s.Args)
		if err == nil && c.prepared != nil && c.prepared[s.Text] == nil {
			err = c.prepare(ctx, s.Text)
		}
		switch {
		case err != nil:
			return nil, err
		case c.prepared == nil:
			batch.ExecParams(s.Text, values, nil, formats, nil)
		default:
			batch.ExecStatement(c.prepared[s.Text], values, formats, nil)
		}
	}
	return server.ExecBatch(ctx, batch), nil
}

func (c *postgresConn) prepare(ctx context.Context, text string) error {
	description, err := c.Conn().PgConn().Prepare(ctx, fmt.Sprint("bose", len(c.prepared)), text, nil)
	if err == nil {
		c.prepared[text] = description
	}
	return err
}
