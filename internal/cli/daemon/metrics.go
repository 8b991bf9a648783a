package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/metrics"
	"github.com/bose-workflow/bose/internal/ops"
)

// serveMetrics makes a dispatcher's options feed /metrics, which it serves until stop is called.
func serveMetrics(ctx context.Context, a *command.App, settings *config.Config, address string, options *dispatch.Options) (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", nil, fmt.Errorf("cannot serve the metrics: %w: give --metrics a free HOST:PORT, such as 127.0.0.1:8742", err)
	}
	o, err := ops.Open(ctx, settings, ops.Options{Now: a.Clock})
	if err != nil {
		listener.Close()
		return "", nil, err
	}
	m, mux := metrics.New(o), http.NewServeMux()
	options.Observe = m.Observe
	mux.Handle("GET /metrics", m)
	server := &http.Server{
		Handler: mux, ErrorLog: slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 16 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	go func() { _ = server.Serve(listener) }() // it ends when the server is closed
	return "http://" + listener.Addr().String() + "/metrics", func() {
		server.Close()
		o.Close()
	}, nil
}
