package chaos

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testdb"
)

const lease = 2 * time.Second

// A site is an installation with its database. Every program reaches a server through its proxy.
type site struct {
	t       *testing.T
	program string
	home    string
	db      config.DB // without the proxies
	server  *testdb.Server
	proxies []*testdb.Proxy
	sql     *sql.DB // the harness's own connections, which no proxy cuts
}

// The stores.
const (
	onSQLite     = "sqlite"
	onSQLiteFile = "sqlite_file"
	onServer     = "server" // of the kind that BOSE_TEST_SERVER picks
)

func newSite(t *testing.T, program, store string) *site {
	s := &site{t: t, program: program, home: t.TempDir()}
	settings := fmt.Sprintf("[dispatcher]\nlease = %v\n", lease)
	if store == onSQLiteFile {
		settings += "snapshot_mode = file\n"
	}
	s.must(os.CopyFS(s.home, os.DirFS("testdata")))
	s.must(os.Mkdir(s.path("tried"), 0o700))
	s.must(os.Mkdir(s.path("env"), 0o700))
	s.must(os.WriteFile(s.path("env/db.ini"), []byte(settings), 0o600))

	key := "id INTEGER PRIMARY KEY"
	if store == onServer {
		key += " AUTO_INCREMENT"
		s.server = testdb.Private(t, testdb.Options{})
		s.db = s.server.Database(t)
		for _, host := range s.db.Hosts {
			s.proxies = append(s.proxies, testdb.NewProxy(t, host))
		}
		s.sql = testdb.Open(t, s.db)
	} else {
		s.db = config.DB{Driver: config.SQLite, Path: s.path("bose.db")}
		var err error
		s.sql, err = sql.Open("sqlite3", s.db.Path+"?_busy_timeout=60000")
		s.must(err)
		t.Cleanup(func() { s.sql.Close() })
	}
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
		s.must(err)
	}
	exec("CREATE TABLE chaos_entry (" + key + ", process VARCHAR(191), step VARCHAR(20), account VARCHAR(20), amount INT)")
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

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.home, name) }

// url is the store for the nth program. In a cluster each prefers another node, so all three take writes.
func (s *site) url(n int) string {
	db := s.db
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
	cmd := exec.Command(s.program, args...)
	cmd.Dir = s.home
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "BOSE_HOME=" + s.home, "BOSE_DB=" + s.url(n)}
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
	s.t.Helper()
	s.must(s.bose(0, args...))
}

// ask gives one number, or -1 if there is none or the database is away.
func (s *site) ask(query string, args ...any) (n int) {
	if s.sql.QueryRow(query, args...).Scan(&n) != nil {
		return -1
	}
	return n
}

// within waits for a condition, and says whether it came in time.
func within(limit, every time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(every) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
