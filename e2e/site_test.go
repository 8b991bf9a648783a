package e2e

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testdb"
)

// patience is how long any one step may take, on a machine that is busy with much else.
const patience = 3 * time.Minute

// A site is one installation with an empty store. Its home is also the working
// folder of its commands, and its zone is Asia/Tokyo.
type site struct {
	t    testing.TB
	home string
	db   config.DB
	env  []string // more variables for its programs
}

// eachSite runs test on both stores, beside the package's other tests.
func eachSite(t *testing.T, test func(t *testing.T, s *site)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db config.DB) {
		t.Parallel()
		test(t, newSite(t, t.TempDir(), db))
	})
}

func newSite(t testing.TB, home string, db config.DB) *site {
	s := &site{t: t, home: home, db: db}
	if _, err := os.Stat(s.path("env/db.ini")); err != nil {
		s.write("env/db.ini", "[time]\nzone = Asia/Tokyo\n")
	}
	if db.Driver == config.MySQL {
		s.ok("bose", "init")
	}
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.home, name) }

func (s *site) environ() []string {
	return append([]string{
		"PATH=" + binDir + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HOME=" + s.home, "USER=kuni", "BOSE_HOME=" + s.home, "BOSE_DB=" + s.db.URL(),
	}, s.env...)
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// write makes a file, which is executable if it starts with #!.
func (s *site) write(name, text string) {
	s.t.Helper()
	mode := os.FileMode(0o600)
	if strings.HasPrefix(text, "#!") {
		mode = 0o700
	}
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	// A child forked while the file is open would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	s.check(os.WriteFile(s.path(name), []byte(text), mode))
}

// compile registers a script.
func (s *site) compile(name, source string) {
	s.t.Helper()
	s.write(name, source)
	s.ok("compile_script", name)
}

// A job is a program that a test started. It is killed when the test ends.
type job struct {
	site           *site
	cmd            *exec.Cmd
	stdout, stderr sharedText
	ended          chan struct{}
}

type sharedText struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *sharedText) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *sharedText) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

// start starts bose, one of its classic names, or a program with an absolute path.
func (s *site) start(program string, args ...string) *job {
	s.t.Helper()
	if !filepath.IsAbs(program) {
		program = filepath.Join(binDir, program)
	}
	j := &job{site: s, cmd: exec.Command(program, args...), ended: make(chan struct{})}
	j.cmd.Dir, j.cmd.Env, j.cmd.Stdout, j.cmd.Stderr = s.home, s.environ(), &j.stdout, &j.stderr
	s.check(j.cmd.Start())
	go func() {
		_ = j.cmd.Wait() // wait gives the exit code
		close(j.ended)
	}()
	s.t.Cleanup(func() { _ = j.cmd.Process.Kill() })
	return j
}

// wait gives the exit code, which is -1 after a fatal signal.
func (j *job) wait() int {
	j.site.t.Helper()
	select {
	case <-j.ended:
	case <-time.After(patience):
		j.site.t.Fatalf("%q has not ended\n%s%s", j.cmd.Args, &j.stdout, &j.stderr)
	}
	return j.cmd.ProcessState.ExitCode()
}

// stop sends a signal, and waits for the end.
func (j *job) stop(signal syscall.Signal) int {
	j.site.t.Helper()
	if err := j.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		j.site.check(err)
	}
	return j.wait()
}

// ok runs a command that must exit 0, and gives its standard output.
func (s *site) ok(program string, args ...string) string {
	s.t.Helper()
	j := s.start(program, args...)
	if code := j.wait(); code != 0 {
		s.t.Fatalf("%s %q exited with %d\n%s%s", program, args, code, &j.stdout, &j.stderr)
	}
	return j.stdout.String()
}

// json runs a bose command with --json, and decodes what it prints.
func (s *site) json(into any, args ...string) {
	s.t.Helper()
	s.check(json.Unmarshal([]byte(s.ok("bose", append(args, "--json")...)), into))
}

// dispatcher starts a dispatcher, and waits until it is ready.
func (s *site) dispatcher(args ...string) *job {
	s.t.Helper()
	j := s.start("dispatcher.pl", args...)
	s.t.Cleanup(func() {
		j.stop(syscall.SIGTERM)
		if s.t.Failed() {
			s.t.Logf("the dispatcher's log:\n%s", &j.stderr)
		}
	})
	s.until("the dispatcher is ready", func() bool { return strings.Contains(j.stderr.String(), "\n") })
	return j
}

// settle runs a dispatcher until nothing is due, and gives the scripts' output.
func (s *site) settle() string {
	s.t.Helper()
	return s.ok("dispatcher", "--until-idle")
}

// until waits for a condition.
func (s *site) until(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// context ends with the test, or when patience runs out.
func (s *site) context() context.Context {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	return ctx
}

// client opens the Go client, for tests that make hundreds of calls.
func (s *site) client() *connectors.Client {
	s.t.Helper()
	client, err := connectors.Open(s.context(), connectors.Options{Home: s.home, DB: s.db.URL()})
	s.check(err)
	s.t.Cleanup(func() { client.Close() })
	return client
}

// sql connects to the store as an application would.
func (s *site) sql() *sql.DB {
	s.t.Helper()
	if s.db.Driver == config.MySQL {
		return testdb.Open(s.t, s.db)
	}
	pool, err := sql.Open("sqlite3", s.db.Path+"?_busy_timeout=60000")
	s.check(err)
	s.t.Cleanup(func() { pool.Close() })
	return pool
}
