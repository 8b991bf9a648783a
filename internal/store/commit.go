package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/snapfile"
	"github.com/bose-workflow/bose/internal/waits"
)

// A Commit is a turn that has run, on its way into the store.
type Commit struct {
	Claim   *Claim
	Outcome *model.Outcome
	// Landed is set by Session.Commit. It is false when the claim had been lost,
	// and then nothing of the outcome has happened.
	Landed bool

	watched bool         // another process may be waiting for this one's end
	answer  model.Answer // what came of the statements of Outcome.Ask

	file   snapfile.Name // the snapshot, written ahead of the commit
	inFile bool          // the row names that file
}

func (c *Commit) key() model.ProcessKey { return c.Claim.Process.Key }

// event ties one of the outcome's triggers to its process.
func (c *Commit) event(trigger model.Trigger) eventRow {
	return eventRow{Trigger: trigger, process: c.key(), processID: c.Claim.Process.ID}
}

// Commit makes turns durable, all in one transaction, and gives up their claims.
// After an error that wraps ErrRejected, nothing has happened and the claims stand.
// A turn that has statements must come alone.
func (n *Session) Commit(ctx context.Context, commits []*Commit) error {
	if err := n.writeSnapshotFiles(ctx, commits); err != nil {
		return err
	}
	var err error
	if len(commits) == 1 && commits[0].HasStatements() {
		err = n.commitTransaction(ctx, commits[0])
	} else {
		err = n.commitTurns(ctx, commits)
	}
	if err != nil {
		return err
	}
	n.committed(commits)
	return nil
}

// committed gives up the claims of turns that are in the store, and tells those who wait for them.
func (n *Session) committed(commits []*Commit) {
	defer n.discardSnapshotFiles(commits)
	claims, news := make([]*Claim, len(commits)), false
	for i, c := range commits {
		claims[i] = c.Claim
		news = news || c.Outcome.Status.Ended() || len(c.Outcome.Replies) > 0 ||
			slices.ContainsFunc(c.Outcome.Settled, func(s model.Settlement) bool { return s.Fate == model.Incident || s.Fate == model.Failed })
	}
	n.forget(claims)
	if news {
		n.bell.Announce()
	}
}

func (n *Session) commitTurns(ctx context.Context, commits []*Commit) error {
	return n.store.write(ctx, func(t *tx) { n.writeTurns(t, commits) })
}

func (n *Session) writeTurns(t *tx, commits []*Commit) {
	n.chooseSnapshotFiles(t, commits)
	t.commit(n.fence(t, commits))
	if t.shared != nil {
		for _, c := range commits {
			t.shared.settled[c.Claim] = true
		}
	}
}

// fence locks the processes' rows, and gives the commits whose claims still stand.
// writeProcesses then changes each of those rows, which is what a Galera cluster checks.
func (n *Session) fence(t *tx, commits []*Commit) []*Commit {
	byKey, keys := make(map[model.ProcessKey]*Commit, len(commits)), make([]model.ProcessKey, len(commits))
	for i, c := range commits {
		byKey[c.key()], keys[i], c.Landed = c, c.key(), false
	}
	for r := range t.rows("SELECT process_key, turn, watched FROM bose_process"+t.byKey()+" WHERE process_key IN (?) AND owner = ?"+t.forUpdate(), ints(keys), n.key) {
		var key, turn, watched int64
		r.scan(&key, &turn, &watched)
		if c := byKey[model.ProcessKey(key)]; c != nil {
			c.Landed, c.watched = turn == c.Claim.Process.Turn, watched > 0
		}
	}
	standing := make([]*Commit, 0, len(commits))
	for _, c := range commits {
		if c.Landed {
			standing = append(standing, c)
		} else {
			n.giveBack(t, []*Claim{c.Claim})
		}
	}
	return standing
}

// commit acts on outcomes in the order that model.Outcome promises. What most turns
// need is done for all of them in one statement.
func (t *tx) commit(commits []*Commit) {
	t.writeProcesses(commits)
	t.writeLogs(commits)
	t.settleTriggers(commits)
	t.insertCommands(commits)
	t.insertTasks(commits)
	t.queueOwn(commits)
	t.submitForScripts(commits)
	var unlocks []model.Unlock
	for _, c := range commits {
		t.watch(c)
		t.changeCommands(c)
		t.withdraw(c.key(), c.Outcome.Withdrawn)
		unlocks = append(unlocks, c.Outcome.Unlocks...)
	}
	t.unlock(unlocks)
	t.insertReplies(commits)
	t.answerAsks(commits)
	t.endProcesses(commits)
	t.reviewAll(commits)
}

func (t *tx) writeProcesses(commits []*Commit) {
	columns := []string{"version", "status", "turn", "owner", "updated_at", "snapshot_size", "waiting", "result", "ERROR_DUMP", "snapshot_file", "snapshot"}
	const width = 14
	args, now := make([]any, 0, width*len(commits)), timeArg(t.now())
	for _, c := range commits {
		p, o := &c.Claim.Process, c.Outcome
		version := int64(cmp.Or(o.Version, p.Version))
		switch {
		case o.Status.Ended():
			args = append(args, int64(p.Key), p.ID, p.Script, version, string(o.Status), p.Turn+1, int64(0), now, int64(0), nil, orNull(o.Result), nil, nil, nil)
		case o.Snapshot != nil:
			file, snapshot := c.snapshotColumns()
			args = append(args, int64(p.Key), p.ID, p.Script, version, string(o.Status), p.Turn+1, int64(0), now, int64(len(o.Snapshot)), orNull(waits.Encode(o.Waiting)), nil, nil, file, snapshot)
		default:
			t.exec("UPDATE bose_process SET version = ?, status = ?, turn = turn + 1, owner = 0, updated_at = ? WHERE process_key = ?", version, string(o.Status), now, p.Key)
		}
	}
	// Every row exists: this is the form of a many-row UPDATE that both databases have.
	t.insertRows("INSERT INTO bose_process (process_key, process_id, script, version, status, turn, owner, updated_at, snapshot_size, waiting, result, ERROR_DUMP, snapshot_file, snapshot)",
		width, args, t.orUpdate("process_key", columns...))
}

func (t *tx) writeLogs(commits []*Commit) {
	args := make([]any, 0, 4*len(commits))
	for _, c := range commits {
		args = t.logArgs(args, c.key(), c.Claim.Process.Turn+1, 0, c.Outcome.Log)
	}
	t.insertRows(insertLog, 4, args, "")
}

// queueOwn stores the triggers that the engine made for its own process.
func (t *tx) queueOwn(commits []*Commit) {
	var events []eventRow
	for _, c := range commits {
		for _, trigger := range c.Outcome.Queued {
			events = append(events, c.event(trigger))
		}
		for _, subprocess := range c.Outcome.Unused {
			id := t.queueOne(c.event(model.Trigger{Kind: model.KindContinue, Subprocess: subprocess}))
			t.failAlone([]model.EventID{id}, "the subprocess ended before it slept again, so this wake-up was never used")
		}
	}
	t.queue(events...)
}

// submitForScripts starts the processes and sends the messages that scripts asked for.
// The engine has checked each, so one is refused only if the store changed since.
func (t *tx) submitForScripts(commits []*Commit) {
	var placements []*placement
	var senders []model.ProcessKey
	for _, c := range commits {
		for _, submission := range c.Outcome.Submitted {
			placements, senders = append(placements, &placement{Submission: submission}), append(senders, c.key())
		}
	}
	if len(placements) == 0 {
		return
	}
	t.submit(placements)
	for i, p := range placements {
		if p.refusal != nil {
			e := p.event()
			e.script, e.Due = p.Script, time.Time{}
			t.failAlone([]model.EventID{t.queueOne(e)}, p.refusal.Error())
			t.note(senders[i], "%s to %q failed: %v", describe(p.Trigger), p.Process, p.refusal)
		}
	}
}

// withdraw removes what waits that are over have left in the store.
func (t *tx) withdraw(key model.ProcessKey, withdrawn []model.Withdraw) {
	if len(withdrawn) == 0 {
		return
	}
	having := func(has model.Belongings) list {
		var waits []model.WaitID
		for _, w := range withdrawn {
			if w.Has&has != 0 {
				waits = append(waits, w.Wait)
			}
		}
		return ints(waits)
	}
	// These come first: they wait for a result that is being queued, which is then seen below.
	t.closeCommands(" AND wait_id IN (?)", key, having(model.HasCommand))
	t.withdrawTasks(" AND wait_id IN (?)", key, having(model.HasTask))
	t.exec("DELETE FROM bose_watch WHERE process_key = ? AND wait_id IN (?)", key, having(model.HasWatch))
	// An answer to a task stays, for the engine to fail where people can see it.
	events := t.events(t.ofProcess()+" AND wait_id IN (?)", key, having(model.HasTrigger|model.HasCommand|model.HasWatch))
	t.dropEvents(slices.DeleteFunc(events, func(e eventRow) bool { return !e.Kind.Own() }))
}
