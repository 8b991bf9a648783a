package state

import (
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang"
)

// unread is the way to the subprocesses that are still in their parts. Whatever looks for one first
// reads those that an index names, and then answers from memory, as for a whole snapshot.
type unread struct {
	st       *State
	parts    *lang.Parts
	byNumber map[int64]*Subprocess // those that were read
	// cursors say how far the entries under each prefix were read.
	cursors map[string]*cursor
	// lastWait and lastNumber are as they were at the restore. All that is newer is in memory.
	lastWait   model.WaitID
	lastNumber int64
	waiting    int        // how many unread ones are in the waitingIndex
	lines      lineCounts // of the unread ones
}

type cursor struct {
	key  string
	done bool
}

// ReadHead fills an empty state from the head of a snapshot in parts. [Snapshot.UseParts] comes next.
func (sn Snapshot) ReadHead(from *lang.Reader) {
	st := sn.st
	r := reader{Reader: from, st: st, inParts: true}
	if !r.start() {
		return
	}
	r.refusals()
	st.lastNumber, st.live = r.Int(), int(r.Int())
	st.unread = &unread{
		st: st, byNumber: map[int64]*Subprocess{}, cursors: map[string]*cursor{}, lastWait: st.lastWait, lastNumber: st.lastNumber, waiting: int(r.Int()),
		lines: readLineCounts(from),
	}
}

// UseParts gives the state the machine from which it reads subprocesses as they are needed.
func (sn Snapshot) UseParts(p *lang.Parts) { sn.st.unread.parts = p }

// read gives the subprocess of a number, or nil if it is newer than the restore.
func (u *unread) read(number int64) *Subprocess {
	if s := u.byNumber[number]; s != nil || number > u.lastNumber {
		return s
	}
	s := &Subprocess{number: number, record: u.parts.Tree().Get(records.of(number))}
	if s.record == nil {
		parts.Damaged("it lacks subprocess %d", number)
	}
	u.parts.Read(s.record, func(from *lang.Reader) {
		r := reader{from, &noCounts, snapshotFormat, true}
		r.subprocess(s)
		if s.Alive() {
			r.life(s.Life)
		}
	})
	if s.parent < 0 || s.parent >= number {
		parts.Damaged("subprocess %d is older than its parent", number)
	}
	u.byNumber[number], s.entries = s, s.indexEntries()
	u.st.all, u.st.unsorted = append(u.st.all, s), true
	u.st.name(s)
	u.lines.add(s, -1)
	if s.waits() {
		u.waiting--
	}
	if s.Alive() && !s.Runnable() {
		u.st.listWait(s)
		if targets := s.Wait.unread; targets != nil {
			targets.from, targets.waiter = u, s
		}
		if s.Wait.Kind == model.WaitCommit { // they run as soon as it has its answer
			s.Wait.AllTargets()
		}
	}
	return s
}

// readListed reads the subprocess that an entry of an index names.
func (u *unread) readListed(entry []byte) *Subprocess {
	return u.read(parts.ParseNumber(string(entry)))
}

// readNext reads the next subprocess under a prefix that no call has come to yet. It gives nil once there is none.
func (u *unread) readNext(prefix string) *Subprocess {
	c := u.cursors[prefix]
	if c == nil {
		c = &cursor{}
		u.cursors[prefix] = c
	}
	for !c.done {
		key, entry := u.parts.Tree().Next(prefix, c.key)
		if key == "" {
			c.done = true
			break
		}
		c.key = key
		if s := u.readListed(entry); s != nil {
			return s
		}
	}
	return nil
}

func (u *unread) readUnder(prefix string) {
	for u.readNext(prefix) != nil {
	}
}

// readID reads the subprocess that had an id at the restore, if one did.
func (u *unread) readID(id string) {
	if entry := u.parts.Tree().Get(string(idIndex) + id); entry != nil {
		u.readListed(entry)
	}
}

// unreadIDs gives some ids from the index.
func (u *unread) unreadIDs() (ids []string) {
	const enough = 1000
	for key := range u.parts.Tree().Under(string(idIndex)) {
		ids = append(ids, key[len(idIndex):])
		if len(ids) == enough {
			break
		}
	}
	return ids
}

// readReceiver reads on until it is sure which is the i-th of those that wait for a message.
func (u *unread) readReceiver(name string, i int) {
	prefix := string(receiversOf(name))
	for {
		c, list := u.cursors[prefix], u.st.receivers[name]
		if c != nil && i < len(list) && prefix+parts.Number(int64(list[i].Wait.ID)) <= c.key || u.readNext(prefix) == nil {
			return
		}
	}
}

// readFirst reads the first n subprocesses under an index that still belong there.
func (u *unread) readFirst(in index, n int, belongs func(*Subprocess) bool) {
	for _, entry := range u.parts.Tree().Under(string(in)) {
		s := u.readListed(entry)
		if s == nil { // the rest are new too
			return
		}
		if belongs(s) {
			n--
		}
		if n == 0 {
			return
		}
	}
}

// ReadRestless reads the subprocesses whose waits may end without a new trigger, other than by an unread message.
// It is only for a state that [State.HasUnread].
func (st *State) ReadRestless() { st.unread.readUnder(string(restlessIndex)) }

// HasUnread says that some subprocesses may not be in memory.
func (st *State) HasUnread() bool { return st.unread != nil }

// readAll reads every subprocess, and ties them together as a whole snapshot does.
func (u *unread) readAll() {
	for key := range u.parts.Tree().Under(string(records)) {
		u.read(parts.ParseNumber(key[len(records):]))
	}
	all := u.st.InMemory()
	for _, s := range all {
		if s.Alive() {
			s.Wait.AllTargets()
		}
		// One that is forgotten may have been dropped with its parent.
		if parent := u.byNumber[s.parent]; s.Parent == nil && parent != nil {
			link(s, parent)
		}
	}
	for _, s := range all {
		sortChildren(s)
	}
	u.st.unread = nil
}

// readJoiners tells s of those who wait for its end, and whose targets are unread.
func (u *unread) readJoiners(s *Subprocess) {
	for _, entry := range u.parts.Tree().Under(joinerIndex.of(s.number)) {
		if joiner := u.readListed(entry); joiner != nil && joiner.Alive() && joiner.Wait.unread != nil {
			s.joiners = insertWaiter(s.joiners, joiner)
		}
	}
}

// unreadTargets stands for the targets of a wait that only the targetIndex lists.
type unreadTargets struct {
	from   *unread
	waiter *Subprocess
	count  int
}

// each reads the targets one by one.
func (t *unreadTargets) each(yield func(*Subprocess) bool) {
	for _, entry := range t.from.parts.Tree().Under(targetIndex.of(int64(t.waiter.Wait.ID))) {
		target := t.from.readListed(entry)
		if target == nil { // the wait is older than the restore, and so are its targets
			parts.Damaged("it refers to a subprocess that it does not hold")
		}
		if !yield(target) {
			return
		}
	}
}

// AllTargets gives the wait's Targets, and reads them first if they are unread. w must be the subprocess's own, and no copy.
func (w *Wait) AllTargets() []*Subprocess {
	t := w.unread
	if t == nil {
		return w.Targets
	}
	w.unread, w.Targets = nil, slices.Collect(t.each)
	if len(w.Targets) != t.count {
		parts.Damaged("it lacks a target of wait %d", w.ID)
	}
	t.waiter.entries = t.waiter.appendTargetEntries(t.waiter.entries)
	for _, target := range w.Targets {
		if target.Alive() && w.Kind != model.WaitCommit {
			target.joiners = insertWaiter(target.joiners, t.waiter)
		}
	}
	return w.Targets
}

// readChildren links the children that an index lists to their parent.
func (u *unread) readChildren(index index, parent *Subprocess) {
	linked := false
	for child := u.readNext(index.of(parent.number)); child != nil; child = u.readNext(index.of(parent.number)) {
		if child.Parent == nil {
			link(child, parent)
			linked = true
		}
	}
	if linked {
		sortChildren(parent)
	}
}
