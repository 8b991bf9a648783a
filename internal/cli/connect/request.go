package connect

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

func requestCommand(a *command.App) *cobra.Command {
	var flags command.TriggerFlags
	var wait bool
	var limit timeLimit
	cmd := &cobra.Command{
		Use:   "request PROCESS_ID LOCK_ID CODE",
		Short: "Run code inside a process",
		Long: `Run code inside a process, in its global scope, as a subprocess of its own.
The code's syntax is checked before it is queued. If it fails when it runs, that
is an incident; with --wait, you get the error and the process stays as it was.`,
		GroupID: command.GroupRun,
		Example: `  bose request odr_1 '' 'return quantity;' --wait
  request_work odr_1 '' 'quantity = 5;'`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("timeout") && !wait {
				return command.Usagef("--timeout needs --wait")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			trigger, err := a.Trigger(o, &flags, args[1], args[2])
			if err != nil {
				return err
			}
			request := triggers.Request
			if wait {
				request = triggers.AwaitedRequest
			}
			q, err := request(ctx, o, args[0], trigger)
			if err != nil {
				return err
			}
			if !wait {
				return a.PrintQueued(q, "")
			}
			limited, cancel := limit.start(ctx)
			defer cancel()
			result, err := triggers.Reply(limited, o, q)
			if expired(limited, err) {
				return limit.passed(ctx, o, q.ID, fmt.Sprintf("the request is queued for %q and will still run, but has not answered", q.ID))
			}
			if err != nil {
				return err
			}
			return a.PrintJSON(result)
		}),
	}
	flags.AddContent(cmd)
	flags.AddDelivery(cmd)
	command.SerialFlag(cmd, &flags.Seen)
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the code to end, and print what it returns as JSON")
	limit.add(cmd)
	return cmd
}
