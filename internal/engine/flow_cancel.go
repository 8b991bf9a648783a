package engine

import (
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var cancelFunctions = []flowFunction{
	{"flow_cancel_subprocess(id)", "Throws CancelEx in a subprocess and its descendants.", flowCancel, 0},
}

func flowCancel(c call) (lang.Value, error) {
	target, err := c.subprocess(c.Arg(0))
	if err != nil {
		return undef, err
	}
	var own error
	for family := []*subprocess{target}; len(family) > 0; family = family[1:] {
		s := family[0]
		family = append(family, s.children...)
		if s == c.self {
			own = s.takeCancel()
		} else if s.alive() {
			c.t.cancel(s, c.self.id)
		}
	}
	return undef, own
}

// takeCancel gives the exception that s is owed.
func (s *subprocess) takeCancel() error {
	s.cancelled = false
	return lang.Throw(cancelClass, "cancelled")
}

// cancel throws CancelEx in s, which is not running. by is the subprocess that
// asks for it, if one does.
func (t *turn) cancel(s *subprocess, by string) {
	kind, frozen := s.wait.kind, t.frozen(s.id)
	s.paused = false
	switch {
	case !frozen && (kind == model.WaitRun || kind == model.WaitHTTP):
		// A handler must not compensate for work that is still going on.
		if !s.cancelled {
			t.out.Stopped = append(t.out.Stopped, s.wait.id)
		}
		s.cancelled = true
	case !frozen && kind == model.WaitCommit, s.answered:
		// The commit has happened, and the script has to learn so first.
		s.cancelled = true
	case kind == 0:
		s.task.Throw(s.takeCancel())
		t.enqueue(s)
	default:
		t.interrupt(s, waker{text: "cancelled", subprocess: by}, s.takeCancel())
	}
	t.closeIncidents(s.id, "its subprocess was cancelled")
}

func (t *turn) applyCancel(tr *model.Trigger) {
	t.settle(tr.ID, model.Applied)
	if t.cancelling {
		t.note("", "the process is already being cancelled, and its handlers go on: bose cancel --force ends it at once")
		return
	}
	t.note("", "cancelling the process")
	t.cancelling, t.out.CloseBefore = true, tr.ID
	for name, letters := range t.mail {
		t.setMail(name, slices.DeleteFunc(letters, func(l letter) bool { return l.event < tr.ID }))
	}
	for _, s := range t.all {
		if s.alive() {
			s.kept = slices.DeleteFunc(s.kept, func(k keptContinue) bool { return k.event < tr.ID })
			t.cancel(s, "")
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.incidents)) {
		t.closeIncidents(id, "the process was cancelled")
	}
}
