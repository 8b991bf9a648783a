package engine_test

import (
	"cmp"
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/cli"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testdb"
)

// asProgram makes the test binary act as bose, for the commands that flows launch.
const asProgram = "ENGINE_TEST_IS_BOSE"

// patience is how long any one step may take, on a machine that is busy with much else.
const patience = 3 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Run(context.Background(), cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}, os.Args))
	}
	if err := cmp.Or(os.Setenv(asProgram, "1"), os.Setenv("GORACE", "atexit_sleep_ms=0")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A site is an installation with an empty store. Its clock stands still, on
// Friday 2027/04/02 at 10:00 in Tokyo, until a test moves it.
type site struct {
	t     testing.TB
	cfg   *config.Config
	clock atomic.Int64 // microseconds since 1970
	// env is added to the environment of scripts.
	env []string
}

func eachSite(t *testing.T, test func(t *testing.T, s *site)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db config.DB) {
		t.Parallel()
		test(t, newSite(t, db))
	})
}

func newSite(t testing.TB, db config.DB) *site {
	s := &site{t: t, cfg: config.New(t.TempDir(), db)}
	s.clock.Store(time.Date(2027, 4, 2, 1, 0, 0, 0, time.UTC).UnixMicro())
	s.write("env/db.ini", "")
	s.ok("init")
	return s
}

func (s *site) now() time.Time { return time.UnixMicro(s.clock.Load()).UTC() }

func (s *site) advance(d time.Duration) { s.clock.Add(d.Microseconds()) }

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// write makes a file in the home. A script is compiled, and settings are loaded.
func (s *site) write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.cfg.Home, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.check(os.WriteFile(path, []byte(text), 0o600))
	switch filepath.Ext(name) {
	case ".spl":
		s.ok("compile", name)
	case ".ini":
		var err error
		s.cfg, err = config.Load(config.Overrides{Home: s.cfg.Home, DB: s.cfg.DB.URL(), Getenv: func(string) string { return "" }})
		s.check(err)
		s.cfg.Time.Zone, s.cfg.Dispatcher.Poll = "Asia/Tokyo", 5*time.Millisecond
	}
}

// bose runs a command, and gives all that it prints. env holds NAME=value items.
func (s *site) bose(env []string, args ...string) (output string, code int) {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	getenv := func(name string) string {
		for _, item := range append(env, "USER=kuni") {
			if value, found := strings.CutPrefix(item, name+"="); found {
				return value
			}
		}
		return ""
	}
	var out strings.Builder
	code = cli.Run(ctx, cli.Env{Stdout: &out, Stderr: &out, Dir: s.cfg.Home, Getenv: getenv, Config: s.cfg, Clock: s.now}, append([]string{"bose"}, args...))
	return out.String(), code
}

func (s *site) ok(args ...string) string {
	s.t.Helper()
	output, code := s.bose(nil, args...)
	if code != 0 {
		s.t.Errorf("bose %q exited with %d:\n%s", args, code, output)
	}
	return output
}

func (s *site) dispatch(ctx context.Context, options dispatch.Options) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	options.Now, options.Program, options.Engine = s.now, self, engine.Options{Dir: s.cfg.Home, Env: s.env}
	return dispatch.Run(ctx, s.cfg, options)
}

// settle runs a new dispatcher until nothing is due, and gives what scripts wrote.
func (s *site) settle() string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	var output strings.Builder
	s.check(s.dispatch(ctx, dispatch.Options{UntilIdle: true, Output: &output}))
	s.check(ctx.Err())
	return output.String()
}

// serve runs a dispatcher until the test ends.
func (s *site) serve() {
	done := make(chan error)
	go func() { done <- s.dispatch(s.t.Context(), dispatch.Options{}) }()
	s.t.Cleanup(func() { s.check(<-done) })
}

// query runs a statement on the store, and gives its rows with blanks between the columns.
func (s *site) query(statement string) string {
	s.t.Helper()
	var db *sql.DB
	var err error
	if s.cfg.DB.Driver == config.MySQL {
		db = testdb.Open(s.t, s.cfg.DB)
	} else {
		db, err = sql.Open("sqlite3", s.cfg.DB.Path+"?_busy_timeout=60000")
		s.check(err)
	}
	defer db.Close()
	rows, err := db.Query(statement)
	s.check(err)
	defer rows.Close()
	columns, err := rows.Columns()
	s.check(err)
	var out strings.Builder
	for rows.Next() {
		targets, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range targets {
			targets[i] = new(sql.NullString)
		}
		s.check(rows.Scan(targets...))
		for i, target := range targets {
			texts[i] = target.(*sql.NullString).String
		}
		out.WriteString(strings.Join(texts, " ") + "\n")
	}
	s.check(rows.Err())
	return out.String()
}

// open connects once, for a test that makes many calls.
func (s *site) open() *ops.Ops {
	s.t.Helper()
	o, err := ops.Open(s.t.Context(), s.cfg, ops.Options{Now: s.now})
	s.check(err)
	s.t.Cleanup(func() { o.Close() })
	return o
}

func (s *site) queued(_ triggers.Queued, err error) {
	s.t.Helper()
	s.check(err)
}
