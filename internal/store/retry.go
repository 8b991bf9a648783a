package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/store/dialect"
)

// How long a caller that does not wait for outages keeps trying.
const (
	contentionPatience = time.Minute
	doubtPatience      = 20 * time.Second
	switchPatience     = 10 * time.Second // for Vitess to replace a shard or its primary
)

// ErrRejected is wrapped by the error of a transaction whose data the database will never take.
var ErrRejected = errors.New("the database rejected the data")

// An unfitError is data that we can tell will never work, without asking the database.
type unfitError struct{ error }

// Unfit makes err the query's error, as data that will never work.
func (q *Query) Unfit(err error) { q.Fail(&unfitError{err}) }

// Classify says what an error of a statement means.
func (s *Store) Classify(err error) dialect.Fault {
	if errors.As(err, new(*unfitError)) {
		return dialect.Rejected
	}
	return s.Dialect.Classify(err)
}

// ErrStartOver makes a transaction run again at once.
var ErrStartOver = errors.New("the transaction must start over")

// Retry runs attempt until it succeeds, or until its fault says that it is no use.
func (s *Store) Retry(ctx context.Context, attempt func() error) error {
	return retrier{s}.run(ctx, attempt)
}

// A retrier decides what follows a store's errors.
type retrier struct{ *Store }

func (s retrier) run(ctx context.Context, attempt func() error) error {
	var began time.Time
	for tries := 0; ; tries++ {
		err := attempt()
		var refusal *Refusal
		if err == nil || errors.As(err, &refusal) {
			s.Outage.end(s.options.Outage, tries > 0)
			return err
		}
		if errors.Is(err, ErrPutOff) {
			return err
		}
		if errors.Is(err, ErrStartOver) {
			continue
		}
		if errors.As(err, new(*unreadableError)) {
			mended, mendErr := MendQueue(ctx, s.Store)
			if mended && mendErr == nil {
				continue
			}
		}
		if s.pools.Reconnect != nil && ctx.Err() == nil && s.Classify(err) == dialect.Unavailable {
			s.pools.Reconnect()
		}
		if s.shard != nil && s.Classify(err) == dialect.Unavailable && s.keyspace.replaced(ctx, s.Store) {
			s.Outage.end(s.options.Outage, true)
			return ErrMoved
		}
		if began.IsZero() {
			began = time.Now()
		}
		if ctx.Err() != nil {
			return s.stopped(ctx, err)
		}
		longest, again := s.nextTry(ctx, err, tries, time.Since(began))
		if !again {
			return s.explain(err)
		}
		pause := min(longest, 100*time.Microsecond<<min(tries, 20))
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return s.stopped(ctx, err)
		}
	}
}

// nextTry says whether to try again after err, and the longest pause before it.
func (s retrier) nextTry(ctx context.Context, err error, tries int, spent time.Duration) (longest time.Duration, again bool) {
	patient, inDoubt := s.options.Outage != nil, errors.Is(err, ErrInDoubt)
	waitsForSwitch := s.Sharded()
	if s.Sharded() && ctx.Value(withoutPatience{}) != nil {
		patient, waitsForSwitch = false, false
	}
	kind := s.Classify(err)
	switch {
	case errors.Is(err, errWaitedOut):
		return time.Millisecond, patient
	case kind == dialect.Contended:
		return 20 * time.Millisecond, patient || spent < contentionPatience
	case kind == dialect.Raced:
		return 20 * time.Millisecond, spent < contentionPatience
	case kind == dialect.Rejected && !inDoubt:
		return 0, false
	case tries == 0: // the server may only have closed a connection that we had kept
		return time.Millisecond, true
	case patient:
		s.Outage.begin(s.options.Outage, s.explain(err))
		return 500 * time.Millisecond, true
	}
	return 500 * time.Millisecond, inDoubt && spent < doubtPatience || waitsForSwitch && kind == dialect.Unavailable && spent < switchPatience
}

func (s retrier) stopped(ctx context.Context, last error) error {
	if errors.Is(last, ErrInDoubt) {
		return s.explain(last)
	}
	return ctx.Err()
}

func (s retrier) explain(err error) error {
	kind := s.Classify(err)
	switch {
	case kind == dialect.Rejected || kind == dialect.Raced:
		err = fmt.Errorf("%w: %w", ErrRejected, err)
	case kind == dialect.Contended && s.Dialect.OneWriter:
		err = fmt.Errorf("%w: end the program that keeps a transaction open on the file, and try again", err)
	}
	if s.shard != nil {
		return fmt.Errorf("the shard %s of the store %s failed: %w", s.shard.name, s.Config.DB, err)
	}
	return fmt.Errorf("the store %s failed: %w", s.Config.DB, err)
}

// An Outage is a spell in which calls wait for the database. It is reported once.
type Outage struct {
	mu      sync.Mutex
	current bool
	lastAt  time.Time // when a call last found the database unusable
}

func (o *Outage) begin(report func(error), cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lastAt = time.Now()
	if !o.current {
		o.current = true
		report(cause)
	}
}

// Note records an outage that no call saw as an error.
func (o *Outage) Note(at time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if at.After(o.lastAt) {
		o.lastAt = at
	}
}

// Since says whether a call has found the database unusable since then.
func (o *Outage) Since(then time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.lastAt.After(then)
}

// end closes the spell when a call that had failed succeeds. Any other success
// says little: a database that is full still answers reads.
func (o *Outage) end(report func(error), hadFailed bool) {
	if report == nil || !hadFailed {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.current {
		o.current = false
		report(nil)
	}
}

// Recovering says that the database was unusable less than a lease ago. Nobody
// could renew a lease or send a heartbeat then, so none counts as missed yet.
func (s *Store) Recovering() bool {
	return s.Outage.Since(time.Now().Add(-s.Config.Dispatcher.Lease))
}

// ErrPutOff ends a write without another try, and leaves that to its caller.
var ErrPutOff = errors.New("the transaction was put off")
