package testkit

import (
	"context"
	"crypto/rand"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/bose-workflow/bose/internal/config"
)

var sharedPostgres = sync.OnceValues(func() (*PostgresServer, error) { return startPostgres(nil, nil) })

// Postgres makes a user with an empty schema, on the PostgreSQL server that the test binary's
// tests share. To that user it is an empty database, and it is much quicker to make than one.
// With BOSE_TEST_PGBOUNCER=true it is reached through PgBouncer.
// Without the server's programs a test is skipped, or fails if CI is true.
func Postgres(t testing.TB) config.DB {
	t.Helper()
	server, err := sharedPostgres()
	Check(t, err)
	db := config.DB{Driver: config.Postgres, Hosts: []string{server.Addr()}, Database: "postgres", User: fmt.Sprint("bose_", server.databases.Add(1)), Password: server.password}
	server.Exec(t, server.createUser(db.User)+"; CREATE SCHEMA AUTHORIZATION "+db.User)
	if BehindPgBouncer(db) {
		return PgBouncer(t, db)
	}
	return db
}

// BehindPgBouncer says whether [Postgres] has put a pooler before db.
func BehindPgBouncer(db config.DB) bool {
	pooled, _ := strconv.ParseBool(os.Getenv("BOSE_TEST_PGBOUNCER"))
	return pooled && db.Driver == config.Postgres
}

// A PostgresServer lives in a temporary folder, and listens on a private socket and on loopback only.
type PostgresServer struct {
	*service
	password  string
	settings  []string
	databases atomic.Int64
}

// PrivatePostgres starts a server for this test alone. Each setting is NAME=value.
// Commits survive a killed server, but are not synced to the disk without fsync=on.
func PrivatePostgres(t testing.TB, settings ...string) *PostgresServer {
	t.Helper()
	server, err := startPostgres(nil, settings)
	Check(t, err)
	t.Cleanup(server.close)
	return server
}

// Standby starts a server that follows this one, and only reads until it is promoted.
func (s *PostgresServer) Standby(t testing.TB) *PostgresServer {
	t.Helper()
	standby, err := startPostgres(s, nil)
	Check(t, err)
	t.Cleanup(standby.close)
	return standby
}

// PostgresTool gives the path of one of PostgreSQL's programs. Debian keeps the server's off the PATH.
func PostgresTool(name string) (string, error) {
	versions, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	initdb, err := exec.LookPath("initdb")
	if err != nil && len(versions) == 0 {
		return "", fmt.Errorf("PostgreSQL is %w: install the package postgresql", errNotInstalled)
	}
	if err != nil {
		initdb = slices.Max(versions)
	}
	initdb, err = filepath.EvalSymlinks(initdb)
	return filepath.Join(filepath.Dir(initdb), name), err
}

func startPostgres(primary *PostgresServer, settings []string) (*PostgresServer, error) {
	s := &PostgresServer{password: rand.Text(), settings: settings}
	// The default collation is not that of bytes, as on most servers.
	fill := []string{"initdb", "--no-sync", "--username=postgres", "--auth-local=trust", "--auth-host=md5", "--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"}
	if primary != nil {
		s.password = primary.password
		fill = []string{"pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf", "--username=postgres", "--host=" + primary.scratch.path, fmt.Sprint("--port=", primary.port)}
	}
	var err error
	fill[0], err = PostgresTool(fill[0])
	if err != nil {
		return nil, err
	}
	s.service, err = newService()
	if err != nil {
		return nil, err
	}
	err = runLogged(s.command(append(fill, "--pgdata=data")), s.log())
	if err == nil {
		err = s.firstStart(s.start)
	}
	if err == nil && primary == nil {
		err = s.exec(s.createUser(testUser))
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("cannot start PostgreSQL for the test: %w", err)
	}
	return s, nil
}

// createUser gives the statements that make a user. MD5 spares each of the tests' many connections SCRAM's 4,096 rounds.
func (s *PostgresServer) createUser(name string) string {
	return fmt.Sprintf("SET password_encryption = md5; CREATE ROLE %s LOGIN CREATEDB PASSWORD '%s'", name, s.password)
}

func (s *PostgresServer) start() error {
	daemon, err := PostgresTool("postgres")
	if err != nil {
		return err
	}
	argv := []string{daemon, "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", s.scratch.path}
	for _, setting := range append([]string{"fsync=off", "max_connections=500", "timezone=UTC", "dynamic_shared_memory_type=mmap"}, s.settings...) {
		argv = append(argv, "-c", setting)
	}
	return s.serve(argv, func() error { return s.exec("SELECT 1") })
}

// Start brings back a server that was killed or stopped, with the same address and data.
func (s *PostgresServer) Start(t testing.TB) {
	t.Helper()
	Check(t, s.start())
}

// Stop shuts the server down in good order.
func (s *PostgresServer) Stop() { s.daemon.end(syscall.SIGINT) }

// Kill ends every process of the server at once, so that it must recover as after a crash.
func (s *PostgresServer) Kill() { s.daemon.end(syscall.SIGQUIT) }

// Addr is the server's host:port.
func (s *PostgresServer) Addr() string { return loopback(s.port) }

// Admin reaches a database as the superuser, over the socket.
func (s *PostgresServer) Admin(database string) config.DB {
	return config.DB{Driver: config.Postgres, Socket: filepath.Join(s.scratch.path, fmt.Sprint(".s.PGSQL.", s.port)), User: "postgres", Database: database}
}

// Exec runs statements as the superuser.
func (s *PostgresServer) Exec(t testing.TB, statements string) {
	t.Helper()
	Check(t, s.exec(statements))
}

func (s *PostgresServer) exec(statements string) error {
	return execOnce(s.Admin("postgres"), statements)
}

// Database makes an empty database, reached over loopback with a password by its owner, who is no superuser.
func (s *PostgresServer) Database(t testing.TB) config.DB {
	t.Helper()
	db := config.DB{Driver: config.Postgres, Hosts: []string{s.Addr()}, Database: fmt.Sprint("bose_", s.databases.Add(1)), User: testUser, Password: s.password}
	s.Exec(t, "CREATE DATABASE "+db.Database+" OWNER "+testUser)
	return db
}

// PgBouncer puts a pooler in transaction mode before a database until the test ends, and gives the way through it.
// It hands out its connections in rotation, so that whatever a client leaves on one is soon missed.
func PgBouncer(t testing.TB, db config.DB) config.DB {
	t.Helper()
	program, err := findProgram("pgbouncer", "install the package pgbouncer")
	Check(t, err)
	pooler, err := newService()
	Check(t, err)
	t.Cleanup(pooler.close)
	host, port, err := net.SplitHostPort(db.Hosts[0])
	Check(t, err)
	Check(t, pooler.firstStart(func() error {
		db.Hosts = []string{loopback(pooler.port)}
		settings := fmt.Sprintf("[databases]\n* = host=%s port=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\n"+
			"auth_type = md5\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 3\ndefault_pool_size = 100\nmax_client_conn = 500\n", host, port, pooler.port)
		err := errors.Join(pooler.write("settings.ini", settings), pooler.write("users", fmt.Sprintf("%q %q\n", db.User, db.Password)))
		if err != nil {
			return err
		}
		return pooler.serve([]string{program, "settings.ini"}, func() error { return execOnce(db, "SELECT 1") })
	}))
	return db
}

// connectPostgres gives a pool that takes ? for an argument, as those of the other drivers do.
func connectPostgres(db config.DB) (*sql.DB, error) {
	connector, err := db.Postgres(nil)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(numbering{Connector: connector}), nil
}

type numbering struct{ sqldriver.Connector }

func (n numbering) Connect(ctx context.Context) (sqldriver.Conn, error) {
	conn, err := n.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return numberingConn{conn.(*stdlib.Conn)}, nil
}

type numberingConn struct{ *stdlib.Conn }

func numbered(statement string, args []sqldriver.NamedValue) string {
	for i := range args {
		statement = strings.Replace(statement, "?", fmt.Sprint("$", i+1), 1)
	}
	return statement
}

func (c numberingConn) ExecContext(ctx context.Context, statement string, args []sqldriver.NamedValue) (sqldriver.Result, error) {
	return c.Conn.ExecContext(ctx, numbered(statement, args), args)
}

func (c numberingConn) QueryContext(ctx context.Context, statement string, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	rows, err := c.Conn.QueryContext(ctx, numbered(statement, args), args)
	if err != nil {
		return nil, err
	}
	return textTimes{rows}, nil
}

// textTimes gives each time as text in UTC, as the other drivers do.
type textTimes struct{ sqldriver.Rows }

func (r textTimes) Next(cells []sqldriver.Value) error {
	err := r.Rows.Next(cells)
	for i, cell := range cells {
		if at, isTime := cell.(time.Time); isTime {
			cells[i] = at.UTC().Format("2006-01-02 15:04:05.000000")
		}
	}
	return err
}
