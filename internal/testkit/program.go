package testkit

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/classic"
)

const module = "github.com/bose-workflow/bose"

// programsFolder holds this test binary's own copies of programs. A process
// that runs from there can only have been started by these tests.
var programsFolder = sync.OnceValues(newScratch)

var programs = map[string]func() (string, error){
	"bose":      sync.OnceValues(func() (string, error) { return buildShared("bose") }),
	"bose-draw": sync.OnceValues(func() (string, error) { return buildShared("bose-draw") }),
}

// Program gives the path of bose or bose-draw, alone in its folder as after go
// install. It is built without the race detector, so it runs at its real speed.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := programs[name]()
	Check(t, err)
	return path
}

// Bin gives a folder that holds bose and its classic names.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := bin()
	Check(t, err)
	return dir
}

var bin = sync.OnceValues(func() (string, error) {
	program, err := programs["bose"]()
	if err != nil {
		return "", err
	}
	linked, err := newProgramPath("bose")
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(linked)
	for _, name := range classic.Names() {
		if err := os.Symlink("bose", filepath.Join(dir, name.Link)); err != nil {
			return "", err
		}
	}
	return dir, os.Link(program, linked)
})

// Build makes a variant of bose for one test, from go build's flags and a package.
func Build(t testing.TB, args ...string) string {
	t.Helper()
	path, err := newProgramPath("bose")
	Check(t, err)
	Check(t, goBuild(path, args...))
	return path
}

func newProgramPath(name string) (string, error) {
	folder, err := programsFolder()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(folder.path, "")
	return filepath.Join(dir, name), err
}

// buildShared links a command once for all the test binaries of a checkout.
// They take turns to run go build on one file in the user's cache, which does
// nothing if that file is up to date. Each then takes a copy, so that a later
// build cannot change the program under its tests.
func buildShared(name string) (string, error) {
	pkg := module + "/cmd/" + name
	if err := dependOnSources(pkg); err != nil {
		return "", err
	}
	cache, err := lockCache(name)
	if err != nil {
		return "", err
	}
	defer cache.Close()
	built := filepath.Join(cache.Name(), name)
	if err := goBuild(built, "-ldflags=-s -w", pkg); err != nil {
		return "", err
	}
	content, err := os.ReadFile(built)
	if err != nil {
		return "", err
	}
	path, err := newProgramPath(name)
	if err != nil {
		return "", err
	}
	return path, writeFile(path, content, 0o700)
}

// lockCache opens the folder in which this checkout's command is built, and holds it until it is closed.
func lockCache(name string) (*os.File, error) {
	checkout, err := goCommand("env", "GOMOD")
	if err != nil {
		return nil, err
	}
	root, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(root, "bose", "test-programs", fmt.Sprintf("%s-%.6x", name, sha256.Sum256([]byte(checkout))))
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// dependOnSources looks at each of our files that goes into a package. That
// makes go test run the test again when one changes, and not reuse its result.
func dependOnSources(pkg string) error {
	const ownFiles = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{println .}}{{end}}` +
		`{{range .CgoFiles}}{{$.Dir}}/{{println .}}{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{println .}}{{end}}{{end}}`
	files, err := goCommand("list", "-deps", "-f", ownFiles, pkg)
	for file := range strings.Lines(files) {
		_, _ = os.Stat(strings.TrimSuffix(file, "\n")) // go test notes the call, whatever it gives
	}
	return err
}

func goBuild(output string, args ...string) error {
	_, err := goCommand(slices.Concat([]string{"build", "-buildvcs=false", "-o", output}, args)...)
	return err
}

// The go command gets the folder and the variables that the test binary began with, since a test may change them.
var (
	firstDir, _  = os.Getwd()
	firstEnviron = os.Environ()
)

func goCommand(args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = firstDir, firstEnviron, &complaint
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("cannot build the program: go %s: %w\n%s", args[0], err, &complaint)
	}
	return string(output), nil
}

// writeFile keeps other goroutines from forking meanwhile. Their child would
// hold the file open, and running it would fail with "text file busy".
func writeFile(path string, content []byte, mode os.FileMode) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, mode)
}
