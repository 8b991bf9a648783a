package turns

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/store/facts"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// This file lets a program that is no dispatcher change the snapshots of processes, between their turns.
// It claims nothing, so its death leaves nothing behind. Its write counts as a turn, and lands only if there was no other.

// A Copy is a process as it was read, with no claim on it.
type Copy struct {
	Claim
	// UpgradeQueued says that an earlier upgrade has yet to be made, which a rewrite would overtake.
	UpgradeQueued bool
}

// Copies reads processes with their snapshots. One that was purged is left out.
func Copies(ctx context.Context, s *store.Store, keys []model.ProcessKey) (map[model.ProcessKey]*Copy, error) {
	found, err := store.Gather(ctx, s, func(q *store.Query) (found []*Copy) {
		// These are read first: an upgrade that leaves the queue meanwhile shows in the snapshot.
		queued := store.Column[model.ProcessKey](q, "SELECT process_key FROM bose_event"+queue.OfProcesses+" AND ACTIVATE_FG = 'R' AND kind = 'upgrade'", store.Ints(keys))
		for _, p := range processes.LoadWhole(q, " /*+ BY KEY */ WHERE process_key IN (?)", store.Ints(keys)) {
			claim := Claim{Turn: model.Turn{Process: p.Process}, Unreadable: p.Unreadable, shard: q.Store, file: p.File}
			found = append(found, &Copy{Claim: claim, UpgradeQueued: slices.Contains(queued, p.Process.Key)})
		}
		return found
	})
	copies := make(map[model.ProcessKey]*Copy, len(found))
	for _, c := range found {
		copies[c.Process.Key] = c
	}
	if len(copies) == len(keys) { // a shard that is down has none of them
		return copies, nil
	}
	return copies, err
}

// Rewrite stores the Version, Snapshot, Waiting and Log of outcomes that were made from copies, in one transaction for each shard.
// A commit does not land if its process has had a turn since, or is having one in a live dispatcher.
func Rewrite(ctx context.Context, s *store.Store, commits []*Commit) error {
	if len(commits) == 0 {
		return nil
	}
	return writeCopies(ctx, s, commits, func(t *store.Tx, some []*Commit) { rewriteProcesses(t, recordAsked(t, fenceCopies(t, some))) })
}

// An Asked is an operator's change to a copy.
type Asked struct {
	Verb, By string
	Sent     any // a record for JSON
}

// recordAsked puts the commits that are about to land into the audit log, and passes them on.
func recordAsked(t *store.Tx, commits []*Commit) []*Commit {
	type stood struct {
		Serial  model.ProcessKey `json:"serial"`
		Version int              `json:"version"`
	}
	var acts []audit.Act
	for _, c := range commits {
		if p, a := &c.Claim.Process, c.Asked; a != nil {
			acts = append(acts, audit.Act{Action: "process." + a.Verb, Who: model.Signer{By: a.By}, Script: p.Script, Subject: p.ID, Saw: stood{p.Key, p.Version}, Sent: a.Sent})
		}
	}
	audit.RecordAtHome(t, acts...)
	return commits
}

// writeCopies stores the snapshots of commits that were made from copies, and has write do the rest.
func writeCopies(ctx context.Context, s *store.Store, commits []*Commit, write func(*store.Tx, []*Commit)) error {
	var folder snapshotFolder // where their dispatchers keep them
	for _, c := range commits {
		folder = cmp.Or(folder, snapshotFolder(c.Claim.file.Folder()))
	}
	if err := folder.write(ctx, s, commits); err != nil {
		return err
	}
	err := byShard(ctx, s, commits, claimOf, func(shard *store.Store, some []*Commit) error {
		return shard.Write(ctx, func(t *store.Tx) {
			folder.choose(t, some)
			write(t, some)
		})
	})
	if err == nil {
		discardSnapshotFiles(s, commits)
	}
	return err
}

// fenceCopies locks the processes' rows, and gives the commits that may land. The claim of a dead
// dispatcher stays, so that its death is still counted; the new turn number keeps it from committing.
func fenceCopies(t *store.Tx, commits []*Commit) []*Commit {
	byKey := make(map[model.ProcessKey]*Commit, len(commits))
	for _, c := range commits {
		byKey[c.key()], c.Landed = c, false
	}
	owners := map[*Commit]int64{}
	for r := range t.Rows("SELECT process_key, turn, owner FROM bose_process /*+ BY KEY */ WHERE process_key IN (?) FOR UPDATE", store.Ints(slices.Sorted(maps.Keys(byKey)))) {
		var key, turn, owner int64
		r.Scan(&key, &turn, &owner)
		if c := byKey[model.ProcessKey(key)]; c != nil {
			c.Landed = turn == c.Claim.Process.Turn
			if owner != 0 {
				owners[c] = owner
			}
		}
	}
	if len(owners) > 0 {
		alive := store.Column[int64](t.Query, "SELECT dispatcher_key FROM bose_dispatcher WHERE lease_until > ?", t.Clock().Real())
		for c, owner := range owners {
			c.Landed = c.Landed && !slices.Contains(alive, owner)
		}
	}
	return slices.DeleteFunc(slices.Clone(commits), func(c *Commit) bool { return !c.Landed })
}

// rewriteProcesses leaves each status as it is, since a rewrite opens and closes no incident.
func rewriteProcesses(t *store.Tx, commits []*Commit) {
	const width = 11
	args, turns, now := make([]any, 0, width*len(commits)), make([]store.Turn, len(commits)), t.Time(t.Now())
	for i, c := range commits {
		p, o := &c.Claim.Process, c.Outcome
		turns[i] = store.Turn{Process: p, Outcome: o}
		version := int64(cmp.Or(o.Version, p.Version))
		if o.Snapshot == nil {
			t.Exec("UPDATE bose_process SET version = ?, turn = turn + 1, updated_at = ? WHERE process_key = ?", version, now, p.Key)
			continue
		}
		file, snapshot := c.snapshotColumns()
		waiting, waitsAt := c.waitColumns()
		args = append(args, int64(p.Key), p.ID, p.Script, version, p.Turn+1, now, int64(o.SnapshotSize()), waiting, waitsAt, file, snapshot)
	}
	t.UpdateRows(dialect.Update{
		Table: afterTurn.Table, Key: afterTurn.Key, Required: afterTurn.Required,
		Set: []string{"version", "turn", "updated_at", "snapshot_size", "waiting", "waits_at", "snapshot_file", "snapshot"},
	}, args)
	writeParts(t, commits)
	history.Write(t, turns)
	facts.SetTags(t, turns)
}
