package engine

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

const defaultTimeLimit = 600 * time.Second

// state is what a snapshot holds beside the machine, and the indexes to it.
type state struct {
	lastWait model.WaitID
	// lastID counts the subprocess ids that were generated.
	lastID int64
	// clock orders the arrivals of messages and the ends of subprocesses.
	clock        int64
	timeLimit    time.Duration
	cancelling   bool
	result       string     // main's, as JSON
	requestDelay int64      // of the latest request
	vars         lang.Value // subprocess id -> name -> value
	grants       []grant    // oldest first
	mail         map[string][]letter
	all          []*subprocess // in fork order, forgotten ones included
	refusals     []refusal

	live int
	subs map[string]*subprocess
	// waiters holds the subprocesses that the triggers of a wait are for. Only
	// checkpoints put several under one key.
	waiters   map[model.WaitID][]*subprocess
	receivers map[string][]*subprocess // by message name, longest waiting first
}

// letter is an unread message, whose content stays in its row.
type letter struct {
	event   model.EventID
	arrived int64 // by the state's clock
}

// status is where a subprocess stands. The numbers are stored.
type status uint8

const (
	alive  status = 0
	exited status = 1
	killed status = 2
)

// subprocess is a thread of a process. Little of it outlives its end.
type subprocess struct {
	id     string
	parent *subprocess
	status status
	// adopted says that parent is a more distant ancestor: those between were forgotten.
	adopted bool
	joined  bool
	// forgotten says that id no longer names this one. Snapshots leave it out.
	forgotten bool
	ended     int64 // by the state's clock
	result    lang.Value

	children []*subprocess
	index    int // its place in the snapshot being written

	*life // nil once it has ended
}

// life is the part of a subprocess that ends with it.
type life struct {
	task  *lang.Task
	label string
	wait  wait
	kept  []keptContinue
	cause cause
	// request is the trigger that this subprocess owes a reply, or 0.
	request model.EventID
	// requestLock and requestDelay are those of the request that it serves, if
	// inRequest. Its descendants inherit them.
	requestLock  string
	requestDelay int64
	inRequest    bool
	// used is the time that it has run since its last real wait, up to its last commit.
	used time.Duration
	// exclusive is the flag of task_system, and paused that of task_pause.
	exclusive, paused bool
	// answered says that it has yet to see what a commit did for it.
	answered bool
	// cancelled says that it is owed a CancelEx.
	cancelled bool
	// standsIn says that it has no code, and only waits for a refused call.
	standsIn bool

	queued   bool
	unjoined []*subprocess // children that the next flow_join_subprocess_all covers
	joiners  []*subprocess // those in a join or select that names it
}

// cause is the start, continue, wake-up or timer that last woke a subprocess.
type cause struct {
	code, data string
	delay      int64 // seconds
}

// keptContinue is a continue or a wake-up that came during some other wait.
type keptContinue struct {
	event model.EventID // 0 for a wake-up, which has no row
	locks bool          // it names a lock
	// revived says that it was sent to queue for that lock.
	revived bool
}

// wait is what a subprocess waits for. One that can run has the zero wait.
type wait struct {
	kind model.WaitKind
	id   model.WaitID
	// row is the id that its triggers name. It differs from id for a checkpoint
	// that shares the trigger of another.
	row   model.WaitID
	label string
	// subject is the lock, program, URL, process or task.
	subject      string
	since, until time.Time
	names        []string // of messages
	// targets are the subprocesses of a join or select. In a commit, they are
	// those that could run when the turn ended, in their order.
	targets []*subprocess
	pending int // live targets of a join
	commits int // in a row, this one included
}

// grantSource says how a process came by a lock. The numbers are stored.
type grantSource uint8

const (
	byTrigger    grantSource = 0
	byRequest    grantSource = 1
	byCreateLock grantSource = 2
	byFlowLock   grantSource = 3 // freed when its subprocess ends
)

// grant is a lock that the script has been told of.
type grant struct {
	model.Grant
	owner  string
	source grantSource
	shared bool // it is one of several slots
}

func (s *subprocess) alive() bool { return s.status == alive }

// runnable says that s could run, whether or not it is in the run queue.
func (s *subprocess) runnable() bool { return s.alive() && s.wait.kind == 0 }

func (s *subprocess) statusText() string {
	switch {
	case s.alive():
		return "start"
	case s.status == killed:
		return "killed"
	case s.joined:
		return "joined"
	}
	return "exit"
}

// add makes s known by its id, and to its parent.
func (st *state) add(s *subprocess) {
	st.all = append(st.all, s)
	if s.forgotten {
		return
	}
	if old := st.subs[s.id]; old != nil {
		old.forgotten = true
	}
	put(&st.subs, s.id, s)
	if s.alive() {
		st.live++
	}
	if parent := s.parent; parent != nil {
		parent.children = append(parent.children, s)
		if parent.alive() && !s.adopted && !s.joined {
			parent.unjoined = append(parent.unjoined, s)
		}
	}
}

// index makes the wait of s findable by whatever may end it.
func (st *state) index(s *subprocess) {
	w := &s.wait
	enlist(&st.waiters, w.row, s)
	for _, name := range w.names {
		enlist(&st.receivers, name, s)
	}
	if w.kind == model.WaitCommit {
		return
	}
	for _, target := range w.targets {
		if target.alive() {
			target.joiners = append(target.joiners, s)
			w.pending++
		}
	}
}

func (st *state) unindex(s *subprocess) {
	w := &s.wait
	delist(st.waiters, w.row, s)
	for _, name := range w.names {
		delist(st.receivers, name, s)
	}
	for _, target := range w.targets {
		if target.alive() {
			target.joiners = without(target.joiners, s)
		}
	}
}

// held visits the values that the engine keeps for the script.
func (st *state) held(visit func(lang.Value)) {
	visit(st.vars)
	for _, s := range st.all {
		if !s.forgotten && s.result.Defined() {
			visit(s.result)
		}
	}
}

// put writes to a map that is made on first use, as most turns need few of theirs.
func put[K comparable, V any](m *map[K]V, key K, v V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = v
}

func enlist[K, V comparable](m *map[K][]V, key K, v V) { put(m, key, append((*m)[key], v)) }

func delist[K, V comparable](m map[K][]V, key K, v V) {
	if rest := without(m[key], v); len(rest) > 0 {
		m[key] = rest
	} else {
		delete(m, key)
	}
}

func without[V comparable](list []V, v V) []V { return removeAt(list, slices.Index(list, v)) }

// removeAt takes constant time at the head, where queues lose their items. A
// negative i removes nothing.
func removeAt[V any](list []V, i int) []V {
	switch {
	case i < 0:
		return list
	case i == 0:
		return list[1:]
	}
	return slices.Delete(list, i, i+1)
}
