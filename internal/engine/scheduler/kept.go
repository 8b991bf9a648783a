package scheduler

import (
	"math"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
)

// maxRevived bounds how many rows are fetched ahead for one waiter.
const maxRevived = 256

// keptTriggers matches waits with unread messages and early continues.
//
// Those stay rows of the queue, so that the snapshot stays small and each can fail
// alone. The state holds only their order. When a wait can take one, that row is
// applied as a step of its own: in this turn if the turn has it, and else in the next.
type keptTriggers struct {
	state     *state.State
	out       *draft.Outcome
	triggers  *triggers
	incidents *incidents
	// takers are the waiters that may be able to take a kept trigger.
	takers []*state.Subprocess
}

// want is what would end a wait next.
type want struct {
	// trigger is the kept trigger that the wait takes.
	trigger model.TriggerID
	name    string // of that message
	// now says that the wait needs no trigger.
	now bool
	// ended is the subprocess that wins a select.
	ended *state.Subprocess
}

func (k *keptTriggers) wanted(s *state.Subprocess) want {
	switch w := &s.Wait; w.Kind {
	case model.WaitJoin:
		return want{now: w.Pending == 0}
	case model.WaitSleep:
		if i := k.nextContinue(s); i >= 0 {
			return want{trigger: s.Kept[i].Trigger, now: s.Kept[i].Trigger == 0}
		}
	case model.WaitMessage, model.WaitSelect:
		return k.oldest(w)
	}
	return want{}
}

// oldest finds the winner among the unread messages and ended subprocesses that w names.
func (k *keptTriggers) oldest(w *state.Wait) (winner want) {
	when := int64(math.MaxInt64)
	for _, name := range w.Names {
		unread := k.state.Mail.Unread(name)
		if len(unread) > 0 && !k.incidents.holdsMessages(name) && unread[0].Arrived < when {
			winner, when = want{trigger: unread[0].Trigger, name: name}, unread[0].Arrived
		}
	}
	if !w.AnyTargetEnded() {
		return winner
	}
	for _, target := range w.AllTargets() {
		if !target.Alive() && target.Ended < when {
			winner, when = want{now: true, ended: target}, target.Ended
		}
	}
	return winner
}

// nextContinue gives the place of what a flow_sleep of s takes next, or -1. A
// continue that is in a lock's queue holds back nothing.
func (k *keptTriggers) nextContinue(s *state.Subprocess) int {
	return slices.IndexFunc(s.Kept, func(c state.KeptContinue) bool { return !c.Revived || k.triggers.inTurn(c.Trigger) != nil })
}

// takenBy gives the kept trigger that s can take, or 0.
func (k *keptTriggers) takenBy(s *state.Subprocess) model.TriggerID {
	if !s.Alive() || len(s.Kept) == 0 && len(s.Wait.Names) == 0 {
		return 0
	}
	if id := k.wanted(s).trigger; id != 0 && !k.incidents.reserved(s) {
		return id
	}
	return 0
}

// possibleTakers gives, in fork order, at least the subprocesses whose waits could end with no new
// trigger. Of those that are unread, it reads a receiver for each unread message, up to mostReceivers.
func (k *keptTriggers) possibleTakers() []*state.Subprocess {
	const mostReceivers = 4 * maxRevived
	if !k.state.HasUnread() {
		return k.state.All()
	}
	k.state.ReadRestless()
	for _, name := range k.state.Mail.Names() {
		left := min(len(k.state.Mail.Unread(name)), mostReceivers)
		for s := range k.state.Receivers(name) {
			if left == 0 || k.incidents.holdsMessages(name) {
				break
			}
			if !k.incidents.reserved(s) {
				left--
			}
		}
	}
	return k.state.InMemory()
}

func (k *keptTriggers) noteTaker(s *state.Subprocess) {
	if k.takenBy(s) != 0 {
		k.takers = append(k.takers, s)
	}
}

// nextTaken gives a kept trigger that this turn has and that a wait can take.
// Failing that, it says whether a wait wants one that is only in the store.
func (k *keptTriggers) nextTaken() (kept *model.Trigger, inStore bool) {
	for len(k.takers) > 0 && k.takenBy(k.takers[0]) == 0 {
		k.takers = k.takers[1:]
	}
	for _, s := range k.takers {
		id := k.takenBy(s)
		if id == 0 {
			continue
		}
		if tr := k.triggers.inTurn(id); tr != nil {
			return tr, false
		}
	}
	return nil, len(k.takers) > 0
}

// reviveWanted makes a trigger due for every wait that could end. The more kept
// triggers this turn has applied, the more it revives for the next.
func (k *keptTriggers) reviveWanted() {
	ahead := min(1+3*k.triggers.keptApplied, maxRevived)
	var revived map[string]int
	for _, s := range k.possibleTakers() {
		if !s.Alive() || s.Runnable() {
			continue
		}
		next := k.wanted(s)
		if next == (want{}) && len(s.Kept) == 0 || k.incidents.reserved(s) {
			continue
		}
		if s.Wait.Kind == model.WaitSleep {
			next.now = k.reviveContinues(s, ahead)
		}
		if next.now {
			// s was frozen when it could have gone on, or stood behind a trigger that went elsewhere.
			k.out.Queue(model.Trigger{Kind: model.KindResume, Subprocess: s.ID, Wait: s.Wait.Row})
		} else if next.name != "" {
			unread, from := k.state.Mail.Unread(next.name), revived[next.name]
			to := min(max(from+1, ahead), len(unread))
			for _, m := range unread[from:to] {
				k.out.Revived = append(k.out.Revived, m.Trigger)
			}
			put(&revived, next.name, to)
		}
	}
}

// reviveContinues revives the first n continues kept for s, and those before
// them that have to queue for a lock. It says whether a wake-up is next in line.
func (k *keptTriggers) reviveContinues(s *state.Subprocess, n int) (wakeUp bool) {
	revived := 0
	for i := 0; i < len(s.Kept) && revived < n; i++ {
		switch c := &s.Kept[i]; {
		case c.Trigger == 0:
			return revived == 0
		case !c.Locks:
			k.out.Revived = append(k.out.Revived, c.Trigger)
			revived++
		case !c.Revived && revived == 0:
			k.out.Revived = append(k.out.Revived, c.Trigger)
			c.Revived = true
		}
	}
	return false
}
