package turns

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
	"github.com/bose-workflow/bose/internal/waits"
)

// Turns that end in a flow_transaction share a commit if their statements are quick.
// Otherwise each is committed by itself. The statements run first, so that none of
// BOSE's rows is locked while they wait.
//
// Whose fault a failure is follows from who fails. If the store's own writes go on
// working where the statements do not, the script gets the error. If they fail too,
// that is an outage, and the statements run again after it.

const (
	// quickTime is how long statements may take in a commit that turns share.
	quickTime = 250 * time.Millisecond
	// maxBreaks is how often statements may break their transaction, while the store works, before they have failed.
	maxBreaks = 3
	// longestLockPause is the longest pause between two tries for a locked row.
	longestLockPause = 2 * time.Second
	// noticeAfter is how long statements take before their process says that it waits for them.
	noticeAfter = time.Second
)

// HasStatements says whether the turn ends in a flow_transaction.
func (c *Commit) HasStatements() bool {
	return c.Outcome.Ask != nil && len(c.Outcome.Ask.Statements) > 0
}

// CommitQuick commits the first few of turns that have statements, in one transaction, and
// counts them. It commits none if any statement is slow, meets a lock or breaks the
// transaction. Then each turn is for Commit, which finds out whose fault that was.
func (n *Session) CommitQuick(ctx context.Context, commits []*Commit) (count int, err error) {
	if n.store.Sharded() {
		n = n.On(commits[0].Claim.shard)
		if other := slices.IndexFunc(commits, func(c *Commit) bool { return c.Claim.shard != n.store }); other > 0 {
			commits = commits[:other]
		}
	}
	s, scripts := n.store, n.scriptsHere()
	if err := n.folder.write(ctx, n.store, commits); err != nil {
		return 0, err
	}
	var held time.Duration
	if s.Dialect.OneWriter {
		lane, err := scripts.lanes.enter(ctx)
		if err != nil {
			return 0, err
		}
		defer func() { lane.leave(held) }()
	}
	var before *store.Tx
	err = s.WriteAs(ctx, store.Sharing{Script: true}, func(t *store.Tx) {
		if failedByMoreThanAConflict(before) {
			t.Fail(store.ErrPutOff)
			return
		}
		before = t
		tries := n.runAndWrite(ctx, t, commits, scriptLimits(s, min(quickTime, scripts.limit), time.Second))
		count = len(tries)
		for _, try := range tries {
			held += try.Took
		}
	})
	switch {
	case errors.Is(err, store.ErrPutOff) || errors.Is(err, store.ErrRejected) || errors.Is(err, store.ErrMoved):
		count = 0
	case err != nil:
		return 0, err
	}
	for _, c := range commits[count:] {
		c.Landed = false
	}
	discardSnapshotFiles(n.store, commits[count:])
	n.committed(commits[:count])
	return count, nil
}

// runAndWrite runs the statements of as many turns as the limits allow, and writes those turns.
// It puts the transaction off if a try is not settled, or if a claim was lost.
func (n *Session) runAndWrite(ctx context.Context, t *store.Tx, commits []*Commit, limits scriptsql.Limits) []scriptsql.Try {
	// A row that a script inserts may be for a process that its turn starts, so it is admitted later.
	t.SkipNew()
	if t.Err != nil {
		return []scriptsql.Try{{Ending: scriptsql.Broken, Err: t.Err}}
	}
	calls := make([][]model.Statement, len(commits))
	for i, c := range commits {
		calls[i] = c.Outcome.Ask.Statements
	}
	tries := scriptsql.Run(ctx, n.store.Scripts(), t.Conn, calls, limits)
	for i, try := range tries {
		if !try.Settled() {
			t.Fail(store.ErrPutOff)
			return tries
		}
		commits[i].answer = model.Answer{Results: try.Results}
		if try.Ending == scriptsql.Failed {
			commits[i].answer = model.Answer{Error: describeFailure(try.Statement, try.Err)}
		}
	}
	commits = commits[:len(tries)]
	n.writeTurns(t, commits)
	if slices.ContainsFunc(commits, func(c *Commit) bool { return !c.Landed }) {
		t.Fail(store.ErrPutOff)
	}
	return tries
}

func scriptLimits(s *store.Store, limit, lockWait time.Duration) scriptsql.Limits {
	return scriptsql.Limits{Time: limit, LockWait: lockWait, Rows: s.MaxSnapshot() / 2, Value: s.Config.Limits.String}
}

// describeFailure words the error of a statement, or of the commit if the number is 0.
func describeFailure(statement int, err error) string {
	if statement == 0 {
		return fmt.Sprintf("the statements could not be committed: %v", err)
	}
	return fmt.Sprintf("statement %d failed: %v", statement, err)
}

// failedByMoreThanAConflict says whether t, if there is one, failed for another reason than a transaction that was in its way.
func failedByMoreThanAConflict(t *store.Tx) bool {
	if t == nil || t.Err == nil || errors.Is(t.Err, store.ErrStartOver) {
		return false
	}
	kind := t.Store.Classify(t.Err)
	return kind != dialect.Contended && kind != dialect.Raced
}

// A transaction is the commit of one flow_transaction, over all its tries.
type transaction struct {
	session *Session
	store   *store.Store
	scripts scripts
	commit  *Commit

	last    scriptsql.Try
	failure string        // why the statements have failed for good, once that is known
	spent   time.Duration // of their time limit
	locked  int           // tries that met a lock
	breaks  int           // tries that broke while the store worked
}

// commitTransaction commits a turn with its statements, or with the reason why they failed.
func (n *Session) commitTransaction(ctx context.Context, c *Commit) error {
	x := &transaction{session: n, store: n.store, scripts: n.scriptsHere(), commit: c}
	if !n.store.Dialect.OneWriter { // on SQLite, the statements keep the notice from being written
		defer time.AfterFunc(noticeAfter, func() { x.notice(ctx) }).Stop()
	}
	for x.failure == "" {
		began := time.Now()
		err := x.try(ctx)
		switch {
		case err == nil:
			return nil
		case errors.Is(err, store.ErrRejected) && ctx.Err() == nil: // as by a foreign key that is checked at the commit
			x.failure = describeFailure(0, err)
		case !errors.Is(err, store.ErrPutOff):
			return err
		case x.failure == "":
			if err := x.judge(ctx, began); err != nil {
				return err
			}
		}
	}
	c.answer = model.Answer{Error: x.failure}
	return n.store.Write(ctx, func(t *store.Tx) { n.writeTurns(t, []*Commit{c}) })
}

// try runs the statements and commits the turn, unless it is put off.
func (x *transaction) try(ctx context.Context) error {
	s := x.store
	lane, err := x.scripts.lanes.enter(ctx)
	if err != nil {
		return err
	}
	var held time.Duration
	defer func() { lane.leave(held) }()
	limits := scriptLimits(s, x.scripts.limit-x.spent, 0)
	if lane.patient {
		limits.LockWait = min(dialect.LockWait, max(limits.Time, time.Second))
	}
	var before *store.Tx
	return s.WriteAs(ctx, store.Sharing{Script: true, Alone: true}, func(t *store.Tx) {
		if failedByMoreThanAConflict(before) {
			if x.last.Ending == scriptsql.Applied {
				x.last.Statement, x.last.Err = 0, before.Err
			}
			x.last.Ending = scriptsql.Broken
			t.Fail(store.ErrPutOff)
			return
		}
		before = t
		x.last = x.session.runAndWrite(ctx, t, []*Commit{x.commit}, limits)[0]
		if s.Dialect.OneWriter {
			held += x.last.Took
		}
		if x.last.Settled() && errors.Is(t.Err, store.ErrPutOff) {
			x.failure = "the claim was lost" // nobody reads it: the next commit is refused too
		}
	})
}

func (x *transaction) describe(err error) string { return describeFailure(x.last.Statement, err) }

// judge decides what follows a try that was put off: it sets failure, or else waits until the next may begin.
func (x *transaction) judge(ctx context.Context, began time.Time) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	x.spent += x.last.Took
	switch x.last.Ending {
	case scriptsql.Stopped:
		x.failure = x.describe(x.last.Err)
		return nil
	case scriptsql.Locked:
		x.locked++
		longest := min(longestLockPause, time.Millisecond<<min(x.locked, 20))
		pause := max(0, min(longest/2+rand.N(longest/2), x.scripts.limit-x.spent))
		x.spent += pause
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	case scriptsql.Broken, scriptsql.Silent:
		if err := x.session.Lease.Renew(ctx, x.store); err != nil { // it waits for as long as the store takes no write
			return err
		}
		x.breaks++
		if x.last.Ending == scriptsql.Silent || x.store.Outage.Since(began) {
			x.breaks, x.spent = 0, 0
		}
		if x.breaks >= maxBreaks || x.spent >= x.scripts.limit {
			x.failure = x.describe(x.last.Err)
		}
		return nil
	default:
	}
	if x.spent >= x.scripts.limit {
		x.failure = x.describe(x.outOfTime())
	}
	return nil
}

func (x *transaction) outOfTime() error {
	limit := x.scripts.limit
	switch {
	case x.locked > 0:
		return fmt.Errorf("it waited %v for a row or a table that another transaction has locked: end that one, or raise [limits] transaction", limit)
	case !x.store.Dialect.OneWriter:
		return fmt.Errorf("it ran, or waited for a lock, for more than %v: do less in one call, or raise [limits] transaction", limit)
	}
	return fmt.Errorf("it ran for more than %v, in which nobody else could write: do less in one call, or raise [limits] transaction", limit)
}

// notice makes the process say why its turn is not committed yet. The commit replaces it.
func (x *transaction) notice(ctx context.Context) {
	p := &x.commit.Claim.Process
	waiting := waits.Encode(p.Script, model.Waiting{Waits: []model.Wait{{Kind: model.WaitStatements}}})
	_ = x.store.Write(ctx, func(t *store.Tx) { // the turn does not depend on it
		t.Exec("UPDATE bose_process SET waiting = ? WHERE process_key = ? AND owner = ? AND turn = ?", waiting, p.Key, x.session.Lease.key, p.Turn)
	})
}
