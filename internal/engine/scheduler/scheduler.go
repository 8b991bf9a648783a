package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang"
)

// Turn is what a scheduler needs of the turn that drives it.
type Turn interface {
	// Program gives a version of the process's script.
	Program(version int64) (*lang.Program, error)
	// MachineConfig configures the machine. The scheduler adds its clock and its output.
	MachineConfig() lang.Config
	// Pause is called whenever a script has computed at length.
	Pause()
	// CheckMemory fails if the turn must give its memory up.
	CheckMemory() error
}

// Setup is what stays the same throughout a turn.
type Setup struct {
	Context   context.Context
	In        *model.Turn
	Turn      Turn
	Store     Store // nil if no subprocess is to run
	Now       func() time.Time
	Rules     Rules
	Limits    *config.Limits
	Calendars *calendar.Set
	// PartsFrom is the size from which a snapshot is saved in parts, or 0 if none may be.
	PartsFrom int
}

// Scheduler holds a process for the length of a turn. Its parts point to each
// other, so it must not be copied after Init.
type Scheduler struct {
	Process Process
	Clock   Stopwatch
	// In is the turn's input, with its triggers in the order in which they apply.
	In *model.Turn

	turn      Turn
	triggers  triggers
	incidents incidents
	kept      keptTriggers
	queue     runQueue
	applier   applier
	saver     saver
}

// Init connects the parts. [Scheduler.Restore] comes next.
func (sc *Scheduler) Init(setup Setup) {
	p := &sc.Process
	st, out, triggers, queue := &p.State, &p.Out, &sc.triggers, &sc.queue
	p.ID, p.Script, p.Limits, p.Calendars = setup.In.Process.ID, setup.In.Process.Script, setup.Limits, setup.Calendars
	out.Now = setup.Now

	triggers.in, triggers.repairs = repairsFirst(setup.In)
	triggers.out = out
	sc.In, sc.turn = triggers.in, setup.Turn
	sc.Clock = Stopwatch{parent: setup.Context, state: st}
	sc.incidents = incidents{state: st, out: out, triggers: triggers, peers: &p.Peers, subprocesses: &p.Subprocesses}
	incidents := &sc.incidents
	sc.kept = keptTriggers{state: st, out: out, triggers: triggers, incidents: incidents}
	p.Peers = Peers{store: setup.Store, out: out}
	p.Locks = Locks{state: st, out: out, triggers: triggers, incidents: incidents}
	p.Waits = Waits{process: p, rules: setup.Rules, triggers: triggers, incidents: incidents, kept: &sc.kept, queue: queue}
	p.Commits = Commits{process: p, triggers: triggers, incidents: incidents, queue: queue, clock: &sc.Clock}
	p.Subprocesses = Subprocesses{process: p, triggers: triggers, incidents: incidents, queue: queue}
	sc.applier = applier{process: p, triggers: triggers, incidents: incidents, kept: &sc.kept}
	sc.saver = saver{process: p, stored: setup.In.Stored, partsFrom: setup.PartsFrom}
}

func (sc *Scheduler) machineConfig() lang.Config {
	p, config := &sc.Process, sc.turn.MachineConfig()
	config.Stdout, config.Stderr = outputWriter{p}, noteWriter{p}
	config.Now, config.Held, config.Data, config.KeepsOutput = p.Out.Now, p.State.Held, p, true
	return config
}

// Close drops the machine and the state, with the memory that they hold.
func (sc *Scheduler) Close() {
	if sc.Process.Machine != nil {
		_ = sc.Process.Machine.Close() // a connection that will not close has nothing left to commit
	}
	sc.Clock.release()
	sc.Process.Machine, sc.Process.State = nil, state.State{TimeLimit: state.DefaultTimeLimit}
	sc.queue, sc.kept.takers = runQueue{}, nil
}

// Restore puts the process in the state of a snapshot, which is empty before its
// start, and the turn at a mark, or for nil at its beginning.
func (sc *Scheduler) Restore(snapshot []byte, mark *Mark) (err error) {
	defer parts.Catch(&err)
	sc.Close()
	sc.rewind(mark)
	sc.Clock.start()
	if len(snapshot) == 0 {
		return nil
	}
	p := &sc.Process
	if err := sc.saver.restore(snapshot, sc.turn.Program, sc.machineConfig()); err != nil {
		return fmt.Errorf("cannot restore the process: %w", err)
	}
	if len(sc.In.Triggers) > 0 { // a copy that is upgraded or edited may come without its locks, and must not lose them
		p.State.Grants.KeepOnly(sc.In.Grants)
	}
	for _, s := range sc.kept.possibleTakers() {
		sc.kept.noteTaker(s)
	}
	return nil
}

// Snapshot saves the process. If it gives parts, they are all that has changed in this turn, and the snapshot is their mark.
func (sc *Scheduler) Snapshot() ([]byte, *model.Parts, error) {
	snapshot, err := sc.saver.save()
	return snapshot, sc.saver.parts, err
}

// Version is the version of the script that the process is on.
func (sc *Scheduler) Version() int { return cmp.Or(sc.Process.Out.Version, sc.In.Process.Version) }

// Ended says that the process is over.
func (p *Process) Ended() bool {
	if p.Machine == nil {
		return p.State.Cancelling
	}
	return p.State.Live() == 0
}

// Step is the applying of one trigger.
type Step struct {
	Trigger *model.Trigger
	// Member is the subprocess whose checkpoint it ends, if it ends one.
	Member string
	// Target is the subprocess that the trigger turned out to be for.
	Target string
}

// Next chooses the next step, if the turn has one. It changes nothing that a snapshot holds.
func (sc *Scheduler) Next() (next Step, ok bool) {
	p := &sc.Process
	if sc.triggers.lastStep || p.Ended() || p.Out.Ask != nil {
		return Step{}, false
	}
	if shared := p.Commits.shared; shared != nil {
		if member := p.Commits.nextCheckpoint(shared); member != "" {
			return Step{Trigger: shared, Member: member}, true
		}
	}
	due := sc.triggers.nextDue()
	if due == nil || !due.Due.Equal(model.First) {
		kept, inStore := sc.kept.nextTaken()
		if kept != nil {
			return Step{Trigger: kept}, true
		}
		if due == nil || inStore && len(p.Out.Settled) > 0 {
			return Step{}, false
		}
	}
	p.Out.ExpectSteps(len(checkpointsOf(&p.State, due)))
	return Step{Trigger: due, Member: p.Commits.nextCheckpoint(due)}, true
}

// Begin starts a step. Apply, or a repair, and then Run and End follow.
func (sc *Scheduler) Begin(step Step) {
	sc.triggers.step, sc.queue, sc.Process.Commits.inRow = step, runQueue{}, 0
	sc.Process.Out.BeginStep()
	sc.Clock.start()
	if step.Trigger != sc.Process.Commits.shared {
		sc.Process.Commits.leaveShared()
	}
}

// Apply settles the step's trigger, and makes runnable whatever it wakes.
func (sc *Scheduler) Apply() error {
	tr, p := sc.triggers.step.Trigger, &sc.Process
	if tr.Kind != model.KindStart || tr.Mark == model.MarkDiscard || p.Machine != nil {
		return sc.applier.apply(tr)
	}
	sc.triggers.step.Target = model.MainSubprocess
	version := int64(sc.Version())
	program, err := sc.turn.Program(version)
	if err != nil {
		return err
	}
	p.Machine = lang.NewMachine(program, version, sc.machineConfig())
	sc.applier.start(tr)
	return nil
}

// Applied settles the step's trigger for a caller that has applied it itself.
func (sc *Scheduler) Applied() { sc.triggers.settle(sc.triggers.step.Trigger.ID, model.Applied) }

// End ends a step, whether or not it has failed.
func (sc *Scheduler) End() {
	sc.Process.Out.FlushOutput()
	sc.Clock.release()
}

// outputWriter takes what write prints.
type outputWriter struct{ *Process }

func (w outputWriter) Write(text []byte) (int, error) {
	if err := w.Out.Print(w.Subprocesses.RunningID(), text, w.Limits.TurnOutput); err != nil {
		return 0, err
	}
	return len(text), nil
}

// noteWriter takes the lines of debug and warning.
type noteWriter struct{ *Process }

func (w noteWriter) Write(line []byte) (int, error) {
	w.Out.Debug(w.Subprocesses.RunningID(), line, w.Limits.TurnOutput)
	return len(line), nil
}

// Mark is what the steps so far have made of a turn, apart from the process's
// state. With a snapshot, it is a point to which the turn can return.
type Mark struct {
	out       draft.Outcome
	progress  progress
	incidents openIncidents
	changes   peerChanges
	freed     map[string]bool
	shared    *model.Trigger
	parts     *model.Parts
}

func (m Mark) clone() Mark {
	m.progress.fates = slices.Clone(m.progress.fates)
	m.incidents = openIncidents{maps.Clone(m.incidents.bySubprocess), maps.Clone(m.incidents.byMessage)}
	m.changes = peerChanges{maps.Clone(m.changes.started), maps.Clone(m.changes.sent), maps.Clone(m.changes.tasks)}
	m.freed = maps.Clone(m.freed)
	return m
}

// Mark notes where the turn stands between two steps.
func (sc *Scheduler) Mark() *Mark {
	p := &sc.Process
	return new(Mark{p.Out, sc.triggers.progress, sc.incidents.openIncidents, p.Peers.peerChanges, p.Locks.freed, p.Commits.shared, sc.saver.parts}.clone())
}

func (sc *Scheduler) rewind(to *Mark) {
	p := &sc.Process
	m := Mark{out: draft.Outcome{Now: p.Out.Now}}
	if to != nil {
		m = to.clone()
	} else {
		m.progress.fates = make([]model.Fate, len(sc.In.Triggers))
		for i := range sc.In.Incidents {
			m.incidents.add(&sc.In.Incidents[i])
		}
	}
	p.Out, sc.triggers.progress, sc.incidents.openIncidents = m.out, m.progress, m.incidents
	p.Peers.peerChanges, p.Locks.freed, p.Commits.shared = m.changes, m.freed, m.shared
	sc.triggers.step, p.Peers.rooms, sc.saver.parts = Step{}, nil, m.parts
}
