package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(requestCommand) }

func requestCommand(a *app) *cobra.Command {
	var flags triggerFlags
	var wait bool
	var limit timeLimit
	cmd := &cobra.Command{
		Use:   "request PROCESS_ID LOCK_ID CODE",
		Short: "Run code inside a process",
		Long: `Run code inside a process, in its global scope, as a subprocess of its own.
The code's syntax is checked before it is queued. If it fails when it runs, that
is an incident; with --wait, you get the error and the process stays as it was.`,
		GroupID: groupRun,
		Example: `  bose request odr_1 '' 'return quantity;' --wait
  request_work odr_1 '' 'quantity = 5;'`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("timeout") && !wait {
				return usagef("--timeout needs --wait")
			}
			return nil
		},
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			trigger, err := a.trigger(o, &flags, args[1], args[2])
			if err != nil {
				return err
			}
			request := o.Request
			if wait {
				request = o.AwaitedRequest
			}
			q, err := request(ctx, args[0], trigger)
			if err != nil {
				return err
			}
			if !wait {
				return a.queued(q, "")
			}
			limited, cancel := limit.start(ctx)
			defer cancel()
			result, err := o.Reply(limited, q)
			if expired(limited, err) {
				return limit.passed(ctx, o, q.ID, fmt.Sprintf("the request is queued for %q and will still run, but has not answered", q.ID))
			}
			if err != nil {
				return err
			}
			return a.printJSON(result)
		}),
	}
	flags.addContent(cmd)
	flags.addDelivery(cmd)
	serialFlag(cmd, &flags.seen)
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the code to end, and print what it returns as JSON")
	limit.add(cmd)
	return cmd
}
