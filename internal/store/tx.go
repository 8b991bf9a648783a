package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
)

// A tx is a query inside a transaction that writes.
type tx struct {
	query
	// locks are the locks whose rows this transaction has written. True marks one
	// that must be handed to its waiters before the commit.
	locks map[string]bool
	// ring says that the transaction has made a trigger ready.
	ring bool
	// shared is the SQLite transaction that this is a part of.
	shared *SharedTx
}

// read runs work on a connection, outside any transaction. Work may run more than once.
func (s *Store) read(ctx context.Context, work func(*query)) error {
	return s.retry(ctx, func() error {
		q, err := s.connection(ctx, s.pools.read)
		if err != nil {
			return err
		}
		defer q.release()
		work(&q)
		return q.err
	})
}

// write runs work in a transaction, and commits it unless it failed. Work may run
// more than once, so it must set its results afresh; they are those of the run that
// committed. A *Refusal given to fail undoes the transaction and is returned as it is.
func (s *Store) write(ctx context.Context, work func(*tx)) error {
	return s.writeAs(ctx, sharing{}, work)
}

func (s *Store) writeAs(ctx context.Context, how sharing, work func(*tx)) (err error) {
	var ring bool
	if s.dialect.remote {
		ring, err = s.writeToServer(ctx, how, work)
	} else {
		ring, err = s.writeThroughGate(ctx, how, work)
	}
	if err == nil && ring {
		s.bell.Ring()
	}
	return err
}

func (s *Store) writeToServer(ctx context.Context, how sharing, work func(*tx)) (ring bool, err error) {
	pool := s.pools.write
	if how.script {
		pool = s.pools.script
	}
	w := s.writers.take()
	defer s.writers.give(w)
	inDoubt := false
	err = s.retry(ctx, func() error {
		q, err := s.connection(ctx, pool)
		if err != nil {
			return doubtful(inDoubt, err)
		}
		t := &tx{query: q}
		defer t.release()
		if inDoubt {
			if landed := w.settle(t); landed || t.err != nil {
				return doubtful(true, t.err)
			}
			inDoubt = false
		}
		t.exec(s.dialect.begin)
		if w.sign(t); t.err == nil {
			work(t)
			t.handOverLocks()
		}
		w.stuck = t.err != nil && !t.rollback()
		if t.err != nil {
			return t.err
		}
		ring = t.ring
		if t.exec("COMMIT"); t.err != nil {
			t.rollback()
			// Even a deadlock is checked: it may come from a Galera node that is dropping out of its cluster.
			inDoubt = classify(s.dialect, t.err) != rejected
		}
		return doubtful(inDoubt, t.err)
	})
	return ring, err
}

func (s *Store) connection(ctx context.Context, pool *sql.DB) (query, error) {
	conn, err := pool.Conn(ctx)
	if !s.dialect.remote {
		// SQLite never waits for long, and its driver spends a goroutine on each step
		// of a statement that can be cancelled.
		ctx = context.WithoutCancel(ctx)
	}
	return query{store: s, ctx: ctx, conn: conn}, err
}

func (q *query) release() { _ = q.conn.Close() }

// rollback undoes the transaction, or else makes sure that its connection is never used again.
func (t *tx) rollback() (undone bool) {
	_, err := t.conn.ExecContext(t.ctx, "ROLLBACK")
	if err != nil && classify(t.store.dialect, err) != malformed { // malformed: SQLite has no transaction open
		_ = t.conn.Raw(func(any) error { return driver.ErrBadConn })
		return false
	}
	return true
}

// ErrInDoubt is wrapped by the error of a commit whose reply was lost, when the
// database could not be asked afterwards.
var ErrInDoubt = errors.New("the reply to the commit was lost, so it cannot be told whether it landed")

func doubtful(inDoubt bool, err error) error {
	if inDoubt && err != nil {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	return err
}

// A writer runs one transaction at a time, and numbers them in its row of bose_receipt.
type writer struct {
	name   string
	serial int64
	stuck  bool // the server may still be running its last transaction, which has its row locked
}

const insertReceipt = "INSERT INTO bose_receipt (writer, serial, written_at) VALUES (?, ?, UTC_TIMESTAMP(6))"

// sign puts the transaction's number in the writer's row.
func (w *writer) sign(t *tx) {
	t.exec(insertReceipt+t.orUpdate("writer", "serial", "written_at"), w.name, w.serial)
}

// settle finds out whether a commit whose reply was lost has landed, and if not
// makes sure that it never will. It commits a write to the writer's row: one
// server makes that wait for the commit in doubt, and a cluster lets only one of the two through.
func (w *writer) settle(t *tx) (landed bool) {
	var serial int64
	t.exec(t.store.dialect.begin)
	t.exec(insertReceipt+t.orUpdate("writer", "written_at"), w.name, 0)
	t.first("SELECT serial FROM bose_receipt WHERE writer = ? FOR UPDATE", w.name).scan(&serial)
	if landed = t.err == nil && serial == w.serial; !landed {
		t.exec("COMMIT")
	}
	if landed || t.err != nil {
		t.rollback()
	}
	return landed
}

// writers are those that have no transaction under way.
type writers struct {
	mu   sync.Mutex
	free []*writer
}

func (ws *writers) take() *writer {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(ws.free) == 0 {
		return &writer{name: rand.Text(), serial: 1}
	}
	w := ws.free[len(ws.free)-1]
	ws.free = ws.free[:len(ws.free)-1]
	w.serial++
	return w
}

func (ws *writers) give(w *writer) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if !w.stuck {
		ws.free = append(ws.free, w)
	}
}
