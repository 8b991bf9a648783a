package chaos

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/testkit"
)

const lease = 2 * time.Second

// A site is an installation with its database. Every program reaches a server through its proxy.
type site struct {
	*testkit.Site // its DB is without the proxies
	program       string
	nodes         []node           // those of its server
	cluster       *testkit.Cluster // on Vitess, whose nodes are the shards' MySQL servers
	proxies       []*testkit.Proxy
	sql           *sql.DB // the harness's own connections, which no proxy cuts
}

// A node is a server, or one of a cluster.
type node interface {
	Kill()
	Start(testing.TB)
}

// The stores.
const (
	onSQLite     = "sqlite"
	onSQLiteFile = "sqlite_file"
	onServer     = "server" // of the kind that BOSE_TEST_SERVER picks
	onPostgres   = "postgres"
	onVitess     = "vitess"
)

func newSite(t *testing.T, program, store string) *site {
	s := &site{program: program}
	key := "id INTEGER PRIMARY KEY"
	switch store {
	case onServer:
		key += " AUTO_INCREMENT"
		server := testkit.PrivateServer(t, testkit.ServerOptions{})
		s.Site = testkit.NewSite(t, server.Database(t))
		for _, n := range server.Nodes() {
			s.nodes = append(s.nodes, n)
		}
	case onVitess:
		key += " AUTO_INCREMENT"
		s.useCluster(t)
	case onPostgres:
		key += " GENERATED ALWAYS AS IDENTITY"
		server := testkit.PrivatePostgres(t)
		s.Site, s.nodes = testkit.NewSite(t, server.Database(t)), []node{server}
	default:
		s.Site = testkit.NewSite(t, testkit.SQLite(t))
	}
	for _, host := range s.DB.Hosts {
		s.proxies = append(s.proxies, testkit.NewProxy(t, s.DB.Driver, host))
	}
	settings := fmt.Sprintf("[dispatcher]\nlease = %v\n", lease)
	if store == onSQLiteFile {
		settings += "snapshot_mode = file\n"
	}
	s.Check(os.CopyFS(s.Home, os.DirFS("testdata")))
	s.Check(os.Mkdir(s.Path("tried"), 0o700))
	s.Write("env/db.ini", settings)
	s.sql = s.SQL()
	s.sql.SetMaxOpenConns(8)
	s.sql.SetMaxIdleConns(8)
	s.ok("init")
	s.ok("compile", "flow.spl")
	s.createTables(key)
	return s
}

func (s *site) createTables(key string) {
	exec := func(statement string, args ...any) {
		_, err := s.sql.Exec(statement, args...)
		s.Check(err)
	}
	exec("CREATE TABLE chaos_entry (" + key + ", process VARCHAR(191), step VARCHAR(20), account VARCHAR(20), amount INT)")
	if s.cluster != nil {
		exec("CREATE TABLE chaos_door (" + key + ", process VARCHAR(191), room VARCHAR(20), step INT, passed_at DATETIME(6))")
		testkit.PlaceTable(s.T, s.DB, "chaos_entry", "process")
		testkit.PlaceTable(s.T, s.DB, "chaos_door", "process")
		return
	}
	exec("CREATE TABLE chaos_visit (" + key + ", process VARCHAR(191), room VARCHAR(20), inside INT)")
	exec("CREATE TABLE chaos_account (account VARCHAR(20) PRIMARY KEY, balance INT)")
	exec("CREATE TABLE chaos_room (room VARCHAR(20) PRIMARY KEY, inside INT)")
	for i := range accounts {
		exec("INSERT INTO chaos_account VALUES (?, 0)", accountName(i))
	}
	for _, room := range rooms {
		exec("INSERT INTO chaos_room VALUES (?, 0)", room.name)
	}
}

// url is the store for the nth program. In a cluster each prefers another node, so all three take writes.
func (s *site) url(n int) string {
	db := s.DB
	if len(s.proxies) > 0 {
		n %= len(s.proxies)
		db.Hosts = nil
		for _, proxy := range slices.Concat(s.proxies[n:], s.proxies[:n]) {
			db.Hosts = append(db.Hosts, proxy.Addr())
		}
	}
	return db.URL()
}

func (s *site) command(n int, args ...string) *exec.Cmd {
	cmd := s.Command(s.program, args...)
	cmd.Env = append(cmd.Env, "BOSE_DB="+s.url(n))
	return cmd
}

// bose runs a command. Its error holds what the command printed.
func (s *site) bose(n int, args ...string) error {
	if output, err := s.command(n, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("bose %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return nil
}

func (s *site) ok(args ...string) {
	s.T.Helper()
	s.Check(s.bose(0, args...))
}

// ask gives one number, or -1 if there is none or the database is away.
func (s *site) ask(query string, args ...any) (n int) {
	if s.sql.QueryRow(query, args...).Scan(&n) != nil {
		return -1
	}
	return n
}
