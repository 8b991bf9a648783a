package processes

import (
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

// A family is the subprocesses that a log tells of, for a process with no snapshot.
type family struct {
	members []Subprocess
	place   map[string]int
}

func (f *family) add(e model.Entry) error {
	switch e.Kind {
	case model.StepStart, model.StepRequest:
		f.begin(Subprocess{ID: e.Subprocess})
	case model.StepFork:
		for _, child := range e.Others {
			f.begin(Subprocess{ID: child, Parent: e.Subprocess, Label: e.Label})
		}
	case model.StepEnd:
		f.change(e.Subprocess, model.SubprocessAlive, exited)
	case model.StepKill:
		f.change(e.Subprocess, model.SubprocessAlive, killed)
	case model.StepJoin:
		for _, other := range e.Others {
			f.change(other, exited, joined)
		}
	default:
	}
	return nil
}

func (f *family) begin(s Subprocess) {
	s.Status = model.SubprocessAlive
	if i, usedBefore := f.place[s.ID]; usedBefore {
		f.members[i] = s
		return
	}
	if f.place == nil {
		f.place = map[string]int{}
	}
	f.place[s.ID], f.members = len(f.members), append(f.members, s)
}

func (f *family) change(id, from, to string) {
	if i, known := f.place[id]; known && f.members[i].Status == from {
		f.members[i].Status = to
	}
}

// list gives the members. A forced cancel records no step for those that it ends.
func (f *family) list(process model.Status) []Subprocess {
	return ops.Mapped(f.members, func(s Subprocess) Subprocess {
		if process.Ended() && s.Status == model.SubprocessAlive {
			s.Status = killed
		}
		return s
	})
}
