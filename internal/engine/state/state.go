// Package state is what a snapshot holds beside the machine: subprocesses, their
// waits, locks, and the order of unread messages. It keeps the indexes to them,
// and reads and writes their records. It decides nothing about who runs.
package state

import (
	"fmt"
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
	Result       string     // main's, as JSON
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
	all   []*Subprocess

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
		if st.byID[id] == nil {
			return id
		}
	}
}

// UnusedID gives id, with as many plus signs after it as make it new.
func (st *State) UnusedID(id string) string {
	for st.byID[id] != nil {
		id += "+"
	}
	return id
}

// Tick gives the next moment on the clock that orders messages and ends.
func (st *State) Tick() int64 {
	st.clock++
	return st.clock
}

// All gives the subprocesses in fork order, forgotten ones included.
func (st *State) All() []*Subprocess { return st.all }

// Live counts the subprocesses that have not ended.
func (st *State) Live() int { return st.live }

// Find gives the subprocess of that id, alive or ended, or nil.
func (st *State) Find(id string) *Subprocess { return st.byID[id] }

// NotFound is the error for an id that Find does not know.
func (st *State) NotFound(id string) error {
	return fmt.Errorf("there is no subprocess %q%s: bose show lists them", id, spell.Hint(id, slices.Sorted(maps.Keys(st.byID))))
}

// Waiters gives the subprocesses whose wait a trigger names. Only checkpoints share one.
func (st *State) Waiters(row model.WaitID) []*Subprocess { return st.waiters[row] }

// Receivers gives the subprocesses that wait for a message, the longest waiting first.
func (st *State) Receivers(name string) []*Subprocess { return st.receivers[name] }

// Add makes s known by its id, and to its parent.
func (st *State) Add(s *Subprocess) {
	st.all = append(st.all, s)
	if s.Forgotten {
		return
	}
	if old := st.byID[s.ID]; old != nil {
		old.Forgotten = true
	}
	if st.byID == nil {
		st.byID = map[string]*Subprocess{}
	}
	st.byID[s.ID] = s
	if s.Alive() {
		st.live++
	}
	if parent := s.Parent; parent != nil {
		parent.Children = append(parent.Children, s)
		if parent.Alive() && !s.Adopted && !s.Joined {
			parent.Unjoined = append(parent.Unjoined, s)
		}
	}
}

// End marks s as ended, and gives those whose join or select names it. A request is forgotten at once.
func (st *State) End(s *Subprocess, as Status) (joiners []*Subprocess) {
	if s.Request != 0 {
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
	st.waiters.add(w.Row, s)
	for _, name := range w.Names {
		st.receivers.add(name, s)
	}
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

// ClearWait undoes SetWait.
func (st *State) ClearWait(s *Subprocess) {
	st.waiters.remove(s.Wait.Row, s)
	for _, name := range s.Wait.Names {
		st.receivers.remove(name, s)
	}
	for _, target := range s.Wait.Targets {
		if target.Alive() {
			target.joiners = removeAt(target.joiners, slices.Index(target.joiners, s))
		}
	}
	s.Wait = Wait{}
}

// MoveWaiters ties the waiters of one trigger, all but the subprocess except, to another.
func (st *State) MoveWaiters(from, to model.WaitID, except string) {
	waiters := st.waiters[from]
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
	s := st.byID[tr.Subprocess]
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
	}
}
