// Package cli is the command line: it reads arguments, calls the packages that
// do the work, and prints.
//
// Run touches nothing of the running program but what its Env hands it, and
// never exits, so several commands may run at once inside one process.
//
// Each command is one file, which registers itself; version.go is the smallest.
// A command has an Example, whose first line is what a usage error offers. Its
// Use line says how many arguments it takes, unless it sets Args. Its RunE
// returns an error, which Run prints and turns into the exit code.
package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/classic"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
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

// Run runs one command line, whose first item is the program's name, and gives
// the exit code: 0 done, 1 refused or failed, 2 wrong usage, 3 timed out.
func Run(ctx context.Context, env Env, argv []string) int {
	return newApp(env).run(ctx, commands, argv)
}

// A builder makes a command afresh for each run, so that no flag is shared.
type builder func(*app) *cobra.Command

// commands is complete, and no longer written, once the package is initialised.
var commands []builder

func register(b builder) { commands = append(commands, b) }

// The values of a command's GroupID, which place it in the help.
const (
	groupRun     = "run"
	groupWatch   = "watch"
	groupOperate = "operate"
	groupSetUp   = "setup"
)

// app is one run of the program.
type app struct {
	Env
	json bool   // --json
	db   string // --db

	output         *watchedWriter
	stdout, stderr screen
	loaded         *config.Config
	started        bool // the arguments were accepted, and the command began
}

func newApp(env Env) *app {
	if env.Stdin == nil {
		env.Stdin = strings.NewReader("")
	}
	if env.Stdout == nil {
		env.Stdout = io.Discard
	}
	if env.Stderr == nil {
		env.Stderr = io.Discard
	}
	if env.Getenv == nil {
		env.Getenv = func(string) string { return "" }
	}
	a := &app{Env: env, stdout: screenOf(env.Stdout, env.Getenv), stderr: screenOf(env.Stderr, env.Getenv)}
	a.output = &watchedWriter{to: env.Stdout}
	a.Stdout = a.output
	return a
}

// settings gives the installation's settings, with --db applied.
// The caller may not change them.
func (a *app) settings() (*config.Config, error) {
	if a.Config != nil && a.db == "" {
		return a.Config, nil
	}
	if a.loaded != nil {
		return a.loaded, nil
	}
	overrides := config.Overrides{DB: a.db, Dir: a.Dir, Getenv: a.Getenv}
	if a.Config != nil {
		overrides.Home = a.Config.Home
	}
	var err error
	a.loaded, err = config.Load(overrides)
	return a.loaded, err
}

// path finds a file that the user named, from the working folder.
func (a *app) path(name string) string {
	if a.Dir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.Dir, name)
}

// now is the time for what does not involve the store.
func (a *app) now() time.Time {
	if a.Clock != nil {
		return a.Clock()
	}
	return time.Now()
}

func (a *app) run(ctx context.Context, builders []builder, argv []string) int {
	root := a.root(builders)
	args := commandLine(argv)
	if target, _, err := root.Find(args); err == nil {
		args = maskText(target, args)
	}
	if target, rest, err := root.Find(args); err == nil {
		if err := checkFlagValues(target, rest); err != nil {
			return a.report(ctx, target, err)
		}
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil && !a.started {
		err = checkHelp(cmd)
	}
	if err != nil && !a.started {
		err = asUsage(err)
	}
	if failure := a.output.failure(); err == nil && failure != nil {
		err = fmt.Errorf("the command has run, but its output was lost: %w", failure)
	}
	return a.report(ctx, cmd, err)
}

// commandLine turns the program's name into a first argument, if it is a classic one.
func commandLine(argv []string) []string {
	args := []string{} // cobra takes nil to mean os.Args
	if len(argv) == 0 {
		return args
	}
	for _, name := range classic.Names() {
		if name.Link == filepath.Base(argv[0]) {
			args = append(args, name.Command)
		}
	}
	return append(args, argv[1:]...)
}

func (a *app) root(builders []builder) *cobra.Command {
	root := &cobra.Command{
		Use:   "bose",
		Short: "A workflow engine whose flows are scripts that sleep in the database",
		Example: `  bose run order.spl
  bose help start`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(flagError)
	root.Flags().Bool("version", false, "print the version")
	root.PersistentFlags().StringVar(&a.db, "db", "", "the store's `URL`: sqlite:PATH or mysql://user:password@host:port/name")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	for _, build := range builders {
		root.AddCommand(build(a))
	}
	root.AddGroup(
		&cobra.Group{ID: groupRun, Title: "Run workflows:"},
		&cobra.Group{ID: groupWatch, Title: "See what happens:"},
		&cobra.Group{ID: groupOperate, Title: "Step in:"},
		&cobra.Group{ID: groupSetUp, Title: "Set up and look after:"},
	)
	addHelp(root)
	for _, cmd := range root.Commands() {
		for _, name := range classic.Names() {
			if name.Command == cmd.Name() && name.Link != cmd.Name() {
				cmd.Aliases = append(cmd.Aliases, name.Link)
			}
		}
	}
	a.prepare(root)
	a.addCompletion(root)
	return root
}

// prepare gives cmd, and the commands under it, the checks that all share.
func (a *app) prepare(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.prepare(sub)
	}
	check, run := cmd.Args, cmd.RunE
	if run == nil {
		check, run = cobra.ArbitraryArgs, missingCommand
	} else if check == nil {
		check = countArgs
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error { return check(cmd, unmask(args)) }
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.started = true
		return run(cmd, unmask(args))
	}
}
