package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/alerts"
)

func alertCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "alert",
		Short:   "Be told of incidents, deadlocks and delays, by mail, in a chat or through a script",
		GroupID: command.GroupWatch,
		Example: "  bose alert add ops --on incident --mail ops@example.com\n  bose alert test ops",
	}
	cmd.AddCommand(alertAddCommand(a), alertListCommand(a), alertTestCommand(a),
		command.Remove(a, "alert", "ops", "Remove an alert, and what it has not delivered", alerts.Remove))
	return cmd
}

func alertAddCommand(a *command.App) *cobra.Command {
	var d alerts.Definition
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Tell somebody when a trouble begins, and when it is over",
		Long: `Tell somebody when a trouble begins, and when it is over. The events are:

  incident        open incidents; those of one cause make one alert with a count
  deadlock        processes that wait for each other's locks
  old-process     processes that have not ended within --limit
  schedule        a schedule that has skipped a time, or cannot start its script
  lag             a due trigger, or a call of --queue, has waited longer than --limit
  no-dispatcher   no dispatcher is alive; bose serve sends this one`,
		Example: `  bose alert add ops --on incident --mail ops@example.com
  bose alert add stuck --on old-process --limit 3d --script order --url SLACK_URL`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			d.Name = args[0]
			return command.AsUsage(d.Check())
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			added, err := alerts.Add(ctx, o, d)
			if err != nil {
				return err
			}
			if len(d.Mail) > 0 && (!o.Settings.Mail.Enabled() || o.Settings.Mail.From == "") {
				a.Warnf("mail needs from, and a host or sendmail, in the [mail] section of env/db.ini: make sure that the dispatchers have them")
			}
			if d.URL != "" && d.Secret == "" {
				a.Warnf("without --secret, what goes to the URL is not signed. Slack and Teams need no signature")
			}
			return a.Result(added, nil, added.Name+": added")
		}),
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&d.On), "on", "", "the `EVENT` to look for")
	flags.StringArrayVar(&d.Scripts, "script", nil, "look only at `SCRIPT`, in which * stands for any text; may be repeated")
	flags.StringVar(&d.Limit, "limit", "", "the age or the lag that is too much, as a `DURATION` (default for lag: 1m)")
	flags.StringVar(&d.Queue, "queue", "", "look at the lag of the call queue `NAME`")
	flags.StringVar(&d.Settle, "settle", "", "the `DURATION` for which a trouble must last, and then stay away (default 10s)")
	flags.StringArrayVar(&d.Mail, "mail", nil, "send a mail to `ADDRESS`; may be repeated")
	flags.StringVar(&d.URL, "url", "", "POST to `URL`, or to the URL in the secret of that name")
	flags.StringVar(&d.Secret, "secret", "", "sign the POST with the key in the secret `NAME`")
	flags.StringVar(&d.Start, "start", "", "start `SCRIPT`, with the alert as its data")
	return cmd
}

func alertListCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the alerts, and the troubles that are not over",
		Example: "  bose alert list",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			list, err := alerts.List(ctx, o)
			return a.Print(list, err, func() { printAlerts(a, list) })
		}),
	}
}

func printAlerts(a *command.App, list []alerts.Alert) {
	joined := func(separator string, texts ...string) string {
		return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
	}
	t := a.Table("NAME", "ON", "SCRIPTS", "TELLS", "FIRING", "UNDELIVERED")
	for _, alert := range list {
		t.Row(alert.Name, joined(" ", string(alert.On), alert.Queue, alert.Limit), strings.Join(alert.Scripts, ", "),
			joined(", ", append(slices.Clone(alert.Mail), alert.URL, alert.Start)...), strconv.Itoa(len(alert.Firing)), strconv.Itoa(alert.Undelivered))
	}
	t.Flush()
	t = a.Section("Troubles", "ALERT", "TROUBLE", "CAUSE")
	for _, alert := range list {
		for _, trouble := range alert.Firing {
			t.Row(alert.Name, trouble.Summary, trouble.Cause)
		}
		if alert.Error != "" {
			t.Row(alert.Name, "its last delivery failed", alert.Error)
		}
	}
	t.Flush()
}

func alertTestCommand(a *command.App) *cobra.Command {
	const patience = time.Minute
	return &cobra.Command{
		Use:   "test NAME",
		Short: "Send a test message, and say whether it arrived",
		Long: `Send a test message, and say whether it arrived. A dispatcher delivers it as it would
a real one, with its own settings and secrets. If none is alive, the message stays queued.`,
		Example: "  bose alert test ops",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			served, err := o.Served(ctx)
			if err != nil {
				return err
			}
			alert, err := alerts.Test(ctx, o, args[0])
			if err != nil {
				return err
			}
			if !served || len(alert.Mail) == 0 && alert.URL == "" {
				return a.Result(alert, nil, alert.Name+": the test is queued for a dispatcher")
			}
			alert, err = alerts.AwaitDelivery(ctx, o, args[0], patience)
			if err != nil {
				return err
			}
			if alert.Error != "" || alert.Undelivered > 0 {
				return fmt.Errorf("the test of %q has not arrived: %s", alert.Name, cmp.Or(alert.Error, "it is still on its way, and bose alert list will show how it ends"))
			}
			return a.Result(alert, nil, alert.Name+": the test was delivered")
		}),
	}
}
