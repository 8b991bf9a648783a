package connect

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
)

func keptCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "kept [NAME]",
		Short:   "List the deliveries that no process took, oldest first",
		Example: "  bose webhook kept\n  bose webhook kept pay",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			list, err := ops.AllPages(0, func(cursor string, limit int) ([]webhooks.Delivery, string, error) {
				page, err := webhooks.Kept(ctx, o, command.Optional(args, 0), cursor, limit)
				return page.Deliveries, page.Next, err
			})
			return command.PrintTable(a, list, err, []string{"DELIVERY", "WEBHOOK", "RECEIVED", "CAUSE"}, func(t *screen.Table, d webhooks.Delivery) {
				t.Row(d.ID, d.Webhook, screen.Stamp(d.Received), screen.Clip(d.Cause, 400))
			})
		}),
	}
}

func keptShowCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "show DELIVERY",
		Short:   "Show a kept delivery with its body",
		Example: "  bose webhook show 5c1f0e9a7b3d2c4e6f8a0b1d",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			d, err := webhooks.Show(ctx, o, args[0])
			return a.Print(d, err, func() {
				t := a.Table()
				t.Fact("Delivery", d.ID)
				t.Fact("Webhook", d.Webhook)
				t.Fact("Sender's id", d.SenderID)
				t.Fact("Process", d.Process)
				t.Fact("Received", screen.Stamp(d.Received))
				t.Fact("Cause", d.Cause)
				t.Flush()
				fmt.Fprintf(a.Stdout, "\n%s\n", screen.PrintableLines(d.Body))
			})
		}),
	}
}

// selectionFlags let a command act on many kept deliveries in place of one.
type selectionFlags struct {
	webhooks.Selection
	all bool
}

func (f *selectionFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.all, "all", false, "every kept delivery")
	cmd.Flags().StringVar(&f.Webhook, "webhook", "", "those of the webhook `NAME`")
	command.AgeFlag(cmd, &f.OlderThan, "older-than", "those that came more than this long ago")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if many := f.all || f.Webhook != "" || cmd.Flags().Changed("older-than"); many == (len(args) > 0) {
			return command.Usagef("give either a delivery's id, or pick many with --all, --webhook or --older-than")
		}
		return nil
	}
}

func keptRetryCommand(a *command.App) *cobra.Command {
	var flags selectionFlags
	cmd := &cobra.Command{
		Use:     "retry [DELIVERY]",
		Short:   "Send kept deliveries where their webhook now sends them",
		Example: "  bose webhook retry 5c1f0e9a7b3d2c4e6f8a0b1d\n  bose webhook retry --webhook pay",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			if len(args) > 0 {
				taken, err := webhooks.Retry(ctx, o, args[0])
				return a.Result(taken, err, describeTaken(taken))
			}
			tally, err := webhooks.RetryAll(ctx, o, flags.Selection)
			return a.Result(tally, err, fmt.Sprintf("%d queued, %d still kept", tally.Done, tally.Kept))
		}),
	}
	flags.add(cmd)
	return cmd
}

func keptDiscardCommand(a *command.App) *cobra.Command {
	var flags selectionFlags
	cmd := &cobra.Command{
		Use:     "discard [DELIVERY]",
		Short:   "Drop kept deliveries for good",
		Example: "  bose webhook discard 5c1f0e9a7b3d2c4e6f8a0b1d\n  bose webhook discard --webhook pay --older-than 30d",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) (err error) {
			tally := webhooks.Tally{Done: 1}
			if len(args) > 0 {
				err = webhooks.Discard(ctx, o, args[0])
			} else {
				tally, err = webhooks.DiscardAll(ctx, o, flags.Selection)
			}
			return a.Result(tally, err, "discarded "+screen.Counted(tally.Done, "delivery", "deliveries"))
		}),
	}
	flags.add(cmd)
	return cmd
}
