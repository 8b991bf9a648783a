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
	"github.com/bose-workflow/bose/internal/testkit"
)

// fails runs a command that must exit 1 with the cause, and without the store's password.
func (s *site) fails(cause, program string, args ...string) {
	s.T.Helper()
	j := s.Start(program, args...)
	code, message := j.Wait(), j.Stderr.String()
	if code != 1 || !strings.Contains(message, cause) || s.DB.Password != "" && strings.Contains(message, s.DB.Password) {
		s.T.Fatalf("%s %q exited with %d, and should fail with %q:\n%s", program, args, code, cause, message)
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
func (s *site) ridesOut(cause string, begin func(dispatcher *testkit.Job), end func(dispatcher *testkit.Job), connector ...string) {
	s.T.Helper()
	s.Compile("swelling.spl", swelling)
	s.Write("big.json", `"`+strings.Repeat("y", 1_000_000)+`"`)
	for _, leftOver := range []string{"began", "go"} {
		s.Check(os.RemoveAll(s.Path(leftOver)))
	}
	daemon := s.Dispatcher()
	id := strings.TrimSpace(s.OK("process_start", "swelling"))
	s.Until("the turn has begun", func() bool { _, err := os.Stat(s.Path("began")); return err == nil })

	begin(daemon)
	s.Write("go", "")
	s.Until("the dispatcher waits", func() bool { return strings.Contains(daemon.Stderr.String(), "waiting for the database") })
	argv := append(connector, testkit.Bin(s.T)+"/subprocess_continue", id, "main", "", "refused", "--data", "@big.json")
	s.fails(cause, argv[0], argv[1:]...)
	end(daemon)

	s.Until("the dispatcher goes on", func() bool { return daemon.Stdout.String() == "swollen\n" })
	s.OK("subprocess_continue", id, "main", "", "taken")
	result := s.OK("bose", "wait", id)
	s.expectCalm()
	runs, err := os.ReadFile(s.Path("began"))
	s.Check(err)
	code, log := daemon.Stop(syscall.SIGTERM), daemon.Stderr.String()
	if code != 0 || result != "\"taken\"\n" || string(runs) != "ran\n" || strings.Count(log, "waiting for the database") != 1 ||
		strings.Count(log, "the database is back") != 1 || s.DB.Password != "" && strings.Contains(log, s.DB.Password) {
		s.T.Fatalf("the result is %s after the runs %q, and the dispatcher exited with %d", result, runs, code)
	}
}

func TestAServerThatIsReadOnlyOrAwayLosesNothing(t *testing.T) {
	t.Parallel()
	server := testkit.PrivateServer(t, testkit.ServerOptions{Kind: testkit.MariaDB})
	s := newSite(t, server.Database(t))
	asRoot := func(statement string) func(*testkit.Job) { return func(*testkit.Job) { server.Exec(t, statement) } }
	s.ridesOut("read-only", asRoot("SET GLOBAL read_only = ON"), asRoot("SET GLOBAL read_only = OFF"))
	s.ridesOut("connection refused", func(*testkit.Job) { server.Kill() }, func(*testkit.Job) { server.Start(t) })
}

// The server is new, since InnoDB gives back the room of deleted rows at a time of its own.
func TestAServerThatIsFullLosesNothing(t *testing.T) {
	t.Parallel()
	server := testkit.PrivateServer(t, testkit.ServerOptions{Kind: testkit.MariaDB, Flags: []string{
		"--innodb-data-file-path=ibdata1:12M:autoextend:max:32M", "--innodb-autoextend-increment=1",
	}})
	s := newSite(t, server.Database(t))
	pool := s.SQL()
	s.ridesOut("is full", func(*testkit.Job) {
		_, err := pool.Exec("CREATE TABLE ballast (id SERIAL, filling LONGBLOB)")
		s.Check(err)
		fits := func() bool {
			_, err := pool.Exec("INSERT INTO ballast (filling) VALUES (REPEAT('z', 200000))")
			return err == nil
		}
		// InnoDB's purge gives room back, so the server is full only if nothing fits once that has caught up.
		for fits() {
			for fits() {
			}
			server.Exec(t, "SET GLOBAL innodb_max_purge_lag_wait = 0")
		}
	}, func(*testkit.Job) {
		server.Kill() // even DROP TABLE needs room
		server.Start(t, "--innodb-data-file-path=ibdata1:12M:autoextend")
	})
}

// A limit on the size of files stands in for a full disk.
func TestADiskThatIsFullLosesNothing(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{config.SnapshotsInDB, config.SnapshotsInFiles} {
		t.Run(mode, func(t *testing.T) {
			s := newSite(t, testkit.SQLite(t))
			s.Write("env/db.ini", "[dispatcher]\nsnapshot_mode = "+mode+"\n")
			limit := func(size string) func(*testkit.Job) {
				return func(daemon *testkit.Job) {
					s.OK("/usr/bin/prlimit", "--fsize="+size+":", "--pid", fmt.Sprint(daemon.Cmd.Process.Pid))
				}
			}
			s.ridesOut("file too large", limit("900000"), limit("unlimited"), "/usr/bin/prlimit", "--fsize=900000")
		})
	}
}

// copyStore backs a MySQL store up and restores it with the options that docs/operations.md
// gives. It does so as root, unless login says otherwise.
func (s *site) copyStore(from, to *testkit.Server, target string, login ...string) {
	s.T.Helper()
	manual, err := os.ReadFile("../docs/operations.md")
	s.Check(err)
	documented := regexp.MustCompile(`(?m)^mysqldump (.*) bose >bose.sql\nmysql bose <bose.sql$`).FindSubmatch(manual)
	if documented == nil {
		s.T.Fatal("the manual shows no dump and restore")
	}
	dump := slices.Concat(from.Client(s.T, "mysqldump"), login, strings.Fields(string(documented[1])), []string{s.DB.Database})
	dumping := s.Start(dump[0], dump[1:]...)
	if dumping.Wait() != 0 || strings.Contains(dumping.Stderr.String(), "Error") {
		s.T.Fatalf("the dump failed: %s", &dumping.Stderr)
	}
	s.Write("bose.sql", dumping.Stdout.String())
	s.OK("/bin/sh", slices.Concat([]string{"-c", `"$@" <bose.sql`, "sh"}, to.Client(s.T, "mysql"), login, []string{target})...)
}

func TestADumpOfALiveServerIsRestoredAndGoesOn(t *testing.T) {
	t.Parallel()
	t.Run(config.MySQL, func(t *testing.T) {
		t.Parallel()
		// The binary log is on, as it is by default on MySQL, whose dumps then deal with GTIDs.
		server := testkit.PrivateServer(t, testkit.ServerOptions{Flags: []string{"--log-bin=binlog"}})
		s, restored := newSite(t, server.Database(t)), server.Database(t)
		s.goesOnFromADump(restored, func() {
			s.copyStore(server, server, restored.Database, "--user="+s.DB.User, "--password="+s.DB.Password)
		})
	})
	t.Run(config.Postgres, func(t *testing.T) {
		t.Parallel()
		server := testkit.PrivatePostgres(t)
		s, restored := newSite(t, server.Database(t)), server.Database(t)
		s.goesOnFromADump(restored, func() { s.copyPostgresStore(restored) })
	})
}

func (s *site) goesOnFromADump(restored config.DB, dumpAndRestore func()) {
	t := s.T
	s.Compile("busy.spl", `DEFINE_SUBPROCESS main() { for (;;) flow_checkpoint(); }`)
	s.Compile("order.spl", `DEFINE_SUBPROCESS main() {
		var item = flow_get_resume_code();
		write("took $item\n");
		flow_sleep();
		flow_unlock("stock");
		return item;
	}`)
	s.Dispatcher("--lease", "2s")
	s.OK("process_start", "order", "注文🍣", "stock", "寿司")
	s.OK("process_start", "order", "注文🍣 ", "stock", "second")
	s.OK("process_start", "busy", "busy")
	s.Until("the first order sleeps", func() bool { return s.OK("bose", "log", "注文🍣") != "" })

	dumpAndRestore()
	s.OK("bose", "cancel", "busy", "--force")
	s = newSite(t, restored)
	s.OK("bose", "cancel", "busy", "--force")
	s.Dispatcher()
	for _, order := range [][2]string{{"注文🍣", "寿司"}, {"注文🍣 ", "second"}} {
		s.OK("subprocess_continue", order[0], "main")
		if got := s.OK("bose", "wait", order[0]) + s.OK("bose", "log", order[0]); got != fmt.Sprintf("%q\ntook %[1]s\n", order[1]) {
			t.Errorf("%q gave %q", order[0], got)
		}
	}
	s.expectCalm()
}

// twoHosts makes a site whose store names two servers. The second is read-only and empty.
func twoHosts(t *testing.T) (s *site, first, second *testkit.Server) {
	first, second = testkit.PrivateServer(t, testkit.ServerOptions{Kind: testkit.MariaDB}), testkit.PrivateServer(t, testkit.ServerOptions{Kind: testkit.MariaDB})
	db := first.Database(t)
	db.Hosts = append(db.Hosts, second.Database(t).Hosts...)
	second.Exec(t, "ALTER USER "+db.User+" IDENTIFIED BY '"+db.Password+"'; CREATE DATABASE IF NOT EXISTS "+db.Database+"; SET GLOBAL read_only = ON")
	return newSite(t, db), first, second
}

func TestTheAPIFollowsASwitchToAnotherHost(t *testing.T) {
	t.Parallel()
	s, first, second := twoHosts(t)
	s.Compile("plain.spl", `DEFINE_SUBPROCESS main() {}`)
	token := strings.TrimSpace(s.OK("bose", "token", "add", "shop", "--role", "client"))
	serving := func() string {
		server, address := s.Start("bose", "serve", "--listen", "127.0.0.1:0"), regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
		s.Until("the server listens", func() bool { return address.MatchString(server.Stderr.String()) })
		return address.FindString(server.Stderr.String()) + "/api/v1/processes"
	}
	call := func(method, url, body string) error {
		request, err := http.NewRequestWithContext(s.Context(), method, url, strings.NewReader(body))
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
		s.Check(calls.Wait())
	}
	startForty("before")
	first.Exec(t, "SET GLOBAL read_only = ON")
	s.copyStore(first, second, s.DB.Database)
	s.Check(call(http.MethodGet, reading+"/before0", ""))
	second.Exec(t, "SET GLOBAL read_only = OFF")
	startForty("after")
	s.Until("a server that only reads has moved too", func() bool { return call(http.MethodGet, reading+"/after39", "") == nil })
}

func TestAServerThatLogsStatementsIsRefused(t *testing.T) {
	t.Parallel()
	server := testkit.PrivateServer(t, testkit.ServerOptions{Kind: testkit.MariaDB, Flags: []string{"--log-bin=binlog"}})
	s := newSite(t, server.Database(t))
	server.Exec(t, "SET GLOBAL binlog_format = STATEMENT")
	s.fails("set binlog_format = ROW", "dispatcher")
	s.DB = server.Database(t)
	s.fails("set binlog_format = ROW", "bose", "init")
	s.fails("has no BOSE tables", "bose", "ps")
}

func TestADispatcherFollowsASwitchToAnotherHost(t *testing.T) {
	t.Parallel()
	s, first, second := twoHosts(t)
	s.Compile("steps.spl", `DEFINE_SUBPROCESS main() { for (var i = 1; i <= 3; i++) { write(i); flow_sleep(); } }`)
	daemon := s.Dispatcher()
	reaches := func(output string) {
		s.Until("the output is "+output, func() bool { return daemon.Stdout.String() == output })
	}
	s.OK("process_start", "steps", "p")
	reaches("1")

	// The first host stays up, as a primary does that is made a replica.
	first.Exec(t, "SET GLOBAL read_only = ON")
	s.copyStore(first, second, s.DB.Database)
	second.Exec(t, "SET GLOBAL read_only = OFF")
	s.OK("subprocess_continue", "p", "main")
	reaches("12")

	second.Exec(t, "SET GLOBAL read_only = ON")
	s.copyStore(second, first, s.DB.Database)
	second.Kill()
	first.Exec(t, "SET GLOBAL read_only = OFF")
	s.OK("subprocess_continue", "p", "main")
	reaches("123")
}

// wrongPassword is what each server says of one.
var wrongPassword = map[string]string{config.MySQL: "Access denied", config.Postgres: "password authentication failed"}

func TestAWrongStoreIsNamedAtStartUp(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		good := s.DB
		refused := func(cause string, change func(*config.DB)) {
			t.Helper()
			change(&s.DB)
			s.fails(cause, "dispatcher")
			s.fails(s.DB.String(), "process_start", "order")
			s.DB = good
		}
		if good.Driver != config.SQLite {
			closed, err := net.Listen("tcp", "127.0.0.1:0")
			s.Check(err)
			defer closed.Close()
			go func() {
				for conn, err := closed.Accept(); err == nil; conn, err = closed.Accept() {
					conn.Close()
				}
			}()
			refused(closed.Addr().String(), func(db *config.DB) { db.Hosts = []string{closed.Addr().String()} })
			refused(wrongPassword[good.Driver], func(db *config.DB) { db.Password = "not-the-one" })
			missing := "bose init"
			if testkit.BehindPgBouncer(good) { // it keeps the server's refusal to itself, and lets the client wait
				missing = "timeout"
			}
			refused(missing, func(db *config.DB) { db.Database = "bose_missing" })
			refused("has no BOSE tables", func(db *config.DB) {
				*db = testkit.NewDB(t, good.Driver)
				testkit.DropTables(t, *db)
			})
		} else {
			s.Write("notes.txt", strings.Repeat("not a store\n", 100))
			refused("not a database", func(db *config.DB) { db.Path = s.Path("notes.txt") })
			refused("not a directory", func(db *config.DB) { db.Path = s.Path("notes.txt/bose.db") })
		}
		s.OK("bose", "init")
		_, err := s.SQL().Exec("ALTER TABLE bose_event DROP COLUMN mark")
		s.Check(err)
		s.fails("no usable table bose_event", "dispatcher")
		s.fails("mark", "bose", "init")
	})
}
