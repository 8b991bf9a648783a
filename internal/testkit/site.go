package testkit

import (
	"context"
	"database/sql"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
)

// A Site is an installation. Its home is also the working folder of its programs.
type Site struct {
	T    testing.TB
	Home string
	DB   config.DB
	Env  []string // more variables for its programs, as NAME=value
}

// NewSite makes an empty home for a database. Creating the tables is left to the caller.
func NewSite(t testing.TB, db config.DB) *Site { return SiteAt(t, t.TempDir(), db) }

// SiteAt is NewSite for a home that exists. Whatever still runs there when the test ends is killed.
func SiteAt(t testing.TB, home string, db config.DB) *Site {
	t.Cleanup(func() { killStrays(t, home) })
	return &Site{T: t, Home: home, DB: db}
}

// Settings gives the default settings of a new site, for parts that run inside the test binary.
func Settings(t testing.TB, db config.DB) *config.Config { return config.New(NewSite(t, db).Home, db) }

// Check ends the test if there is an error.
func (s *Site) Check(err error) {
	s.T.Helper()
	Check(s.T, err)
}

// Until waits for a condition.
func (s *Site) Until(what string, holds func() bool) {
	s.T.Helper()
	Until(s.T, what, holds)
}

// Context ends with the test, or when patience runs out.
func (s *Site) Context() context.Context { return Context(s.T) }

// Path is the place of a file in the home.
func (s *Site) Path(name string) string { return filepath.Join(s.Home, name) }

// Write makes a file in the home, which is executable if it starts with #!.
func (s *Site) Write(name, text string) {
	s.T.Helper()
	mode := os.FileMode(0o600)
	if strings.HasPrefix(text, "#!") {
		mode = 0o700
	}
	s.Check(os.MkdirAll(filepath.Dir(s.Path(name)), 0o700))
	s.Check(writeFile(s.Path(name), []byte(text), mode))
}

// Read gives a file of the home, or "" while there is none.
func (s *Site) Read(name string) string {
	text, _ := os.ReadFile(s.Path(name))
	return string(text)
}

// InstallPainter puts bose-draw where the installation looks for it.
func (s *Site) InstallPainter() {
	s.T.Helper()
	s.Check(os.MkdirAll(s.Path("bin"), 0o700))
	s.Check(os.Symlink(Program(s.T, "bose-draw"), s.Path("bin/bose-draw")))
}

// SQL connects to the store as an application would.
func (s *Site) SQL() *sql.DB {
	s.T.Helper()
	return Connect(s.T, s.DB)
}

// Environ is the whole environment of the site's programs.
func (s *Site) Environ() []string {
	return append([]string{
		"PATH=" + Bin(s.T) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HOME=" + s.Home, "USER=kuni", "BOSE_HOME=" + s.Home, "BOSE_DB=" + s.DB.URL(),
	}, s.Env...)
}

// Command prepares bose, one of its classic names, or a program with an absolute path.
func (s *Site) Command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(Bin(s.T), program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.Home, s.Environ()
	return cmd
}

// Start starts a program, named as for Command.
func (s *Site) Start(program string, args ...string) *Job {
	s.T.Helper()
	return StartJob(s.T, s.Command(program, args...))
}

// OK runs a program that must exit 0, and gives its standard output.
func (s *Site) OK(program string, args ...string) string {
	s.T.Helper()
	j := s.Start(program, args...)
	if code := j.Wait(); code != 0 {
		s.T.Fatalf("%s %q exited with %d\n%s%s", program, args, code, &j.Stdout, &j.Stderr)
	}
	return j.Stdout.String()
}

// JSON runs a bose command with --json, and decodes what it prints.
func (s *Site) JSON(into any, args ...string) {
	s.T.Helper()
	s.Check(json.Unmarshal([]byte(s.OK("bose", append(args, "--json")...)), into))
}

// Compile writes a script, and registers it.
func (s *Site) Compile(name, source string) {
	s.T.Helper()
	s.Write(name, source)
	s.OK("compile_script", name)
}

// Dispatcher starts a dispatcher, and waits until it is ready. A test that fails shows its log.
func (s *Site) Dispatcher(args ...string) *Job {
	s.T.Helper()
	j := s.Start("dispatcher.pl", args...)
	s.T.Cleanup(func() {
		j.Stop(syscall.SIGTERM)
		if s.T.Failed() {
			s.T.Logf("the dispatcher's log:\n%s", &j.Stderr)
		}
	})
	s.Until("the dispatcher is ready", func() bool { return strings.Contains(j.Stderr.String(), "\n") })
	return j
}

// Settle runs a dispatcher until nothing is due, and gives the scripts' output.
func (s *Site) Settle() string {
	s.T.Helper()
	return s.OK("dispatcher", "--until-idle")
}
