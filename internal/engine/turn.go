package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/flowlib"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang"
)

// longTurn is the time after which a turn takes no further trigger.
const longTurn = 100 * time.Millisecond

// turn is one run of one process.
//
// It goes in steps, each of which applies one trigger. When a step fails, the
// turn goes back to its base, and plays the steps since then again, up to the
// one that failed. The base moves on past every step that acted on the outside
// world, so those are never played twice.
type turn struct {
	ctx      context.Context
	host     Host
	programs Programs
	machine  *lang.Config // shared with other turns
	sched    scheduler.Scheduler
	memory   turnMemory
	// storeErr is the host's failure to load a program, after which nothing may be committed.
	storeErr error

	base  base
	began time.Time // when the turn last left its base
	first time.Time // when it first did
	// stepped says that a step was taken since the base.
	stepped  bool
	failures []*failure
	// saveEveryStep moves the base after every step, to find the one that outgrew the snapshot.
	saveEveryStep bool
	unhurried     bool
}

// base is the point to which a failure returns.
type base struct {
	snapshot []byte
	mark     *scheduler.Mark // nil at the beginning of the turn
	// effects is the present machine's count of outside effects at that point.
	effects int
}

// failure is a step that could not be completed. Its Trigger is nil if there was no step to blame.
type failure struct {
	scheduler.Failure
	// acted says that the step had outside effects.
	acted bool
}

// Turn applies due triggers to a process. It may leave some for another turn.
//
// Its error is that of ctx or of the host, and then nothing is to be committed.
// Whatever goes wrong with the process itself is an incident in the outcome.
func (e *Engine) Turn(ctx context.Context, in *model.Turn, host Host) (out *model.Outcome, err error) {
	if in.Process.Status.Ended() {
		return scheduler.TurnAway(in), nil
	}
	t := &turn{ctx: ctx, host: host, programs: host.Program, machine: &e.machine, unhurried: e.unhurried, first: time.Now()}
	// A test's stub may count its calls, so a failure must not make it play an earlier step again.
	t.saveEveryStep = in.Stored != nil && e.machine.Override != nil
	t.memory = turnMemory{ctx: ctx, host: host, clock: &t.sched.Clock}
	t.memory.share = e.budget.NewShare(t.memory.onWait)
	defer t.memory.share.Close()
	e.begin(t, in, host.Now)
	defer t.sched.Close()
	defer func() {
		if r := recover(); r != nil {
			out, err = nil, t.storeError()
			if err == nil {
				out = Abort(t.sched.In, host.Now(), scheduler.Panicked(r).Error())
			}
		}
	}()
	out, err = t.run()
	if err == nil && e.afterTurn != nil {
		var failure error
		if len(t.failures) > 0 {
			failure = t.failures[0].Err
		}
		e.afterTurn(&t.sched.Process, failure)
	}
	return out, err
}

// Abort makes an incident of the turn's first trigger without running anything,
// and leaves the snapshot as it is.
func Abort(in *model.Turn, now time.Time, cause string) *model.Outcome {
	return scheduler.Abort(in, now, cause)
}

func (e *Engine) begin(t *turn, in *model.Turn, now func() time.Time) {
	t.base.snapshot = in.Process.Snapshot
	// A repair of a copy is for the store too. A turn on one, as in a preview, is not.
	partsFrom, isRepair := 0, t.memory.share == nil
	if in.Stored != nil || isRepair && parts.IsBundle(in.Process.Snapshot) {
		partsFrom = e.partsFrom
	}
	t.sched.Init(scheduler.Setup{
		Context: t.ctx, In: in, Turn: t, Store: t.host, Now: now,
		Rules: flowlib.Rules(), Limits: &e.config.Limits, Calendars: e.calendars, PartsFrom: partsFrom,
	})
}

var errDryRun = errors.New("a dry run does not act on the outside world")

// openCopy restores a process outside any dispatcher, on a machine that refuses every effect. The caller closes its scheduler.
func (e *Engine) openCopy(ctx context.Context, in *model.Turn, programs Programs, now time.Time, machine lang.Config) (*turn, error) {
	machine.BeforeEffect = func() error { return errDryRun }
	t := &turn{ctx: ctx, host: noHost{}, programs: programs, machine: &machine}
	e.begin(t, in, func() time.Time { return now })
	if err := t.sched.Restore(in.Process.Snapshot, nil); err != nil {
		t.sched.Close()
		return nil, err
	}
	return t, nil
}

// run plays from the base until no step fails that is not known to.
func (t *turn) run() (*model.Outcome, error) {
	for {
		f := t.play()
		if t.memory.givingWay {
			// Nothing outside was acted on since the base, so nothing will be repeated.
			t.sched.Close()
			if err := t.memory.restart(); err != nil {
				return nil, err
			}
			continue
		}
		switch err := t.storeError(); {
		case err != nil:
			return nil, err
		case f == nil:
			return new(t.sched.Process.Out.Outcome), nil // a copy, so that the machine is freed before the commit
		case t.ctx.Err() != nil:
			return nil, t.ctx.Err()
		case f.Trigger == nil:
			return t.sched.Abort(f.Err), nil
		}
		// The turn will no longer reach the later failures. Those without effects can simply stay due.
		t.failures = slices.DeleteFunc(t.failures, func(later *failure) bool { return !later.acted || later.Trigger == f.Trigger })
		t.failures = append(t.failures, f)
	}
}

// storeError is the error of the host that abandons the turn, or nil.
func (t *turn) storeError() error {
	if err := t.sched.Process.Peers.Err(); err != nil {
		return &StoreError{err}
	}
	return t.storeErr
}

// noteStoreError passes an error on, and abandons the turn if it is a [StoreError].
func (t *turn) noteStoreError(err error) error {
	if _, away := errors.AsType[*StoreError](err); away {
		t.storeErr = err
	}
	return err
}

// Program, MachineConfig, Pause and CheckMemory make a turn a [scheduler.Turn].
func (t *turn) Program(version int64) (*lang.Program, error) {
	program, err := t.programs(t.sched.Process.Script, int(version))
	return program, t.noteStoreError(err)
}

var errTentative = &StoreError{errors.New("the turn must wait until what it was given is committed")}

func (t *turn) MachineConfig() lang.Config {
	config := *t.machine
	if t.memory.share != nil {
		config.Reserve = t.memory.reserve
	}
	switch {
	case t.sched.In.Tentative:
		config.BeforeEffect = func() error { return t.noteStoreError(errTentative) }
		config.BeforeInput = config.BeforeEffect
	case config.BeforeEffect == nil: // else it refuses every effect
		config.BeforeEffect = t.memory.beforeEffect
	}
	return config
}

func (t *turn) Pause() { t.host.Pause() }

func (t *turn) CheckMemory() error { return t.memory.noteGivingWay(t.memory.share.Check()) }

// play takes steps from the base until the turn is over, and completes the
// outcome. It gives the failure that stopped it, if one did.
func (t *turn) play() *failure {
	t.stepped, t.base.effects = false, 0
	if err := t.sched.Restore(t.base.snapshot, t.base.mark); err != nil {
		return t.failure(err)
	}
	t.began = time.Now()
	for !t.longEnough() {
		next, ok := t.sched.Next()
		if !ok {
			break
		}
		if t.hasFailed(next) {
			if !t.goesOnPastFailure() {
				break
			}
			t.sched.Fail(&t.failures[0].Failure)
			if err := t.moveBase(); err != nil {
				return t.failure(err)
			}
			t.failures = nil
			continue
		}
		if t.stepped && t.sched.Process.Machine != nil && (t.saveEveryStep || t.acted()) {
			if err := t.moveBase(); err != nil {
				return t.failure(err)
			}
		}
		t.stepped = true
		if err := t.take(next); err != nil {
			return t.failure(err)
		}
	}
	return t.failure(t.conclude())
}

// longEnough says that the turn should leave its other triggers for the next. The
// way back to a failure is never cut short, or that step's effects would be repeated.
func (t *turn) longEnough() bool {
	out := &t.sched.Process.Out
	return len(out.Settled) > 0 && len(t.failures) == 0 && (out.Size > draft.Large || !t.unhurried && time.Since(t.began) > longTurn)
}

func (t *turn) hasFailed(next scheduler.Step) bool {
	return slices.ContainsFunc(t.failures, func(f *failure) bool { return f.Trigger == next.Trigger && f.Member == next.Member })
}

// goesOnPastFailure says whether the turn takes further triggers after the step that has failed. One
// with many subprocesses does, so that their failures need not take a claim and a commit each.
func (t *turn) goesOnPastFailure() bool {
	const many, longest = 64, 10 * longTurn
	return t.sched.In.Stored != nil && t.sched.Process.State.Live() > many &&
		len(t.failures) == 1 && t.failures[0].OpensIncident() && time.Since(t.first) < longest
}

// acted says whether the outside world was acted on since the base.
func (t *turn) acted() bool {
	machine := t.sched.Process.Machine
	return machine != nil && machine.Effects() > t.base.effects
}

// failure blames the latest step since the base for an error. It gives nil for nil.
func (t *turn) failure(err error) *failure {
	switch {
	case err == nil:
		return nil
	case !t.stepped:
		return &failure{Failure: scheduler.Failure{Err: err}}
	}
	return &failure{t.sched.Failure(err), t.acted()}
}

func (t *turn) take(step scheduler.Step) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = scheduler.Panicked(r)
		}
	}()
	t.sched.Begin(step)
	defer t.sched.End()
	if tr := step.Trigger; tr.Kind == model.KindUpgrade && tr.Mark != model.MarkDiscard {
		err = t.applyUpgrade(tr)
	} else {
		err = t.sched.Apply()
	}
	if err != nil {
		return err
	}
	return flowlib.EndStep(&t.sched.Process, step.Trigger, t.sched.Run())
}

func (t *turn) conclude() error {
	for _, f := range t.failures {
		t.sched.Fail(&f.Failure)
	}
	t.sched.Conclude()
	out := &t.sched.Process.Out
	if out.Status != model.Sleeping {
		return nil
	}
	snapshot, changed, err := t.save()
	if err == nil && !bytes.Equal(snapshot, t.sched.In.Process.Snapshot) {
		out.Snapshot, out.Parts, out.Waiting = snapshot, changed, t.sched.Summary()
	}
	return err
}

func (t *turn) moveBase() error {
	snapshot, _, err := t.save()
	if err == nil {
		t.base, t.stepped = base{snapshot, t.sched.Mark(), t.sched.Process.Machine.Effects()}, false
	}
	return err
}

// save takes a snapshot. If it cannot, the latest step is blamed at first. The next
// play saves after every step, which shows whether an earlier one was to blame.
func (t *turn) save() ([]byte, *model.Parts, error) {
	snapshot, changed, err := t.sched.Snapshot()
	if err != nil {
		t.saveEveryStep = true
		return nil, nil, fmt.Errorf("cannot save the process: %w", err)
	}
	return snapshot, changed, nil
}
