package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// A turn takes no further trigger once it has run this long, or has this many
// bytes to commit.
const (
	longTurn  = 100 * time.Millisecond
	largeTurn = 4 << 20
)

// turn is one run of one process.
//
// It goes in steps, each of which applies one trigger. When a step fails, the
// turn goes back to its base, and plays the steps since then again, up to the
// one that failed. The base moves on past every step that acted on the outside
// world, so those are never played twice.
type turn struct {
	engine   *Engine
	ctx      context.Context
	host     Host
	now      func() time.Time
	programs Programs
	in       *model.Turn
	// repairs is how many of the first triggers may be retried or discarded ones.
	repairs int
	// positions finds a trigger in in.Triggers. It is made on first use.
	positions map[model.EventID]int
	began     time.Time
	// abandon is the host's error, after which nothing may be committed.
	abandon error
	dryRun  bool

	machine *lang.Machine // nil before the start
	state
	progress
	runQueue
	journal
	turnMemory

	base     base
	failures []*failure
	// careful moves the base after every step, to find the one that outgrew the snapshot.
	careful bool
	// step is the latest one since the base, if stepped.
	step    step
	stepped bool
	// effects is the machine's count of them at the base.
	effects int
	// hungry are waiters that may be able to take a kept trigger.
	hungry []*subprocess
	// rooms is what is known of other mailboxes, by process id.
	rooms map[string]room
}

// progress is what the steps so far have made of the turn, apart from the state.
type progress struct {
	out model.Outcome // its slices only grow, so a copy of it is a sound mark
	// size is about how many bytes out holds.
	size  int
	fates []model.Fate // parallel to in.Triggers
	next  int          // no trigger before this one is left to look at
	// shared is the resume whose checkpoints are being woken one by one, or nil.
	shared *model.Trigger
	// stop ends the turn after this step.
	stop bool
	// thawed says that the triggers which were held back may now apply.
	thawed bool
	// taken counts the kept triggers that were applied.
	taken int

	incidents map[string][]*model.Trigger // open ones, by the subprocess that they freeze
	blocked   map[string]int              // open incidents of messages, by name

	// What the store will learn only at the commit.
	unlocked         map[string]bool
	startedProcesses map[string]bool
	sent             map[string]int
	tasks            map[string]bool // whether each is open
}

func (p progress) clone() progress {
	p.fates = slices.Clone(p.fates)
	p.incidents, p.blocked = maps.Clone(p.incidents), maps.Clone(p.blocked)
	p.unlocked, p.startedProcesses = maps.Clone(p.unlocked), maps.Clone(p.startedProcesses)
	p.sent, p.tasks = maps.Clone(p.sent), maps.Clone(p.tasks)
	return p
}

// base is the point to which a failure returns.
type base struct {
	snapshot []byte
	progress *progress // nil at the beginning of the turn
}

// step is the applying of one trigger.
type step struct {
	trigger *model.Trigger
	// member is the subprocess whose checkpoint it ends, if it ends one.
	member string
	// target is the subprocess that it turned out to be for.
	target string
}

// Turn applies due triggers to a process. It may leave some for another turn.
//
// Its error is that of ctx or of the host, and then nothing is to be committed.
// Whatever goes wrong with the process itself is an incident in the outcome.
func (e *Engine) Turn(ctx context.Context, in *model.Turn, host Host) (out *model.Outcome, err error) {
	if in.Process.Status.Ended() {
		return turnAway(in), nil
	}
	in, repairs := repairsFirst(in)
	t := &turn{engine: e, ctx: ctx, host: host, now: host.Now, programs: host.Program, in: in, repairs: repairs}
	t.base.snapshot = in.Process.Snapshot
	t.share = e.budget.NewShare(t.onMemoryWait)
	defer t.share.Close()
	defer t.closeMachine()
	defer func() {
		if r := recover(); r != nil {
			out, err = Abort(in, host.Now(), newPanicError(r).Error()), nil
		}
	}()
	for {
		f := t.playFromBase()
		if t.givingWay {
			if err := t.giveWay(); err != nil {
				return nil, err
			}
			continue
		}
		if f == nil && t.abandon == nil {
			return t.outcome(), nil
		}
		if err := t.abandoned(); err != nil {
			return nil, err
		}
		if f.trigger == nil {
			return t.cannotRun(f.err)
		}
		t.remember(f)
	}
}

// outcome gives a copy, so that the machine is not kept alive until the commit.
func (t *turn) outcome() *model.Outcome {
	out := t.out
	return &out
}

func (t *turn) abandoned() error { return cmp.Or(t.abandon, t.ctx.Err()) }

func (t *turn) playFromBase() *failure {
	if err := t.rewind(); err != nil {
		return &failure{err: err}
	}
	return t.play()
}

// rewind puts the turn at its base.
func (t *turn) rewind() error {
	t.closeMachine()
	t.state, t.runQueue, t.journal = state{timeLimit: defaultTimeLimit}, runQueue{}, journal{}
	t.step, t.stepped, t.effects, t.hungry, t.rooms = step{}, false, 0, nil, nil
	if t.base.progress != nil {
		t.progress = t.base.progress.clone()
	} else {
		t.progress = progress{fates: make([]model.Fate, len(t.in.Triggers))}
		for i := range t.in.Incidents {
			t.freeze(&t.in.Incidents[i])
		}
	}
	if len(t.base.snapshot) > 0 {
		machine, err := lang.Restore(t.base.snapshot, t.program, t.machineConfig(), t.read)
		if err != nil {
			return fmt.Errorf("cannot restore the process: %w", err)
		}
		t.machine = machine
		t.forgetLostGrants()
		for _, s := range t.all {
			t.noteHunger(s)
		}
	}
	t.began = time.Now()
	return nil
}

func (t *turn) machineConfig() lang.Config {
	config := t.engine.machine
	config.Stdout, config.Stderr = (*outputWriter)(t), (*noteWriter)(t)
	config.Now, config.Held, config.Data, config.KeepsOutput = t.now, t.held, t, true
	if t.dryRun {
		config.BeforeEffect = func() error { return errDryRun }
	} else {
		config.Reserve, config.BeforeEffect = t.reserve, t.beforeEffect
	}
	return config
}

func (t *turn) closeMachine() {
	if t.machine != nil {
		_ = t.machine.Close() // a connection that will not close has nothing left to commit
		t.machine = nil
	}
}

func (t *turn) version() int { return cmp.Or(t.out.Version, t.in.Process.Version) }

func (t *turn) program(version int64) (*lang.Program, error) {
	program, err := t.programs(t.in.Process.Script, int(version))
	if _, away := errors.AsType[*StoreError](err); away {
		t.abandon = err
	}
	return program, err
}

// storeFailed abandons the turn for an error of the host.
func (t *turn) storeFailed(err error) error {
	t.abandon = &StoreError{err}
	return t.abandon
}

// play takes steps from the base until the turn is over, and completes the
// outcome. It gives the failure that stopped it, if one did.
func (t *turn) play() *failure {
	for {
		next, ok := t.nextStep()
		if !ok || t.hasFailed(next) {
			break
		}
		if t.stepped && t.machine != nil && (t.careful || t.acted()) {
			if f := t.moveBase(); f != nil {
				return f
			}
		}
		t.step, t.stepped = next, true
		if err := t.takeStep(); err != nil {
			return t.failure(err)
		}
	}
	t.conclude()
	if t.out.Status != model.Sleeping {
		return nil
	}
	snapshot, f := t.save()
	if f == nil && !bytes.Equal(snapshot, t.in.Process.Snapshot) {
		t.out.Snapshot, t.out.Waiting = snapshot, t.summary()
	}
	return f
}

// acted says whether the outside world was acted on since the base.
func (t *turn) acted() bool { return t.machine != nil && t.machine.Effects() > t.effects }

func (t *turn) ended() bool {
	return t.machine != nil && t.live == 0 || t.machine == nil && t.cancelling
}

// nextStep chooses what to apply next. It changes nothing that a snapshot holds.
func (t *turn) nextStep() (next step, ok bool) {
	if t.stop || t.ended() || t.out.Ask != nil {
		return step{}, false
	}
	busy := len(t.out.Settled) > 0
	// The way back to a failure is not cut short, or its effects would be repeated.
	if busy && len(t.failures) == 0 && (t.size > largeTurn || time.Since(t.began) > longTurn) {
		return step{}, false
	}
	if t.shared != nil {
		if s := t.nextCheckpoint(t.shared); s != nil {
			return step{trigger: t.shared, member: s.id}, true
		}
	}
	for t.next < len(t.fates) && (t.fates[t.next] != 0 || t.closed(&t.in.Triggers[t.next])) {
		t.next++
	}
	var due *model.Trigger
	if t.next < len(t.fates) {
		due = &t.in.Triggers[t.next]
	}
	if due == nil || !due.Due.Equal(model.First) {
		switch kept, elsewhere := t.wantedTrigger(); {
		case kept != nil:
			return step{trigger: kept}, true
		case due == nil, elsewhere && busy:
			return step{}, false
		}
	}
	next.trigger = due
	if s := t.nextCheckpoint(due); s != nil {
		next.member = s.id
	}
	return next, true
}

// closed says that a cancel in this turn makes the store drop tr.
func (t *turn) closed(tr *model.Trigger) bool { return !tr.Kind.Own() && tr.ID < t.out.CloseBefore }

func (t *turn) takeStep() (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = newPanicError(r)
		}
	}()
	t.journal, t.runQueue = journal{}, runQueue{started: time.Now()}
	defer t.releaseDeadline()
	if err := t.apply(t.step.trigger); err != nil {
		return err
	}
	if err := t.runAll(); err != nil {
		return err
	}
	t.flushOutput()
	return nil
}

func (t *turn) moveBase() *failure {
	snapshot, f := t.save()
	if f != nil {
		return f
	}
	mark := t.clone()
	t.base = base{snapshot, &mark}
	t.stepped, t.effects = false, t.machine.Effects()
	return nil
}

// save takes a snapshot. If it cannot, the latest step is blamed, until playing
// the steps before it with care shows that one of them was to blame.
func (t *turn) save() ([]byte, *failure) {
	snapshot, err := t.machine.Snapshot(t.write)
	if err != nil {
		t.careful = true
		return nil, t.failure(fmt.Errorf("cannot save the process: %w", err))
	}
	return snapshot, nil
}
