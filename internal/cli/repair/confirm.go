package repair

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

// withOps is App.WithOps for a command that may repair many. It completes the selection, and has a person at a terminal confirm it.
func (f *bulkFlags) withOps(a *command.App, run func(context.Context, *ops.Ops, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) (err error) {
			f.Narrowing, err = f.typed.Read(ctx, o)
			if err == nil && f.picks() && !f.DryRun && !f.yes && f.Most == 0 && a.ErrScreen.Terminal && screen.IsTerminal(a.Stdin) {
				err = f.confirm(ctx, a, o, cmd)
			}
			if err != nil {
				return err
			}
			return run(ctx, o, args)
		})(cmd, args)
	}
}

// confirm gives the scope and the count, and holds the repair to those processes.
func (f *bulkFlags) confirm(ctx context.Context, a *command.App, o *ops.Ops, cmd *cobra.Command) error {
	counted := f.Selection
	var paused *bool
	switch cmd.Name() {
	case "pause", "resume":
		paused = new(cmd.Name() == "resume")
	case "retry":
		counted.Status = model.Errored
	}
	count, err := counted.Count(ctx, o, paused, 3)
	if err != nil {
		return err
	}
	if count.Total == 0 {
		return errors.New("no process matches, so nothing was changed")
	}
	var scope []string
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "db" { // it may hold a password
			scope = append(scope, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	var ids []string
	for _, p := range count.First {
		ids = append(ids, p.ID)
	}
	fmt.Fprint(a.Stderr, screen.Printable(fmt.Sprintf("%s %s (%s), by %s? [y/N] ",
		cmd.Name(), screen.Counted(count.Total, "process", "processes"), someOf(ids, count.Total), strings.Join(scope, " "))))
	answer, _ := bufio.NewReader(a.Stdin).ReadString('\n') // no answer is a no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("it was not confirmed, so nothing was changed")
	}
	f.UpTo, f.Most = count.Newest, count.Total
	return nil
}
