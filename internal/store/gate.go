package store

import (
	"context"
	"errors"
	"time"
)

// SQLite takes one writer at a time, and most of a small transaction's time is its
// sync. So the writers of one program share transactions: one that has done its work
// passes the open transaction to the next in line, and the last commits for all.
// None returns before that commit is synced.

// shareFor is how long after its beginning a transaction may still be passed on.
const shareFor = 20 * time.Millisecond

// A gate lets the writers of one SQLite file in, one at a time.
type gate struct {
	free   chan struct{}  // holds a token while no transaction is open
	passed chan *SharedTx // to a writer that waits
	// offered goes to a dispatcher that has nothing to do, when triggers were queued.
	offered chan *SharedTx
}

func newGate() *gate {
	g := &gate{free: make(chan struct{}, 1), passed: make(chan *SharedTx), offered: make(chan *SharedTx)}
	g.free <- struct{}{}
	return g
}

// A SharedTx is an open SQLite transaction. It belongs to the writer that has it last.
type SharedTx struct {
	gate    *gate
	first   query // holds the connection
	began   time.Time
	writers int
	queued  bool            // triggers were queued, which no dispatcher has looked for
	settled map[*Claim]bool // claims that end with this transaction

	ended     chan struct{}
	committed bool
}

// A sharing says how a write gets its connection.
type sharing struct {
	script bool      // it runs a script's statements, which on a server have a pool of their own
	alone  bool      // it shares no transaction
	in     *SharedTx // an offered one, for its first try
}

// writeThroughGate is write for SQLite. When a shared transaction fails, each of its
// writers tries again alone, so that an error only ever reaches the one that caused it.
func (s *Store) writeThroughGate(ctx context.Context, how sharing, work func(*tx)) (ring bool, err error) {
	err = s.retry(ctx, func() error {
		shared, err := s.enter(ctx, how)
		if how.in = nil; err != nil {
			return err
		}
		t := &tx{query: query{store: s, ctx: context.WithoutCancel(ctx), conn: shared.first.conn}, shared: shared}
		shared.run(t, work, how.alone)
		<-shared.ended
		if ring = t.ring; !shared.committed && shared.writers > 1 {
			how.alone = true
			return errStartOver
		}
		return t.err
	})
	return ring, err
}

// enter waits for an open transaction, or for the chance to begin one.
func (s *Store) enter(ctx context.Context, how sharing) (*SharedTx, error) {
	if how.in != nil {
		return how.in, nil
	}
	g := s.pools.gate
	passed := g.passed
	if how.alone {
		passed = nil
	}
	select {
	case shared := <-passed:
		return shared, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-g.free:
	}
	q, err := s.connection(ctx, s.pools.write)
	if err == nil {
		if q.exec(s.dialect.begin); q.err == nil {
			return &SharedTx{gate: g, first: q, began: time.Now(), settled: map[*Claim]bool{}, ended: make(chan struct{})}, nil
		}
		err = q.err
		q.release()
	}
	g.free <- struct{}{}
	return nil, err
}

var errPanicked = errors.New("the transaction's work panicked")

// run does one writer's work, and then passes the transaction on or ends it.
func (shared *SharedTx) run(t *tx, work func(*tx), alone bool) {
	returned := false
	defer func() {
		if !returned { // a server outlives the panic of one request
			t.fail(errPanicked)
		}
		if t.err != nil || alone || !shared.passOn() {
			shared.end(t)
		}
	}()
	shared.writers++
	work(t)
	t.handOverLocks()
	shared.queued, returned = shared.queued || t.ring, true
}

// passOn says whether another writer has taken the transaction.
func (shared *SharedTx) passOn() bool {
	if time.Since(shared.began) > shareFor {
		return false
	}
	select {
	case shared.gate.passed <- shared:
		return true
	default:
	}
	if !shared.queued {
		return false
	}
	shared.queued = false
	select {
	case shared.gate.offered <- shared:
		return true
	default:
		return false
	}
}

func (shared *SharedTx) end(t *tx) {
	if t.exec("COMMIT"); t.err != nil {
		t.rollback()
	}
	shared.committed = t.err == nil
	shared.first.release()
	shared.gate.free <- struct{}{}
	close(shared.ended)
}
