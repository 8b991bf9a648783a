package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/bose-workflow/bose/internal/store/dialect"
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
	line    *line // for the file's lock, when another program has it
}

// gates has a gate for each pool that is open. The stores of one program share a file's pool, and so its gate.
var gates sync.Map

func gateOf(pool *sql.DB, path string) *gate {
	fresh := &gate{free: make(chan struct{}, 1), passed: make(chan *SharedTx), offered: make(chan *SharedTx), line: newLine(path)}
	fresh.free <- struct{}{}
	key := weak.Make(pool)
	g, known := gates.LoadOrStore(key, fresh)
	if !known {
		runtime.AddCleanup(pool, gates.Delete, any(key))
	}
	return g.(*gate)
}

// Offers gives transactions of this program that have queued triggers, and are still open.
// Whoever receives one must at once write in it. It is nil on a server.
func (s *Store) Offers() <-chan *SharedTx {
	if s.gate == nil {
		return nil
	}
	return s.gate.offered
}

// A SharedTx is an open SQLite transaction. It belongs to the writer that has it last.
type SharedTx struct {
	gate    *gate
	first   *Query // holds the connection
	began   time.Time
	writers int
	queued  bool // triggers were queued, which no dispatcher has looked for

	ended     chan struct{}
	committed bool
}

// A Sharing says how a write gets its connection.
type Sharing struct {
	Script bool      // it runs a script's statements, which on a server have a pool of their own
	Alone  bool      // it shares no transaction
	In     *SharedTx // an offered one, for its first try
}

// writeThroughGate is Write for SQLite. When a shared transaction fails, each of its
// writers tries again alone, so that an error only ever reaches the one that caused it.
func (s *Store) writeThroughGate(ctx context.Context, how Sharing, work func(*Tx)) (wake bool, err error) {
	err = s.Retry(ctx, func() error {
		shared, err := s.enter(ctx, how)
		how.In = nil
		if err != nil {
			return err
		}
		t := &Tx{Query: &Query{Store: s, ctx: context.WithoutCancel(ctx), Conn: shared.first.Conn}, Shared: shared}
		shared.run(t, work, how.Alone)
		<-shared.ended
		wake = t.Wake
		if !shared.committed && shared.writers > 1 {
			how.Alone = true
			return ErrStartOver
		}
		return t.Err
	})
	return wake, err
}

// enter waits for an open transaction, or for the chance to begin one.
func (s *Store) enter(ctx context.Context, how Sharing) (*SharedTx, error) {
	if how.In != nil {
		return how.In, nil
	}
	g, deadline := s.gate, time.Now().Add(contentionPatience)
	passed := g.passed
	if how.Alone {
		passed = nil
	}
	select {
	case shared := <-passed:
		return shared, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-g.free:
	}
	q, err := s.begin(ctx, deadline)
	if err != nil {
		g.free <- struct{}{}
		return nil, err
	}
	return &SharedTx{gate: g, first: q, began: time.Now(), ended: make(chan struct{})}, nil
}

// begin takes the file's lock, and stands in line for it if another program has it.
func (s *Store) begin(ctx context.Context, deadline time.Time) (q *Query, err error) {
	try := func() (settled bool) {
		q, err = s.connection(ctx, s.pools.Write)
		if err == nil {
			q.Exec(s.pools.Begin)
			err = q.Err
			if err != nil {
				q.release()
			}
		}
		return err == nil || s.Classify(err) != dialect.Contended
	}
	if !try() && !s.gate.line.wait(ctx, deadline, try) {
		return nil, fmt.Errorf("%w, %w", err, errWaitedOut)
	}
	return q, err
}

var errPanicked = errors.New("the transaction's work panicked")

// run does one writer's work, and then passes the transaction on or ends it.
func (shared *SharedTx) run(t *Tx, work func(*Tx), alone bool) {
	returned := false
	defer func() {
		if !returned { // a server outlives the panic of one request
			t.Fail(errPanicked)
		}
		if t.Err != nil || alone || !shared.passOn() {
			shared.end(t)
		}
	}()
	shared.writers++
	t.do(work)
	shared.queued, returned = shared.queued || t.Wake, true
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

func (shared *SharedTx) end(t *Tx) {
	t.Exec("COMMIT")
	if t.Err != nil {
		t.rollback()
	}
	shared.committed = t.Err == nil
	shared.first.release()
	shared.gate.free <- struct{}{}
	close(shared.ended)
}
