package runner

import (
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/testkit"
)

// serveVariable makes the test binary a dispatcher that a test can kill.
const serveVariable = "BOSE_RUNNER_TEST_SERVE"

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	if bose := os.Getenv(serveVariable); bose != "" {
		cfg, err := config.Load(config.Overrides{})
		if err != nil {
			return err
		}
		cfg.Dispatcher.Lease = shortLease
		st, err := store.Open(context.Background(), cfg, store.Options{})
		if err == nil {
			New(st, cfg, Options{Program: bose}).Run(context.Background())
		}
		return err
	}
	// These tests mostly wait for leases and other programs.
	if testkit.ServerKind() != testkit.Vitess { // where each takes a keyspace
		if err := flag.Set("test.parallel", "8"); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}

const shortLease = 2 * time.Second

// A fixture is a store with one process, whose turns the test plays by writing rows.
type fixture struct {
	*testing.T
	site  *testkit.Site
	cfg   *config.Config
	store *store.Store
	db    *sql.DB
	waits model.WaitID
}

const processKey = 1

func each(t *testing.T, test func(f *fixture)) {
	testkit.EachDBInParallel(t, func(t *testing.T, db config.DB) { test(newFixture(t, db)) })
}

func newFixture(t *testing.T, db config.DB) *fixture {
	site := testkit.NewSite(t, db)
	f := &fixture{T: t, site: site, cfg: config.New(site.Home, db)}
	f.cfg.Dispatcher.Poll = 10 * time.Millisecond
	f.must(store.Init(t.Context(), f.cfg))
	f.open(store.Options{Outage: func(error) {}})
	f.db = f.connect()
	f.exec("INSERT INTO bose_process (process_key, process_id, script, version, created_at, updated_at) VALUES (?, '注文 1', 's.spl', 1, ?, ?)",
		processKey, longAgo, longAgo)
	return f
}

// connect reaches the process's rows. On Vitess that is its shard alone, where a statement need not name the process.
func (f *fixture) connect() *sql.DB {
	db := f.cfg.DB
	if f.store.Sharded() {
		shards, err := f.store.At("注文 1").Shards(f.Context())
		f.must(err)
		db.Database += ":" + shards[0].ShardName()
	}
	return testkit.Connect(f, db)
}

const longAgo = "1999-01-01 00:00:00.000000"

func (f *fixture) open(options store.Options) {
	st, err := store.Open(f.Context(), f.cfg, options)
	f.must(err)
	f.store = st
	f.Cleanup(func() { st.Close() })
}

func (f *fixture) must(err error) {
	f.Helper()
	f.site.Check(err)
}

func (f *fixture) exec(statement string, args ...any) {
	f.Helper()
	_, err := f.db.Exec(statement, args...)
	f.must(err)
}

func (f *fixture) count(rows string, args ...any) (n int) {
	f.Helper()
	f.must(f.db.QueryRow("SELECT COUNT(*) FROM "+rows, args...).Scan(&n))
	return n
}

// run starts a runner, which stop or the end of the test stops.
func (f *fixture) run(tune ...func(*Runner)) (stop func()) {
	r := New(f.store, f.cfg, Options{Program: testkit.Program(f, "bose")})
	r.grace = time.Minute
	for _, change := range tune {
		change(r)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	f.Cleanup(stop)
	return stop
}

// runApart starts a runner in a program of its own, and gives what kills that.
func (f *fixture) runApart() (kill func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(append(os.Environ(), f.cfg.Environ()...), serveVariable+"="+testkit.Program(f, "bose"))
	job := testkit.StartJob(f, cmd)
	return func() { job.Stop(syscall.SIGKILL) }
}

func (f *fixture) queue(kind model.CommandKind, spec model.CommandSpec) model.WaitID {
	f.Helper()
	f.waits++
	packed, err := json.Marshal(spec)
	f.must(err)
	f.exec("INSERT INTO bose_command (process_key, wait_id, due_at, kind, process_id, subprocess_id, idempotency_key, spec)"+
		" VALUES (?, ?, ?, ?, '注文 1', 'main', ?, ?)", processKey, f.waits, longAgo, kind, fmt.Sprint("key-", f.waits), packed)
	return f.waits
}

// script is a command of any kind but HTTP that runs shell text in the home folder.
func (f *fixture) script(text string) model.CommandSpec {
	line := []byte(`cd "$BOSE_HOME"; ` + text)
	return model.CommandSpec{Shell: line, Argv: [][]byte{[]byte("sh"), []byte("-c"), line}}
}

// untilGo is shell text that waits for the file "go", or for the end of the test.
const untilGo = `while [ ! -e go ] && [ -d "$BOSE_HOME" ]; do sleep 0.05; done`

func (f *fixture) letGo() { f.site.Write("go", "") }

func (f *fixture) file(name string) string { return f.site.Read(name) }

func (f *fixture) until(what string, holds func() bool) {
	f.Helper()
	if !testkit.Within(testkit.Patience, 10*time.Millisecond, holds) {
		f.Fatalf("waited in vain until %s; the log:\n%s", what, f.log())
	}
}

// pid waits for a command to write a process number to a file.
func (f *fixture) pid(name string) (pid int) {
	f.Helper()
	f.until(name+" is written", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(f.file(name)))
		return pid != 0
	})
	return pid
}

func (f *fixture) untilDead(pid int) {
	f.Helper()
	f.until(fmt.Sprint(pid, " has ended"), func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}

func (f *fixture) untilDone() {
	f.Helper()
	f.until("the outbox is empty", func() bool { return f.count("bose_command WHERE state <> 'D'") == 0 })
}

// untilRenewed waits until heartbeats have carried the one command past the end of its present lease.
func (f *fixture) untilRenewed() {
	f.Helper()
	due := func() time.Time {
		var text string
		f.must(f.db.QueryRow("SELECT due_at FROM bose_command").Scan(&text))
		t, err := time.Parse(time.DateTime, text)
		f.must(err)
		return t
	}
	first := due()
	f.until("the lease is renewed", func() bool { return due().Sub(first) > shortLease })
}

func (f *fixture) log() string {
	entries, _, err := history.Read(f.Context(), f.store, processKey, history.Cursor{})
	f.must(err)
	var text strings.Builder
	for _, entry := range entries {
		text.WriteString(entry.Text + "\n")
	}
	return text.String()
}

// result is the one trigger for a wait.
func (f *fixture) result(wait model.WaitID, kind model.Kind) (result model.CallResult) {
	f.Helper()
	if n := f.count("bose_event WHERE wait_id = ?", wait); n != 1 {
		f.Fatalf("wait %d has %d triggers; the log:\n%s", wait, n, f.log())
	}
	var data []byte
	f.must(f.db.QueryRow("SELECT data FROM bose_event WHERE wait_id = ? AND kind = ? AND subprocess_id = 'main'", wait, kind).Scan(&data))
	f.must(json.Unmarshal(data, &result))
	return result
}

func (f *fixture) same(what string, got, want any) {
	f.Helper()
	if g, w := fmt.Sprint(got), fmt.Sprint(want); g != w {
		f.Errorf("%s: got %.500q, want %.500q", what, g, w)
	}
}

func (f *fixture) has(what, text, part string) {
	f.Helper()
	if !strings.Contains(text, part) {
		f.Errorf("%s lacks %q: %.2000q", what, part, text)
	}
}

// brief gives the parts of a result that most tests compare.
func brief(r model.CallResult) string {
	return fmt.Sprintf("status %d, %d tries, %s|%s|%s", r.Status, r.Tries, r.Output, r.Stderr, r.Error)
}
