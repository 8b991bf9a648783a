package engine_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/cli"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

// A site is an installation with an empty store. Its clock stands still, on
// Friday 2027/04/02 at 10:00 in Tokyo, until a test moves it.
type site struct {
	*testkit.Site // its Env is added to the environment of scripts
	cfg           *config.Config
	clock         *testkit.Clock
	partsFrom     int  // as in engine.Options
	unhurried     bool // as there too
}

func eachSite(t *testing.T, test func(t *testing.T, s *site)) {
	testkit.EachDBInParallel(t, func(t *testing.T, db config.DB) { test(t, newSite(t, db)) })
}

func newSite(t testing.TB, db config.DB) *site {
	s := &site{Site: testkit.NewSite(t, db), clock: testkit.NewClock(time.Date(2027, 4, 2, 1, 0, 0, 0, time.UTC))}
	s.write("env/db.ini", "")
	s.ok("init")
	return s
}

// write makes a file in the home. A script is compiled, and settings are loaded.
func (s *site) write(name, text string) {
	s.T.Helper()
	s.Write(name, text)
	switch filepath.Ext(name) {
	case ".spl":
		s.ok("compile", name)
	case ".ini":
		var err error
		s.cfg, err = config.Load(config.Overrides{Home: s.Home, DB: s.DB.URL(), Getenv: func(string) string { return "" }})
		s.Check(err)
		s.cfg.Time.Zone, s.cfg.Dispatcher.Poll = "Asia/Tokyo", 5*time.Millisecond
	}
}

// bose runs a command, and gives all that it prints. env holds NAME=value items.
func (s *site) bose(env []string, args ...string) (output string, code int) {
	ctx, cancel := context.WithTimeout(s.T.Context(), testkit.Patience)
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
	code = cli.Run(ctx, cli.Env{Stdout: &out, Stderr: &out, Dir: s.Home, Getenv: getenv, Config: s.cfg, Clock: s.clock.Now}, append([]string{"bose"}, args...))
	return out.String(), code
}

func (s *site) ok(args ...string) string {
	s.T.Helper()
	output, code := s.bose(nil, args...)
	if code != 0 {
		s.T.Errorf("bose %q exited with %d:\n%s", args, code, output)
	}
	return output
}

func (s *site) options() dispatch.Options {
	return dispatch.Options{Now: s.clock.Now, Program: testkit.Program(s.T, "bose"), Engine: engine.Options{Dir: s.Home, Env: s.Env, PartsFrom: s.partsFrom, Unhurried: s.unhurried}}
}

// settle runs a new dispatcher until nothing is due, and gives what scripts wrote.
func (s *site) settle() string {
	s.T.Helper()
	return inproc.Settle(s.T, s.cfg, s.options())
}

// serve runs a dispatcher until the test ends.
func (s *site) serve() { inproc.Serve(s.T, s.cfg, s.options()) }

// query runs a statement on the store, and gives its rows with blanks between the columns.
func (s *site) query(statement string) string {
	s.T.Helper()
	pool := s.SQL()
	defer pool.Close()
	rows, err := testkit.Rows(pool, statement)
	s.Check(err)
	var out strings.Builder
	for _, row := range rows {
		fmt.Fprintln(&out, strings.Join(row, " "))
	}
	return out.String()
}

// open connects once, for a test that makes many calls.
func (s *site) open() *ops.Ops { return inproc.Open(s.T, s.cfg, ops.Options{Now: s.clock.Now}) }

func (s *site) queued(_ triggers.Queued, err error) {
	s.T.Helper()
	s.Check(err)
}
