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
	var check bool
	var encoding string
	cmd := &cobra.Command{
		Use:   "compile FILE...",
		Short: "Compile scripts, and register each as a new version",
		Long: `Compile scripts, and register each under its file's base name.
Changed text makes a new version. If any file does not compile, none is registered.`,
		GroupID: command.GroupRun,
		Example: `  bose compile order.spl
  bose compile --check flows/*.spl
  compile_script --encoding shift_jis legacy.spl`,
		RunE: func(cmd *cobra.Command, files []string) error {
			compiled, err := compileAll(a, files, encoding)
			if err != nil {
				return err
			}
			if check {
				return reportCompiled(a, compiled, func(s *scripts.Script) (scripts.Compiled, error) { return scripts.Checked(s), nil })
			}
			return a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
				return reportCompiled(a, compiled, func(s *scripts.Script) (scripts.Compiled, error) { return scripts.Register(ctx, o, s) })
			})(cmd, files)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "only check the files, and register nothing")
	command.EncodingFlag(cmd, &encoding)
	return cmd
}

// compileAll reports the errors of every file, not only of the first.
func compileAll(a *command.App, files []string, encoding string) ([]*scripts.Script, error) {
	var compiled []*scripts.Script
	var failures []error
	first := map[string]*scripts.Script{}
	for _, file := range files {
		script, err := compileFile(a, file, encoding)
		switch {
		case err != nil:
			failures = append(failures, err)
		case first[script.Name] == nil:
			compiled, first[script.Name] = append(compiled, script), script
		case first[script.Name].Hash != script.Hash:
			failures = append(failures, fmt.Errorf("%s is the second file named %s, and would replace the first: rename one", file, script.Name))
		}
	}
	return compiled, errors.Join(failures...)
}

// compileFile compiles a workflow's file, and prints its warnings.
func compileFile(a *command.App, file, encoding string) (*scripts.Script, error) {
	settings, err := a.Settings()
	if err != nil {
		return nil, err
	}
	text, err := scripts.ReadSource(settings, a.Path(file))
	if err != nil {
		return nil, err
	}
	script, err := scripts.Compile(settings, a.Path(file), text, encoding)
	if err != nil {
		return nil, err
	}
	for _, warning := range script.Warnings {
		a.Warnf("%s", warning)
	}
	return script, nil
}

func reportCompiled(a *command.App, compiled []*scripts.Script, finish func(*scripts.Script) (scripts.Compiled, error)) error {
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
	return a.Result(all, "")
}
