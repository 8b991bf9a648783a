package testkit

import (
	"database/sql"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/bose-workflow/bose/internal/config"
)

var sharedServer = sync.OnceValues(func() (*Server, error) { return startServer(ServerOptions{}) })

// MySQL makes an empty database on the server that the test binary's tests
// share. A test that disturbs the server needs a PrivateServer.
//
// BOSE_TEST_SERVER picks the kind of server: mariadb (the default), mysql
// (the mysqld that BOSE_TEST_MYSQLD names), galera (three MariaDB nodes) or
// vitess (a keyspace of two shards from a Lender, which already has its tables: see DropTables).
// Without the server's programs a test is skipped, or fails if CI is true.
func MySQL(t testing.TB) config.DB {
	t.Helper()
	if ServerKind() == Vitess {
		return borrowKeyspace(t)
	}
	return PlainMySQL(t)
}

// PlainMySQL is MySQL, but never through Vitess.
func PlainMySQL(t testing.TB) config.DB {
	t.Helper()
	server, err := sharedServer()
	Check(t, err)
	return server.Database(t)
}

// PrivateServer starts a MySQL server, or a cluster, for this test alone.
// Of the kind vitess it is the MySQL of one shard, with no Vitess before it: see PrivateCluster.
//
// Every server lives in a temporary folder, and listens on a private socket and
// on loopback only. Commits survive a killed server, but are not synced to the
// disk unless ServerOptions.Durable asks for it.
func PrivateServer(t testing.TB, options ServerOptions) *Server {
	t.Helper()
	server, err := startServer(options)
	Check(t, err)
	t.Cleanup(server.close)
	return server
}

func connectMySQL(db config.DB) (*sql.DB, error) {
	settings, err := db.MySQL()
	if err != nil {
		return nil, err
	}
	settings.MultiStatements = true
	connector, err := mysql.NewConnector(settings)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
