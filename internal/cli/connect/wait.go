package connect

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

func waitCommand(a *command.App) *cobra.Command {
	var limit timeLimit
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait for a process to end, and print its result as JSON",
		Long: `Wait for a process to end, and print its result as JSON.
The exit code is 0 when it is done, 1 on an incident or a cancel, and 3 on a timeout.`,
		GroupID: command.GroupWatch,
		Example: "  bose wait odr_1 --timeout 10s",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			limited, cancel := limit.start(ctx)
			defer cancel()
			result, err := triggers.Wait(limited, o, args[0])
			if expired(limited, err) {
				// However short the limit, a process that has ended is no timeout.
				p, lookErr := processes.Find(ctx, o, args[0])
				if lookErr != nil {
					return lookErr
				}
				if !p.Settled() {
					return limit.passed(ctx, o, p.ID, fmt.Sprintf("%q is still %s", p.ID, p.Status))
				}
				result, err = triggers.Wait(ctx, o, p.ID)
			}
			if err != nil {
				return err
			}
			return a.PrintJSON(result)
		}),
	}
	limit.add(cmd)
	return cmd
}

// timeLimit is a --timeout flag. Left out, it is no limit.
type timeLimit struct {
	cmd    *cobra.Command
	length time.Duration
}

func (l *timeLimit) add(cmd *cobra.Command) {
	l.cmd = cmd
	command.DurationFlag(cmd, &l.length, "timeout", "give up after this long, such as 10s, with exit code 3")
}

func (l *timeLimit) start(ctx context.Context) (context.Context, context.CancelFunc) {
	if !l.cmd.Flags().Changed("timeout") {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, l.length)
}

// expired tells whether err came of the limit, whatever the database's driver made of that.
func expired(limited context.Context, err error) bool {
	_, refused := errors.AsType[*ops.Error](err)
	return err != nil && !refused && errors.Is(limited.Err(), context.DeadlineExceeded)
}

// passed reports a timeout, with its likeliest cause.
func (l *timeLimit) passed(ctx context.Context, o *ops.Ops, id, state string) error {
	err := command.ExitWith(command.ExitTimeout, fmt.Errorf("%s after %v", state, l.length))
	hints := []command.Hint{command.Offer("see it", "show", id)}
	if p, lookErr := processes.Find(ctx, o, id); lookErr == nil && p.Paused {
		hints = append(hints, command.Offer("it is paused; let it go on", "resume", id))
	}
	if served, lookErr := o.Served(ctx); lookErr == nil && !served {
		hints = append(hints, command.Offer("no dispatcher runs; start one", "dispatcher"))
	}
	return command.WithHints(err, hints...)
}
