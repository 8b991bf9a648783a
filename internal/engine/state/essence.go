package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// KeepEssence removes what only tells how the process came to this state: the ids of waits, triggers,
// grants and tasks, the times of waits, and each order on which nothing depends. States that would
// behave alike then write the same bytes. Afterwards st is fit only for [Snapshot.Write].
//
// The order in which subprocesses have ended matters only to a later flow_select, and is kept on request.
func KeepEssence(st *State, orderOfEnds bool) {
	var moments []*int64
	var waiting []*Subprocess
	for _, s := range st.all {
		switch {
		case s.Alive():
			waiting = append(waiting, s)
		case orderOfEnds:
			moments = append(moments, &s.Ended)
		default:
			s.Ended = 0
		}
	}
	for _, messages := range st.Mail.byName {
		for i := range messages {
			messages[i].Trigger, moments = 0, append(moments, &messages[i].Arrived)
		}
	}
	slices.SortFunc(moments, func(a, b *int64) int { return cmp.Compare(*a, *b) })
	for rank, moment := range moments {
		*moment = int64(rank)
	}
	for _, s := range waiting {
		if s.Item == nil {
			continue
		}
		// Its parent is its caller, so it only matters whether that still waits for it.
		s.Item.Of = model.WaitID(len(st.waiters[s.Item.Of]))
	}
	rankWaits(waiting)
	for i := range st.Grants {
		st.Grants[i].Key = 0
	}
	for i := range st.Refusals {
		st.Refusals[i].Wait = 0
	}
	st.lastWait, st.clock = 0, 0
}

// rankWaits keeps the order of two waits only if one event may end both: a message, the end of a
// subprocess, or a commit. Each gets an id that is one more than those of such earlier rivals.
func rankWaits(waiting []*Subprocess) {
	type event struct {
		message string
		end     *Subprocess
		commit  model.WaitID
	}
	slices.SortFunc(waiting, func(a, b *Subprocess) int { return cmp.Compare(a.Wait.ID, b.Wait.ID) })
	ranks := map[event]model.WaitID{}
	var events []event
	for _, s := range waiting {
		w := &s.Wait
		events = events[:0]
		if w.Kind == model.WaitCheckpoint {
			events = append(events, event{commit: w.Row})
		}
		for _, name := range w.Names {
			events = append(events, event{message: name})
		}
		for _, target := range w.Targets {
			events = append(events, event{end: target})
		}
		w.ID, w.Row, w.Since, w.Until, s.Used = 0, 0, time.Time{}, time.Time{}, 0
		for _, e := range events {
			w.ID = max(w.ID, ranks[e]+1)
		}
		for _, e := range events {
			ranks[e] = w.ID
		}
		if w.Kind == model.WaitTask {
			w.Subject = ""
		}
	}
}
