package engine

import (
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

// Unread messages and early continues stay rows of the queue, so that the
// snapshot stays small and each can fail alone. The state holds only their
// order. A wait that can take one is hungry, until that row is applied as a
// step of its own: in this turn if it is among the triggers, else in the next.

// maxRevived bounds how many rows are fetched ahead for one waiter.
const maxRevived = 256

// want is what would end a wait next.
type want struct {
	// event is the kept trigger that it takes.
	event model.EventID
	name  string // of that message
	// now says that it needs no trigger.
	now bool
	// ended is the subprocess that wins a select.
	ended *subprocess
}

func (t *turn) wanted(s *subprocess) want {
	w := &s.wait
	switch w.kind {
	case model.WaitJoin:
		return want{now: w.pending == 0}
	case model.WaitSleep:
		if i := t.nextKept(s); i >= 0 {
			return want{event: s.kept[i].event, now: s.kept[i].event == 0}
		}
	case model.WaitMessage, model.WaitSelect:
		return t.oldest(w.names, w.targets)
	}
	return want{}
}

// oldest finds the winner among unread messages and ended subprocesses.
func (t *turn) oldest(names []string, targets []*subprocess) (winner want) {
	when := t.clock + 1
	for _, name := range names {
		if letters := t.mail[name]; len(letters) > 0 && t.blocked[name] == 0 && letters[0].arrived < when {
			winner, when = want{event: letters[0].event, name: name}, letters[0].arrived
		}
	}
	for _, target := range targets {
		if !target.alive() && target.ended < when {
			winner, when = want{now: true, ended: target}, target.ended
		}
	}
	return winner
}

// nextKept gives the place of what a flow_sleep of s takes next, or -1. A
// continue that is in a lock's queue holds back nothing.
func (t *turn) nextKept(s *subprocess) int {
	return slices.IndexFunc(s.kept, func(k keptContinue) bool { return !k.revived || t.atHand(k.event) != nil })
}

// keptAt gives the place of a continue among those kept for s, or -1.
func (s *subprocess) keptAt(event model.EventID) int {
	if s == nil || !s.alive() {
		return -1
	}
	return slices.IndexFunc(s.kept, func(k keptContinue) bool { return k.event == event })
}

func (t *turn) letterAt(tr *model.Trigger) int {
	return slices.IndexFunc(t.mail[tr.Name], func(l letter) bool { return l.event == tr.ID })
}

// forgetKept takes a trigger out of the order of kept ones, if it is there.
func (t *turn) forgetKept(tr *model.Trigger) {
	if tr.Kind == model.KindMessage {
		t.setMail(tr.Name, removeAt(t.mail[tr.Name], t.letterAt(tr)))
	} else if s := t.subs[tr.Subprocess]; s != nil && s.alive() {
		s.kept = removeAt(s.kept, s.keptAt(tr.ID))
	}
}

func (t *turn) setMail(name string, letters []letter) {
	if len(letters) == 0 {
		delete(t.mail, name)
	} else {
		put(&t.mail, name, letters)
	}
}

// atHand gives a kept trigger if this turn has it and may still apply it.
func (t *turn) atHand(event model.EventID) *model.Trigger {
	if i := t.position(event); i >= 0 && (t.fates[i] == 0 || t.fates[i] == model.Kept) {
		return &t.in.Triggers[i]
	}
	return nil
}

func (t *turn) noteHunger(s *subprocess) {
	if t.hunger(s) != 0 {
		t.hungry = append(t.hungry, s)
	}
}

// hunger gives the kept trigger that s can take, or 0.
func (t *turn) hunger(s *subprocess) model.EventID {
	if !s.alive() || len(s.kept) == 0 && len(s.wait.names) == 0 || t.reserved(s) {
		return 0
	}
	return t.wanted(s).event
}

// wantedTrigger gives a kept trigger that is at hand and that a wait can take.
// Failing that, it says whether one that is not at hand is wanted.
func (t *turn) wantedTrigger() (kept *model.Trigger, elsewhere bool) {
	for len(t.hungry) > 0 && t.hunger(t.hungry[0]) == 0 {
		t.hungry = t.hungry[1:]
	}
	for _, s := range t.hungry {
		if event := t.hunger(s); event != 0 {
			if tr := t.atHand(event); tr != nil {
				return tr, false
			}
		}
	}
	return nil, len(t.hungry) > 0
}

// feedWaiters sees to it that every wait which could end gets a trigger that
// ends it. It fetches the further ahead, the more this turn has used.
func (t *turn) feedWaiters() {
	ahead := min(1+3*t.taken, maxRevived)
	var fetched map[string]int
	for _, s := range t.all {
		if !s.alive() || s.runnable() || t.reserved(s) {
			continue
		}
		next := t.wanted(s)
		if s.wait.kind == model.WaitSleep {
			next.now = t.reviveContinues(s, ahead)
		}
		if next.now {
			// It was frozen when its moment came, or stood behind a trigger that went elsewhere.
			t.queue(model.Trigger{Kind: model.KindResume, Subprocess: s.id, Wait: s.wait.row})
		} else if next.name != "" {
			letters, from := t.mail[next.name], fetched[next.name]
			to := min(max(from+1, ahead), len(letters))
			for _, l := range letters[from:to] {
				t.out.Revived = append(t.out.Revived, l.event)
			}
			put(&fetched, next.name, to)
		}
	}
}

// reviveContinues revives the first n continues kept for s, and those among
// them that have to queue for a lock. It says whether a wake-up is next in line.
func (t *turn) reviveContinues(s *subprocess, n int) (wakeUp bool) {
	revived := 0
	for i := 0; i < len(s.kept) && revived < n; i++ {
		switch k := &s.kept[i]; {
		case k.event == 0:
			return revived == 0
		case !k.locks:
			t.out.Revived = append(t.out.Revived, k.event)
			revived++
		case !k.revived && revived == 0:
			t.out.Revived = append(t.out.Revived, k.event)
			k.revived = true
		}
	}
	return false
}
