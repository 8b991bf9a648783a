package repairs

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/pauses"
)

// A PauseChange tells what came of a pause or a resume.
type PauseChange struct {
	Changed bool // it was not that way already
	id      string
	Key     model.ProcessKey
	Turn    int64 // how many turns the process had had
}

// SetPaused pauses or resumes a process. A turn that is under way goes on to its commit.
func SetPaused(ctx context.Context, s *store.Store, processID string, seen model.Seen, paused bool, by string) (c PauseChange, err error) {
	err = s.At(processID).Write(ctx, func(t *store.Tx) {
		p, found := intake.LockSeenProcess(t, processID, seen)
		var was bool
		t.First("SELECT paused, turn FROM bose_process WHERE process_key = ?", p.Key).Scan(&was, &c.Turn)
		c.id, c.Key, c.Changed = processID, p.Key, was != paused
		switch {
		case !found:
			t.Fail(store.NoProcess(processID))
		case p.Status.Ended():
			t.Fail(store.ProcessEnded(processID, p.Status))
		case c.Changed && paused:
			record(t, "pause", p, by, nil)
			pauses.Begin(t, p.Key)
			history.Note(t, p.Key, "the process was paused%s", history.ByWhom(by))
		case c.Changed:
			record(t, "resume", p, by, nil)
			pauses.End(t, p.Key)
			history.Note(t, p.Key, "the process was resumed%s", history.ByWhom(by))
		}
	})
	return c, err
}

// TurnGoesOn says whether the turn that was under way at a change can still commit, and whether its dispatcher
// has a lease. One without may be dead, or only frozen: its turn can commit until another takes the claim.
func TurnGoesOn(ctx context.Context, s *store.Store, c PauseChange) (running, leased bool, err error) {
	const claimed = " WHERE p.process_key = ? AND p.turn = ? AND p.owner <> 0"
	err = s.At(c.id).Read(ctx, func(q *store.Query) {
		leased = q.Exists("SELECT 1 FROM bose_process p CROSS JOIN bose_dispatcher d ON d.dispatcher_key = p.owner"+claimed+" AND d.lease_until > ?", c.Key, c.Turn, q.Clock().Real())
		running = leased || q.Exists("SELECT 1 FROM bose_process p"+claimed, c.Key, c.Turn)
	})
	return running, leased, err
}
