package state

import (
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// The engine's records follow the machine's in a snapshot:
//
//	format
//	lastWait lastID clock timeLimit cancelling result requestDelay vars
//	grants:       count, each: key lock owner source shared
//	mailbox:      count, each: name, count, each: trigger age
//	subprocesses: count, each: id flags parent, and once it has ended: age result
//	each live one, in the same order:
//	    task label flags code data delay request requestLock requestDelay used
//	    for an item of a flow_map: wait position
//	    kept: count, each: trigger flags
//	    kind of wait, and unless that is 0:
//	    id row label subject since timed [until] commits, names, targets
//	    for a flow_map: function items keys results count started left running limit
//	refusals: count, each: reply status wait subject subprocess place
//
// parent is how many records back the parent stands, or 0, and a target is a
// record's position. A wait's id and row count back from lastWait, and an age
// from clock, so that they stay small however old the process is. A trigger is
// the difference from the one before it in its list. Times are microseconds
// since 1970, and durations nanoseconds. Flags are bits, the first lowest.
//
// parts.go has the records of a snapshot in parts.
//
// Only the newest format is written. snapshot_read.go knows how the older ones differ.
const snapshotFormat = 2

// A Snapshot writes and reads the records of a state, whole or in parts.
type Snapshot struct{ st *State }

// Snapshot gives the way to save st, or to fill it.
func (st *State) Snapshot() Snapshot { return Snapshot{st} }

type writer struct {
	*lang.Writer
	st      *State
	inParts bool
}

// Write adds the state to a snapshot.
func (sn Snapshot) Write(to *lang.Writer) {
	w := writer{Writer: to, st: sn.st}
	w.start()
	saved := numberSubprocesses(sn.st)
	w.Count(len(saved))
	for _, s := range saved {
		w.subprocess(s)
	}
	for _, s := range saved {
		if s.Alive() {
			w.life(s.Life)
		}
	}
	w.refusals()
}

// start writes all that comes before the subprocesses.
func (w writer) start() {
	st := w.st
	w.Int(snapshotFormat)
	w.Int(int64(st.lastWait))
	w.Int(st.lastID)
	w.Int(st.clock)
	w.Int(int64(st.TimeLimit))
	w.Bool(st.Cancelling)
	w.longText(st.Result)
	w.Int(st.RequestDelay)
	w.Value(st.Vars)
	w.Count(len(st.Grants))
	for _, g := range st.Grants {
		w.Int(int64(g.Key))
		w.Text(g.Lock)
		w.Text(g.Owner)
		w.Int(int64(g.Source))
		w.Bool(g.Shared)
	}
	w.mail(st.Mail.byName)
}

// longText writes a text that may be long. In parts it is a value, which can stay unread.
func (w writer) longText(text lang.Value) {
	if w.inParts {
		w.Value(text)
	} else {
		w.Text(text.Text())
	}
}

func (w writer) refusals() {
	w.Count(len(w.st.Refusals))
	for _, r := range w.st.Refusals {
		w.Value(r.Reply)
		w.Int(int64(r.Status))
		w.Int(int64(r.Wait))
		w.Text(r.Subject)
		w.Text(r.Subprocess)
		w.Text(r.Place)
	}
}

// numberSubprocesses gives those to save, and sets the index of each, or -1.
// A forgotten one is saved only while it may still win a select.
func numberSubprocesses(st *State) []*Subprocess {
	for _, s := range st.All() {
		s.index = 0
		if s.Forgotten {
			s.index = -1
		}
	}
	for _, s := range st.all {
		if s.Alive() && s.Wait.Kind == model.WaitSelect {
			for _, target := range s.Wait.Targets {
				target.index = 0
			}
		}
	}
	saved := make([]*Subprocess, 0, len(st.byID))
	for _, s := range st.all {
		// Parents come first, so a forgotten parent already points past its own forgotten parent.
		if s.Parent != nil && s.Parent.Forgotten {
			s.Parent, s.parent, s.Adopted = s.Parent.Parent, s.Parent.parent, true
		}
		if s.index == 0 {
			s.index = len(saved)
			saved = append(saved, s)
		}
	}
	return saved
}

func (w writer) mail(byName lists[string, Message]) {
	w.Count(len(byName))
	if len(byName) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		w.Text(name)
		w.Count(len(byName[name]))
		var previous model.TriggerID
		for _, m := range byName[name] {
			w.Int(int64(m.Trigger - previous))
			w.Int(w.st.clock - m.Arrived)
			previous = m.Trigger
		}
	}
}

func (w writer) subprocess(s *Subprocess) {
	w.Text(s.ID)
	w.flags(s.Status == Exited, s.Status == Killed, s.Adopted, s.Joined, s.Forgotten)
	if w.inParts || s.Parent == nil {
		w.Int(s.parent)
	} else {
		w.Int(int64(s.index - s.Parent.index))
	}
	if !s.Alive() {
		w.Int(w.st.clock - s.Ended)
		w.Value(s.Result)
	}
}

func (w writer) life(l *Life) {
	w.Task(l.Task)
	w.Text(l.Label)
	w.flags(l.InRequest, l.Exclusive, l.Paused, l.AnswerUnseen, l.CancelPending, l.StandIn, l.Item != nil, l.Item != nil && l.Item.Aside)
	w.Text(l.Cause.Code)
	w.longText(l.Cause.Data)
	w.Int(l.Cause.Delay)
	w.Int(int64(l.Request))
	w.Text(l.RequestLock)
	w.Int(l.RequestDelay)
	w.Int(int64(l.Used))
	if l.Item != nil {
		w.Int(int64(w.st.lastWait - l.Item.Of))
		w.Int(int64(l.Item.Position))
	}
	w.Count(len(l.Kept))
	var previous model.TriggerID
	for _, k := range l.Kept {
		w.Int(int64(k.Trigger - previous))
		w.flags(k.Locks, k.Revived)
		previous = k.Trigger
	}
	w.wait(&l.Wait)
}

func (w writer) wait(wait *Wait) {
	w.Int(int64(wait.Kind))
	if wait.Kind == 0 {
		return
	}
	w.Int(int64(w.st.lastWait - wait.ID))
	w.Int(int64(w.st.lastWait - wait.Row))
	w.Text(wait.Label)
	w.Text(wait.Subject)
	w.Int(wait.Since.UnixMicro())
	w.Bool(wait.Timed())
	if wait.Timed() {
		w.Int(wait.Until.UnixMicro())
	}
	w.Int(int64(wait.Commits))
	w.Count(len(wait.Names))
	for _, name := range wait.Names {
		w.Text(name)
	}
	w.targets(wait)
	if wait.Kind == model.WaitMap {
		w.flowMap(wait.Map)
	}
}

func (w writer) targets(wait *Wait) {
	if w.inParts {
		w.Int(int64(wait.countTargets()))
		w.Int(int64(wait.Pending))
		return
	}
	wait.Targets = slices.DeleteFunc(wait.Targets, func(s *Subprocess) bool { return s.index < 0 })
	w.Count(len(wait.Targets))
	for _, target := range wait.Targets {
		w.Int(int64(target.index))
	}
}

func (w writer) flags(flags ...bool) {
	var bits int64
	for i, flag := range flags {
		if flag {
			bits |= 1 << i
		}
	}
	w.Int(bits)
}
