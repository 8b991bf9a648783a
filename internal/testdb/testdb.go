// Package testdb forwards to testkit, for the tests that have yet to move there.
package testdb

import "github.com/bose-workflow/bose/internal/testkit"

type (
	Options = testkit.ServerOptions
	Server  = testkit.Server
	Proxy   = testkit.Proxy
	Moment  = testkit.Moment
)

const (
	MariaDB, OracleMySQL, Galera          = testkit.MariaDB, testkit.OracleMySQL, testkit.Galera
	BeforeCommit, AfterCommit, LateCommit = testkit.BeforeCommit, testkit.AfterCommit, testkit.LateCommit
)

var (
	Each     = testkit.EachDB
	SQLite   = testkit.SQLite
	MySQL    = testkit.MySQL
	Open     = testkit.Connect
	Private  = testkit.PrivateServer
	Kind     = testkit.ServerKind
	Missing  = testkit.Missing
	NewProxy = testkit.NewProxy
)
