// Package runner carries out the outbox: the commands and HTTP calls that turns
// have committed, and the notices of tasks and alerts. Each is launched at least
// once, and its end is recorded at most once.
//
// A shell line runs under a wrapper, a second copy of the bose program, which
// outlives the dispatcher and records the exit itself. A try of flow_run or
// flow_http runs inside the dispatcher and dies with it. Either sends
// heartbeats, and is launched again by any dispatcher once they stop. What a
// result means to a script is left to the engine.
//
// A call that names a queue is launched when package callqueues lets it go. Jobs are launched
// by no runner, which only takes them back from workers whose leases have run out.
package runner

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// A runner stops within ten seconds: first its tries may end, and then it returns the rest to the outbox.
const (
	shutdownGrace = 8 * time.Second
	handBackTime  = 2 * time.Second
)

// CancelGrace is how long a try may go on after its subprocess was cancelled.
const CancelGrace = 5 * time.Second

// Options are a dispatcher's choices. The zero value is good.
type Options struct {
	Log     *slog.Logger
	Process model.ProcessKey // serve only this process; 0 is all
	// Program is the bose program. By default it is this one if that is bose, or
	// else the installation's, or else the one on the PATH.
	Program string
	// Dir is the commands' working folder; "" is the dispatcher's.
	Dir string
	// Env holds NAME=value items that commands see as well.
	Env []string
	// MayTakeOver says whether commands have lately been able to send heartbeats.
	// By default they have, unless the store has failed.
	MayTakeOver func(shard *store.Store) bool
	// OthersServe says that another dispatcher has a shard as its share. By default none has.
	OthersServe func(shard *store.Store) bool
	// NoJitter makes the pauses between tries exact, so that a test on a virtual clock repeats.
	NoJitter bool
}

// A Runner launches one store's commands. Any number may serve the same store.
type Runner struct {
	store   *store.Store
	cfg     *config.Config
	options Options
	poked   chan struct{}
	pokes   sync.Map // the channel that pokes each shard's poller
	tools   func() toolbox

	launches *allowance
	behind   atomic.Int64     // the pollers that have had to leave due commands
	recorder *outbox.Recorder // made by Run
	mailing  chan struct{}    // holds one item for each mail that is being sent

	taker       *callqueues.Taker
	queuesPoked atomic.Bool

	grace, handBack time.Duration

	work  sync.WaitGroup // the tries, and the wrappers that have yet to take over
	mu    sync.Mutex
	tries map[model.Token]*runningTry
	// polling is Run's poller, until that has stopped.
	polling *poller
}

// New makes a Runner, which does nothing until Run.
func New(st *store.Store, cfg *config.Config, options Options) *Runner {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.MayTakeOver == nil {
		options.MayTakeOver = func(shard *store.Store) bool { return !shard.Recovering() }
	}
	return &Runner{
		store: st, cfg: cfg, options: options, grace: shutdownGrace, handBack: handBackTime,
		poked:    make(chan struct{}, 1),
		tools:    sync.OnceValue(func() toolbox { return findTools(cfg, options.Program) }),
		launches: newAllowance(cfg.Dispatcher.LaunchesPerSecond),
		mailing:  make(chan struct{}, mailsAtOnce),
		taker:    callqueues.NewCallTaker(st, options.Process),
		tries:    map[model.Token]*runningTry{},
	}
}

// Reserve says how many tries may be taken by a commit that is about to be made. Launch must then be called once, with those that it took.
// None may while older commands wait, or where the settings fix the rate.
func (r *Runner) Reserve() (room int, launch func([]outbox.Launch)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.polling
	if p == nil || r.launches.fixed || r.behind.Load() > 0 || r.store.ClockReplaced() {
		return 0, func([]outbox.Launch) {}
	}
	r.work.Add(1)
	return r.launches.left(), func(launches []outbox.Launch) {
		defer r.work.Done()
		r.launches.spend(len(launches))
		p.start(launches)
	}
}

func (r *Runner) setPolling(p *poller) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.polling = p
}

// Committed tells the runner of a turn's commit, so that its commands need not wait for the poll. They may have been launched with it.
func (r *Runner) Committed(shard *store.Store, o *model.Outcome, launched bool) {
	for i := range o.Commands {
		switch command := &o.Commands[i]; {
		case launched:
		case command.Place.Queue == "":
			r.PokeShard(shard)
		case command.Kind != model.Job:
			r.PokeQueues()
		}
	}
	if len(o.Relaunched)+len(o.Stopped) > 0 {
		r.PokeShard(shard)
	}
}

// Run launches commands until ctx ends. It then gives its tries some seconds to
// finish, and returns the others to the outbox. Wrapped commands go on running.
func (r *Runner) Run(ctx context.Context) {
	trying, stopTrying := Outlast(ctx, r.grace)
	defer stopTrying()
	recording, stopRecording := Outlast(ctx, r.grace+r.handBack)
	r.recorder = outbox.NewRecorder(recording, r.store)
	var heart sync.WaitGroup
	heart.Go(func() { r.beat(recording) })

	p := poller{Runner: r, shard: r.store, poked: r.poked, trying: trying, recording: recording}
	if r.store.Sharded() {
		first := p
		r.work.Go(func() { r.pollShards(ctx, first) })
	}
	r.setPolling(&p)
	p.run(ctx)
	r.setPolling(nil)

	r.work.Wait()
	r.settleQueues(recording)
	stopRecording()
	heart.Wait()
}

// Outlast gives a context that ends some time after ctx does.
func Outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return later, cancel
}
