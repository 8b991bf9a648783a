// Package state is what a snapshot holds beside the machine: subprocesses, their
// waits, locks, and the order of unread messages. It keeps the indexes to them,
// and reads and writes their records. It decides nothing about who runs.
package state

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang"
)

// DefaultTimeLimit is how long a new process may run without waiting.
const DefaultTimeLimit = 600 * time.Second

// State is the engine's part of one process.
type State struct {
	TimeLimit    time.Duration
	Cancelling   bool
	Result       lang.Value // main's, as the text of its JSON
	RequestDelay int64      // of the latest request, in seconds
	Vars         lang.Value // subprocess id -> name -> value
	Grants       Grants
	Mail         Mailbox
	Refusals     []Refusal

	lastWait model.WaitID
	// lastID counts the subprocess ids that were generated.
	lastID int64
	// clock orders the arrivals of messages and the ends of subprocesses.
	clock int64
	// lastNumber counts the subprocesses that were made.
	lastNumber int64
	// all holds the subprocesses that are in memory, and unread leads to any others.
	all      []*Subprocess
	unsorted bool
	unread   *unread

	// The rest are indexes, which a snapshot does not hold.
	live      int
	byID      map[string]*Subprocess
	waiters   lists[model.WaitID, *Subprocess]
	receivers lists[string, *Subprocess]
}

// A Refusal is a failing HTTP reply whose status the script has yet to read.
type Refusal struct {
	Reply      lang.Value
	Status     int
	Wait       model.WaitID
	Subject    string
	Subprocess string
	Place      string // of the call
}

// NewWaitID gives an id that is greater than every earlier one.
func (st *State) NewWaitID() model.WaitID {
	st.lastWait++
	return st.lastWait
}

// NewSubprocessID generates an id that is not in use.
func (st *State) NewSubprocessID() string {
	for {
		st.lastID++
		id := "sub-" + strconv.FormatInt(st.lastID, 10)
		if st.Find(id) == nil {
			return id
		}
	}
}

// UnusedID gives id, with as many plus signs after it as make it new.
func (st *State) UnusedID(id string) string {
	for st.Find(id) != nil {
		id += "+"
	}
	return id
}

// Tick gives the next moment on the clock that orders messages and ends.
func (st *State) Tick() int64 {
	st.clock++
	return st.clock
}

// All gives the subprocesses in fork order, forgotten ones included. It reads all that are unread.
func (st *State) All() []*Subprocess {
	if st.unread != nil {
		st.unread.readAll()
	}
	return st.all
}

// InMemory is [State.All] without those that are unread, and so have not changed in this turn.
func (st *State) InMemory() []*Subprocess {
	if st.unsorted {
		st.all, st.unsorted = slices.SortedFunc(slices.Values(st.all), byNumber), false
	}
	return st.all
}

// Live counts the subprocesses that have not ended.
func (st *State) Live() int { return st.live }

// Find gives the subprocess of that id, alive or ended, or nil.
func (st *State) Find(id string) *Subprocess {
	if st.unread != nil && st.byID[id] == nil {
		st.unread.readID(id)
	}
	return st.byID[id]
}

// FindInMemory is [State.Find], but gives nil for one that is unread.
func (st *State) FindInMemory(id string) *Subprocess { return st.byID[id] }

// NotFound is the error for an id that Find does not know.
func (st *State) NotFound(id string) error {
	ids := slices.Collect(maps.Keys(st.byID))
	if st.unread != nil {
		ids = append(ids, slices.DeleteFunc(st.unread.unreadIDs(), func(other string) bool { return other == id })...)
	}
	slices.Sort(ids)
	return fmt.Errorf("there is no subprocess %q%s: bose show lists them", id, spell.Hint(id, ids))
}

// Waiters gives the subprocesses whose wait a trigger names. Only checkpoints share one.
func (st *State) Waiters(row model.WaitID) []*Subprocess {
	if st.unread != nil && row > 0 && row <= st.unread.lastWait {
		st.unread.readUnder(waiterIndex.of(int64(row)))
	}
	return st.waiters[row]
}

// Receivers visits the subprocesses that wait for a message, the longest waiting first. The visit must stop when one leaves its wait.
func (st *State) Receivers(name string) iter.Seq[*Subprocess] {
	return func(yield func(*Subprocess) bool) {
		for i := 0; ; i++ {
			if st.unread != nil {
				st.unread.readReceiver(name, i)
			}
			if i >= len(st.receivers[name]) || !yield(st.receivers[name][i]) {
				return
			}
		}
	}
}

// Waiting gives the first n subprocesses that are in a wait other than a join, and counts the rest.
// If there is none, it gives the first that is in a join.
func (st *State) Waiting(n int) (first []*Subprocess, more int) {
	in, belongs, count := waitingIndex, (*Subprocess).waits, st.countWaiting()
	if count == 0 {
		in, belongs, n = joiningIndex, (*Subprocess).joins, 1
	}
	if st.unread != nil {
		st.unread.readFirst(in, n, belongs)
	}
	for _, s := range st.InMemory() {
		if len(first) < n && belongs(s) {
			first = append(first, s)
		}
	}
	return first, max(count-n, 0)
}

func (st *State) countWaiting() (n int) {
	if st.unread != nil {
		n = st.unread.waiting
	}
	for _, s := range st.all {
		if s.waits() {
			n++
		}
	}
	return n
}

// Add makes s known by its id, and to its parent.
func (st *State) Add(s *Subprocess) {
	st.lastNumber++
	s.number = st.lastNumber
	if s.Parent != nil {
		s.parent = s.Parent.number
	}
	st.all = append(st.all, s)
	if s.Forgotten {
		return
	}
	if old := st.Find(s.ID); old != nil {
		old.Forgotten = true
	}
	st.name(s)
	if s.Alive() {
		st.live++
	}
	if s.Parent != nil {
		link(s, s.Parent)
	}
}

// name lets the id of s find it, unless it is forgotten.
func (st *State) name(s *Subprocess) {
	if st.byID == nil {
		st.byID = map[string]*Subprocess{}
	}
	if !s.Forgotten {
		st.byID[s.ID] = s
	}
}

// End marks s as ended, and gives those whose join or select names it. A request, or an item of a flow_map, is forgotten at once.
func (st *State) End(s *Subprocess, as Status) (joiners []*Subprocess) {
	if st.unread != nil && s.number <= st.unread.lastNumber {
		st.unread.readJoiners(s)
	}
	if s.Request != 0 || s.Item != nil {
		delete(st.byID, s.ID)
		s.Forgotten = true
	}
	joiners = s.joiners
	s.Status, s.Ended, s.Life = as, st.Tick(), nil
	st.live--
	for _, joiner := range joiners {
		joiner.Wait.Pending--
	}
	return joiners
}

// SetWait puts s in a wait, and lets whatever may end that wait find s.
func (st *State) SetWait(s *Subprocess, w Wait) {
	s.Wait = w
	st.listWait(s)
	if w.Kind == model.WaitCommit {
		return
	}
	for _, target := range w.Targets {
		if target.Alive() {
			target.joiners = append(target.joiners, s)
			s.Wait.Pending++
		}
	}
}

// listWait lets the triggers and messages for the wait of s find it.
func (st *State) listWait(s *Subprocess) {
	st.waiters.set(s.Wait.Row, insertWaiter(st.waiters[s.Wait.Row], s))
	for _, name := range s.Wait.Names {
		st.receivers.set(name, insertWaiter(st.receivers[name], s))
	}
}

// insertWaiter adds s to a list in which those that have waited longest come first.
func insertWaiter(list []*Subprocess, s *Subprocess) []*Subprocess {
	i, _ := slices.BinarySearchFunc(list, s.Wait.ID, func(other *Subprocess, id model.WaitID) int { return cmp.Compare(other.Wait.ID, id) })
	return slices.Insert(list, i, s)
}

// ClearWait undoes SetWait.
func (st *State) ClearWait(s *Subprocess) {
	st.waiters.remove(s.Wait.Row, s)
	for _, name := range s.Wait.Names {
		st.receivers.remove(name, s)
	}
	for _, target := range s.Wait.AllTargets() {
		if target.Alive() {
			target.joiners = removeAt(target.joiners, slices.Index(target.joiners, s))
		}
	}
	s.Wait = Wait{}
}

// MoveWaiters ties the waiters of one trigger, all but the subprocess except, to another.
func (st *State) MoveWaiters(from, to model.WaitID, except string) {
	waiters := st.Waiters(from)
	delete(st.waiters, from)
	for _, s := range waiters {
		if s.ID != except {
			s.Wait.Row = to
		}
		st.waiters.add(s.Wait.Row, s)
	}
}

// ForgetKept takes a message or a continue out of the order of kept triggers, if it is there.
func (st *State) ForgetKept(tr *model.Trigger) {
	if tr.Kind == model.KindMessage {
		st.Mail.remove(tr)
		return
	}
	s := st.Find(tr.Subprocess)
	if i := s.KeptAt(tr.ID); i >= 0 {
		s.DropKept(i)
	}
}

// Held visits the values that the engine keeps for the script.
func (st *State) Held(visit func(lang.Value)) {
	visit(st.Vars)
	for _, s := range st.all {
		if !s.Forgotten && s.Result.Defined() {
			visit(s.Result)
		}
		if s.Alive() && s.Wait.Map != nil {
			for _, v := range s.Wait.Map.values() {
				visit(v)
			}
		}
	}
}
