package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

// WithOps makes the RunE of a command that works on the store.
func (a *App) WithOps(run func(ctx context.Context, o *ops.Ops, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		settings, err := a.Settings()
		if err != nil {
			return err
		}
		o, err := ops.Open(cmd.Context(), settings, ops.Options{Now: a.Clock})
		if err != nil {
			return err
		}
		defer o.Close()
		return withNextSteps(run(cmd.Context(), o, args))
	}
}

// withNextSteps lists the commands that a refusal offers.
func withNextSteps(err error) error {
	refusal, ok := errors.AsType[*ops.Error](err)
	if !ok || len(refusal.Next) == 0 {
		return err
	}
	hints := make([]Hint, len(refusal.Next))
	for i, step := range refusal.Next {
		hints[i] = Offer(step.Purpose, step.Args...)
	}
	return WithHints(err, hints...)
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
