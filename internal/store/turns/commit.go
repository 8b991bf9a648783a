package turns

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/children"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/store/endings"
	"github.com/bose-workflow/bose/internal/store/facts"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/pauses"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/results"
	"github.com/bose-workflow/bose/internal/store/snapfile"
	"github.com/bose-workflow/bose/internal/store/tasks"
	"github.com/bose-workflow/bose/internal/waits"
)

// A Commit is a turn that has run, on its way into the store.
type Commit struct {
	Claim   *Claim
	Outcome *model.Outcome
	// Asked is what an operator asked for, if the commit is made from a copy. The audit log records it.
	Asked *Asked
	// Landed is set by Session.Commit. It is false when the claim had been lost,
	// and then nothing of the outcome has happened.
	Landed bool
	// At is when it was written, by the clock of due times, and HostAt is that moment on this host's clock. It may have landed much later.
	At, HostAt time.Time
	// Launch says that the caller has room to launch the outcome's commands, which must be [outbox.Launchable].
	// It must then launch the Launches that the commit has taken for it.
	Launch   bool
	Launches []outbox.Launch
	// Tell is where the caller sends Landed, if somebody waits for that.
	Tell chan<- bool

	fenceRow
	answer model.Answer // what came of the statements of Outcome.Ask

	file      snapfile.Name // the snapshot, written ahead of the commit
	inFile    bool          // the row names that file
	nextOwner int64         // the dispatcher that the process is promised to, or 0
}

func (c *Commit) key() model.ProcessKey { return c.Claim.Process.Key }

// Commit makes turns durable, all in one transaction, and gives up their claims.
// After an error that wraps ErrRejected, nothing has happened and the claims stand.
// A turn that has statements must come alone. On Vitess, all this holds for the turns of each shard.
func (n *Session) Commit(ctx context.Context, commits []*Commit) error {
	return byShard(ctx, n.store, commits, claimOf, func(shard *store.Store, some []*Commit) error {
		_, err := n.On(shard).commitHere(ctx, some, nil)
		return err
	})
}

// CommitAndFollow is Commit, in which follow may run the turns of followers. The caller must report those too.
func (n *Session) CommitAndFollow(ctx context.Context, commits []*Commit, follow Follow) (followers []*Commit, err error) {
	if n.store.Dialect.OneWriter && n.folder == "" {
		return n.commitHere(ctx, commits, follow)
	}
	return nil, n.Commit(ctx, commits)
}

func (n *Session) commitHere(ctx context.Context, commits []*Commit, follow Follow) (followers []*Commit, err error) {
	if err := n.folder.write(ctx, n.store, commits); err != nil {
		return nil, err
	}
	if len(commits) == 1 && commits[0].HasStatements() {
		err = n.commitTransaction(ctx, commits[0])
	} else {
		followers, err = n.commitTurns(ctx, commits, follow)
	}
	if err != nil {
		return nil, err
	}
	n.committed(slices.Concat(commits, followers))
	return followers, nil
}

// committed gives up the claims of turns that are in the store, and tells those who wait for them.
func (n *Session) committed(commits []*Commit) {
	defer discardSnapshotFiles(n.store, commits)
	claims, news, jobs := make([]*Claim, len(commits)), false, false
	for i, c := range commits {
		claims[i] = c.Claim
		jobs = jobs || slices.ContainsFunc(c.Outcome.Commands, func(c model.Command) bool { return c.Kind == model.Job })
		news = news || c.Outcome.Status.Ended() || len(c.Outcome.Replies) > 0 ||
			slices.ContainsFunc(c.Outcome.Settled, func(s model.Settlement) bool { return s.Fate == model.Incident || s.Fate == model.Failed })
	}
	n.forget(claims)
	if news {
		n.bell.Announce()
	}
	if jobs {
		n.bell.AnnounceJobs()
	}
}

func (n *Session) commitTurns(ctx context.Context, commits []*Commit, follow Follow) (followers []*Commit, err error) {
	err = n.store.Write(ctx, func(t *store.Tx) {
		n.writeTurns(t, commits)
		followers = nil
		if follow == nil || t.Err != nil {
			return
		}
		followers, follow = n.writeFollowers(t, follow), nil
		if t.Err != nil { // the next try has no followers, so that the caller gets only errors of its own
			t.Err = store.ErrStartOver
		}
	})
	return followers, err
}

func (n *Session) writeTurns(t *store.Tx, commits []*Commit) {
	n.folder.choose(t, commits)
	standing := n.fence(t, commits)
	outbox.Finish(t, earlyLaunches(standing))
	promise(t, standing)
	writeOutcomes(t, standing)
	now := t.Clock().Real()
	for _, c := range standing {
		if !c.gapUntil.Before(now) {
			continue
		}
		t.Claimable(c.key())
		if n.endIn(t, c.Claim) {
			t.Ready(c.key())
		}
	}
}

// writeOutcomes acts on outcomes in the order that model.Outcome promises. What most turns
// need is done for all of them in one statement.
func writeOutcomes(t *store.Tx, commits []*Commit) {
	turns := make([]store.Turn, len(commits))
	for i, c := range commits {
		turns[i] = store.Turn{Process: &c.Claim.Process, Outcome: c.Outcome, Launching: c.Launch && !c.paused}
	}
	writeProcesses(t, commits)
	writeParts(t, commits)
	history.Write(t, turns)
	facts.SetTags(t, turns)
	queue.Settle(t, turns)
	for i, launches := range outbox.Insert(t, turns) {
		commits[i].Launches = launches
	}
	tasks.Insert(t, turns)
	queue.InsertOwn(t, turns)
	intake.SubmitForScripts(t, turns)
	children.Link(t, turns)
	endings.Watch(t, turns)
	var unlocks []locks.Unlocker
	for _, turn := range turns {
		outbox.Change(t, turn)
		for _, unlock := range turn.Outcome.Unlocks {
			unlocks = append(unlocks, locks.Unlocker{Unlock: unlock, ProcessID: turn.Process.ID})
		}
	}
	withdraw(t, turns)
	locks.Release(t, unlocks)
	results.InsertReplies(t, turns)
	answerAsks(t, commits)
	reviewPauses(t, commits)
	endProcesses(t, commits)
	reviewAll(t, commits)
}

var afterTurn = dialect.Update{
	Table: "bose_process", Key: []string{"process_key"}, Required: []string{"process_id", "script"},
	Set: []string{"version", "status", "turn", "owner", "updated_at", "snapshot_size", "waiting", "waits_at", "result", "ERROR_DUMP", "snapshot_file", "snapshot"},
}

func writeProcesses(t *store.Tx, commits []*Commit) {
	const width = 15
	args, now := make([]any, 0, width*len(commits)), t.Time(t.Now())
	for _, c := range commits {
		p, o := &c.Claim.Process, c.Outcome
		c.At, c.HostAt = t.Now(), time.Now()
		version := int64(cmp.Or(o.Version, p.Version))
		switch {
		case o.Status.Ended():
			args = append(args, int64(p.Key), p.ID, p.Script, version, string(o.Status), p.Turn+1, int64(0), now, int64(0), nil, nil, store.OrNull(o.Result), nil, nil, nil)
		case o.Snapshot != nil:
			file, snapshot := c.snapshotColumns()
			waiting, waitsAt := c.waitColumns()
			args = append(args, int64(p.Key), p.ID, p.Script, version, string(o.Status), p.Turn+1, c.nextOwner, now, int64(o.SnapshotSize()), waiting, waitsAt, nil, nil, file, snapshot)
		default:
			t.Exec("UPDATE bose_process SET version = ?, status = ?, turn = turn + 1, owner = 0, updated_at = ? WHERE process_key = ?", version, string(o.Status), now, p.Key)
		}
	}
	t.UpdateRows(afterTurn, args)
}

// waitColumns gives the values of waiting and of waits_at, in which each line has its version.
func (c *Commit) waitColumns() (waiting, waitsAt any) {
	p, o := &c.Claim.Process, c.Outcome
	lines := make([]string, len(o.Waiting.Lines))
	for i, line := range o.Waiting.Lines {
		line.Version = cmp.Or(line.Version, o.Version, p.Version)
		lines[i] = waits.EncodeLine(p.Script, line)
	}
	return store.OrNull(waits.Encode(p.Script, o.Waiting)), store.JoinNames(lines)
}

// withdraw removes what waits that are over have left in the store.
func withdraw(t *store.Tx, turns []store.Turn) {
	having := func(has model.WaitRows) queue.Waits {
		waits := queue.Waits{}
		for _, turn := range turns {
			for _, w := range turn.Outcome.Withdrawn {
				if w.Has&has != 0 {
					waits.Add(turn.Process.Key, w.Wait)
				}
			}
		}
		return waits
	}
	// These come first: they wait for a result that is being queued, which is then seen below.
	for keys, waits := range having(model.HasCommand).Lists() {
		outbox.Close(t, " AND wait_id IN (?)", keys, waits)
	}
	for keys, waits := range having(model.HasTask).Lists() {
		tasks.Withdraw(t, " AND wait_id IN (?)", keys, waits)
	}
	for keys, waits := range having(model.HasWatch).Lists() {
		endings.Unwatch(t, " AND wait_id IN (?)", keys, waits)
	}
	// An answer to a task stays, for the engine to fail where people can see it.
	queue.DropOwn(t, having(model.HasTrigger|model.HasCommand|model.HasWatch))
}

// reviewPauses pauses the processes whose outcomes ask for it. It resumes those that have ended, or
// have applied a cancel, since the handlers of a cancel may wait and call like any other code.
func reviewPauses(t *store.Tx, commits []*Commit) {
	for _, c := range commits {
		switch ended := c.Outcome.Status.Ended(); {
		case c.paused && ended:
			pauses.End(t, c.key())
		case c.paused && c.appliedCancel():
			pauses.End(t, c.key())
			history.Note(t, c.key(), "the pause has ended, so that the cancel's handlers can run")
		case c.Outcome.Pause && !ended:
			pauses.Begin(t, c.key())
		}
	}
}

func (c *Commit) appliedCancel() bool {
	return slices.ContainsFunc(c.Claim.Triggers, func(tr model.Trigger) bool {
		return tr.Kind == model.KindCancel && slices.Contains(c.Outcome.Settled, model.Settlement{Trigger: tr.ID, Fate: model.Applied})
	})
}

// endProcesses clears up after the processes that have ended in these turns.
func endProcesses(t *store.Tx, commits []*Commit) {
	var done []model.ProcessKey
	for _, c := range commits {
		switch c.Outcome.Status {
		case model.Done:
			done = append(done, c.key())
		case model.Cancelled:
			endings.CloseCancelled(t, c.key())
		default:
			continue
		}
		if c.watched {
			endings.TellWatchers(t, c.Claim.Process.ID, c.Outcome.Status, c.Outcome.Result)
		}
	}
	endings.CloseRest(t, done, model.Done)
}

// reviewAll keeps the status and the held triggers of each process in step with its incidents.
func reviewAll(t *store.Tx, commits []*Commit) {
	var started []model.ProcessKey
	for _, c := range commits {
		p, o := &c.Claim.Process, c.Outcome
		if o.Status.Ended() {
			continue
		}
		assumed, held := slices.Clone(c.Claim.incidentsRead), false
		for _, incident := range c.Claim.Incidents {
			assumed = append(assumed, incident.ID)
		}
		for _, s := range o.Settled {
			if s.Fate == model.Incident {
				assumed = append(assumed, s.Trigger)
			}
			held = held || s.Fate == model.Held
		}
		if len(assumed) > 0 || c.Claim.ManyIncidents {
			queue.ReviewIncidents(t, p.Key, assumed, o.Status)
		}
		if len(p.Snapshot) == 0 && o.Snapshot != nil && (p.Turn > 0 || held) {
			started = append(started, p.Key)
		}
	}
	queue.ReleaseHeld(t, started...)
}

// answerAsks does the work that turns stopped for, and queues the triggers that resume them.
func answerAsks(t *store.Tx, commits []*Commit) {
	var resumes []queue.Row
	for _, c := range commits {
		ask := c.Outcome.Ask
		if ask == nil {
			continue
		}
		resume := queue.For(&c.Claim.Process, ask.Resume)
		if resume.Grant == 0 {
			resume.Lock = ""
		}
		var answer model.Answer
		taker := locks.Taker{Process: resume.Process, ProcessID: resume.ProcessID, Subprocess: resume.Subprocess}
		switch {
		case ask.Lock == "":
			answer = c.answer
		case t.Store.Sharded(): // the resume says no, unless the lock's home says yes before the next turn
			resume.Data = t.Json(answer)
			taker.Trigger = queue.InsertOne(t, resume)
			locks.AskIfFree(t, ask.Lock, taker)
			continue
		default:
			answer.Grant = locks.TakeIfFree(t, ask.Lock, taker)
		}
		if answer.Error != "" {
			again, err := json.Marshal(ask.Statements)
			if err == nil && t.Store.CheckSize("statements", len(again)) == nil {
				answer.Again = ask.Statements
			}
		}
		resume.Data = t.Json(answer)
		resumes = append(resumes, resume)
	}
	queue.Insert(t, resumes...)
}
