package explore

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine/sandbox"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// A node is one state: the process, and all that the outside world holds for it. It never changes once it is made.
type node struct {
	process sandbox.Process
	now     time.Time
	ask     *model.Ask // what the last commit has yet to answer
	result  string
	started []string // the processes that it has started under ids of its own, sorted
	calls   []Call   // only if there is an invariant

	// These are read from the snapshot.
	essence    []byte // as [state.KeepEssence] leaves it
	waiters    []waiter
	byRow      []*waiter // sorted by row
	grants     state.Grants
	cancelling bool

	key   key
	trail *trail
	knot  *knot
}

// A key is the same for two nodes only if they would behave alike.
type key [16]byte

// A waiter is a subprocess in its wait.
type waiter struct {
	id             string
	kind           model.WaitKind
	row            model.WaitID // by which its triggers name it
	label, subject string
	names          []string // of messages
	targets        []string // the live ones of a join or a select, or the items of a flow_map
	place          lang.Place
	timed          bool
	// cancelled says that it gets CancelEx in place of the reply.
	cancelled, standIn bool
	// catches says that the failure of its call would meet a handler. Else that would only end the path.
	catches bool

	// The store holds the rest, and the snapshot does not.
	call  string
	slots int // of the lock
	task  *model.Task
	named bool // the script chose the task's id
}

func (n *node) waiterOf(subprocess string) *waiter {
	return find(n.waiters, func(w *waiter) bool { return w.id == subprocess })
}

// waiterFor gives the first subprocess whose triggers name that wait, or nil.
func (n *node) waiterFor(row model.WaitID) *waiter {
	i, found := slices.BinarySearchFunc(n.byRow, row, func(w *waiter, row model.WaitID) int { return cmp.Compare(w.row, row) })
	if !found {
		return nil
	}
	return n.byRow[i]
}

func find[T any](list []T, matches func(*T) bool) *T {
	for i := range list {
		if matches(&list[i]) {
			return &list[i]
		}
	}
	return nil
}

// isReady says whether a row needs nothing but its turn.
func isReady(r *sandbox.Row) bool {
	return r.Aside == 0 && r.Kind != model.KindTimer && r.Kind != model.KindLock
}

// firstDeadline gives the timer past which the clock cannot go, or nil. One that also waits for a lock holds nothing up.
func (n *node) firstDeadline() *sandbox.Row {
	return find(n.process.Queue.Rows, func(r *sandbox.Row) bool { return r.Kind == model.KindTimer && r.Lock == "" })
}

// size is about how many bytes a node holds.
func (n *node) size() int {
	const record = 256
	return len(n.process.Snapshot) + len(n.essence) + record*(4+len(n.waiters)+len(n.process.Queue.Rows)+len(n.calls))
}

// A keyWriter gathers the bytes from which a key is made.
type keyWriter struct {
	bytes []byte
	rows  []*sandbox.Row
}

func (k *keyWriter) number(n int64) { k.bytes = binary.AppendVarint(k.bytes, n) }

func (k *keyWriter) texts(texts ...string) {
	k.number(int64(len(texts)))
	for _, text := range texts {
		k.number(int64(len(text)))
		k.bytes = append(k.bytes, text...)
	}
}

func (k *keyWriter) flag(set bool) {
	if set {
		k.number(1)
	} else {
		k.number(0)
	}
}

// keyOf makes a node's key. Times are a part of it only if dated.
func (k *keyWriter) keyOf(n *node, dated bool) key {
	k.bytes = k.bytes[:0]
	k.texts(string(n.process.Status), n.result)
	k.number(int64(len(n.calls)))
	for _, c := range n.calls {
		k.texts(c.Function, c.Subprocess, c.Args, c.Options)
		k.flag(c.Failed)
	}
	if !n.process.Status.Ended() {
		k.live(n, dated)
	}
	sum := sha256.Sum256(k.bytes)
	return key(sum[:len(key{})])
}

func (k *keyWriter) live(n *node, dated bool) {
	k.number(int64(len(n.essence)))
	k.bytes = append(k.bytes, n.essence...)
	k.texts(n.started...)
	k.flag(n.ask != nil)
	if dated {
		k.number(n.now.UnixMicro())
	}
	for i := range n.waiters {
		w := &n.waiters[i]
		k.texts(w.call)
		if w.kind == model.WaitCheckpoint {
			k.texts(n.waiterFor(w.row).id)
		}
		if w.task != nil {
			task := *w.task
			task.Wait, task.Until, task.Form.Reminders = 0, time.Time{}, nil
			if !w.named {
				task.ID = ""
			}
			form, _ := json.Marshal(task) // the store writes the same record
			k.texts(string(form))
		}
	}
	k.queue(n, dated)
}

// queue writes the rows, and keeps their order only within a line: that of the ready ones, or of a lock.
func (k *keyWriter) queue(n *node, dated bool) {
	k.rows = k.rows[:0]
	for i := range n.process.Queue.Rows {
		k.rows = append(k.rows, &n.process.Queue.Rows[i])
	}
	line := func(r *sandbox.Row) (class int, name string) {
		switch {
		case isReady(r):
			return 0, ""
		case r.Aside != 0:
			return 1, r.Name
		case r.Lock != "":
			return 2, r.Lock
		}
		return 3, r.Subprocess
	}
	slices.SortStableFunc(k.rows, func(a, b *sandbox.Row) int {
		classA, nameA := line(a)
		classB, nameB := line(b)
		return cmp.Or(classA-classB, cmp.Compare(nameA, nameB))
	})
	for _, r := range k.rows {
		subprocess := ""
		if w := n.waiterFor(r.Wait); w != nil {
			subprocess = w.id
		}
		k.texts(string(r.Kind), subprocess, r.Name, r.Data, r.Lock)
		k.number(int64(r.Slots))
		k.number(int64(r.Aside))
		k.flag(r.Due.After(n.now))
		if dated && r.Kind == model.KindTimer {
			k.number(r.Due.UnixMicro())
		}
	}
}
