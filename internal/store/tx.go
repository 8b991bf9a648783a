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

	offer    offer
	reserved map[*Numbered][]int64 // keys for new rows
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
	write := (&serverWrite{Store: s}).run
	if s.Dialect.OneWriter {
		write = gatedWrite{s}.run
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
	_, err := (&serverWrite{Store: s}).run(ctx, Sharing{}, work)
	return err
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
	if found, present := guests.Load(t.Store.address); present && !how.offered {
		t.offer.guest = found.(*guest)
	}
	work(t)
	t.finishWork()
	if t.offerReady() {
		how.offered = true
	}
	t.freePromised()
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
