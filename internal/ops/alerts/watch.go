package alerts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/runner"
	"github.com/bose-workflow/bose/internal/store"
	alertstore "github.com/bose-workflow/bose/internal/store/alerts"
)

const (
	// restFactor is how many times as long as a look took an alert then rests, so that a large store is read less often.
	restFactor  = 20
	longestRest = time.Minute
)

// A Watcher does a dispatcher's looking. The zero value is ready.
type Watcher struct {
	mu      sync.Mutex
	resting map[string]time.Time // until when, by alert
}

// Watch queues what tasks and alerts have to tell. It is for dispatch.Options.Watch.
// A last look waits for nothing to settle, since no other will follow.
func (w *Watcher) Watch(ctx context.Context, s *store.Store, calendars *calendar.Set, last bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	o := &ops.Ops{Settings: s.Config, Store: s, Calendars: func() (*calendar.Set, error) { return calendars, nil }}
	ctx = store.WithoutPatience(ctx)
	mailErr := tasks.QueueMails(ctx, o)
	list, err := alertstore.List(ctx, s)
	errs, resting := []error{mailErr, err}, map[string]time.Time{}
	for _, a := range list {
		began := time.Now()
		resting[a.Name] = w.resting[a.Name]
		if Event(a.Event) == NoDispatcher || !last && began.Before(resting[a.Name]) {
			continue
		}
		if last {
			a.Settle = 0
		}
		errs = append(errs, review(ctx, o, a))
		resting[a.Name] = time.Now().Add(min(restFactor*time.Since(began), longestRest))
	}
	w.resting = resting
	return errors.Join(errs...)
}

// review looks once for an alert, and tells what has changed.
func review(ctx context.Context, o *ops.Ops, a alertstore.Alert) error {
	v, err := o.Look(ctx)
	if err != nil {
		return err
	}
	found, lookErr := look(ctx, o, a)
	now, err := o.Store.Now(ctx)
	if err != nil {
		return err
	}
	episodes, skips := slices.Clone(a.Episodes), maps.Clone(a.Skips)
	changes := advance(&a.Memory, sighting{found, now, lookErr != nil}, a.Settle)
	if len(changes) > 0 || !slices.Equal(episodes, a.Episodes) || !maps.EqualFunc(skips, a.Skips, time.Time.Equal) {
		messages := ops.Mapped(changes, func(c change) alertstore.Message { return compose(v, a, c, now) })
		_, err = alertstore.Save(ctx, o.Store, a, messages) // if another came first, that one has told
	}
	if err := errors.Join(lookErr, err); err != nil {
		return fmt.Errorf("the alert %q: %w", a.Name, err)
	}
	return nil
}

// WatchDispatchers serves the alerts for no dispatcher, until ctx ends.
// While there is such an alert and no dispatcher, it delivers the notices of alerts itself.
func WatchDispatchers(ctx context.Context, o *ops.Ops, log *slog.Logger) {
	var stop func()
	var lastFailure string
	for ctx.Err() == nil {
		alone, err := reviewDispatchers(ctx, o)
		switch {
		case err != nil:
			if ctx.Err() == nil && err.Error() != lastFailure {
				log.Error("cannot look whether a dispatcher is alive", "error", err)
			}
			lastFailure = err.Error()
		case alone && stop == nil:
			stop = startDelivering(ctx, o, log)
		case !alone && stop != nil:
			stop()
			stop = nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(runner.UntilPoll(o.Settings.Dispatcher.WatchEvery())):
		}
	}
	if stop != nil {
		stop()
	}
}

func reviewDispatchers(ctx context.Context, o *ops.Ops) (alone bool, err error) {
	list, err := alertstore.List(ctx, o.Store)
	list = slices.DeleteFunc(list, func(a alertstore.Alert) bool { return Event(a.Event) != NoDispatcher })
	for _, a := range list {
		err = errors.Join(err, review(ctx, o, a))
	}
	if err != nil || len(list) == 0 {
		return false, err
	}
	served, err := o.Served(ctx)
	return !served, err
}

func startDelivering(ctx context.Context, o *ops.Ops, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { runner.New(o.Store, o.Settings, runner.Options{Log: log, Process: model.AlertsKey}).Run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
