package connect

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

func sendCommand(a *command.App) *cobra.Command {
	var flags command.TriggerFlags
	var script string
	cmd := &cobra.Command{
		Use:   "send ID NAME [JSON]",
		Short: "Send a message to a process",
		Long: `Send a message to a process. It waits in the mailbox until flow_receive or
flow_select takes it. JSON may also be @FILE, or @- for standard input.`,
		GroupID: command.GroupRun,
		Example: `  bose send odr_1 paid '{"amount": 4200}' --key payment-77
  bose send cart_7 add '{"sku": "A-1"}' --start cart.spl`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			flags.Data = command.Optional(args, 2)
			if len(args) > 2 && flags.Data == "" {
				return command.Usagef("JSON is empty: give the message's data, or leave it out")
			}
			trigger, err := a.Trigger(o, &flags, "", "")
			if err != nil {
				return err
			}
			trigger.Script = script
			q, err := triggers.Send(ctx, o, args[0], args[1], trigger)
			if err != nil {
				return err
			}
			if warning := scripts.NeverReceived(ctx, o, q.ID, args[1]); warning != "" {
				q.Warnings = append(q.Warnings, warning)
			}
			return a.PrintQueued(q, "")
		}),
	}
	cmd.Flags().StringVar(&script, "start", "", "if there is no such process, first start it with `SCRIPT`")
	flags.AddDelivery(cmd)
	command.SerialFlag(cmd, &flags.Seen)
	return cmd
}
