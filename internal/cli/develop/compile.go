package develop

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/scripts"
)

func compileCommand(a *command.App) *cobra.Command {
	var check, strict bool
	var encoding string
	cmd := &cobra.Command{
		Use:   "compile PATH...",
		Short: "Check and compile scripts, and register each as a new version",
		Long: `Check and compile scripts, and register each under its file's base name.
A folder stands for the workflows in and below it, without its tests and libraries.
Changed text makes a new version. If any file has an error, none is registered.`,
		GroupID: command.GroupRun,
		Example: `  bose compile order.spl
  bose compile --check --strict flows
  compile_script --encoding shift_jis legacy.spl`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if check {
				return compile(a, paths, scripts.Checker{Encoding: encoding}, strict, func(s *scripts.Script) (scripts.Compiled, error) {
					return scripts.Checked(s), nil
				})
			}
			return a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
				checker := scripts.Checker{Encoding: encoding, Scripts: scripts.Registered(ctx, o)}
				return compile(a, paths, checker, strict, func(s *scripts.Script) (scripts.Compiled, error) { return scripts.Register(ctx, o, s) })
			})(cmd, paths)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "only check the files, and register nothing")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on a warning too")
	command.EncodingFlag(cmd, &encoding)
	return cmd
}

// compileAll compiles the workflows that the user named, and prints their warnings. It gives the checker its settings and its clock.
func compileAll(a *command.App, paths []string, checker scripts.Checker, strict bool) ([]*scripts.Script, error) {
	settings, err := a.Settings()
	if err != nil {
		return nil, err
	}
	checker.Settings, checker.Now = settings, a.Now()
	compiled, err := checker.CompileAll(ops.Mapped(paths, a.Path))
	warned := false
	for _, script := range compiled {
		a.Warn(script.Warnings...)
		warned = warned || len(script.Warnings) > 0
	}
	if err == nil && strict && warned {
		err = errors.New("with --strict a warning is an error: mend those above")
	}
	return compiled, err
}

// compile is compileAll, and then prints what finish makes of each script.
func compile(a *command.App, paths []string, checker scripts.Checker, strict bool, finish func(*scripts.Script) (scripts.Compiled, error)) error {
	compiled, err := compileAll(a, paths, checker, strict)
	if err != nil {
		return err
	}
	var all []scripts.Compiled
	for _, script := range compiled {
		c, err := finish(script)
		if err != nil {
			return err
		}
		all = append(all, c)
		switch name := screen.Printable(c.Script); {
		case a.JSON:
		case c.Version == 0:
			fmt.Fprintf(a.Stdout, "%s compiles\n", name)
		case c.New:
			fmt.Fprintf(a.Stdout, "%s version %d\n", name, c.Version)
		default:
			fmt.Fprintf(a.Stdout, "%s version %d (unchanged)\n", name, c.Version)
		}
		if c.Older > 0 && !a.JSON {
			older := screen.Counted(c.Older, "live process is on an older version", "live processes are on older versions")
			fmt.Fprintf(a.Stderr, "  %s; to see what an upgrade would do:  %s\n", older, screen.Printable(command.Line("upgrade", "--script", c.Script, "--dry-run")))
		}
	}
	return a.Result(all, nil, "")
}
