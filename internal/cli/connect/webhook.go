package connect

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
)

const addExample = "  bose webhook add pay --verify stripe --secret STRIPE_SECRET --message paid --id data.object.metadata.order"

func webhookCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "webhook",
		Short:   "Let providers start processes and send to them, with signed HTTP calls",
		GroupID: command.GroupRun,
		Example: addExample + "\n  bose webhook kept",
	}
	cmd.AddCommand(webhookAddCommand(a), webhookListCommand(a),
		command.Remove(a, "webhook", "pay", "Stop listening. Its kept deliveries stay", webhooks.Remove), webhookDeliverCommand(a),
		keptCommand(a), keptShowCommand(a), keptRetryCommand(a), keptDiscardCommand(a))
	return cmd
}

func webhookAddCommand(a *command.App) *cobra.Command {
	var d webhooks.Definition
	var replace bool
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Make bose serve listen at POST /hooks/NAME",
		Long: `Make bose serve listen at POST /hooks/NAME. A delivery with a good signature starts
a process with its body as data, or is sent to a process as a message. With both
--start and --message, it is sent to a process that is first started if need be.`,
		Example: addExample + "\n  bose webhook add push --verify github --secret GITHUB_SECRET --start deploy.spl",
		PreRunE: func(_ *cobra.Command, args []string) error {
			d.Name = args[0]
			return command.AsUsage(webhooks.Check(d))
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			w, err := webhooks.Add(ctx, o, d, replace)
			if err != nil {
				return err
			}
			if !webhooks.HasSecret(o, d.Secret) { // it is not quoted, in case a value was given for the name
				a.Warnf("--secret names no environment variable or file of [secrets] dir here: make sure that bose serve has it")
			}
			return a.Result(w, nil, w.Name+": listens at POST "+w.Path)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&d.Verify), "verify", "", "the provider's way to sign, as `SCHEME`: standard, stripe or github")
	flags.StringVar(&d.Secret, "secret", "", "the `NAME` of the environment variable, or file of [secrets] dir, with the signing key")
	flags.StringVar(&d.Start, "start", "", "start `SCRIPT`")
	flags.StringVar(&d.Message, "message", "", "send the body as the message `NAME`")
	flags.StringVar((*string)(&d.ID), "id", "", "the `PATH` to the process's id in the body, such as data.object.order")
	flags.BoolVar(&replace, "replace", false, "take the place of a webhook of that name")
	return cmd
}

func webhookListCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the webhooks",
		Example: "  bose webhook list",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			list, err := webhooks.List(ctx, o)
			return command.PrintTable(a, list, err, []string{"NAME", "VERIFY", "SECRET", "START", "MESSAGE", "ID", "KEPT"}, func(t *screen.Table, w webhooks.Webhook) {
				t.Row(w.Name, string(w.Verify), w.Secret, w.Start, w.Message, string(w.ID), strconv.Itoa(w.Kept))
			})
		}),
	}
}

func webhookDeliverCommand(a *command.App) *cobra.Command {
	var key string
	cmd := &cobra.Command{
		Use:   "deliver NAME JSON",
		Short: "Hand a webhook a body, as if it had come with a good signature",
		Long: `Hand a webhook a body, as if it had come with a good signature: in a test, or
for an event that never arrived. JSON may also be @FILE, or @- for standard input.`,
		Example: "  bose webhook deliver pay @event.json",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			body, err := a.JSONArgument(args[1], o.Settings.Limits.Trigger)
			if err != nil {
				return err
			}
			taken, err := webhooks.Deliver(ctx, o, args[0], key, []byte(body))
			return a.Result(taken, err, describeTaken(taken))
		}),
	}
	cmd.Flags().StringVar(&key, "key", "", "the provider's `ID` for it, if that is in a header, by which a repeat is known")
	return cmd
}

func describeTaken(t webhooks.Taken) string {
	switch {
	case t.Ping:
		return "it is a ping, so there is nothing to do"
	case t.Repeat:
		return t.Delivery + ": dropped as a repeat"
	case t.Kept != "":
		return fmt.Sprintf("%s: kept, because %s", t.Delivery, t.Kept)
	}
	return t.Delivery + ": queued for " + t.Process
}
