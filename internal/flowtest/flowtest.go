// Package flowtest runs the tests of workflows: the test_* functions of
// *_test.spl files.
//
// Each test gets a fresh SQLite store, a virtual clock and the real dispatcher,
// which runs only while the test is inside bose_cmd or bose_clock. The
// installation's own store is never opened. Commands are left to the caller,
// and so is printing.
package flowtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/lang"
)

const (
	fileSuffix = "_test.spl"
	testPrefix = "test_"
)

// Options say what to test, and how.
type Options struct {
	// Settings are the installation's. Tests never get its store.
	Settings *config.Config
	Live     bool           // tests get its other databases, its mail server and its secrets' files
	Dir      string         // where relative paths start; "" is the working folder
	Encoding string         // of files with no #encoding line; "" is UTF-8
	Run      *regexp.Regexp // picks tests by name; nil is all
	Timeout  time.Duration  // of one test, in real time
	// Execute runs a command of bose_cmd, and gives its exit code.
	Execute func(context.Context, Command) int
	Warn    func(message string)
	// Report is told of each test as it ends.
	Report func(Result)
}

// A Command is one call of bose_cmd.
type Command struct {
	Args           []string
	Settings       *config.Config
	Now            func() time.Time
	Engine         engine.Options // with the test's folder and environment
	Stdout, Stderr io.Writer
}

// A Result is how one test went. Its JSON is public.
type Result struct {
	File string `json:"file"`
	// Name is the function's. It is empty for a file that does not compile.
	Name    string  `json:"name"`
	Passed  bool    `json:"passed"`
	Seconds float64 `json:"seconds"`
	// Message says where and why the test failed.
	Message string `json:"message"`
	// Notes help to find the cause: the calls in progress, the clock and the incidents.
	Notes []string `json:"notes"`
	// Output is what the test and its processes wrote.
	Output string `json:"output"`
}

// A suite is the state of one Run.
type suite struct {
	Options
	calendars *calendar.Set
	compiler  *engine.Engine // with the functions that only tests have
	folders   map[string]*folder
	withheld  bool // the installation has settings that only Live would give
}

// withholdLive keeps a test that lacks a stub from sending real mail, changing real rows or using a real key.
func (s *suite) withholdLive() {
	settings := *s.Settings
	s.withheld = len(settings.SQL) > 0 || settings.Mail.Host != "" || settings.Mail.Sendmail != "" || settings.Secrets.Dir != ""
	settings.SQL, settings.Mail, settings.Secrets.Dir = nil, config.Mail{}, ""
	s.Settings = &settings
}

// Run runs the tests in the files and under the folders that paths name, one at
// a time. It is an error if there are none. A test that fails is not.
func Run(ctx context.Context, paths []string, options Options) error {
	s := &suite{Options: options, folders: map[string]*folder{}}
	files, err := s.find(paths)
	if err != nil {
		return err
	}
	if !s.Live {
		s.withholdLive()
	}
	cfg := s.Settings
	s.calendars, err = calendar.Open(calendar.Settings{Zone: cfg.Time.Zone, Default: cfg.Time.Calendar, Dir: cfg.CalendarDir()})
	if err != nil {
		return err
	}
	s.compiler = engine.New(cfg, s.calendars, engine.Options{Library: Library()})
	reported := 0
	for _, file := range files {
		program, err := s.compileTests(file)
		if err != nil {
			s.Report(Result{File: file, Message: err.Error(), Notes: []string{}})
			reported++
			continue
		}
		for _, name := range s.pick(file, program) {
			result := s.runTest(ctx, file, program, name)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			s.Report(result)
			reported++
		}
	}
	switch {
	case reported > 0:
		return nil
	case s.Run != nil:
		return fmt.Errorf("no test's name matches %q", s.Run)
	}
	return errors.New("there are no tests: add a function whose name starts with " + testPrefix)
}

func (s *suite) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

func (s *suite) compileTests(file string) (*lang.Program, error) {
	text, err := scripts.ReadSource(s.Settings, s.path(file))
	if err != nil {
		return nil, err
	}
	program, warnings, err := lang.Compile(file, text, s.compiler.CompileOptions(engine.Source{Path: s.path(file), Encoding: s.Encoding}))
	for _, warning := range warnings {
		s.Warn(warning.Error())
	}
	return program, err
}

// pick names the tests of a file that are to run.
func (s *suite) pick(file string, program *lang.Program) (names []string) {
	found := false
	for _, name := range program.Functions() {
		if strings.HasPrefix(name, testPrefix) {
			found = true
			if s.Run == nil || s.Run.MatchString(name) {
				names = append(names, name)
			}
		}
	}
	if !found {
		s.Warn(fmt.Sprintf("%s has no function whose name starts with %s", file, testPrefix))
	}
	return names
}
