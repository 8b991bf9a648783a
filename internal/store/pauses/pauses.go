// Package pauses pauses and resumes processes.
//
// A pause is a flag in the process's row, and nothing that queues a trigger or a command has to know of it.
// The claim that meets a due trigger of a paused process holds it, and so does the launch of a command. What is held
// is in a state that no poll reads, and keeps its due time and its id, so it comes back in its order.
package pauses

import (
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// Begin pauses a process whose row the transaction has locked.
func Begin(t *store.Tx, key model.ProcessKey) {
	t.Exec("UPDATE bose_process SET paused = 1 WHERE process_key = ?", key)
	holdUnlessClaimed(t, key)
	outbox.Hold(t, key)
}

// End resumes a process whose row the transaction has locked.
func End(t *store.Tx, key model.ProcessKey) {
	// A later trigger that is parked for a lock would otherwise get it before an earlier one that was held.
	holdUnlessClaimed(t, key)
	t.Exec("UPDATE bose_process SET paused = 0 WHERE process_key = ?", key)
	queue.ReleaseHeld(t, key)
	outbox.Release(t, key)
	t.Wake = true
}

// holdUnlessClaimed leaves the triggers of a claimed process alone, since its turn counts on their locks.
func holdUnlessClaimed(t *store.Tx, key model.ProcessKey) {
	if t.Exists("SELECT 1 FROM bose_process WHERE process_key = ? AND owner = 0", key) {
		queue.HoldBack(t, key, t.Now())
	}
}
