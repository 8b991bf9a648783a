package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(sendCommand) }

func sendCommand(a *app) *cobra.Command {
	var flags triggerFlags
	cmd := &cobra.Command{
		Use:   "send ID NAME [JSON]",
		Short: "Send a message to a process",
		Long: `Send a message to a process. It waits in the mailbox until flow_receive or
flow_select takes it. JSON may also be @FILE, or @- for standard input.`,
		GroupID: groupRun,
		Example: `  bose send odr_1 paid '{"amount": 4200}' --key payment-77`,
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			flags.data = optional(args, 2)
			if len(args) > 2 && flags.data == "" {
				return usagef("JSON is empty: give the message's data, or leave it out")
			}
			trigger, err := a.trigger(o, &flags, "", "")
			if err != nil {
				return err
			}
			q, err := o.Send(ctx, args[0], args[1], trigger)
			if err != nil {
				return err
			}
			return a.queued(q, "")
		}),
	}
	flags.addDelivery(cmd)
	serialFlag(cmd, &flags.seen)
	return cmd
}
