package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
)

// A turn that ends in a flow_transaction is committed by itself. The script's
// statements run first, so that none of BOSE's rows is locked while they wait.
//
// Whose fault a failure is follows from who fails. If the store's own writes go on
// working where the statements do not, the script gets the error. If they fail too,
// that is an outage, and the statements run again after it.

const (
	// maxBreaks is how often statements may break their transaction, while the store works, before they have failed.
	maxBreaks = 3
	// longestLockPause is the longest pause between two tries for a locked row.
	longestLockPause = 2 * time.Second
	// noticeAfter is how long statements take before their process says that it waits for them.
	noticeAfter = time.Second
)

// errPutOff ends a write without another try, and leaves that to its caller.
var errPutOff = errors.New("the transaction was put off")

// HasStatements says whether the turn ends in a flow_transaction.
func (c *Commit) HasStatements() bool {
	return c.Outcome.Ask != nil && len(c.Outcome.Ask.Statements) > 0
}

// A transaction is the commit of one flow_transaction, over all its tries.
type transaction struct {
	session *Session
	store   *Store
	commit  *Commit

	last    scriptsql.Try
	failure string        // why the statements have failed for good, once that is known
	spent   time.Duration // of their time limit
	locked  int           // tries that met a lock
	breaks  int           // tries that broke while the store worked
}

// commitTransaction commits a turn with its statements, or with the reason why they failed.
func (n *Session) commitTransaction(ctx context.Context, c *Commit) error {
	x := &transaction{session: n, store: n.store, commit: c}
	if n.store.dialect.remote { // on SQLite, the statements keep the notice from being written
		defer time.AfterFunc(noticeAfter, func() { x.notice(ctx) }).Stop()
	}
	for x.failure == "" {
		began := time.Now()
		err := x.try(ctx)
		switch {
		case err == nil:
			return nil
		case errors.Is(err, ErrRejected) && ctx.Err() == nil: // as by a foreign key that is checked at the commit
			x.failure = fmt.Sprintf("the statements could not be committed: %v", err)
		case !errors.Is(err, errPutOff):
			return err
		case x.failure == "":
			if err := x.judge(ctx, began); err != nil {
				return err
			}
		}
	}
	c.answer = model.Answer{Error: x.failure}
	return n.commitTurns(ctx, []*Commit{c})
}

// try runs the statements and commits the turn, unless it is put off.
func (x *transaction) try(ctx context.Context) error {
	s := x.store
	lane, err := s.scripts.lanes.enter(ctx)
	if err != nil {
		return err
	}
	defer lane.leave(0)
	var before *tx
	return s.writeAs(ctx, sharing{script: true}, func(t *tx) {
		if before != nil && before.err != nil && !s.isConflict(before.err) { // the rest of the commit failed
			if x.last.Ending == scriptsql.Applied {
				x.last.Statement, x.last.Err = 0, before.err
			}
			x.last.Ending = scriptsql.Broken
			t.fail(errPutOff)
			return
		}
		before = t
		// A row that the script inserts may be for a process that this turn starts, so it is admitted later.
		t.anyNew()
		*t.hasNew = false
		if t.err != nil {
			before = nil
			return
		}
		x.last = scriptsql.Run(ctx, s.scripts.database, t.conn, x.commit.Outcome.Ask.Statements, x.limits(lane.patient))
		if !s.dialect.remote {
			lane.leave(x.last.Took)
		}
		switch x.last.Ending {
		case scriptsql.Applied:
			x.commit.answer = model.Answer{Results: x.last.Results}
		case scriptsql.Failed:
			x.commit.answer = model.Answer{Error: x.describe(x.last.Err)}
		default:
			t.fail(errPutOff)
			return
		}
		x.session.writeTurns(t, []*Commit{x.commit})
		if t.err == nil && !x.commit.Landed {
			x.failure = "the claim was lost" // nobody reads it: the next commit is refused too
			t.fail(errPutOff)
		}
	})
}

func (s *Store) isConflict(err error) bool {
	kind := classify(s.dialect, err)
	return kind == contended || kind == raced || errors.Is(err, errStartOver)
}

func (x *transaction) limits(patient bool) scriptsql.Limits {
	s := x.store
	limits := scriptsql.Limits{Time: s.scripts.limit - x.spent, Rows: s.MaxSnapshot() / 2, Value: s.cfg.Limits.String}
	if patient {
		limits.LockWait = min(lockWait, max(limits.Time, time.Second))
	}
	return limits
}

func (x *transaction) describe(err error) string {
	if x.last.Statement == 0 {
		return fmt.Sprintf("the statements could not be committed: %v", err)
	}
	return fmt.Sprintf("statement %d failed: %v", x.last.Statement, err)
}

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
		pause := max(0, min(longest/2+rand.N(longest/2), x.store.scripts.limit-x.spent))
		x.spent += pause
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	case scriptsql.Broken, scriptsql.Silent:
		if err := x.session.Renew(ctx); err != nil { // it waits for as long as the store takes no write
			return err
		}
		x.breaks++
		if x.last.Ending == scriptsql.Silent || x.store.outage.after(began) {
			x.breaks, x.spent = 0, 0
		}
		if x.breaks >= maxBreaks || x.spent >= x.store.scripts.limit {
			x.failure = x.describe(x.last.Err)
		}
		return nil
	default:
	}
	if x.spent >= x.store.scripts.limit {
		x.failure = x.describe(x.outOfTime())
	}
	return nil
}

func (x *transaction) outOfTime() error {
	limit := x.store.scripts.limit
	switch {
	case x.locked > 0:
		return fmt.Errorf("it waited %v for a row or a table that another transaction has locked: end that one, or raise [limits] transaction", limit)
	case x.store.dialect.remote:
		return fmt.Errorf("it ran, or waited for a lock, for more than %v: do less in one call, or raise [limits] transaction", limit)
	}
	return fmt.Errorf("it ran for more than %v, in which nobody else could write: do less in one call, or raise [limits] transaction", limit)
}

// notice makes the process say why its turn is not committed yet. The commit replaces it.
func (x *transaction) notice(ctx context.Context) {
	p := &x.commit.Claim.Process
	_ = x.store.write(ctx, func(t *tx) { // the turn does not depend on it
		t.exec("UPDATE bose_process SET waiting = ? WHERE process_key = ? AND owner = ? AND turn = ?", model.WaitingForStatements, p.Key, x.session.key, p.Turn)
	})
}
