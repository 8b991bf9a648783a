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
	recorder *outbox.Recorder // made by Run
	mailing  chan struct{}    // holds one item for each mail that is being sent

	taker       *callqueues.Taker
	queuesPoked atomic.Bool

	grace, handBack time.Duration

	work  sync.WaitGroup // the tries, and the wrappers that have yet to take over
	mu    sync.Mutex
	tries map[model.Token]*runningTry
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

// Committed tells the runner of a turn's commit, so that its commands need not wait for the poll.
func (r *Runner) Committed(shard *store.Store, o *model.Outcome) {
	for i := range o.Commands {
		switch command := &o.Commands[i]; {
		case command.Place.Queue == "":
			r.pokeShard(shard)
		case command.Kind != model.Job:
			r.pokeQueues()
		}
	}
	if len(o.Relaunched)+len(o.Stopped) > 0 {
		r.pokeShard(shard)
	}
}

func (r *Runner) poke() {
	select {
	case r.poked <- struct{}{}:
	default:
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
	p.run(ctx)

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

// A poller is the state of Run's loop.
type poller struct {
	*Runner
	shard             *store.Store // whose commands it takes
	moved             bool         // Vitess has replaced that shard
	poked             chan struct{}
	trying, recording context.Context

	// The store has answered every poll from steadySince until answered. Both are wall-clock times, so that a time in
	// which the host was suspended counts as a gap.
	steadySince, answered time.Time
	lastFailure           string

	queues     []string // those in which calls were last seen to wait
	queuesSeen time.Time
	lastQueue  string
	// queuesFirst alternates, so that neither calls in queues nor the others can use up all launches.
	queuesFirst bool
}

func (p *poller) run(ctx context.Context) {
	for ctx.Err() == nil && !p.moved {
		pause, poked := p.poll(ctx)
		select {
		case <-ctx.Done():
		case <-poked:
		case <-time.After(pause):
		}
	}
}

// poll launches the commands that are due. It gives the pause until the next poll, and a channel that ends the pause
// early.
func (p *poller) poll(ctx context.Context) (pause time.Duration, poked <-chan struct{}) {
	limit := p.launches.left()
	if limit < 1 && p.launches.fixed {
		return p.launches.refill(), nil
	}
	if limit < 1 {
		return p.launches.refill(), p.poked // the end of a try may earn launches
	}

	if p.shard != p.store {
		return p.pollShard(ctx, limit)
	}

	var queued, others int
	var opensIn time.Duration
	var more bool
	var queuesErr, othersErr error
	p.queuesFirst = !p.queuesFirst
	if p.queuesFirst {
		queued, opensIn, queuesErr = p.takeQueued(ctx, limit)
	}
	if queued < limit && !p.store.Sharded() {
		others, more, othersErr = p.takeDue(ctx, limit-queued)
	}
	if !p.queuesFirst && others < limit {
		queued, opensIn, queuesErr = p.takeQueued(ctx, limit-others)
	}
	p.launches.spend(queued + others)
	if p.failed(ctx, cmp.Or(othersErr, queuesErr)) {
		return p.cfg.Dispatcher.Poll, nil
	}
	if more || queued+others == limit {
		return 0, nil
	}
	pause = UntilPoll(p.cfg.Dispatcher.Poll)
	return min(pause, cmp.Or(opensIn, pause)), p.poked
}

// failed says whether there is an error, and logs it unless it was the last one too.
func (p *poller) failed(ctx context.Context, err error) bool {
	if err == nil {
		p.lastFailure = ""
		return false
	}
	if ctx.Err() == nil && err.Error() != p.lastFailure {
		p.options.Log.Error("cannot take commands from the outbox", "error", err)
	}
	p.lastFailure = err.Error()
	return true
}

// takeDue launches at most limit of the commands that are due, and says whether there may be more.
func (p *poller) takeDue(ctx context.Context, limit int) (launched int, more bool, err error) {
	due, err := p.due(ctx, limit)
	if len(due) == 0 || err != nil {
		return 0, false, err
	}
	launches, err := outbox.Take(p.recording, p.shard, due)
	if err != nil {
		return 0, false, err
	}
	for _, l := range launches {
		if l.Kind == model.Call || l.Kind == model.Callback {
			p.work.Go(func() { p.handOver(p.recording, l) })
		} else {
			p.work.Go(func() { p.try(p.trying, p.recording, l, callqueues.Permit{}) })
		}
	}
	if len(launches) < len(due) { // the rest may now wait in their queues
		p.pokeQueues()
	}
	return len(launches), len(due) == limit, nil
}

var born = time.Now()

// UntilPoll is the time until the next poll. All of a program's polls fall on the
// same instants, since waking up costs an idle dispatcher more than its queries do.
func UntilPoll(every time.Duration) time.Duration { return every - time.Since(born)%every }

// due lists commands to launch. Missed heartbeats count only once the store has
// been seen to work for a while: this dispatcher may have just started, after
// an outage that it knows nothing of, and live wrappers need time to get through.
func (p *poller) due(ctx context.Context, limit int) ([]model.Token, error) {
	settle := min(p.cfg.Dispatcher.Lease, 4*retryPause)
	longestPause := p.cfg.Dispatcher.Poll
	if p.store.Sharded() {
		longestPause = max(longestPause, othersPoll)
	}
	steady := func() bool {
		now := time.Now().Round(0)
		if gap := now.Sub(p.answered); gap < 0 || gap > settle+longestPause { // less than 0: the clock was set back
			p.steadySince = now
		}
		return now.Sub(p.steadySince) >= settle && p.options.MayTakeOver(p.shard)
	}
	overdue := steady()
	due, err := outbox.Due(ctx, p.shard, p.options.Process, overdue, limit)
	if err != nil {
		return nil, err
	}
	if !steady() && overdue { // the call itself has sat out an outage
		due = nil
	}
	p.answered = time.Now().Round(0)
	return due, nil
}
