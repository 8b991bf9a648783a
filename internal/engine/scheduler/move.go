package scheduler

import (
	"errors"

	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
)

// Move lets s go on from another place, to which relocate puts its task. It withdraws
// the wait and the incidents of s, and names those incidents.
//
// s does not run yet. It waits for the commit, so that the new place is stored
// before anything happens there, and a failure there is an ordinary incident.
func (sc *Scheduler) Move(s *state.Subprocess, label string, relocate func() error) (closed []string, err error) {
	p, frozen := &sc.Process, sc.incidents.frozen(s.ID)
	switch {
	case s.StandIn:
		return nil, errors.New("it has no code, and only stands for a call that failed: retry or discard that")
	case s.CancelPending:
		return nil, errors.New("it is about to get CancelEx: let that happen first")
	case s.Wait.Kind == model.WaitCommit && s.Wait.Subject != "" && !frozen:
		return nil, errors.New("it has yet to learn whether flow_create_lock got the lock: let a dispatcher apply that first")
	}
	if err := relocate(); err != nil {
		return nil, err
	}
	for _, tr := range sc.incidents.of(s.ID) {
		closed = append(closed, describeTrigger(tr))
	}
	if !s.Runnable() {
		p.Waits.End(s, "")
		p.Out.Record(model.Entry{Kind: model.StepWake, Subprocess: s.ID, Text: "moved"})
	}
	sc.incidents.closeAs(s.ID, "its subprocess was moved", true)
	s.Paused = false
	p.Commits.Checkpoint(s, label)
	return closed, nil
}
