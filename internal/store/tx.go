package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/dialect"
)

// A Tx is a query inside a transaction that writes.
type Tx struct {
	*Query
	// Locks are the locks whose rows this transaction has written. True marks one
	// that must be handed to its waiters before the commit.
	Locks map[string]bool
	// BeforeCommit, if set, runs after the work. Package locks hands its locks over there.
	BeforeCommit func(*Tx)
	// AfterCommit, if set, runs once the commit has landed. Package relay delivers its letters there.
	AfterCommit func(context.Context)
	// Senders are those whose letters this transaction has left on its shard.
	Senders map[string]bool
	// Wake says that the transaction has queued work, so dispatchers are woken after its commit. See also [Tx.Ready].
	Wake bool

	offer offer
}

// Read runs work on a connection, outside any transaction, and sends each statement at once. Work may run more than once.
func (s *Store) Read(ctx context.Context, work func(*Query)) error {
	if s.routes() {
		return s.route(ctx, func(shard *Store) error { return shard.Read(ctx, work) })
	}
	if err := s.ready(ctx); err != nil {
		return err
	}
	return s.use(ctx, s.pools.Read, work)
}

// WriteEach is Read for statements that write, each in a commit of its own. They must be safe to repeat.
func (s *Store) WriteEach(ctx context.Context, work func(*Query)) error {
	if s.Dialect.OneWriter { // there a transaction costs no round trip, and has a place in the line for the file's lock
		return s.Write(ctx, func(t *Tx) { work(t.Query) })
	}
	return s.Read(ctx, work) // a server's connections all write
}

func (s *Store) use(ctx context.Context, pool *sql.DB, work func(*Query)) error {
	return s.Retry(ctx, func() error {
		q, err := s.connection(ctx, pool)
		if err != nil {
			return err
		}
		defer q.release()
		work(q)
		return q.Err
	})
}

// Write runs work in a transaction, and commits it unless it failed. Work may run
// more than once, so it must set its results afresh; they are those of the run that
// committed. A *Refusal given to Fail undoes the transaction and is returned as it is.
func (s *Store) Write(ctx context.Context, work func(*Tx)) error {
	return s.WriteAs(ctx, Sharing{}, work)
}

// WriteAs is Write with a choice of how it gets its connection.
func (s *Store) WriteAs(ctx context.Context, how Sharing, work func(*Tx)) error {
	if s.routes() {
		return s.route(ctx, func(shard *Store) error { return shard.WriteAs(ctx, how, work) })
	}
	if err := s.ready(ctx); err != nil {
		return err
	}
	write := s.writeToServer
	if s.Dialect.OneWriter {
		write = s.writeThroughGate
	}
	committed, err := write(ctx, how, work)
	if err != nil {
		return err
	}
	if committed.Wake || len(committed.offer.ready) > 0 {
		s.Bell.Ring()
	}
	if committed.AfterCommit != nil {
		committed.AfterCommit(ctx)
	}
	return nil
}

// write is Write on a single shard that need not have been adopted.
func (s *Store) write(ctx context.Context, work func(*Tx)) error {
	_, err := s.writeToServer(ctx, Sharing{}, work)
	return err
}

func (s *Store) writeToServer(ctx context.Context, how Sharing, work func(*Tx)) (committed *Tx, err error) {
	w, err := s.takeWriter(ctx)
	if err != nil {
		return nil, err
	}
	defer s.writers.give(w)
	x := &serverWrite{Store: s, writer: w, how: how, work: work}
	err = s.Retry(ctx, func() error {
		err := x.try(ctx)
		return doubtful(x.inDoubt, err)
	})
	switch {
	case err == nil:
		x.last.offer.end(true)
	case x.inDoubt && errors.Is(err, ErrMoved):
		err = s.settleMoved(ctx, w)
	case x.inDoubt:
		x.last.offer.settle(w)
	}
	return x.last, err
}

// A serverWrite is one transaction on a server, over all its tries.
type serverWrite struct {
	*Store
	writer  *writer
	how     Sharing
	work    func(*Tx)
	last    *Tx
	inDoubt bool // nobody knows yet whether the last has landed
}

func (x *serverWrite) try(ctx context.Context) error {
	pool, join := x.pools.Write, x.pools.Join
	if x.how.Script {
		pool, join = x.pools.Script, nil
	}
	q, err := x.connection(ctx, pool)
	if err != nil {
		return err
	}
	defer q.release()
	if x.inDoubt {
		if landed, err := x.settle(q); landed || err != nil {
			return err
		}
	}
	t := &Tx{Query: q}
	t.pipeline.join, x.last = join, t
	t.Exec(x.pools.Begin)
	x.writer.sign(t)
	if t.Err == nil {
		t.do(x.work, &x.how)
	}
	// The server must have the receipt before COMMIT is on its way, or a late commit could pass unseen.
	if !t.pipeline.sent || len(t.pipeline.readers) > 0 {
		t.send()
	}
	x.writer.stuck = t.Err != nil && !t.rollback()
	if t.Err != nil {
		t.offer.end(false)
		return t.Err
	}
	t.run("COMMIT", nil)
	if t.Err == nil {
		return nil
	}
	// Even a deadlock is checked: it may come from a Galera node that is dropping out of its cluster.
	x.inDoubt = x.Classify(t.Err) != dialect.Rejected
	switch undone := t.rollback(); {
	case !x.inDoubt:
		t.offer.end(false)
	case undone:
		if landed, _ := x.settle(q); landed { // if this fails too, the next try asks again
			return nil
		}
	}
	return t.Err
}

// settle finds out whether the last try has landed.
func (x *serverWrite) settle(on *Query) (landed bool, err error) {
	t := &Tx{Query: &Query{Store: on.Store, ctx: on.ctx, Conn: on.Conn}}
	landed = x.writer.settle(t)
	x.inDoubt = t.Err != nil
	if !landed && !x.inDoubt {
		x.last.offer.end(false)
	}
	return landed, t.Err
}

func (s *Store) connection(ctx context.Context, pool *sql.DB) (*Query, error) {
	conn, err := pool.Conn(ctx)
	if s.Dialect.OneWriter {
		// SQLite never waits for long, and its driver spends a goroutine on each step
		// of a statement that can be cancelled.
		ctx = context.WithoutCancel(ctx)
	}
	return &Query{Store: s, ctx: ctx, Conn: conn}, err
}

func (t *Tx) do(work func(*Tx), how *Sharing) {
	work(t)
	t.finishWork()
	if !how.offered {
		how.offered = t.offerReady()
	}
}

func (t *Tx) finishWork() {
	if t.BeforeCommit != nil {
		t.BeforeCommit(t)
	}
}

func (q *Query) release() { _ = q.Conn.Close() }

// rollback undoes the transaction, or else makes sure that its connection is never used again.
func (t *Tx) rollback() (undone bool) {
	_, err := t.Conn.ExecContext(t.ctx, "ROLLBACK")
	undone = err == nil || t.Store.Classify(err) == dialect.Malformed // malformed: SQLite has no transaction open
	// A session of vtgate outlives its tablets' connections, and may go on failing for one of them.
	if !undone || t.Store.Sharded() && t.lostItsShard() {
		_ = t.Conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	return undone
}

func (t *Tx) lostItsShard() bool {
	return t.Err != nil && !errors.As(t.Err, new(*Refusal)) && t.Store.Classify(t.Err) == dialect.Unavailable
}

// A Turn is a process with the outcome that a transaction commits for it.
type Turn struct {
	Process *model.Process
	Outcome *model.Outcome
	// Launching says that whoever commits it launches its commands.
	Launching bool
}

// WriteAside is Write for work that can wait. It then rests for as long as it took,
// since SQLite's lock has no queue and live work must find it free.
func (s *Store) WriteAside(ctx context.Context, work func(*Tx)) error {
	var began time.Time
	if err := s.WriteAs(ctx, Sharing{Alone: true}, func(t *Tx) { began = time.Now(); work(t) }); err != nil {
		return err
	}
	select {
	case <-time.After(min(time.Since(began), time.Second)):
	case <-ctx.Done():
	}
	return nil
}
