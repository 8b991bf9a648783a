package connect

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

func startCommand(a *command.App) *cobra.Command {
	var flags command.TriggerFlags
	var version int
	var tags []string
	cmd := &cobra.Command{
		Use:   "start SCRIPT [PROCESS_ID [LOCK_ID [CODE]]]",
		Short: "Start a process, and print its id",
		Long: `Start a process of a compiled script, and print its id.

An empty argument means "none"; an empty id is generated. With a lock, the start
waits until that is free, and takes it. The script reads CODE with
flow_get_resume_code(), and decides whether to eval it.`,
		GroupID: command.GroupRun,
		Example: `  bose start order.spl
  process_start order.spl odr_1 '' 'item_id=123'
  bose start order --data @order.json --key order-1042 --at 'tomorrow at 9:00'`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			trigger, err := a.Trigger(o, &flags, command.Optional(args, 2), command.Optional(args, 3))
			if err != nil {
				return err
			}
			for _, text := range tags {
				tag, err := model.ParseTag(text)
				if err != nil {
					return command.Usagef("%v", err)
				}
				trigger.Tags = append(trigger.Tags, tag)
			}
			q, err := triggers.Start(ctx, o, args[0], version, command.Optional(args, 1), trigger)
			if err != nil {
				return err
			}
			return a.PrintQueued(q, q.ID)
		}),
	}
	flags.AddContent(cmd)
	flags.AddDelivery(cmd)
	cmd.Flags().StringArrayVar(&tags, "tag", nil, "give the process the tag `NAME=VALUE`, by which people find it; may be repeated")
	command.CountFlag(cmd, &version, "version", "start version `N` of the script, not the newest")
	return cmd
}
