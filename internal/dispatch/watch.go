package dispatch

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/runner"
)

// keepWatch calls Watch until ctx ends. It runs beside the claims, so that it sees the lag of a dispatcher that is stuck.
func (r *run) keepWatch(ctx context.Context) {
	var lastFailure string
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(runner.UntilPoll(r.cfg.Dispatcher.WatchEvery())):
		}
		lastFailure = r.watch(ctx, false, lastFailure)
	}
}

// watch calls Watch once, and gives its failure, which it logs unless it is the known one.
func (r *run) watch(ctx context.Context, last bool, known string) (failure string) {
	err := r.Watch(ctx, r.store, r.calendars, last)
	if err == nil || ctx.Err() != nil {
		return ""
	}
	if err.Error() != known {
		r.Log.Error("cannot look for what there is to tell", "error", err)
	}
	return err.Error()
}
