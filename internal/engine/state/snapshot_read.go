package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// reader is the one reader of the engine's records, for every released format.
// Format 1 has no refusals, and the subject of an HTTP wait holds the URL's path.
type reader struct {
	*lang.Reader
	st      *State
	format  int64
	inParts bool
}

// Read fills an empty state from a snapshot.
func (sn Snapshot) Read(from *lang.Reader) {
	r := reader{Reader: from, st: sn.st}
	if !r.start() {
		return
	}
	r.subprocesses()
	if r.format > 1 {
		r.refusals()
	}
}

// start reads all that comes before the subprocesses, and reports whether it knows the format.
func (r *reader) start() bool {
	st := r.st
	r.format = r.Int()
	if r.format < 1 || r.format > snapshotFormat {
		r.Fail(fmt.Sprintf("its subprocesses are in format %d, which a newer BOSE must have written", r.format))
		return false
	}
	st.lastWait = model.WaitID(r.Int())
	st.lastID = r.Int()
	st.clock = r.Int()
	st.TimeLimit = time.Duration(r.Int())
	st.Cancelling = r.Bool()
	st.Result = r.longText()
	st.RequestDelay = r.Int()
	st.Vars = r.Value()
	for range r.Count() {
		held := model.Grant{Key: model.GrantKey(r.Int()), Lock: r.Text()}
		st.Grants = append(st.Grants, Grant{held, r.Text(), GrantSource(r.Int()), r.Bool()})
	}
	r.mail()
	return true
}

func (r reader) longText() lang.Value {
	if r.inParts {
		return r.Value()
	}
	return lang.Text(r.Text())
}

func (r reader) refusals() {
	for range r.Count() {
		r.st.Refusals = append(r.st.Refusals, Refusal{r.Value(), int(r.Int()), model.WaitID(r.Int()), r.Text(), r.Text(), r.Text()})
	}
}

func (r reader) mail() {
	for range r.Count() {
		name := r.Text()
		messages := make([]Message, r.Count())
		var id model.TriggerID
		for i := range messages {
			id += model.TriggerID(r.Int())
			messages[i] = Message{id, r.st.clock - r.Int()}
		}
		r.st.Mail.byName.set(name, messages)
	}
}

func (r reader) subprocesses() {
	st, records := r.st, make([]Subprocess, r.Count())
	st.all, st.byID = make([]*Subprocess, 0, len(records)), make(map[string]*Subprocess, len(records))
	for i := range records {
		r.subprocess(&records[i])
		st.Add(&records[i])
	}
	var waiting []*Subprocess
	for _, s := range st.all {
		if !s.Alive() {
			continue
		}
		r.life(s.Life)
		if !s.Runnable() {
			waiting = append(waiting, s)
		}
	}
	// The indexes list those that have waited longest first.
	slices.SortFunc(waiting, func(a, b *Subprocess) int { return cmp.Compare(a.Wait.ID, b.Wait.ID) })
	for _, s := range waiting {
		st.SetWait(s, s.Wait)
	}
}

func (r reader) subprocess(s *Subprocess) {
	s.ID = r.Text()
	var exited, killed bool
	r.flags(&exited, &killed, &s.Adopted, &s.Joined, &s.Forgotten)
	if parent := r.Int(); r.inParts {
		s.parent = parent
	} else if parent != 0 {
		s.Parent = r.subprocessAt(int64(len(r.st.all)) - parent)
	}
	switch {
	case killed:
		s.Status = Killed
	case exited:
		s.Status = Exited
	default:
		s.Life = &Life{}
		return
	}
	s.Ended, s.Result = r.st.clock-r.Int(), r.Value()
}

func (r reader) subprocessAt(i int64) *Subprocess {
	if i < 0 || i >= int64(len(r.st.all)) {
		r.Fail("it refers to a subprocess that it does not hold")
		return nil
	}
	return r.st.all[i]
}

func (r reader) life(l *Life) {
	l.Task = r.Task()
	if l.Task == nil {
		r.Fail("a live subprocess has no task")
	}
	l.Label = r.Text()
	var isItem, aside bool
	r.flags(&l.InRequest, &l.Exclusive, &l.Paused, &l.AnswerUnseen, &l.CancelPending, &l.StandIn, &isItem, &aside)
	l.Cause = Cause{r.Text(), r.longText(), r.Int()}
	l.Request = model.TriggerID(r.Int())
	l.RequestLock, l.RequestDelay = r.Text(), r.Int()
	l.Used = time.Duration(r.Int())
	if isItem {
		l.Item = &Item{r.st.lastWait - model.WaitID(r.Int()), int(r.Int()), aside}
	}
	l.Kept = make([]KeptContinue, r.Count())
	var id model.TriggerID
	for i := range l.Kept {
		id += model.TriggerID(r.Int())
		l.Kept[i].Trigger = id
		r.flags(&l.Kept[i].Locks, &l.Kept[i].Revived)
	}
	r.wait(&l.Wait)
}

func (r reader) wait(w *Wait) {
	w.Kind = model.WaitKind(r.Int())
	if w.Kind == 0 {
		return
	}
	if w.Kind.String() == "" {
		r.Fail("a subprocess is in a kind of wait that only a newer BOSE knows")
	}
	w.ID = r.st.lastWait - model.WaitID(r.Int())
	w.Row = r.st.lastWait - model.WaitID(r.Int())
	w.Label, w.Subject = r.Text(), r.Text()
	if r.format == 1 && w.Kind == model.WaitHTTP {
		w.Subject = withoutPath(w.Subject)
	}
	w.Since = time.UnixMicro(r.Int()).UTC()
	if r.Bool() {
		w.Until = time.UnixMicro(r.Int()).UTC()
	}
	w.Commits = int(r.Int())
	for range r.Count() {
		w.Names = append(w.Names, r.Text())
	}
	r.targets(w)
	if w.Kind == model.WaitMap {
		w.Map = r.flowMap()
	}
}

func (r reader) targets(w *Wait) {
	if r.inParts {
		if count := int(r.Int()); count > 0 {
			w.unread = &unreadTargets{count: count}
		}
		w.Pending = int(r.Int())
		return
	}
	for range r.Count() {
		if target := r.subprocessAt(r.Int()); target != nil {
			w.Targets = append(w.Targets, target)
		}
	}
}

// withoutPath cuts the subject of an HTTP wait after the host, since a path may hold a token.
func withoutPath(subject string) string {
	scheme, rest, found := strings.Cut(subject, "://")
	if !found {
		return subject
	}
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host
}

func (r reader) flags(flags ...*bool) {
	bits := r.Int()
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}
