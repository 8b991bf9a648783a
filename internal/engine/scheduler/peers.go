package scheduler

import (
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/model"
)

// Store answers a turn's questions about the rest of the store. An error abandons the turn.
type Store interface {
	Peer(processID string) (model.Peer, error)
	// HasScript gives the exact name of the script that name stands for.
	HasScript(name string) (resolved string, ok bool, err error)
	// TaskOpen says whether a task of that id awaits its answer.
	TaskOpen(id string) (bool, error)
}

// Peers tells of other processes and of tasks as they will be once this turn has committed.
type Peers struct {
	store Store
	out   *draft.Outcome
	err   error
	// rooms is what is known of other mailboxes, by process id.
	rooms map[string]room
	peerChanges
}

// peerChanges are what the store will learn only at the commit.
type peerChanges struct {
	started map[string]bool
	sent    map[string]int
	tasks   map[string]bool // whether each is open
}

// room is how many messages of this turn another process had room for, a moment ago.
type room struct {
	messages int
	seen     time.Time
}

// roomLasts is how long a turn relies on what it knows of a mailbox.
const roomLasts = 100 * time.Millisecond

// Err is the first error of the store, which a script cannot make up for by catching it.
func (ps *Peers) Err() error { return ps.err }

func (ps *Peers) noteError(err error) error {
	if ps.err == nil {
		ps.err = err
	}
	return err
}

// Find tells of a process. Its status is "" if there is none.
func (ps *Peers) Find(id string) (peer model.Peer, err error) {
	peer.Status = model.Pending
	if !ps.started[id] {
		peer, err = ps.store.Peer(id)
	}
	peer.Unread += ps.sent[id]
	return peer, ps.noteError(err)
}

// HasRoom says whether a process can take a message, and else tells of that process.
// It asks the store once for a burst of messages, since that has to count the whole mailbox.
func (ps *Peers) HasRoom(id string, limit int) (ok bool, peer model.Peer, err error) {
	if r := ps.rooms[id]; ps.sent[id] < r.messages && time.Since(r.seen) < roomLasts {
		return true, peer, nil
	}
	peer, err = ps.Find(id)
	if err != nil || peer.Status == "" || peer.Status.Ended() || peer.Unread >= limit {
		return false, peer, err
	}
	put(&ps.rooms, id, room{limit - peer.Unread + ps.sent[id], time.Now()})
	return true, peer, nil
}

// Submit adds a start of another process, or a message to one, to the outcome.
func (ps *Peers) Submit(s model.Submission) {
	if s.Kind == model.KindStart {
		put(&ps.started, s.Process, true)
	} else {
		put(&ps.sent, s.Process, ps.sent[s.Process]+1)
	}
	ps.out.Size += 2 * draft.RecordSize
	ps.out.Submitted = append(ps.out.Submitted, s)
}

// HasScript is that of [Store].
func (ps *Peers) HasScript(name string) (resolved string, ok bool, err error) {
	resolved, ok, err = ps.store.HasScript(name)
	return resolved, ok, ps.noteError(err)
}

// TaskOpen is that of [Store].
func (ps *Peers) TaskOpen(id string) (open bool, err error) {
	open, known := ps.tasks[id]
	if !known {
		open, err = ps.store.TaskOpen(id)
	}
	return open, ps.noteError(err)
}

// SetTaskOpen notes that this turn opens or closes a task.
func (ps *Peers) SetTaskOpen(id string, open bool) { put(&ps.tasks, id, open) }
