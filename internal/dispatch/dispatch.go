// Package dispatch is the daemon: it claims processes that have due triggers,
// runs their turns on a pool, and commits many turns at a time.
//
// It retries commits, never scripts, and waits for a database that is away. What a
// turn does is left to the engine, and whether it may commit to the store.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/memory"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/runner"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/queue"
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
	// Watch looks at the store for what people must be told, and queues that. It is called now and then,
	// and with last before a run that has become idle ends. Calls may overlap.
	Watch func(ctx context.Context, s *store.Store, calendars *calendar.Set, last bool) error
}

// Committed sums up one commit.
type Committed struct {
	Turns, Triggers, Incidents int
	Took                       time.Duration
	Milestones                 []Milestone
}

// A run is the state of one Run.
type run struct {
	Options
	cfg       *config.Config
	store     *store.Store
	session   *turns.Session
	calendars *calendar.Set
	engine    *engine.Engine
	runner    *runner.Runner
	programs  programCache

	// After the run's own context has ended, turnsCtx lasts for turnGrace and storeCtx for commitGrace.
	turnsCtx, storeCtx context.Context
	stop               func() // ends the run's own context

	workers    *slots // for turns that have just begun
	processors *slots // for turns that compute at length
	crew       *crew
	pace       pace
	alone      atomic.Int64 // the suspect triggers that are being tried alone
	others     sync.Map     // says of each shard whether it is another dispatcher's share
	output     sync.Mutex
}

// A dispatcher serves one database for a run, or one shard.
type dispatcher struct {
	*run
	store      *store.Store
	session    *turns.Session
	timetable  timetable
	choresSeen time.Time
	backlog    backlog
	turns      turnSet
	round      queue.Round
	offers     offers
	claimer    *claimer // nil if it takes no offers
	// A script's own statements may wait for its application's locks, so they are committed apart.
	commits, transactions *committer
	slowTransactions      sync.WaitGroup  // those that are committed one by one
	claimsFreed           chan struct{}   // tells the claim loop that processes may be claimed again
	newWork               <-chan struct{} // tells it that a program on this host has queued something
}

func (r *run) dispatcherOf(shard *store.Store) *dispatcher {
	d := &dispatcher{run: r, store: shard, session: r.session.On(shard), claimsFreed: make(chan struct{}, 1), newWork: r.session.NewWork()}
	d.commits, d.transactions = newCommitter(d, d.commitTurns), newCommitter(d, d.commitTransactions)
	return d
}

// Run serves the store that cfg names until ctx ends, or until Options say that the
// work is done. It then finishes its turns, gives up its claims, and returns nil.
func Run(ctx context.Context, cfg *config.Config, options Options) error {
	r := &run{Options: options}
	r.Log = cmp.Or(r.Log, slog.New(slog.DiscardHandler))
	var err error
	r.calendars, err = calendar.Open(calendar.Settings{Zone: cfg.Time.Zone, Default: cfg.Time.Calendar, Dir: cfg.CalendarDir()})
	if err != nil {
		return err
	}
	r.store, err = store.Open(ctx, cfg, store.Options{Now: r.Now, Outage: r.reportOutage, Couriers: true})
	if err != nil {
		return err
	}
	defer func() { _ = r.store.Close() }() // all that matters is committed
	only, err := r.onlyProcess(ctx)
	if err != nil {
		return err
	}
	r.session, err = turns.Join(ctx, r.store, only)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}

	settings := *cfg
	settings.Limits.StoreValue = r.store.MaxValue
	r.cfg = &settings
	r.Engine.Env = append(runner.Environment(cfg, r.Program), r.Engine.Env...)
	if r.OwnsProgram {
		limitHeap(engine.MemoryBudget(cfg))
	}
	r.engine = engine.New(r.cfg, r.calendars, r.Engine)
	r.runner = runner.New(r.store, cfg, runner.Options{
		Log: r.Log, Process: only, Program: r.Program, Dir: r.Engine.Dir, Env: options.Engine.Env, MayTakeOver: r.session.Lease.MayTakeOver,
		OthersServe: r.othersServe, NoJitter: r.Now != nil,
	})
	r.workers, r.processors = newSlots(cfg.Dispatcher.Workers), newSlots(runtime.GOMAXPROCS(0))
	return r.serve(ctx)
}

func (r *run) onlyProcess(ctx context.Context) (model.ProcessKey, error) {
	if r.Process == "" {
		return 0, nil
	}
	p, err := views.Snapshot(ctx, r.store, r.Process)
	return p.Key, err
}

func (r *run) serve(ctx context.Context) (err error) {
	if !r.UntilIdle && r.Process == "" {
		defer memory.RaiseFloor(heapFloor)()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var stopTurns, stopStore context.CancelFunc
	r.turnsCtx, stopTurns = runner.Outlast(ctx, turnGrace)
	defer stopTurns()
	r.storeCtx, stopStore = runner.Outlast(ctx, commitGrace)
	defer stopStore()
	r.stop, r.crew = stop, newCrew(2*r.cfg.Dispatcher.Workers, r.turnsCtx.Done())

	var commands sync.WaitGroup
	commands.Go(func() { r.runner.Run(ctx) })
	if r.Watch != nil {
		commands.Go(func() { r.keepWatch(ctx) })
	}
	if r.Ready != nil {
		r.Ready()
	}
	if r.store.Sharded() {
		err = r.serveShards(ctx)
	} else {
		err = r.dispatcherOf(r.store).serve(ctx)
	}
	if err := r.session.Leave(r.storeCtx); err != nil {
		r.Log.Warn("could not give up the claims; other dispatchers take them when the lease runs out", "error", err)
	}
	commands.Wait()
	if err != nil {
		return fmt.Errorf("the dispatcher cannot go on: %w", err)
	}
	return nil
}

// serve claims until it ends the run, or its shard is replaced. It then commits the turns that are under way.
func (d *dispatcher) serve(ctx context.Context) error {
	var committers, lease sync.WaitGroup
	committers.Go(d.commits.run)
	committers.Go(d.transactions.run)
	leaseCtx, stopLease := context.WithCancel(d.storeCtx)
	defer stopLease()
	lease.Go(func() { d.keepLease(leaseCtx) })

	stopOffers := d.takeOffers(ctx)
	err := d.claimLoop(ctx)
	if !errors.Is(err, store.ErrMoved) {
		d.stop()
	}
	stopOffers()
	d.turns.wait(d.storeCtx)
	d.commits.close()
	d.transactions.close()
	committers.Wait()
	d.slowTransactions.Wait()
	stopLease()
	lease.Wait()
	return err
}

func (r *run) reportOutage(cause error) {
	if cause != nil {
		r.Log.Error("waiting for the database", "error", cause)
	} else {
		r.Log.Info("the database is back")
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
			if err := d.session.Lease.Renew(ctx, d.store); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrMoved) {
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

func (d *dispatcher) noteClaimsFreed() { bell.Poke(d.claimsFreed) }
