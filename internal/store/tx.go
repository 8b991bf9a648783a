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
	// Wake says that the transaction has made a trigger ready, so dispatchers are woken after its commit.
	Wake bool
	// Shared is the SQLite transaction that this is a part of.
	Shared *SharedTx
}

// Read runs work on a connection, outside any transaction. Work may run more than once.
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
	if s.Dialect.OneWriter {
		wake, err := s.writeThroughGate(ctx, how, work)
		if err == nil && wake {
			s.Bell.Ring()
		}
		return err
	}
	committed, err := s.writeToServer(ctx, how, work)
	if err != nil {
		return err
	}
	if committed.Wake {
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
	pool := s.pools.Write
	if how.Script {
		pool = s.pools.Script
	}
	w, err := s.takeWriter(ctx)
	if err != nil {
		return nil, err
	}
	defer s.writers.give(w)
	inDoubt := false
	err = s.Retry(ctx, func() error {
		q, err := s.connection(ctx, pool)
		if err != nil {
			return doubtful(inDoubt, err)
		}
		t := &Tx{Query: q}
		defer t.release()
		if inDoubt {
			landed := w.settle(t)
			if landed || t.Err != nil {
				return doubtful(true, t.Err)
			}
			inDoubt = false
		}
		t.Exec(s.pools.Begin)
		w.sign(t)
		if t.Err == nil {
			t.do(work)
		}
		w.stuck = t.Err != nil && !t.rollback()
		if t.Err != nil {
			return t.Err
		}
		committed = t
		t.Exec("COMMIT")
		if t.Err != nil {
			t.rollback()
			// Even a deadlock is checked: it may come from a Galera node that is dropping out of its cluster.
			inDoubt = s.Classify(t.Err) != dialect.Rejected
		}
		return doubtful(inDoubt, t.Err)
	})
	if inDoubt && errors.Is(err, ErrMoved) {
		err = s.settleMoved(ctx, w)
	}
	return committed, err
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

func (t *Tx) do(work func(*Tx)) {
	work(t)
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
