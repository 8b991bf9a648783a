package runner

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/classic"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

const mainPackage = "github.com/bose-workflow/bose/cmd/bose"

// Environment gives the NAME=value pairs to put after a program's inherited
// environment, so that it finds the connectors and they find cfg's store.
// The program is as in Options.
func Environment(cfg *config.Config, program string) []string {
	return findTools(cfg, program).environment(cfg)
}

// A toolbox is where the bose program and its links are.
type toolbox struct {
	program string // "" if there is none
	dir     string // for the PATH
}

func (t toolbox) environment(cfg *config.Config) []string {
	// A dispatcher that a command started must not pass on that command's token.
	env := append(cfg.Environ(), model.EnvToken+"=")
	if t.dir != "" {
		env = append(env, "PATH="+t.dir+":"+cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
	}
	return env
}

// commandEnvironment is the whole environment of a launch.
func (r *Runner) commandEnvironment(t toolbox, l outbox.Launch) []string {
	env := append(slices.Concat(os.Environ(), t.environment(r.cfg), r.options.Env),
		model.EnvProcessID+"="+l.ProcessID, model.EnvSubprocessID+"="+l.Subprocess, model.EnvIdempotencyKey+"="+l.Key)
	if l.Kind == model.Callback {
		env = append(env, model.EnvToken+"="+l.Token.String())
	}
	return env
}

// resolve finds a connector by its bare name, which exec would look for on the
// dispatcher's PATH rather than on the program's.
func (t toolbox) resolve(name string) string {
	if t.dir != "" && slices.Contains(linkNames(), name) {
		return filepath.Join(t.dir, name)
	}
	return name
}

func linkNames() []string {
	names := []string{"bose"}
	for _, name := range classic.Names() {
		names = append(names, name.Link)
	}
	return names
}

func findTools(cfg *config.Config, program string) toolbox {
	program = cmp.Or(program, findProgram(cfg))
	if program == "" {
		return toolbox{}
	}
	if absolute, err := filepath.Abs(program); err == nil {
		program = absolute
	}
	t := toolbox{program: program, dir: filepath.Dir(program)}
	if hasLinks(t.dir, program) {
		return t
	}
	// There are no links beside the program, as after go install, so they are made here. The home folder may be read-only.
	parents := []string{filepath.Join(cfg.Home, "run")}
	if cache, err := os.UserCacheDir(); err == nil {
		parents = append(parents, filepath.Join(cache, "bose"))
	}
	for _, parent := range parents {
		dir := filepath.Join(parent, fmt.Sprintf("bin-%.6x", sha256.Sum256([]byte(program))))
		if filepath.IsAbs(dir) && !strings.Contains(dir, ":") && makeLinks(dir, program) == nil && hasLinks(dir, program) {
			t.dir = dir
			break
		}
	}
	return t
}

func findProgram(cfg *config.Config) string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Path == mainPackage {
		if self, err := os.Executable(); err == nil {
			return self
		}
	}
	for _, candidate := range []string{filepath.Join(cfg.Home, "bin", "bose"), "bose"} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

func hasLinks(dir, program string) bool {
	want, err := os.Stat(program)
	return err == nil && !slices.ContainsFunc(linkNames(), func(name string) bool {
		got, err := os.Stat(filepath.Join(dir, name))
		return err != nil || !os.SameFile(want, got)
	})
}

func makeLinks(dir, program string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, name := range linkNames() {
		if err := os.Symlink(program, filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
