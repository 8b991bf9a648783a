// Package sandbox holds one process in memory, with stand-ins for the store's queue and for
// the outside world. What happens to the process next is left to its users: package preview
// follows one plan, and package explore tries every way.
package sandbox

import (
	"cmp"
	"context"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
)

// A Process is what a store would hold of one.
type Process struct {
	model.Process
	Queue Queue
}

// Apply runs a turn, and does with its outcome what a commit would do to the process and its queue.
func (p *Process) Apply(ctx context.Context, e *engine.Engine, host engine.Host, triggers []model.Trigger) (*model.Outcome, error) {
	out, err := e.Turn(ctx, &model.Turn{Process: p.Process, Triggers: triggers, Grants: p.Queue.Grants}, host)
	if err != nil {
		return nil, err
	}
	p.Turn, p.Status, p.Version = p.Turn+1, out.Status, cmp.Or(out.Version, p.Version)
	if out.Snapshot != nil {
		p.Snapshot = out.Snapshot
	}
	p.Queue.commit(out)
	for _, s := range out.Submitted {
		if s.Kind != model.KindStart && s.Process == p.ID {
			s.Due = host.Now()
			p.Queue.Add(s.Trigger)
		}
	}
	return out, nil
}
