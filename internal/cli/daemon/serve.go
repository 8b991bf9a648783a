package daemon

import (
	"cmp"
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/metrics"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/alerts"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/web"
)

func serveCommand(a *command.App) *cobra.Command {
	var flags config.Serve
	var dispatching bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the web console, the task inbox, the HTTP API and metrics",
		Long: `Serve the web console, the task inbox, the HTTP API and metrics.
Everything but /healthz, webhooks and the sign-in page needs a token, which bose token add makes,
or a sign-in through the OpenID provider of the settings.
The server's log goes to standard error. On SIGTERM or SIGINT it exits 0.`,
		GroupID: command.GroupWatch,
		Example: `  bose serve --dispatch
  bose serve --listen :8443 --cert console.crt --key console.key`,
		PreRunE: func(*cobra.Command, []string) error {
			if (flags.Cert == "") != (flags.Key == "") {
				return command.Usagef("--cert and --key go together, and each takes a file")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			settings := o.Settings.Serve
			settings.Listen = cmp.Or(flags.Listen, settings.Listen)
			if flags.Cert != "" {
				settings.Cert, settings.Key = a.Path(flags.Cert), a.Path(flags.Key)
			}
			return serve(ctx, a, o, settings, dispatching)
		}),
	}
	cmd.Flags().StringVar(&flags.Listen, "listen", "", "listen on `ADDR`, as host:port (default 127.0.0.1:8741)")
	cmd.Flags().StringVar(&flags.Cert, "cert", "", "serve HTTPS with the certificate in the PEM `FILE`")
	cmd.Flags().StringVar(&flags.Key, "key", "", "the PEM `FILE` of the certificate's private key")
	cmd.Flags().BoolVar(&dispatching, "dispatch", false, "run a dispatcher too")
	return cmd
}

func serve(ctx context.Context, a *command.App, o *ops.Ops, settings config.Serve, dispatching bool) error {
	options := a.DispatchOptions(slog.LevelInfo)
	log := options.Log
	tokens, err := tokens.List(ctx, o)
	if err != nil {
		return err
	}
	server, err := web.Listen(ctx, settings, log)
	if err != nil {
		return err
	}
	ready := func() {
		log.Info("ready", "url", server.URL(), "store", o.Settings.DB.String(), "dispatch", dispatching, "pid", os.Getpid())
		if len(tokens) == 0 && !o.Settings.OIDC.Enabled() {
			log.Warn("nobody can sign in yet: make a token with bose token add NAME --role admin")
		}
		if server.Exposed() {
			log.Warn("tokens will cross the network in the clear: give --cert and --key, or put a proxy with TLS in front")
		}
	}
	counters := metrics.New(o)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(ctx, web.New(o, web.Options{Log: log, Metrics: counters})) })
	group.Go(func() error {
		alerts.WatchDispatchers(ctx, o, log)
		return nil
	})
	if dispatching {
		options.Watch = new(alerts.Watcher).Watch
		options.Output, options.Ready, options.Observe = a.Stdout, ready, counters.Observe
		group.Go(func() error { return dispatch.Run(ctx, o.Settings, options) })
	} else {
		ready()
	}
	return group.Wait()
}
