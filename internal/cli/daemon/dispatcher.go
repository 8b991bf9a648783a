package daemon

import (
	"cmp"
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/ops/alerts"
)

func dispatcherCommand(a *command.App) *cobra.Command {
	var flags config.Dispatcher
	var untilIdle bool
	var metricsAddress string
	cmd := &cobra.Command{
		Use:   "dispatcher",
		Short: "Run processes as their triggers fall due",
		Long: `Run processes as their triggers fall due. Any number of dispatchers may serve one store.

Scripts' output goes to standard output, and the dispatcher's own log to standard
error. On SIGTERM or SIGINT it finishes its turns, for 10 s at most, and exits 0.`,
		GroupID: command.GroupRun,
		Example: `  bose dispatcher
  bose dispatcher --until-idle`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			switch given := cmd.Flags().Changed; {
			case given("lease") && flags.Lease < config.MinLease:
				return command.Usagef("--lease is %v, and must be at least %v", flags.Lease, config.MinLease)
			case given("poll") && flags.Poll < config.MinPoll:
				return command.Usagef("--poll is %v, and must be at least %v", flags.Poll, config.MinPoll)
			}
			return nil
		},
		RunE: a.WithSettings(func(ctx context.Context, loaded *config.Config, _ []string) error {
			settings := *loaded
			d := &settings.Dispatcher
			d.Lease, d.Poll, d.Workers = cmp.Or(flags.Lease, d.Lease), cmp.Or(flags.Poll, d.Poll), cmp.Or(flags.Workers, d.Workers)
			options := a.DispatchOptions(slog.LevelInfo)
			options.Output, options.UntilIdle, options.Watch = a.Stdout, untilIdle, new(alerts.Watcher).Watch
			facts := []any{"store", settings.DB.String(), "workers", d.Workers, "pid", os.Getpid()}
			if metricsAddress != "" {
				url, stop, err := serveMetrics(ctx, a, loaded, metricsAddress, &options)
				if err != nil {
					return err
				}
				defer stop()
				facts = append(facts, "metrics", url)
			}
			options.Ready = func() { options.Log.Info("ready", facts...) }
			return dispatch.Run(ctx, &settings, options)
		}),
	}
	cmd.Flags().BoolVar(&untilIdle, "until-idle", false, "exit once nothing is due or running")
	cmd.Flags().StringVar(&metricsAddress, "metrics", "", "serve Prometheus metrics, with no token, at `ADDR`, such as 127.0.0.1:8742")
	command.DurationFlag(cmd, &flags.Lease, "lease", "how long this dispatcher's processes wait for another if it dies (default 30s)")
	command.DurationFlag(cmd, &flags.Poll, "poll", "how often to read the queue (default 100ms)")
	command.CountFlag(cmd, &flags.Workers, "workers", "run `N` turns at once (default: one for each core, and at least 4)")
	return cmd
}
