package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(compileCommand) }

func compileCommand(a *app) *cobra.Command {
	var check bool
	var encoding string
	cmd := &cobra.Command{
		Use:   "compile FILE...",
		Short: "Compile scripts, and register each as a new version",
		Long: `Compile scripts, and register each under its file's base name.
Changed text makes a new version. If any file does not compile, none is registered.`,
		GroupID: groupRun,
		Example: `  bose compile order.spl
  bose compile --check flows/*.spl
  compile_script --encoding shift_jis legacy.spl`,
		RunE: func(cmd *cobra.Command, files []string) error {
			scripts, err := a.compileAll(files, encoding)
			if err != nil {
				return err
			}
			if check {
				return a.reportCompiled(scripts, func(s *ops.Script) (ops.Compiled, error) { return ops.Checked(s), nil })
			}
			return a.withOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
				return a.reportCompiled(scripts, func(s *ops.Script) (ops.Compiled, error) { return o.Register(ctx, s) })
			})(cmd, files)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "only check the files, and register nothing")
	encodingFlag(cmd, &encoding)
	return cmd
}

func encodingFlag(cmd *cobra.Command, encoding *string) {
	cmd.Flags().StringVar(encoding, "encoding", "", "the source's encoding `NAME`, such as shift_jis or euc-jp, if it is not UTF-8")
}

// compileAll reports the errors of every file, not only of the first.
func (a *app) compileAll(files []string, encoding string) ([]*ops.Script, error) {
	var scripts []*ops.Script
	var failures []error
	first := map[string]*ops.Script{}
	for _, file := range files {
		script, err := a.compile(file, encoding)
		switch {
		case err != nil:
			failures = append(failures, err)
		case first[script.Name] == nil:
			scripts, first[script.Name] = append(scripts, script), script
		case first[script.Name].Hash != script.Hash:
			failures = append(failures, fmt.Errorf("%s is the second file named %s, and would replace the first: rename one", file, script.Name))
		}
	}
	return scripts, errors.Join(failures...)
}

// compile compiles a workflow's file, and prints its warnings.
func (a *app) compile(file, encoding string) (*ops.Script, error) {
	settings, err := a.settings()
	if err != nil {
		return nil, err
	}
	text, err := ops.ReadSource(settings, a.path(file))
	if err != nil {
		return nil, err
	}
	script, err := ops.Compile(settings, a.path(file), text, encoding)
	if err != nil {
		return nil, err
	}
	for _, warning := range script.Warnings {
		a.warnf("%s", warning)
	}
	return script, nil
}

func (a *app) reportCompiled(scripts []*ops.Script, finish func(*ops.Script) (ops.Compiled, error)) error {
	var all []ops.Compiled
	for _, script := range scripts {
		c, err := finish(script)
		if err != nil {
			return err
		}
		all = append(all, c)
		switch name := printable(c.Script); {
		case a.json:
		case c.Version == 0:
			fmt.Fprintf(a.Stdout, "%s compiles\n", name)
		case c.New:
			fmt.Fprintf(a.Stdout, "%s version %d\n", name, c.Version)
		default:
			fmt.Fprintf(a.Stdout, "%s version %d (unchanged)\n", name, c.Version)
		}
	}
	return a.result(all, "")
}
