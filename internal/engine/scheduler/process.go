// Package scheduler applies triggers to one restored process, and runs its
// subprocesses until each waits or has ended.
//
// It has two faces. A turn drives a [Scheduler], one step for each trigger. A flow
// function sees a [Process], and tells in [WaitRules] how its kind of wait ends.
package scheduler

import (
	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// The classes of the exceptions that the engine throws. SqlEx is the sql module's.
const (
	CancelEx  = "CancelEx"
	TimeoutEx = "TimeoutEx"
	DiscardEx = "DiscardEx"
	RunEx     = "RunEx"
	HTTPEx    = "HttpEx"
	JobEx     = "JobEx"
	ProcessEx = "ProcessEx"
	SQLEx     = "SqlEx"
)

// Process is all that a flow function sees of the process that calls it. It has
// no way to the turn's triggers, to incidents or to the rollback.
type Process struct {
	ID, Script string
	Limits     *config.Limits
	Calendars  *calendar.Set
	Machine    *lang.Machine // nil before the start
	State      state.State
	Out        draft.Outcome

	Subprocesses Subprocesses
	Waits        Waits
	Commits      Commits
	Locks        Locks
	Peers        Peers
}

// WaitRules say how the waits of one kind end. The scheduler itself sees to what
// all kinds share: the timer, a cancel, a kill, a discard, and the log.
type WaitRules struct {
	// Trigger is the kind of trigger that the wait waits for, if there is one, and
	// OnTrigger applies it. It begins with [Waits.Accept], or ends with [Waits.Refuse].
	Trigger   model.Kind
	OnTrigger func(p *Process, tr *model.Trigger, s *state.Subprocess) error
	// Rows are what the store holds for the wait until that trigger comes, and
	// LastingRows what it holds even then. The end of the wait withdraws them.
	Rows, LastingRows model.WaitRows
	// FinishesTry says that a cancel lets the command's present try end first, so
	// that no handler compensates for work that is still going on.
	FinishesTry bool

	// OnTime wakes s when the wait's time has come. Without it, s gets TimeoutEx.
	OnTime func(p *Process, tr *model.Trigger, s *state.Subprocess)
	// OnMessage gives the result for a message that the wait names. Without it, that is its data.
	OnMessage func(name string, data lang.Value) lang.Value
	// OnTargets wakes s when the subprocesses that it waits for have ended. first
	// is the one that wins a select.
	OnTargets func(p *Process, s, first *state.Subprocess)
	// OnEnd is called whenever the wait ends. by is as in [Waker].
	OnEnd func(p *Process, w state.Wait, by model.Kind)
}

// Rules holds the rules of each kind of wait.
type Rules map[model.WaitKind]WaitRules

// put writes to a map that is made on first use, since most turns need few of theirs.
func put[K comparable, V any](m *map[K]V, key K, v V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = v
}
