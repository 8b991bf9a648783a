// Package scriptsql runs the statements of a flow_transaction inside an open
// transaction of the store.
//
// It keeps them off BOSE's own tables and off tables that cannot roll back, gives
// them the database's own rules, and bounds their time and their rows. It reports
// how one try ended. The store decides whether to try again, and commits.
package scriptsql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/sqlconn"
)

// A Database is what is particular to one kind of database.
type Database interface {
	// lend makes a connection of the store's ready for a script.
	lend(ctx context.Context, conn *sql.Conn, limits Limits) (session, error)
}

// A session is a connection while a script has it.
type session interface {
	syntax() syntax
	// check refuses a statement that would write where a script may not.
	check(ctx context.Context, statement code) error
	// checkDeferred finds what would keep the statements so far from being committed, where the database can tell.
	checkDeferred(ctx context.Context) error
	// explain gives the cause of a statement's error, where the database's words do not.
	explain(err error) error
	// locked says whether err means that another transaction was in the way.
	locked(err error) bool
	// kill ends a statement whose context has ended. It fails if the database does not answer.
	kill(ctx context.Context) error
	// giveBack undoes what lend did.
	giveBack(ctx context.Context) error
}

// Limits bound one try.
type Limits struct {
	Time     time.Duration
	LockWait time.Duration // for one lock; 0 is as short as the database allows
	Rows     int           // bytes of all results together
	Value    int           // bytes of one value
}

// An Ending says how a try ended.
type Ending int

// The endings.
const (
	Applied  Ending = iota
	Failed          // a statement failed, and all of them were undone
	Locked          // another transaction was in the way
	TimedOut        // the time ran out, and the database still answers
	Stopped         // the statement was ended from outside, for too many rows or for reaching another shard
	Broken          // the transaction or its connection is gone, and nobody knows yet whose fault that is
	Silent          // the time ran out, and the database does not answer
)

// A Try is one run of the statements.
type Try struct {
	Ending    Ending
	Results   []model.StatementResult
	Statement int   // the number of the last one that was begun, from 1; 0 if they failed together
	Err       error // why it did not apply
	Took      time.Duration
}

var (
	errTimedOut    = errors.New("the time ran out")
	errTooManyRows = errors.New("its rows take more than half of [limits] snapshot: select fewer")
)

// Run tries each call's statements once, in the transaction that conn has open. It gives a Try
// for each call that it began: it stops after one that the transaction cannot go on from, and
// once the calls have together reached the limit on time or on rows, which each has in full.
func Run(ctx context.Context, db Database, conn *sql.Conn, calls [][]model.Statement, limits Limits) (tries []Try) {
	s, err := db.lend(ctx, conn, limits)
	if err != nil {
		return []Try{{Ending: Broken, Statement: 1, Err: err}}
	}
	left := limits
	for _, statements := range calls {
		r := &run{session: s, conn: conn, room: limits.Rows}
		try := r.try(ctx, limits.Time, statements)
		tries = append(tries, try)
		left.Time -= try.Took
		left.Rows -= limits.Rows - r.room
		if !try.Settled() || left.Time <= 0 || left.Rows <= 0 {
			break
		}
	}
	tries[len(tries)-1].breakOn(s.giveBack(ctx))
	return tries
}

// Settled says whether the transaction can go on, and record what came of the try.
func (t *Try) Settled() bool { return t.Ending == Applied || t.Ending == Failed }

// breakOn records the failure of one of our own statements around the script's.
func (t *Try) breakOn(err error) {
	if err != nil && t.Settled() {
		t.Ending, t.Err = Broken, cmp.Or(t.Err, err)
	}
}

func (r *run) try(ctx context.Context, limit time.Duration, statements []model.Statement) Try {
	if _, err := r.conn.ExecContext(ctx, "SAVEPOINT bose_script"); err != nil {
		return Try{Ending: Broken, Statement: 1, Err: err}
	}
	try := r.within(ctx, limit, statements)
	if try.Err != nil && try.Ending == Applied {
		try.Ending = Failed
		if r.locked(try.Err) {
			try.Ending = Locked
		}
		if errors.Is(try.Err, errOtherShard) { // vtgate has undone the whole transaction
			try.Ending = Stopped
		}
	}
	end := func(statement string) {
		_, err := r.conn.ExecContext(ctx, statement)
		try.breakOn(err)
	}
	if try.Ending == Failed {
		end("ROLLBACK TO SAVEPOINT bose_script")
	}
	if try.Settled() {
		end("RELEASE SAVEPOINT bose_script")
	}
	return try
}

// A run is the state of one try.
type run struct {
	session
	conn *sql.Conn
	room int // bytes left for rows
	stop context.CancelCauseFunc
}

// within runs the statements until one fails or the time is over. It sets the
// ending only if the statements had to be stopped.
func (r *run) within(outer context.Context, limit time.Duration, statements []model.Statement) (try Try) {
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	r.stop = stop
	killed := make(chan error, 1)
	spare := context.AfterFunc(ctx, func() { killed <- r.kill(context.WithoutCancel(outer)) })
	endCountdown := countdown(limit, func() { stop(errTimedOut) })
	for try.Err == nil && try.Statement < len(statements) {
		var result model.StatementResult
		result, try.Err = r.statement(ctx, statements[try.Statement])
		try.Results, try.Statement = append(try.Results, result), try.Statement+1
	}
	if try.Err == nil {
		try.Err = r.checkDeferred(ctx)
		if try.Err != nil {
			try.Statement = 0
		}
	}
	try.Took = endCountdown()
	if spare() {
		return try
	}
	unanswered := <-killed
	try.Err = context.Cause(ctx)
	switch {
	case errors.Is(try.Err, errTooManyRows):
		try.Ending = Stopped
	case errors.Is(try.Err, errTimedOut) && unanswered == nil:
		try.Ending = TimedOut
	default:
		try.Ending = Silent
	}
	return try
}

// countdown calls expire once the program has run for limit, unless end is called
// first. It counts ticks, so that a spell in which the program was frozen counts as one.
func countdown(limit time.Duration, expire func()) (end func() time.Duration) {
	const tick = 20 * time.Millisecond
	done, took := make(chan struct{}), make(chan time.Duration)
	go func() {
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		var spent time.Duration
		for last := time.Now(); ; last = time.Now() {
			select {
			case <-ticker.C:
				spent += min(time.Since(last), 5*tick)
				if spent >= limit {
					expire()
				}
			case <-done:
				took <- spent + min(time.Since(last), 5*tick)
				return
			}
		}
	}()
	return func() time.Duration {
		close(done)
		return <-took
	}
}

var verbs = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "WITH", "VALUES"}

// checkForm lets through one statement that reads or changes rows. Anything
// else could commit the turn halfway, or change the connection for later turns.
func checkForm(text string, statement code) error {
	first := 0
	for statement.is(first, "(") {
		first++
	}
	if !statement.is(first, verbs...) {
		return fmt.Errorf("it starts with %.20q, and only %s may run in a turn's commit", strings.TrimSpace(text), strings.Join(verbs, ", "))
	}
	end := slices.IndexFunc(statement, token.endsStatement)
	if end >= 0 && slices.ContainsFunc(statement[end:], func(t token) bool { return !t.endsStatement() }) {
		return errors.New("it holds more than one statement: give each its own item")
	}
	return nil
}

func (r *run) statement(ctx context.Context, statement model.Statement) (model.StatementResult, error) {
	tokens := r.syntax().read(statement.SQL)
	if err := checkForm(statement.SQL, tokens); err != nil {
		return model.StatementResult{}, err
	}
	if err := r.check(ctx, tokens); err != nil {
		return model.StatementResult{}, err
	}
	rows := collector{run: r}
	changes, err := sqlconn.RunOn(ctx, r.conn, statement.SQL, parameters(statement.Args), rows.add)
	if err != nil {
		return model.StatementResult{}, r.explain(err)
	}
	if len(tokens.writes()) > 0 { // for a SELECT, sqlconn counts the rows that it gave
		rows.result.Changes = changes
	}
	return rows.result, nil
}
