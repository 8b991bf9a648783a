package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// The engine's records follow the machine's in a snapshot:
//
//	format
//	lastWait lastID clock timeLimit cancelling result requestDelay vars
//	grants:       count, each: key lock owner source shared
//	mailbox:      count, each: name, count, each: event age
//	subprocesses: count, each: id flags parent, and once it has ended: age result
//	each live one, in the same order:
//	    task label flags code data delay request requestLock requestDelay used
//	    kept: count, each: event flags
//	    kind of wait, and unless that is 0:
//	    id row label subject since timed [until] commits, names, targets
//	refusals, from format 2 on: count, each: reply status wait subject subprocess place
//
// parent is how many records back the parent stands, or 0, and a target is a
// record's position. A wait's id and row count back from lastWait, and an age
// from clock, so that they stay small however old the process is. An event is
// the difference from the one before it in its list. Times are microseconds
// since 1970, and durations nanoseconds. Flags are bits, the first lowest.
const snapshotFormat = 2

func (st *state) write(w *lang.Writer) {
	w.Int(snapshotFormat)
	w.Int(int64(st.lastWait))
	w.Int(st.lastID)
	w.Int(st.clock)
	w.Int(int64(st.timeLimit))
	w.Bool(st.cancelling)
	w.Text(st.result)
	w.Int(st.requestDelay)
	w.Value(st.vars)
	w.Count(len(st.grants))
	for _, g := range st.grants {
		w.Int(int64(g.Key))
		w.Text(g.Lock)
		w.Text(g.owner)
		w.Int(int64(g.source))
		w.Bool(g.shared)
	}
	st.writeMail(w)

	saved := st.numberSubprocesses()
	w.Count(len(saved))
	for _, s := range saved {
		st.writeSubprocess(w, s)
	}
	for _, s := range saved {
		if s.alive() {
			st.writeLife(w, s.life)
		}
	}
	st.writeRefusals(w)
}

func (st *state) read(r *lang.Reader) {
	format := r.Int()
	if format < 1 || format > snapshotFormat {
		r.Fail(fmt.Sprintf("its subprocesses are in format %d, which a newer BOSE must have written", format))
		return
	}
	st.lastWait = model.WaitID(r.Int())
	st.lastID = r.Int()
	st.clock = r.Int()
	st.timeLimit = time.Duration(r.Int())
	st.cancelling = r.Bool()
	st.result = r.Text()
	st.requestDelay = r.Int()
	st.vars = r.Value()
	for range r.Count() {
		g := grant{Grant: model.Grant{Key: model.GrantKey(r.Int()), Lock: r.Text()}}
		g.owner, g.source, g.shared = r.Text(), grantSource(r.Int()), r.Bool()
		st.grants = append(st.grants, g)
	}
	st.readMail(r)

	subs := make([]subprocess, r.Count())
	st.all, st.subs = make([]*subprocess, 0, len(subs)), make(map[string]*subprocess, len(subs))
	for i := range subs {
		st.readSubprocess(r, &subs[i])
	}
	var waiting []*subprocess
	for _, s := range st.all {
		if s.alive() {
			if st.readLife(r, s.life); s.wait.kind != 0 {
				waiting = append(waiting, s)
			}
		}
	}
	if format >= 2 {
		st.readRefusals(r)
	}
	slices.SortFunc(waiting, func(a, b *subprocess) int { return cmp.Compare(a.wait.id, b.wait.id) })
	for _, s := range waiting {
		st.index(s)
	}
}

func (st *state) writeMail(w *lang.Writer) {
	w.Count(len(st.mail))
	if len(st.mail) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(st.mail)) {
		w.Text(name)
		w.Count(len(st.mail[name]))
		var previous model.EventID
		for _, l := range st.mail[name] {
			w.Int(int64(l.event - previous))
			w.Int(st.clock - l.arrived)
			previous = l.event
		}
	}
}

func (st *state) readMail(r *lang.Reader) {
	for range r.Count() {
		name := r.Text()
		letters := make([]letter, r.Count())
		var event model.EventID
		for i := range letters {
			event += model.EventID(r.Int())
			letters[i] = letter{event, st.clock - r.Int()}
		}
		if len(letters) > 0 {
			put(&st.mail, name, letters)
		}
	}
}

// numberSubprocesses gives those to save, and sets the index of each, or -1.
// A forgotten one is saved only while it may still win a select.
func (st *state) numberSubprocesses() []*subprocess {
	for _, s := range st.all {
		s.index = 0
		if s.forgotten {
			s.index = -1
		}
	}
	for _, s := range st.all {
		if s.alive() && s.wait.kind == model.WaitSelect {
			for _, target := range s.wait.targets {
				target.index = 0
			}
		}
	}
	saved := make([]*subprocess, 0, len(st.subs))
	for _, s := range st.all {
		// Parents come first, so a forgotten one already points past its own.
		if s.parent != nil && s.parent.forgotten {
			s.parent, s.adopted = s.parent.parent, true
		}
		if s.index == 0 {
			s.index = len(saved)
			saved = append(saved, s)
		}
	}
	return saved
}

func (st *state) writeSubprocess(w *lang.Writer, s *subprocess) {
	w.Text(s.id)
	writeFlags(w, s.status == exited, s.status == killed, s.adopted, s.joined, s.forgotten)
	back := 0
	if s.parent != nil {
		back = s.index - s.parent.index
	}
	w.Int(int64(back))
	if !s.alive() {
		w.Int(st.clock - s.ended)
		w.Value(s.result)
	}
}

func (st *state) readSubprocess(r *lang.Reader, s *subprocess) {
	s.id = r.Text()
	var hasExited, wasKilled bool
	readFlags(r, &hasExited, &wasKilled, &s.adopted, &s.joined, &s.forgotten)
	if back := r.Int(); back != 0 {
		s.parent = st.subprocessAt(r, int64(len(st.all))-back)
	}
	if hasExited || wasKilled {
		s.status = exited
		if wasKilled {
			s.status = killed
		}
		s.ended, s.result = st.clock-r.Int(), r.Value()
	} else {
		s.life = &life{}
	}
	st.add(s)
}

func (st *state) subprocessAt(r *lang.Reader, i int64) *subprocess {
	if i < 0 || i >= int64(len(st.all)) {
		r.Fail("it refers to a subprocess that it does not hold")
		return nil
	}
	return st.all[i]
}

func (st *state) writeLife(w *lang.Writer, l *life) {
	w.Task(l.task)
	w.Text(l.label)
	writeFlags(w, l.inRequest, l.exclusive, l.paused, l.answered, l.cancelled, l.standsIn)
	w.Text(l.cause.code)
	w.Text(l.cause.data)
	w.Int(l.cause.delay)
	w.Int(int64(l.request))
	w.Text(l.requestLock)
	w.Int(l.requestDelay)
	w.Int(int64(l.used))
	w.Count(len(l.kept))
	var previous model.EventID
	for _, k := range l.kept {
		w.Int(int64(k.event - previous))
		writeFlags(w, k.locks, k.revived)
		previous = k.event
	}
	st.writeWait(w, &l.wait)
}

func (st *state) readLife(r *lang.Reader, l *life) {
	if l.task = r.Task(); l.task == nil {
		r.Fail("a live subprocess has no task")
	}
	l.label = r.Text()
	readFlags(r, &l.inRequest, &l.exclusive, &l.paused, &l.answered, &l.cancelled, &l.standsIn)
	l.cause = cause{r.Text(), r.Text(), r.Int()}
	l.request = model.EventID(r.Int())
	l.requestLock, l.requestDelay = r.Text(), r.Int()
	l.used = time.Duration(r.Int())
	l.kept = make([]keptContinue, r.Count())
	var event model.EventID
	for i := range l.kept {
		event += model.EventID(r.Int())
		l.kept[i].event = event
		readFlags(r, &l.kept[i].locks, &l.kept[i].revived)
	}
	st.readWait(r, &l.wait)
}

func (st *state) writeWait(w *lang.Writer, wt *wait) {
	w.Int(int64(wt.kind))
	if wt.kind == 0 {
		return
	}
	w.Int(int64(st.lastWait - wt.id))
	w.Int(int64(st.lastWait - wt.row))
	w.Text(wt.label)
	w.Text(wt.subject)
	w.Int(wt.since.UnixMicro())
	w.Bool(wt.timed())
	if wt.timed() {
		w.Int(wt.until.UnixMicro())
	}
	w.Int(int64(wt.commits))
	w.Count(len(wt.names))
	for _, name := range wt.names {
		w.Text(name)
	}
	wt.targets = slices.DeleteFunc(wt.targets, func(s *subprocess) bool { return s.index < 0 })
	w.Count(len(wt.targets))
	for _, target := range wt.targets {
		w.Int(int64(target.index))
	}
}

func (st *state) readWait(r *lang.Reader, wt *wait) {
	if wt.kind = model.WaitKind(r.Int()); wt.kind == 0 {
		return
	}
	if wt.kind.String() == "" {
		r.Fail("a subprocess is in a kind of wait that only a newer BOSE knows")
	}
	wt.id = st.lastWait - model.WaitID(r.Int())
	wt.row = st.lastWait - model.WaitID(r.Int())
	wt.label, wt.subject = r.Text(), r.Text()
	if wt.kind == model.WaitHTTP {
		wt.subject = withoutPath(wt.subject)
	}
	wt.since = time.UnixMicro(r.Int()).UTC()
	if r.Bool() {
		wt.until = time.UnixMicro(r.Int()).UTC()
	}
	wt.commits = int(r.Int())
	for range r.Count() {
		wt.names = append(wt.names, r.Text())
	}
	for range r.Count() {
		if target := st.subprocessAt(r, r.Int()); target != nil {
			wt.targets = append(wt.targets, target)
		}
	}
}

func writeFlags(w *lang.Writer, flags ...bool) {
	var bits int64
	for i, flag := range flags {
		if flag {
			bits |= 1 << i
		}
	}
	w.Int(bits)
}

func readFlags(r *lang.Reader, flags ...*bool) {
	bits := r.Int()
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}
