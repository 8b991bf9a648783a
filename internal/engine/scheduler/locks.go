package scheduler

import (
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
)

// Locks notes the locks that the process gets, and frees them.
type Locks struct {
	state     *state.State
	out       *draft.Outcome
	triggers  *triggers
	incidents *incidents
	// freed holds the locks that this turn frees, which the store learns only at the commit.
	freed map[string]bool
}

// takeFrom notes the lock of a trigger that is applied to s. A resume's lock is noted already.
func (l *Locks) takeFrom(tr *model.Trigger, s *state.Subprocess) {
	if tr.Grant == 0 || tr.Kind == model.KindResume {
		return
	}
	g := state.Grant{Grant: model.Grant{Key: tr.Grant, Lock: tr.Lock}, Owner: s.ID, Shared: tr.Slots > 1}
	switch tr.Kind {
	case model.KindRequest:
		g.Source = state.ByRequest
	case model.KindLock:
		g.Source = state.ByFlowLock
	}
	l.state.Grants = append(l.state.Grants, g)
}

// Unlock frees a lock for s: its own holding if it has one, and else whoever holds the lock alone.
func (l *Locks) Unlock(lock string, s *state.Subprocess) {
	grants := &l.state.Grants
	held := grants.Newest(func(g state.Grant) bool { return g.Lock == lock && g.Owner == s.ID })
	if held.Key == 0 {
		held = grants.Newest(func(g state.Grant) bool { return g.Lock == lock && !g.Shared })
	}
	switch {
	case held.Key != 0:
		l.free(held.Grant)
		*grants = slices.DeleteFunc(*grants, func(g state.Grant) bool { return g == held })
	case l.freed[lock]:
		// By the commit, the lock may have passed to the next holder.
	case slices.ContainsFunc(l.triggers.in.Grants, func(g model.Grant) bool { return g.Lock == lock }):
		// It is another subprocess's slot, or is held for a trigger that has yet to apply.
	default:
		l.free(model.Grant{Lock: lock})
		// If a later trigger unlocks it again, that means the next holder, and so needs another commit.
		l.triggers.lastStep = true
	}
}

func (l *Locks) free(g model.Grant) {
	l.out.Size += draft.RecordSize
	l.out.Unlocks = append(l.out.Unlocks, model.Unlock{Lock: g.Lock, Grant: g.Key})
	put(&l.freed, g.Lock, true)
}

// freeAllOf frees what s took with flow_lock.
func (l *Locks) freeAllOf(s *state.Subprocess) {
	l.state.Grants = slices.DeleteFunc(l.state.Grants, func(g state.Grant) bool {
		own := g.Source == state.ByFlowLock && g.Owner == s.ID
		if own {
			l.free(g.Grant)
		}
		return own
	})
}

// freeUnseen frees the lock that a flow_create_lock took, when its caller will never learn so.
func (l *Locks) freeUnseen(w *state.Wait) {
	for _, tr := range slices.Concat(l.triggers.in.Incidents, slices.Concat(slices.Collect(maps.Values(l.incidents.stored))...), l.triggers.in.Triggers) {
		if tr.Kind != model.KindResume || tr.Wait != w.Row {
			continue
		}
		answer, err := Decode[model.Answer](&tr)
		if err == nil && answer.Grant != 0 {
			l.free(model.Grant{Key: answer.Grant, Lock: w.Subject})
		}
	}
}
