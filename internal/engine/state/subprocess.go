package state

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// Status says whether a subprocess has ended, and how.
type Status uint8

// The statuses.
const (
	Alive Status = iota
	Exited
	Killed
)

// Subprocess is a thread of a process.
type Subprocess struct {
	ID     string
	Parent *Subprocess // in parts, it is sure to be set only after [State.All]
	Status Status
	// Adopted says that Parent is a more distant ancestor, because those between were forgotten.
	Adopted bool
	Joined  bool
	// Forgotten says that ID no longer names this subprocess. Snapshots leave it out.
	Forgotten bool
	// Ran says that it has run since the restore.
	Ran    bool
	Ended  int64 // by [State.Tick]
	Result lang.Value

	*Life // nil once it has ended

	// number is its place in fork order, from 1, and parent is that of Parent, or 0.
	number, parent int64
	children       []*Subprocess
	index          int // its place in the whole snapshot being written
	// record and entries are what the parts hold of it.
	record  []byte
	entries []indexEntry
}

// Life is the part of a subprocess that ends with it.
type Life struct {
	Task  *lang.Task
	Label string
	Wait  Wait
	Kept  []KeptContinue
	Cause Cause
	// Request is the trigger to which this subprocess owes a reply, or 0.
	Request model.TriggerID
	// Item is set if it runs the function of a flow_map.
	Item *Item
	// RequestLock and RequestDelay are those of the request, if it is InRequest.
	RequestLock  string
	RequestDelay int64
	// Used is the time that it ran between its last real wait and its last commit.
	Used time.Duration
	// InRequest says that it serves a request, or descends from a subprocess that does.
	InRequest bool
	// Exclusive is the flag of task_system, and Paused that of task_pause.
	Exclusive, Paused bool
	// AnswerUnseen says that it has not run since a commit answered it.
	AnswerUnseen bool
	// CancelPending says that it gets CancelEx as soon as that is safe.
	CancelPending bool
	// StandIn says that it has no code, and only waits for a refused HTTP call.
	StandIn bool

	// A snapshot does not hold the rest.
	Queued   bool          // it is in the run queue
	unjoined []*Subprocess // the children that the next flow_join_subprocess_all covers
	joiners  []*Subprocess // those in a join or select that names it
}

// Cause is the start, continue, wake-up or timer that last woke a subprocess.
type Cause struct {
	Code  string
	Data  lang.Value // the text of its JSON, which stays in its part until the script asks for it
	Delay int64      // seconds
}

// KeptContinue is a continue or a wake-up that came during some other wait.
type KeptContinue struct {
	Trigger model.TriggerID // 0 for a wake-up, which has no row
	Locks   bool            // it names a lock
	Revived bool            // it was sent to queue for that lock
}

// Alive says that s has not ended.
func (s *Subprocess) Alive() bool { return s.Status == Alive }

// Runnable says that s could run, whether or not it is in the run queue.
func (s *Subprocess) Runnable() bool { return s.Alive() && s.Wait.Kind == 0 }

// IsMain tells main from a fork that took its id.
func (s *Subprocess) IsMain() bool {
	return s.ID == model.MainSubprocess && s.parent == 0 && !s.Adopted
}

func (s *Subprocess) joins() bool { return s.Alive() && s.Wait.Kind == model.WaitJoin }

// waits says that s is in a wait other than a join.
func (s *Subprocess) waits() bool { return s.Alive() && !s.Runnable() && !s.joins() }

// StatusText gives the status as scripts see it.
func (s *Subprocess) StatusText() string {
	switch {
	case s.Alive():
		return model.SubprocessAlive
	case s.Status == Killed:
		return "killed"
	case s.Joined:
		return "joined"
	}
	return "exit"
}

// KeptAt gives the place of a continue among those kept for s, or -1. s may be nil.
func (s *Subprocess) KeptAt(id model.TriggerID) int {
	if s == nil || !s.Alive() {
		return -1
	}
	return slices.IndexFunc(s.Kept, func(k KeptContinue) bool { return k.Trigger == id })
}

// DropKept removes the kept continue at a place.
func (s *Subprocess) DropKept(i int) { s.Kept = removeAt(s.Kept, i) }

// Wait is what a subprocess waits for. One that can run has the zero Wait.
type Wait struct {
	Kind model.WaitKind
	ID   model.WaitID
	// Row is the id that its triggers name. It differs from ID for a checkpoint
	// that shares the trigger of another.
	Row   model.WaitID
	Label string
	// Subject is the lock, program, URL, process or task.
	Subject      string
	Since, Until time.Time
	Names        []string // of messages
	// Targets are the subprocesses of a join or select. For a commit, they are
	// those that could run when the turn ended, in their order. Those of a join
	// or select from an earlier turn are read by [Wait.AllTargets].
	Targets []*Subprocess
	Pending int // the live targets of a join or select
	Commits int // how many came in a row, this one included
	Map     *Map

	unread *unreadTargets
}

func (w *Wait) countTargets() int {
	if w.unread != nil {
		return w.unread.count
	}
	return len(w.Targets)
}

// AnyTargetEnded says that of a join or select that has begun, and reads none of them.
func (w *Wait) AnyTargetEnded() bool { return w.Pending < w.countTargets() }

// Timed says that the wait has a time.
func (w *Wait) Timed() bool { return !w.Until.IsZero() }

// Listed is how many names, and how many waits, a description spells out.
const Listed = 3

// Describe gives the wait as logs and lists keep it.
func (w *Wait) Describe() model.Wait {
	described := model.Wait{Kind: w.Kind, Subject: w.Subject, Until: w.Until}
	if len(w.Names) > 0 {
		described.Messages = model.Names{First: w.Names[:min(len(w.Names), Listed)], More: max(0, len(w.Names)-Listed)}
	}
	described.Ends = model.Names{First: w.LiveTargets(Listed), More: max(0, w.Pending-Listed)}
	if w.Map != nil {
		described.Items, described.Left = w.Map.Count, w.Map.Left
	}
	return described
}

// LiveTargets gives the ids of up to n subprocesses whose end a join or select waits for.
func (w *Wait) LiveTargets(n int) (ids []string) {
	targets := slices.Values(w.Targets)
	if w.unread != nil {
		targets = w.unread.each
	}
	for target := range targets {
		if len(ids) == min(w.Pending, n) {
			break
		}
		if target.Alive() {
			ids = append(ids, target.ID)
		}
	}
	return ids
}
