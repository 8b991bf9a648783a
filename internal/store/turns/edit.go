package turns

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// A WholeCopy is a process as it was read, with its locks and its incidents.
type WholeCopy struct {
	Copy
	// Queued are the triggers that could still apply, failed ones included, and Kept are
	// those that are set aside. They are read only when asked for.
	Queued, Kept []model.Trigger
}

// ReadWhole reads a process, all as of one turn.
func ReadWhole(ctx context.Context, s *store.Store, id string, withQueue bool) (c *WholeCopy, err error) {
	err = s.At(id).Read(ctx, func(q *store.Query) {
		// This is read first: an upgrade that leaves the queue meanwhile shows in the snapshot.
		upgrading := q.Exists("SELECT 1 FROM bose_event /*+ INDEX bose_event_process */ WHERE process_key ="+
			" (SELECT process_key FROM bose_process WHERE process_id = ?) AND ACTIVATE_FG = 'R' AND kind = 'upgrade'", id)
		found := processes.LoadWhole(q, " WHERE process_id = ? /*+ SCOPE script */", id)
		if len(found) == 0 {
			q.Fail(store.NoProcess(id))
			return
		}
		p := found[0]
		c = &WholeCopy{Copy: Copy{Claim{Turn: model.Turn{Process: p.Process}, Unreadable: p.Unreadable, shard: q.Store, file: p.File}, upgrading}}
		surround(q, []*Claim{&c.Claim}, locks.HeldBy(q, []model.ProcessKey{c.Process.Key}))
		if withQueue {
			c.readQueue(q)
		}
		if !q.Exists("SELECT 1 FROM bose_process WHERE process_key = ? AND turn = ?", p.Process.Key, p.Process.Turn) {
			q.Fail(store.ErrStartOver)
		}
	})
	return c, err
}

func (c *WholeCopy) readQueue(q *store.Query) {
	var scanner queue.Scanner
	size := 0
	read := func(condition string) (triggers []model.Trigger) {
		for r := range q.Rows("SELECT "+queue.WithPayload+" FROM bose_event"+queue.OfProcess+" AND "+condition+" ORDER BY event_id", c.Process.Key) {
			e := scanner.Scan(r)
			triggers, size = append(triggers, e.Trigger), size+len(e.Code)+len(e.Data)
			if size > claimBytes {
				q.Fail(store.Refuse(store.TooLarge, c.Process.ID, "the triggers of %q hold more than %d bytes, which is too much to copy", c.Process.ID, claimBytes))
				break
			}
		}
		return triggers
	}
	c.Queued, c.Kept = read("(ACTIVATE_FG IN ('R', 'P', 'H') OR "+queue.WithIncident+")"), read("ACTIVATE_FG = 'K'")
	for i, tr := range c.Queued {
		if tr.Token.Process == c.Process.Key {
			c.Queued[i].AnsweredBy = outbox.AnsweredBy(q, tr.Token)
		}
	}
}

// CommitEdit commits the whole outcome of an operator's edit of a copy, as a turn. It does not
// land if the process has had a turn since it was read, or is having one in a live dispatcher.
// The process then gets a gap of that length before its next turn, in which the edit can be made again.
func CommitEdit(ctx context.Context, s *store.Store, c *WholeCopy, out *model.Outcome, seen model.Seen, asked Asked, gap time.Duration) (landed bool, err error) {
	commits := []*Commit{{Claim: &c.Claim, Outcome: out, Asked: &asked}}
	err = writeCopies(ctx, s, commits, func(t *store.Tx, commits []*Commit) {
		intake.LockSeenProcess(t, c.Process.ID, seen)
		writeOutcomes(t, recordAsked(t, fenceCopies(t, commits)))
		var gapUntil time.Time
		if !commits[0].Landed {
			gapUntil = t.Clock().Real().Add(gap)
		}
		t.Exec("UPDATE bose_process SET gap_until = ? WHERE process_key = ?", gapUntil, c.Process.Key)
	})
	return commits[0].Landed, err
}
