package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

var (
	errUnwanted  = errors.New("it was ended, since its result is no longer wanted")
	errCancelled = errors.New("it was ended, since its subprocess was cancelled")
	errTimeout   = errors.New("it timed out")
)

// A runningTry is a try in progress.
type runningTry struct {
	token   model.Token
	process string
	end     context.CancelCauseFunc
	// cancelled makes sure that a cancel starts the try's period of grace only once.
	cancelled sync.Once
}

// An attempt is how one try went.
type attempt struct {
	model.CallResult
	subject  string        // what was tried, free of secrets
	hopeless bool          // another try would fail in the same way
	notUntil time.Duration // what the other side asked us to wait
}

func (a attempt) failed(cause error) attempt {
	a.Error = cause.Error()
	return a
}

func (a attempt) failedForGood(cause error) attempt {
	a.hopeless = true
	return a.failed(cause)
}

func (r *Runner) errTooLong(what string) error {
	return fmt.Errorf("%s is longer than %d bytes: raise [limits] command_output, or pass it in a file", what, r.cfg.Limits.CommandOutput)
}

// try makes one try of a flow_run or flow_http, and records it.
func (r *Runner) try(trying, recording context.Context, l outbox.Launch, permit callqueues.Permit) {
	ctx, cancel := context.WithCancelCause(trying)
	r.mu.Lock()
	r.tries[l.Token] = &runningTry{token: l.Token, process: l.ProcessID, end: cancel}
	began, running := time.Now(), len(r.tries)
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		delete(r.tries, l.Token)
		r.mu.Unlock()
		cancel(nil)
	}()
	if l.Spec.Timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, l.Spec.Timeout, fmt.Errorf("%w after %v", errTimeout, l.Spec.Timeout))
		defer stop()
	}

	sent, ended := r.countAgainstRate(permit)
	a := r.attempt(ctx, l, sent)
	ended()
	if l.Kind == model.HTTP && a.Error == "" {
		r.launches.answered(time.Since(began), running)
	}
	if a.notUntil > 0 && l.Place.Queue != "" { // before the try's end frees its slot
		if err := callqueues.Hold(recording, r.store, l.Place.Queue, a.notUntil); err != nil {
			r.options.Log.Error("cannot hold a queue for its Retry-After", "queue", l.Place.Queue, "error", err)
		}
	}
	if a.Error != "" && a.Status < 0 && trying.Err() != nil {
		r.logFailure(l, outbox.ReturnLaunch(recording, r.store.At(l.ProcessID), l.Token, 0, ""))
		return
	}
	end := r.ending(l, a)
	if l.TakeEnd == nil || end.Again || !l.TakeEnd(end) {
		r.record(l, a, end)
	}
	if l.Place.Queue != "" { // its slot is free
		r.PokeQueues()
	} else if end.Again || r.behind.Load() > 0 { // the next try may be due at once, or this one has earned launches
		bell.Poke(r.poked)
	}
}

func (r *Runner) record(l outbox.Launch, a attempt, end outbox.Ending) {
	err := r.recorder.End(l, end)
	if errors.Is(err, store.ErrRejected) {
		a.Output, a.Stderr, a.Headers = nil, nil, nil
		a = a.failedForGood(errors.New("the output is more than the database takes: raise max_allowed_packet"))
		err = r.recorder.End(l, r.ending(l, a))
	}
	r.logFailure(l, err)
}

func (r *Runner) logFailure(l outbox.Launch, err error) {
	if err != nil {
		r.options.Log.Error("cannot record a launch, so it will be repeated", "process", l.ProcessID, "subprocess", l.Subprocess, "error", err)
	}
}

func (r *Runner) ending(l outbox.Launch, a attempt) outbox.Ending {
	end := outbox.Ending{Result: a.CallResult}
	subject := cmp.Or(l.Spec.Label, a.subject)
	if l.Kind == model.HTTP && strings.HasPrefix(subject, a.subject+"/") {
		subject = a.subject // a stored call of format 1 has the URL's path in its label
	}
	if l.Spec.Retries > 0 {
		subject += fmt.Sprintf(" (try %d of %d)", l.Tries+1, l.Spec.Retries+1)
	}
	end.Note = note(subject, cmp.Or(a.Error, fmt.Sprint("it ended with status ", a.Status)), a.Stderr)
	if a.Error != "" && !a.hopeless && l.Tries < l.Spec.Retries {
		pause := outbox.Backoff(&l.Spec, l.Tries)
		if !r.options.NoJitter {
			pause = outbox.Jitter(pause)
		}
		end.Again, end.Delay = true, max(pause, min(a.notUntil, outbox.LongestDelay))
	}
	return end
}

// beat keeps the tries' leases alive, and ends the tries that are no longer wanted.
func (r *Runner) beat(ctx context.Context) {
	ticker := time.NewTicker(min(r.cfg.Dispatcher.Lease/4, time.Second))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		r.mu.Lock()
		tries := slices.Collect(maps.Values(r.tries))
		r.mu.Unlock()
		var beats sync.WaitGroup
		_ = store.Split(ctx, r.store, tries, func(try *runningTry) string { return try.process }, func(shard *store.Store, some []*runningTry) error {
			beats.Go(func() { r.beatOn(ctx, shard, some) })
			return nil
		}) // it fails only when ctx has ended
		beats.Wait()
	}
}

// beatOn sends the heartbeats of one shard. On Vitess it gives up in time for the other shards' next ones.
func (r *Runner) beatOn(ctx context.Context, shard *store.Store, tries []*runningTry) {
	limited := ctx
	if shard.Sharded() {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, r.cfg.Dispatcher.Lease/3)
		defer cancel()
	}
	tokens := make([]model.Token, len(tries))
	for i, try := range tries {
		tokens[i] = try.token
	}
	wishes, err := outbox.Heartbeat(limited, shard, tokens)
	if err != nil && limited.Err() == nil && !errors.Is(err, store.ErrMoved) {
		r.options.Log.Error("cannot send the heartbeats of running tries", "error", err)
	}
	for _, try := range tries {
		switch wishes[try.token] {
		case outbox.Unwanted:
			try.end(errUnwanted)
		case outbox.Cancelled:
			try.cancelled.Do(func() { time.AfterFunc(CancelGrace, func() { try.end(errCancelled) }) })
		}
	}
}
