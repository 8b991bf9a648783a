package state

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// Wait is what a subprocess waits for. One that can run has the zero Wait.
type Wait struct {
	Kind model.WaitKind
	ID   model.WaitID
	// Row is the id that its triggers name. It differs from ID for a checkpoint
	// that shares the trigger of another.
	Row   model.WaitID
	Label string
	// Subject is the lock, program, URL, process or task.
	Subject      string
	Since, Until time.Time
	Names        []string // of messages
	// Targets are the subprocesses of a join or select. For a commit, they are
	// those that could run when the turn ended, in their order.
	Targets []*Subprocess
	Pending int // the live targets of a join or select
	Commits int // how many came in a row, this one included
}

// Timed says that the wait has a time.
func (w *Wait) Timed() bool { return !w.Until.IsZero() }

// Listed is how many names, and how many waits, a description spells out.
const Listed = 3

// Describe gives the wait as logs and lists keep it.
func (w *Wait) Describe() model.Wait {
	described := model.Wait{Kind: w.Kind, Subject: w.Subject, Until: w.Until}
	if len(w.Names) > 0 {
		described.Messages = model.Names{First: w.Names[:min(len(w.Names), Listed)], More: max(0, len(w.Names)-Listed)}
	}
	described.Ends = model.Names{First: w.LiveTargets(Listed), More: max(0, w.Pending-Listed)}
	return described
}

// LiveTargets gives the ids of up to n subprocesses whose end a join or select waits for.
func (w *Wait) LiveTargets(n int) (ids []string) {
	for _, target := range w.Targets {
		if len(ids) == min(w.Pending, n) {
			break
		}
		if target.Alive() {
			ids = append(ids, target.ID)
		}
	}
	return ids
}
