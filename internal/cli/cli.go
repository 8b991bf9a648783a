// Package cli is the command line: it reads arguments, calls the packages that
// do the work, and prints.
//
// Run touches nothing of the running program but what its Env hands it, and
// never exits, so several commands may run at once inside one process.
//
// The commands are in the packages below this one, by subject. Package command says how to write one.
package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/classic"
	"github.com/bose-workflow/bose/internal/cli/calls"
	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/connect"
	"github.com/bose-workflow/bose/internal/cli/daemon"
	"github.com/bose-workflow/bose/internal/cli/develop"
	"github.com/bose-workflow/bose/internal/cli/people"
	"github.com/bose-workflow/bose/internal/cli/repair"
	"github.com/bose-workflow/bose/internal/cli/setup"
	"github.com/bose-workflow/bose/internal/cli/times"
	"github.com/bose-workflow/bose/internal/cli/watch"
)

// Env is the world as a command sees it.
type Env = command.Env

// Run runs one command line, whose first item is the program's name, and gives
// the exit code: 0 done, 1 refused or failed, 2 wrong usage, 3 timed out.
func Run(ctx context.Context, env Env, argv []string) int {
	return run(ctx, command.NewApp(env), commands, argv)
}

var commands = slices.Concat(connect.Commands, develop.Commands, daemon.Commands, watch.Commands, repair.Commands, times.Commands, calls.Commands, people.Commands, setup.Commands)

// The test command runs the others, so it cannot be among them until they are all there.
func init() { commands = append(commands, testCommand, lspCommand, versionCommand) }

func run(ctx context.Context, a *command.App, builders []command.Builder, argv []string) int {
	root := rootCommand(a, builders)
	args := commandLine(argv)
	if slices.Contains(args, cobra.ShellCompRequestCmd) || slices.Contains(args, cobra.ShellCompNoDescRequestCmd) { // it would slow every other start
		addCompletion(a, root)
	}
	if target, _, err := root.Find(args); err == nil {
		args = maskText(target, args)
	}
	if target, rest, err := root.Find(args); err == nil {
		if err := checkFlagValues(target, rest); err != nil {
			return a.Report(ctx, err, usageHints(target)...)
		}
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil && !a.Started {
		err = checkHelp(cmd)
	}
	if !a.Started {
		err = command.AsUsage(err)
	}
	if failure := a.Output.Failure(); err == nil && failure != nil {
		err = fmt.Errorf("the command has run, but its output was lost: %w", failure)
	}
	return a.Report(ctx, err, usageHints(cmd)...)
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

func rootCommand(a *command.App, builders []command.Builder) *cobra.Command {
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
	root.PersistentFlags().StringVar(&a.DB, "db", "", "the store's `URL`: sqlite:PATH, or mysql:// or postgres:// and user:password@host:port/name")
	root.PersistentFlags().BoolVar(&a.JSON, "json", false, "print the result as JSON")
	for _, build := range builders {
		root.AddCommand(build(a))
	}
	root.AddGroup(
		&cobra.Group{ID: command.GroupRun, Title: "Run workflows:"},
		&cobra.Group{ID: command.GroupWatch, Title: "See what happens:"},
		&cobra.Group{ID: command.GroupOperate, Title: "Step in:"},
		&cobra.Group{ID: command.GroupSetUp, Title: "Set up and look after:"},
	)
	addHelp(root)
	for _, cmd := range root.Commands() {
		for _, name := range classic.Names() {
			if name.Command == cmd.Name() && name.Link != cmd.Name() {
				cmd.Aliases = append(cmd.Aliases, name.Link)
			}
		}
	}
	prepare(a, root)
	return root
}

// prepare gives cmd, and the commands under it, the checks that all share.
func prepare(a *command.App, cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		prepare(a, sub)
	}
	check, run := cmd.Args, cmd.RunE
	if run == nil {
		check, run = cobra.ArbitraryArgs, missingCommand
	} else if check == nil {
		check = command.CountArgs
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error { return check(cmd, unmask(args)) }
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.Started = true
		return run(cmd, unmask(args))
	}
}

// Commands gives the tree of all commands, from which the man pages are made.
func Commands() *cobra.Command { return rootCommand(command.NewApp(Env{}), commands) }
