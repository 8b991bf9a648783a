// Package dispatch is the daemon: it claims processes that have due triggers,
// runs their turns on a pool, and commits many turns at a time.
//
// It retries commits, never scripts, and waits for a database that is away. What a
// turn does is left to the engine, and whether it may commit to the store.
package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/runner"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/turns"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A stopping dispatcher has ten seconds: for its turns, and then for their commits.
const (
	turnGrace   = 9 * time.Second
	commitGrace = 10 * time.Second
)

// Options are the choices of one dispatcher. The zero value runs a silent daemon.
type Options struct {
	Output io.Writer    // gets what scripts write, once it is committed
	Log    *slog.Logger // gets the dispatcher's own news
	Now    func() time.Time
	// UntilIdle ends the run once nothing is due or running.
	UntilIdle bool
	// Process serves only the process with this id, until it has ended or has an incident.
	Process string
	// OwnsProgram lets the dispatcher set the Go runtime's memory limit, which holds for the whole program.
	OwnsProgram bool
	// Program is the bose program that wraps commands; "" looks for it.
	Program string
	// Engine is passed on. Its Env is added to. Its Dir and Env also hold for commands.
	Engine engine.Options
	// Ready is called once the dispatcher has joined the store.
	Ready func()
	// Observe is called after each commit. Calls may overlap.
	Observe func(Committed)
}

// Committed sums up one commit.
type Committed struct {
	Turns, Triggers, Incidents int
	Took                       time.Duration
}

// A dispatcher is the state of one Run.
type dispatcher struct {
	Options
	cfg       *config.Config
	store     *store.Store
	session   *turns.Session
	calendars *calendar.Set
	engine    *engine.Engine
	runner    *runner.Runner
	programs  programCache
	timetable timetable

	// After the run's own context has ended, turnsCtx lasts for turnGrace and storeCtx for commitGrace.
	turnsCtx, storeCtx context.Context

	workers    *slots // for turns that have just begun
	processors *slots // for turns that compute at length
	pace       pace
	turns      turnSet
	// A script's own statements may wait for its application's locks, so they are committed apart.
	commits, transactions *committer
	slowTransactions      sync.WaitGroup // those that are committed one by one
	claimsFreed           chan struct{}  // tells the claim loop that processes may be claimed again
	output                sync.Mutex
}

// Run serves the store that cfg names until ctx ends, or until Options say that the
// work is done. It then finishes its turns, gives up its claims, and returns nil.
func Run(ctx context.Context, cfg *config.Config, options Options) error {
	d := &dispatcher{Options: options, claimsFreed: make(chan struct{}, 1)}
	d.Log = cmp.Or(d.Log, slog.New(slog.DiscardHandler))
	var err error
	d.calendars, err = calendar.Open(calendar.Settings{Zone: cfg.Time.Zone, Default: cfg.Time.Calendar, Dir: cfg.CalendarDir()})
	if err != nil {
		return err
	}
	d.store, err = store.Open(ctx, cfg, store.Options{Now: d.Now, Outage: d.reportOutage})
	if err != nil {
		return err
	}
	defer func() { _ = d.store.Close() }() // all that matters is committed
	only, err := d.onlyProcess(ctx)
	if err != nil {
		return err
	}
	d.session, err = turns.Join(ctx, d.store, only)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}

	settings := *cfg
	settings.Limits.Snapshot = d.store.MaxSnapshot()
	d.cfg = &settings
	d.Engine.Env = append(runner.Environment(cfg, d.Program), d.Engine.Env...)
	if d.OwnsProgram {
		limitHeap(engine.MemoryBudget(cfg))
	}
	d.engine = engine.New(d.cfg, d.calendars, d.Engine)
	d.runner = runner.New(d.store, cfg, runner.Options{
		Log: d.Log, Process: only, Program: d.Program, Dir: d.Engine.Dir, Env: options.Engine.Env, MayTakeOver: d.session.MayTakeOver,
		NoJitter: d.Now != nil,
	})
	d.workers, d.processors = newSlots(cfg.Dispatcher.Workers), newSlots(runtime.GOMAXPROCS(0))
	d.commits, d.transactions = newCommitter(d, d.commitTurns), newCommitter(d, d.commitTransactions)
	return d.serve(ctx)
}

func (d *dispatcher) onlyProcess(ctx context.Context) (model.ProcessKey, error) {
	if d.Process == "" {
		return 0, nil
	}
	p, err := views.Snapshot(ctx, d.store, d.Process)
	return p.Key, err
}

func (d *dispatcher) serve(ctx context.Context) error {
	if !d.UntilIdle && d.Process == "" {
		defer raiseHeapFloor()()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var stopTurns, stopStore context.CancelFunc
	d.turnsCtx, stopTurns = runner.Outlast(ctx, turnGrace)
	defer stopTurns()
	d.storeCtx, stopStore = runner.Outlast(ctx, commitGrace)
	defer stopStore()

	var committers, others sync.WaitGroup
	committers.Go(d.commits.run)
	committers.Go(d.transactions.run)
	leaseCtx, stopLease := context.WithCancel(d.storeCtx)
	defer stopLease()
	var lease sync.WaitGroup
	lease.Go(func() { d.keepLease(leaseCtx) })
	others.Go(func() { d.runner.Run(ctx) })
	if d.Ready != nil {
		d.Ready()
	}

	err := d.claimLoop(ctx)
	stop()
	d.turns.wait(d.storeCtx)
	d.commits.close()
	d.transactions.close()
	committers.Wait()
	d.slowTransactions.Wait()
	stopLease()
	lease.Wait()
	if err := d.session.Leave(d.storeCtx); err != nil {
		d.Log.Warn("could not give up the claims; other dispatchers take them when the lease runs out", "error", err)
	}
	others.Wait()
	if err != nil {
		return fmt.Errorf("the dispatcher cannot go on: %w", err)
	}
	return nil
}

func (d *dispatcher) reportOutage(cause error) {
	if cause != nil {
		d.Log.Error("waiting for the database", "error", cause)
	} else {
		d.Log.Info("the database is back")
	}
}

// keepLease renews the lease, also while the dispatcher stops, and ends the long
// turns whose claims are gone: they could commit nothing.
func (d *dispatcher) keepLease(ctx context.Context) {
	renewEvery := d.cfg.Dispatcher.Lease / 4
	tick := time.NewTicker(min(renewEvery, time.Second))
	defer tick.Stop()
	var memoryWaits []model.ProcessKey
	for renewed := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if time.Since(renewed) > renewEvery*3/4 {
			renewed = time.Now()
			if err := d.session.Renew(ctx); err != nil && ctx.Err() == nil {
				d.Log.Error("cannot renew the lease", "error", err)
			}
		}
		if long := d.turns.olderThan(time.Second); len(long) > 0 {
			lost, _ := d.session.Lost(ctx, long) // the fence still holds if this fails
			d.turns.interrupt(lost)
		}
		memoryWaits = d.publishMemoryWaits(ctx, memoryWaits)
	}
}

func (d *dispatcher) noteClaimsFreed() { signal(d.claimsFreed) }

// signal wakes the reader of a channel that has room for one, and never blocks.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
