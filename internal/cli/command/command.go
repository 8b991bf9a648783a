// Package command is what every command is made with: its surroundings, shared flags, output and errors.
//
// A command is one file with a Builder, which its package lists in Commands. It has a GroupID and an Example,
// whose first line is what a usage error offers. Its Use line says how many arguments it takes, unless it sets
// Args. Its RunE returns an error, which is printed and turned into the exit code.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops"
)

// Env is the world as a command sees it. Any field may be left out.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Dir            string              // the working folder; "" is the program's
	Getenv         func(string) string // nil is an empty environment
	Config         *config.Config      // stands in for the installation's settings
	Clock          func() time.Time    // stands in for the database's clock and the host's
	Engine         engine.Options      // adapts the dispatcher of a command that has one
	OwnsProgram    bool                // the command is all that the program does, so it may tune the Go runtime
}

// A Builder makes a command afresh for each run, so that no flag is shared.
type Builder func(*App) *cobra.Command

// The values of a command's GroupID, which place it in the help.
const (
	GroupRun     = "run"
	GroupWatch   = "watch"
	GroupOperate = "operate"
	GroupSetUp   = "setup"
)

// App is one run of the program.
type App struct {
	Env
	JSON bool   // --json
	DB   string // --db

	Output               *watchedWriter
	OutScreen, ErrScreen screen.Screen
	loaded               *config.Config
	Started              bool // the arguments were accepted, and the command began
}

func NewApp(env Env) *App {
	env.Stdin = cmp.Or[io.Reader](env.Stdin, strings.NewReader(""))
	env.Stdout, env.Stderr = cmp.Or(env.Stdout, io.Discard), cmp.Or(env.Stderr, io.Discard)
	if env.Getenv == nil {
		env.Getenv = func(string) string { return "" }
	}
	a := &App{Env: env, OutScreen: screen.Of(env.Stdout, env.Getenv), ErrScreen: screen.Of(env.Stderr, env.Getenv)}
	a.Output = &watchedWriter{to: env.Stdout}
	a.Stdout = a.Output
	return a
}

// Settings gives the installation's settings, with --db applied.
// The caller may not change them.
func (a *App) Settings() (*config.Config, error) {
	if a.Config != nil && a.DB == "" {
		return a.Config, nil
	}
	if a.loaded != nil {
		return a.loaded, nil
	}
	var err error
	a.loaded, err = a.SettingsFor(a.DB)
	return a.loaded, err
}

// SettingsFor gives the installation's settings, with the store that a URL names in place of its own.
func (a *App) SettingsFor(url string) (*config.Config, error) {
	overrides := config.Overrides{DB: url, Dir: a.Dir, Getenv: a.Getenv}
	if a.Config != nil {
		overrides.Home = a.Config.Home
	}
	return config.Load(overrides)
}

// Path finds a file that the user named, from the working folder.
func (a *App) Path(name string) string {
	if a.Dir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.Dir, name)
}

// Now is the time for what does not involve the store.
func (a *App) Now() time.Time {
	if a.Clock != nil {
		return a.Clock()
	}
	return time.Now()
}

// DispatchOptions gives a dispatcher this command's clock and folder, and a log on standard error.
func (a *App) DispatchOptions(level slog.Level) dispatch.Options {
	logging := &slog.HandlerOptions{Level: level}
	var handler slog.Handler = slog.NewTextHandler(a.Stderr, logging)
	if a.JSON {
		handler = slog.NewJSONHandler(a.Stderr, logging)
	}
	options := dispatch.Options{Log: slog.New(handler), Now: a.Clock, Engine: a.Engine}
	options.Engine.Dir, options.OwnsProgram = a.Dir, a.OwnsProgram
	return options
}

// OpenCalendars opens the installation's calendars. standIn, if given, is the
// name or the file of one that takes the place of the default.
func (a *App) OpenCalendars(standIn, encoding string) (*calendar.Set, error) {
	settings, err := a.Settings()
	if err != nil {
		return nil, err
	}
	if calendar.IsPath(standIn) {
		standIn = a.Path(standIn)
	} else if encoding != "" {
		return nil, Usagef("--encoding is for a calendar that is given as a file: those in %s are UTF-8", settings.CalendarDir())
	}
	return calendar.Open(calendar.Settings{
		Zone:     settings.Time.Zone,
		Default:  cmp.Or(standIn, settings.Time.Calendar),
		Dir:      settings.CalendarDir(),
		Encoding: encoding,
	})
}

// CountArgs holds the arguments to the command's Use line, in which brackets
// mark what may be left out and "..." what may be repeated.
func CountArgs(cmd *cobra.Command, args []string) error {
	words := strings.Fields(cmd.Use)[1:]
	required := slices.IndexFunc(words, func(word string) bool { return word[0] == '[' })
	if required < 0 {
		required = len(words)
	}
	name := strings.TrimPrefix(cmd.CommandPath(), "bose ")
	switch {
	case len(args) < required:
		return Usagef("%s needs %s", name, strings.Join(words[len(args):required], " "))
	case len(args) <= len(words) || strings.Contains(cmd.Use, "..."):
		return nil
	case len(words) == 0:
		return Usagef("%s takes no arguments, and got %d", name, len(args))
	}
	return Usagef("%s takes %s, and got %d arguments: quote one that holds spaces", name, strings.Join(words, " "), len(args))
}

// Optional gives argument i, or "" if the arguments end before it.
func Optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// WithSettings makes the RunE of a command that needs the settings.
func (a *App) WithSettings(run func(ctx context.Context, settings *config.Config, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		settings, err := a.Settings()
		if err != nil {
			return err
		}
		return run(cmd.Context(), settings, args)
	}
}

// WithOps makes the RunE of a command that works on the store.
func (a *App) WithOps(run func(ctx context.Context, o *ops.Ops, args []string) error) func(*cobra.Command, []string) error {
	return a.WithSettings(func(ctx context.Context, settings *config.Config, args []string) error {
		o, err := ops.Open(ctx, settings, ops.Options{Now: a.Clock})
		if err != nil {
			return err
		}
		defer o.Close()
		return withNextSteps(run(ops.ActingAs(ctx, a.Operator()), o, args))
	})
}

// withNextSteps lists the commands that a refusal offers.
func withNextSteps(err error) error {
	refusal, ok := errors.AsType[*ops.Error](err)
	if !ok || len(refusal.Next) == 0 {
		return err
	}
	return WithHints(err, ops.Mapped(refusal.Next, func(s ops.Step) Hint { return Offer(s.Purpose, s.Args...) })...)
}

// Operator names who runs this command, for the log of a process that it changes.
func (a *App) Operator() string {
	name := cmp.Or(a.Getenv("SUDO_USER"), a.Getenv("USER"))
	if name == "" {
		name = fmt.Sprint("uid ", os.Getuid())
		if current, err := user.Current(); err == nil {
			name = current.Username
		}
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	return name
}
