package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testdb"
)

// fails runs a command that must exit 1 with the cause, and without the store's password.
func (s *site) fails(cause, program string, args ...string) {
	s.t.Helper()
	j := s.start(program, args...)
	code, message := j.wait(), j.stderr.String()
	if code != 1 || !strings.Contains(message, cause) || s.db.Password != "" && strings.Contains(message, s.db.Password) {
		s.t.Fatalf("%s %q exited with %d, and should fail with %q:\n%s", program, args, code, cause, message)
	}
}

// swelling waits for the file "go", so that a test picks the moment of its commit, which takes 4 MiB.
const swelling = `DEFINE_SUBPROCESS main() {
	system("echo ran >>began; until [ -e go ]; do sleep 0.05; done");
	var ballast = "x";
	for (var i = 0; i < 22; i++) ballast ~= ballast;
	write("swollen\n");
	flow_sleep();
	return flow_get_resume_code();
}`

// ridesOut has a dispatcher commit a turn in a bad spell. Connectors must fail with
// the cause; the dispatcher must say so once, and then go on by itself.
func (s *site) ridesOut(cause string, begin func(dispatcher *job), end func(dispatcher *job), connector ...string) {
	s.t.Helper()
	s.compile("swelling.spl", swelling)
	s.write("big.json", `"`+strings.Repeat("y", 1_000_000)+`"`)
	for _, leftOver := range []string{"began", "go"} {
		s.check(os.RemoveAll(s.path(leftOver)))
	}
	daemon := s.dispatcher()
	id := strings.TrimSpace(s.ok("process_start", "swelling"))
	s.until("the turn has begun", func() bool { _, err := os.Stat(s.path("began")); return err == nil })

	begin(daemon)
	s.write("go", "")
	s.until("the dispatcher waits", func() bool { return strings.Contains(daemon.stderr.String(), "waiting for the database") })
	argv := append(connector, binDir+"/subprocess_continue", id, "main", "", "refused", "--data", "@big.json")
	s.fails(cause, argv[0], argv[1:]...)
	end(daemon)

	s.until("the dispatcher goes on", func() bool { return daemon.stdout.String() == "swollen\n" })
	s.ok("subprocess_continue", id, "main", "", "taken")
	result := s.ok("bose", "wait", id)
	s.expectCalm()
	runs, err := os.ReadFile(s.path("began"))
	s.check(err)
	code, log := daemon.stop(syscall.SIGTERM), daemon.stderr.String()
	if code != 0 || result != "\"taken\"\n" || string(runs) != "ran\n" || strings.Count(log, "waiting for the database") != 1 ||
		strings.Count(log, "the database is back") != 1 || s.db.Password != "" && strings.Contains(log, s.db.Password) {
		s.t.Fatalf("the result is %s after the runs %q, and the dispatcher exited with %d", result, runs, code)
	}
}

func TestAServerThatIsReadOnlyOrAwayLosesNothing(t *testing.T) {
	t.Parallel()
	server := testdb.Private(t, testdb.Options{Kind: testdb.MariaDB})
	s := newSite(t, t.TempDir(), server.Database(t))
	asRoot := func(statement string) func(*job) { return func(*job) { server.Exec(t, statement) } }
	s.ridesOut("read-only", asRoot("SET GLOBAL read_only = ON"), asRoot("SET GLOBAL read_only = OFF"))
	s.ridesOut("connection refused", func(*job) { server.Kill() }, func(*job) { server.Start(t) })
}

// The server is new, since InnoDB gives back the room of deleted rows at a time of its own.
func TestAServerThatIsFullLosesNothing(t *testing.T) {
	t.Parallel()
	server := testdb.Private(t, testdb.Options{Kind: testdb.MariaDB, Flags: []string{
		"--innodb-data-file-path=ibdata1:12M:autoextend:max:32M", "--innodb-autoextend-increment=1",
	}})
	s := newSite(t, t.TempDir(), server.Database(t))
	pool := s.sql()
	s.ridesOut("is full", func(*job) {
		_, err := pool.Exec("CREATE TABLE ballast (id SERIAL, filling LONGBLOB)")
		for err == nil {
			_, err = pool.Exec("INSERT INTO ballast (filling) VALUES (REPEAT('z', 200000))")
		}
	}, func(*job) {
		server.Kill() // even DROP TABLE needs room
		server.Start(t, "--innodb-data-file-path=ibdata1:12M:autoextend")
	})
}

// A limit on the size of files stands in for a full disk.
func TestADiskThatIsFullLosesNothing(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{config.SnapshotsInDB, config.SnapshotsInFiles} {
		t.Run(mode, func(t *testing.T) {
			s := newSite(t, t.TempDir(), testdb.SQLite(t))
			s.write("env/db.ini", "[dispatcher]\nsnapshot_mode = "+mode+"\n")
			limit := func(size string) func(*job) {
				return func(daemon *job) {
					s.ok("/usr/bin/prlimit", "--fsize="+size+":", "--pid", fmt.Sprint(daemon.cmd.Process.Pid))
				}
			}
			s.ridesOut("file too large", limit("900000"), limit("unlimited"), "/usr/bin/prlimit", "--fsize=900000")
		})
	}
}

// copyStore backs a MySQL store up and restores it with the options that docs/operations.md
// gives. It does so as root, unless login says otherwise.
func (s *site) copyStore(from, to *testdb.Server, target string, login ...string) {
	s.t.Helper()
	manual, err := os.ReadFile("../docs/operations.md")
	s.check(err)
	documented := regexp.MustCompile(`(?m)^mysqldump (.*) bose >bose.sql\nmysql bose <bose.sql$`).FindSubmatch(manual)
	if documented == nil {
		s.t.Fatal("the manual shows no dump and restore")
	}
	dump := slices.Concat(from.Client(s.t, "mysqldump"), login, strings.Fields(string(documented[1])), []string{s.db.Database})
	dumping := s.start(dump[0], dump[1:]...)
	if dumping.wait() != 0 || strings.Contains(dumping.stderr.String(), "Error") {
		s.t.Fatalf("the dump failed: %s", &dumping.stderr)
	}
	s.write("bose.sql", dumping.stdout.String())
	s.ok("/bin/sh", slices.Concat([]string{"-c", `"$@" <bose.sql`, "sh"}, to.Client(s.t, "mysql"), login, []string{target})...)
}

// The binary log is on, as it is by default on MySQL, whose dumps then deal with GTIDs.
func TestADumpOfALiveServerIsRestoredAndGoesOn(t *testing.T) {
	t.Parallel()
	server := testdb.Private(t, testdb.Options{Flags: []string{"--log-bin=binlog"}})
	s := newSite(t, t.TempDir(), server.Database(t))
	s.compile("busy.spl", `DEFINE_SUBPROCESS main() { for (;;) flow_checkpoint(); }`)
	s.compile("order.spl", `DEFINE_SUBPROCESS main() {
		var item = flow_get_resume_code();
		write("took $item\n");
		flow_sleep();
		flow_unlock("stock");
		return item;
	}`)
	s.dispatcher("--lease", "2s")
	s.ok("process_start", "order", "注文🍣", "stock", "寿司")
	s.ok("process_start", "order", "注文🍣 ", "stock", "second")
	s.ok("process_start", "busy", "busy")
	s.until("the first order sleeps", func() bool { return s.ok("bose", "log", "注文🍣") != "" })

	restored := server.Database(t)
	s.copyStore(server, server, restored.Database, "--user="+s.db.User, "--password="+s.db.Password)
	s.ok("bose", "cancel", "busy", "--force")
	s = newSite(t, t.TempDir(), restored)
	s.ok("bose", "cancel", "busy", "--force")
	s.dispatcher()
	for _, order := range [][2]string{{"注文🍣", "寿司"}, {"注文🍣 ", "second"}} {
		s.ok("subprocess_continue", order[0], "main")
		if got := s.ok("bose", "wait", order[0]) + s.ok("bose", "log", order[0]); got != fmt.Sprintf("%q\ntook %[1]s\n", order[1]) {
			t.Errorf("%q gave %q", order[0], got)
		}
	}
	s.expectCalm()
}

// twoHosts makes a site whose store names two servers. The second is read-only and empty.
func twoHosts(t *testing.T) (s *site, first, second *testdb.Server) {
	first, second = testdb.Private(t, testdb.Options{Kind: testdb.MariaDB}), testdb.Private(t, testdb.Options{Kind: testdb.MariaDB})
	db := first.Database(t)
	db.Hosts = append(db.Hosts, second.Database(t).Hosts...)
	second.Exec(t, "ALTER USER "+db.User+" IDENTIFIED BY '"+db.Password+"'; CREATE DATABASE IF NOT EXISTS "+db.Database+"; SET GLOBAL read_only = ON")
	return newSite(t, t.TempDir(), db), first, second
}

func TestTheAPIFollowsASwitchToAnotherHost(t *testing.T) {
	t.Parallel()
	s, first, second := twoHosts(t)
	s.compile("plain.spl", `DEFINE_SUBPROCESS main() {}`)
	token := strings.TrimSpace(s.ok("bose", "token", "add", "shop", "--role", "client"))
	serving := func() string {
		server, address := s.start("bose", "serve", "--listen", "127.0.0.1:0"), regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
		s.until("the server listens", func() bool { return address.MatchString(server.stderr.String()) })
		return address.FindString(server.stderr.String()) + "/api/v1/processes"
	}
	call := func(method, url, body string) error {
		request, err := http.NewRequestWithContext(s.context(), method, url, strings.NewReader(body))
		if err != nil {
			return err
		}
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if reply.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("%s %s gave %s", method, url, reply.Status)
		}
		return nil
	}
	writing, reading := serving(), serving()
	startForty := func(prefix string) {
		var calls errgroup.Group
		for i := range 40 {
			calls.Go(func() error {
				return call(http.MethodPost, writing, fmt.Sprintf(`{"script": "plain", "id": "%s%d"}`, prefix, i))
			})
		}
		s.check(calls.Wait())
	}
	startForty("before")
	first.Exec(t, "SET GLOBAL read_only = ON")
	s.copyStore(first, second, s.db.Database)
	s.check(call(http.MethodGet, reading+"/before0", ""))
	second.Exec(t, "SET GLOBAL read_only = OFF")
	startForty("after")
	s.until("a server that only reads has moved too", func() bool { return call(http.MethodGet, reading+"/after39", "") == nil })
}

func TestAServerThatLogsStatementsIsRefused(t *testing.T) {
	t.Parallel()
	server := testdb.Private(t, testdb.Options{Kind: testdb.MariaDB, Flags: []string{"--log-bin=binlog"}})
	s := newSite(t, t.TempDir(), server.Database(t))
	server.Exec(t, "SET GLOBAL binlog_format = STATEMENT")
	s.fails("set binlog_format = ROW", "dispatcher")
	s.db = server.Database(t)
	s.fails("set binlog_format = ROW", "bose", "init")
	s.fails("has no BOSE tables", "bose", "ps")
}

func TestADispatcherFollowsASwitchToAnotherHost(t *testing.T) {
	t.Parallel()
	s, first, second := twoHosts(t)
	s.compile("steps.spl", `DEFINE_SUBPROCESS main() { for (var i = 1; i <= 3; i++) { write(i); flow_sleep(); } }`)
	daemon := s.dispatcher()
	reaches := func(output string) {
		s.until("the output is "+output, func() bool { return daemon.stdout.String() == output })
	}
	s.ok("process_start", "steps", "p")
	reaches("1")

	// The first host stays up, as a primary does that is made a replica.
	first.Exec(t, "SET GLOBAL read_only = ON")
	s.copyStore(first, second, s.db.Database)
	second.Exec(t, "SET GLOBAL read_only = OFF")
	s.ok("subprocess_continue", "p", "main")
	reaches("12")

	second.Exec(t, "SET GLOBAL read_only = ON")
	s.copyStore(second, first, s.db.Database)
	second.Kill()
	first.Exec(t, "SET GLOBAL read_only = OFF")
	s.ok("subprocess_continue", "p", "main")
	reaches("123")
}

func TestAWrongStoreIsNamedAtStartUp(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		good := s.db
		refused := func(cause string, change func(*config.DB)) {
			t.Helper()
			change(&s.db)
			s.fails(cause, "dispatcher")
			s.fails(s.db.String(), "process_start", "order")
			s.db = good
		}
		if good.Driver == config.MySQL {
			closed, err := net.Listen("tcp", "127.0.0.1:0")
			s.check(err)
			defer closed.Close()
			go func() {
				for conn, err := closed.Accept(); err == nil; conn, err = closed.Accept() {
					conn.Close()
				}
			}()
			refused(closed.Addr().String(), func(db *config.DB) { db.Hosts = []string{closed.Addr().String()} })
			refused("Access denied", func(db *config.DB) { db.Password = "not-the-one" })
			refused("bose init", func(db *config.DB) { db.Database = "bose_missing" })
			refused("has no BOSE tables", func(db *config.DB) { *db = testdb.MySQL(t) })
		} else {
			s.write("notes.txt", strings.Repeat("not a store\n", 100))
			refused("not a database", func(db *config.DB) { db.Path = s.path("notes.txt") })
			refused("not a directory", func(db *config.DB) { db.Path = s.path("notes.txt/bose.db") })
		}
		s.ok("bose", "init")
		_, err := s.sql().Exec("ALTER TABLE bose_event DROP COLUMN mark")
		s.check(err)
		s.fails("no usable table bose_event", "dispatcher")
		s.fails("mark", "bose", "init")
	})
}
