package explore

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/sandbox"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// A world takes steps. It is the host of their turns.
type world struct {
	subject  Subject
	plan     Plan
	engine   *engine.Engine
	program  *lang.Program
	script   string
	coverage lang.Coverage
	replies  replies
	keys     keyWriter
	// matters holds for the search in progress, and seen is what its steps have shown.
	matters, seen matters
	secrets       []string // the names that the script has asked for
	// seeded says that the script has called srand, so that rand is the real one.
	seeded bool
	// unmerged visits each state as often as it is reached, for the test of merging.
	unmerged bool

	turn turn
	// turns is the context of the turns, which stopTurn ends.
	turns    context.Context
	stopTurn context.CancelFunc
}

// matters says which differences between states a script can tell. Leaving out the others is what lets most
// searches end. A search starts with none, and starts again when one of its steps shows that one matters.
type matters struct {
	date        bool // it reads the clock, or has two deadlines at once
	orderOfEnds bool // it has a flow_select on subprocesses
	earlyMail   bool // and on messages too, so an unread one can beat an ended subprocess
}

func newWorld(subject Subject, plan Plan) (*world, error) {
	if err := plan.check(subject.Settings.Limits.Trigger); err != nil {
		return nil, err
	}
	if len(plan.Data) == 0 {
		plan.Data = onlyEmpty
	}
	subject.Start = subject.Start.In(subject.Calendars.Zone()).Truncate(time.Second)
	w := &world{subject: subject, plan: plan, script: filepath.Base(subject.Source.Path)}
	library := engine.NewLibrary(sandbox.StandIns(w.callAtOnce, w.callAtOnce), nil)
	w.replies = replies{given: plan.Replies, used: make([]bool, len(plan.Replies)), library: library, results: map[resultKey]result{}}
	w.makeEngine()
	var err error
	w.program, _, err = w.coverage.Compile(w.script, subject.Source.Text, w.engine.CompileOptions(subject.Source))
	if err == nil && !w.program.Defines(model.MainSubprocess) {
		err = fmt.Errorf("%s %w, so it is no workflow", w.script, engine.ErrNoMain)
	}
	return w, err
}

// makeEngine gives each secret that is known so far a made-up value, so that a search needs no real one and reads none.
func (w *world) makeEngine() {
	s := &w.subject
	env := slices.Clone(s.Engine.Env)
	for _, name := range w.secrets {
		env = append(env, name+"="+base64.StdEncoding.EncodeToString([]byte("a made-up "+name)))
	}
	w.engine = engine.New(s.Settings, s.Calendars, engine.Options{
		Env: env, Dir: s.Engine.Dir, Library: w.replies.library, NoEffects: true, Unhurried: true, Coverage: &w.coverage,
		BeforeCall: w.beforeCall, Stub: func(string) lang.Func { return w.turn.standIn }, AfterTurn: w.afterTurn,
	})
}

func (w *world) root() *node {
	process := model.Process{Key: 1, ID: ProcessID, Script: w.script, Version: 1, Status: model.Pending}
	return &node{process: sandbox.Process{Process: process}, now: w.subject.Start}
}

// follow takes the steps of a path. settled is false if one did not fit, or if they lead to what may be a deadlock.
func (w *world) follow(ctx context.Context, steps []Step) (found *Finding, settled bool, err error) {
	w.matters.earlyMail = true // the path may have such a message
	defer w.begin(ctx)()
	n := w.root()
	for _, step := range steps {
		move := find(w.moves(n), func(m *Step) bool {
			return m.Event == step.Event && m.Subprocess == step.Subprocess && m.Name == step.Name && m.Data == step.Data
		})
		first := n.firstDeadline()
		if move == nil || step.After > 0 && (first == nil || !n.now.Add(step.After).Before(first.Due)) {
			return nil, false, nil
		}
		step.waiter = move.waiter
		o, err := w.take(ctx, n, step)
		if o.fault != nil {
			return new(o.trail.finding(*o.fault)), true, nil
		}
		if err != nil || o.next == nil {
			return nil, false, err
		}
		n = o.next
	}
	return nil, n.process.Status.Ended(), nil
}

// begin makes the context of the turns, and gives the function that ends it.
func (w *world) begin(ctx context.Context) (end func()) {
	w.turns, w.stopTurn = context.WithCancel(ctx)
	return func() { w.stopTurn() }
}

// mostPauses is how many millions of instructions one step may take.
const mostPauses = 500

var errEndless = errors.New("it computes without end")

// The rest of the methods make a world an [engine.Host]. Every script and every other process is there.

func (w *world) Now() time.Time                              { return w.turn.next.now }
func (w *world) Program(string, int) (*lang.Program, error)  { return w.program, nil }
func (w *world) WaitsForMemory(bool)                         {}
func (w *world) HasScript(name string) (string, bool, error) { return name, true, nil }

func (w *world) Pause() {
	w.turn.pauses++
	if w.turn.pauses == mostPauses {
		w.stopTurn()
	}
}

func (w *world) Peer(id string) (model.Peer, error) {
	t := &w.turn
	if t.function != "flow_start_process" || id == ProcessID || slices.Contains(t.from.started, id) {
		return model.Peer{Status: model.Sleeping}, nil
	}
	t.namedIDs = append(t.namedIDs, id)
	return model.Peer{}, nil
}

func (w *world) TaskOpen(id string) (bool, error) {
	t := &w.turn
	t.namedIDs = append(t.namedIDs, id)
	return find(t.from.waiters, func(s *waiter) bool { return s.task != nil && s.task.ID == id }) != nil, nil
}
