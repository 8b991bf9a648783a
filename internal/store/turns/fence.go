package turns

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// A fenceRow is what the fence reads of a process.
type fenceRow struct {
	turn, owner int64
	status      model.Status
	watched     bool      // another process may be waiting for this one's end
	paused      bool      // as of the commit, which may be later than the claim
	gapUntil    time.Time // until then an edit wants the process left unclaimed
}

// fence locks the processes' rows, and gives the commits whose claims still stand.
// writeProcesses then changes each of those rows, which is what a Galera cluster checks.
func (n *Session) fence(t *store.Tx, commits []*Commit) []*Commit {
	rows, keys := make(map[model.ProcessKey]fenceRow, len(commits)), make([]model.ProcessKey, len(commits))
	for i, c := range commits {
		keys[i] = c.key()
	}
	var key, watched, paused int64
	var row fenceRow
	t.Later(func(r store.Row) bool {
		r.Scan(&key, &row.turn, &row.owner, (*string)(&row.status), &watched, &paused, &row.gapUntil)
		row.watched, row.paused = watched > 0, paused > 0
		rows[model.ProcessKey(key)] = row
		return true
	}, "SELECT process_key, turn, owner, status, watched, paused, gap_until FROM bose_process /*+ BY KEY */ WHERE process_key IN (?) ORDER BY process_key FOR UPDATE", store.Ints(keys))
	early := askEarly(t, commits)
	t.Flush()

	standing := make([]*Commit, 0, len(commits))
	for _, c := range commits {
		row := rows[c.key()]
		allowed := row.owner == n.Lease.key || c.Claim.unowned
		if c.Claim.Early() {
			allowed = early.admits(t, c.Claim, row)
			n.forget([]*Claim{c.Claim}) // from here on, the lock of its row holds others back
		}
		c.fenceRow, c.Launches = row, nil
		c.Landed = allowed && row.turn == c.Claim.Process.Turn
		switch {
		case c.Landed:
			standing = append(standing, c)
			if early.hasDue(t, c.Claim) {
				t.Ready(c.key())
			}
		case !c.Claim.Early():
			n.giveBack(t, []*Claim{c.Claim})
		}
	}
	return standing
}
