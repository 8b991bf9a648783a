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
	"github.com/bose-workflow/bose/internal/store/fileline"
)

// SQLite takes one writer at a time, and most of a small transaction's time is its
// sync. So the writers of one program share transactions: one that has done its work
// passes the open transaction to the next in line, and the last commits for all.
// None returns before that commit is synced.

// shareFor is how long after its beginning a transaction may still be passed on.
const shareFor = 20 * time.Millisecond

// errWaitedOut marks the error of a writer that has stood in line for as long as its patience lasts.
var errWaitedOut = errors.New("and has been for a minute")

// A gate lets the writers of one SQLite file in, one at a time.
type gate struct {
	free   chan struct{}  // holds a token while no transaction is open
	passed chan *sharedTx // to a writer that waits
	line   *fileline.Line // for the file's lock, when another program has it
}

// gates has a gate for each pool that is open. The stores of one program share a file's pool, and so its gate.
var gates sync.Map

func gateOf(pool *sql.DB, path string) *gate {
	fresh := &gate{free: make(chan struct{}, 1), passed: make(chan *sharedTx), line: fileline.New(path)}
	fresh.free <- struct{}{}
	key := weak.Make(pool)
	g, known := gates.LoadOrStore(key, fresh)
	if !known {
		runtime.AddCleanup(pool, gates.Delete, any(key))
	}
	return g.(*gate)
}

// A sharedTx is an open SQLite transaction. It belongs to the writer that has it last.
type sharedTx struct {
	gate    *gate
	first   *Query // holds the connection
	began   time.Time
	writers int

	ended     chan struct{}
	committed bool
}

// A Sharing says how a write gets its connection.
type Sharing struct {
	Script bool // it runs a script's statements, which on a server have a pool of their own
	Alone  bool // it shares no transaction

	offered bool // a try has been offered to a dispatcher, so no further one is
}

// A gatedWrite is one transaction on SQLite.
type gatedWrite struct{ *Store }

// run is Write for SQLite. When a shared transaction fails, each of its
// writers tries again alone, so that an error only ever reaches the one that caused it.
func (s gatedWrite) run(ctx context.Context, how Sharing, work func(*Tx)) (t *Tx, err error) {
	err = s.Retry(ctx, func() error {
		shared, err := s.enter(ctx, how)
		if err != nil {
			return err
		}
		t = &Tx{Query: &Query{Store: s.Store, ctx: context.WithoutCancel(ctx), Conn: shared.first.Conn}}
		shared.run(t, work, &how)
		<-shared.ended
		t.offer.end(shared.committed)
		if !shared.committed && shared.writers > 1 {
			how.Alone = true
			return ErrStartOver
		}
		return t.Err
	})
	return t, err
}

// enter waits for an open transaction, or for the chance to begin one.
func (s gatedWrite) enter(ctx context.Context, how Sharing) (*sharedTx, error) {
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
	return &sharedTx{gate: g, first: q, began: time.Now(), ended: make(chan struct{})}, nil
}

// begin takes the file's lock, and stands in line for it if another program has it.
func (s gatedWrite) begin(ctx context.Context, deadline time.Time) (q *Query, err error) {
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
	if !try() && !s.gate.line.Wait(ctx, deadline, try) {
		return nil, fmt.Errorf("%w, %w", err, errWaitedOut)
	}
	return q, err
}

var errPanicked = errors.New("the transaction's work panicked")

// run does one writer's work, and then passes the transaction on or ends it.
func (shared *sharedTx) run(t *Tx, work func(*Tx), how *Sharing) {
	returned := false
	defer func() {
		if !returned { // a server outlives the panic of one request
			t.Fail(errPanicked)
		}
		if t.Err != nil || how.Alone || !shared.passOn() {
			shared.end(t)
		}
	}()
	shared.writers++
	t.do(work, how)
	returned = true
}

// passOn says whether another writer has taken the transaction.
func (shared *sharedTx) passOn() bool {
	if time.Since(shared.began) > shareFor {
		return false
	}
	select {
	case shared.gate.passed <- shared:
		return true
	default:
		return false
	}
}

func (shared *sharedTx) end(t *Tx) {
	t.Exec("COMMIT")
	if t.Err != nil {
		t.rollback()
	}
	shared.committed = t.Err == nil
	shared.first.release()
	shared.gate.free <- struct{}{}
	close(shared.ended)
}
