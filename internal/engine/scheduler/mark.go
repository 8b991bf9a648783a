package scheduler

import (
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/model"
)

// Mark is what the steps so far have made of a turn, apart from the process's
// state. With a snapshot, it is a point to which the turn can return.
type Mark struct {
	out       draft.Outcome
	progress  progress
	incidents openIncidents
	changes   peerChanges
	freed     map[string]bool
	shared    *model.Trigger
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
	return new(Mark{p.Out, sc.triggers.progress, sc.incidents.openIncidents, p.Peers.peerChanges, p.Locks.freed, p.Commits.shared}.clone())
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
	sc.triggers.step, p.Peers.rooms = Step{}, nil
}
