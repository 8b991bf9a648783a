package turns

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/snapshots"
)

// A Lease is a dispatcher's row in bose_dispatcher, and the key by which processes name their owner. It decides only
// when another may take the dispatcher's claims, by the database's clock. The local clock decides nothing but when to renew.
//
// On Vitess it has one key, and a row on every shard, which that shard's clock times.
// So claims outlast a Reshard, and a shard that is down costs nothing on the others.
type Lease struct {
	key int64

	mu        sync.Mutex
	renewedAt map[*store.Store]time.Time // by shard
}

// forgetAfter is how long the rows of dead dispatchers and idle writers stay.
const forgetAfter = 24 * time.Hour

// Key is the owner of the processes that the dispatcher holds.
func (l *Lease) Key() int64 { return l.key }

func takeLease(ctx context.Context, s *store.Store) (*Lease, error) {
	l := &Lease{renewedAt: map[*store.Store]time.Time{}}
	if s.Sharded() {
		l.key = 1 + rand.Int64N(1<<53-1)
		_ = l.Renew(store.WithoutPatience(ctx), s) // a shard that is down gets its lease before the first claim there
		return l, ctx.Err()
	}
	l.renewedAt[s] = time.Now()
	return l, s.Write(ctx, func(t *store.Tx) {
		l.key = t.Insert("dispatcher_key", "INSERT INTO bose_dispatcher (host, pid, started_at, lease_until) VALUES (?, ?, ?, ?)", l.row(t)...)
		forgetTheDead(t)
	})
}

func forgetTheDead(t *store.Tx) {
	t.Exec("DELETE FROM bose_dispatcher WHERE lease_until < ?", t.Clock().Real().Add(-forgetAfter))
	t.ForgetWriters(t.Clock().Real().Add(-forgetAfter))
}

func (l *Lease) row(t *store.Tx) []any {
	return []any{snapshots.HostName(), os.Getpid(), t.Clock().Real(), t.Clock().Real().Add(t.Store.Config.Dispatcher.Lease)}
}

// Renew extends the lease on each shard of s. A dispatcher whose lease ran out carries on with the
// claims that nobody has taken meanwhile.
func (l *Lease) Renew(ctx context.Context, s *store.Store) error {
	return s.Each(ctx, func(shard *store.Store) error {
		first := !l.isOn(shard)
		err := shard.Write(ctx, func(t *store.Tx) {
			t.Exec("INSERT INTO bose_dispatcher (host, pid, started_at, lease_until, dispatcher_key) VALUES (?, ?, ?, ?, ?)"+
				t.OrUpdate("dispatcher_key", "lease_until"), append(l.row(t), l.key)...)
			if first {
				forgetTheDead(t)
			}
		})
		if err != nil {
			return err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if !first && !l.inTouch(shard) { // whatever kept us from the database may have kept the others too
			shard.Outage.Note(time.Now())
		}
		l.renewedAt[shard] = time.Now()
		return nil
	})
}

func (l *Lease) isOn(shard *store.Store) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.renewedAt[shard].IsZero()
}

// inTouch says that the dispatcher has been able to write lately. A database that is
// locked gives no error and still answers reads, so only the renewals show it.
// They come at least every three eighths of a lease, and whoever is alive always
// has more than half of theirs left. So this turns false before a lock can make
// anybody look dead. The caller holds mu.
func (l *Lease) inTouch(shard *store.Store) bool {
	return time.Since(l.renewedAt[shard]) < shard.Config.Dispatcher.Lease/2
}

// MayTakeOver says whether a lease on a single shard that has run out, a dispatcher's or a command's,
// can be taken for a death. It cannot until the shard has taken writes for a whole lease.
func (l *Lease) MayTakeOver(shard *store.Store) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inTouch(shard) && !shard.Recovering()
}

// Share joins the dispatchers that share the shards out, and says whether the shard s falls to this one.
// They need not agree, since the claims decide who runs a process. It only keeps them out of each other's way.
func (l *Lease) Share(ctx context.Context, s *store.Store) (mine bool, err error) {
	var sharers []int64
	err = s.WriteEach(ctx, func(q *store.Query) {
		// One that has missed two renewals loses its share, long before it loses its claims.
		recent := q.Clock().Real().Add(s.Config.Dispatcher.Lease / 2)
		sharers = store.Column[int64](q, "SELECT dispatcher_key FROM bose_dispatcher WHERE shares = 1 AND lease_until > ?", recent)
		if !slices.Contains(sharers, l.key) {
			q.Exec("UPDATE bose_dispatcher SET shares = 1 WHERE dispatcher_key = ?", l.key)
			sharers = append(sharers, l.key)
		}
	})
	if err != nil {
		return false, err
	}
	shards, err := s.Whole().Shards(ctx)
	if err != nil {
		return false, err
	}
	slices.Sort(sharers)
	fewer := min(len(shards), len(sharers))
	return slices.Index(shards, s)%fewer == slices.Index(sharers, l.key)%fewer, nil
}

// SetMemoryWaits tells those who look at the store which of the dispatcher's turns wait for
// memory. The list is kept with the lease, so that it ends with the dispatcher.
func (l *Lease) SetMemoryWaits(ctx context.Context, s *store.Store, waiting []model.ProcessKey) error {
	list, err := json.Marshal(waiting)
	if err != nil {
		return err
	}
	return s.Write(ctx, func(t *store.Tx) {
		t.Exec("UPDATE bose_dispatcher SET memory_waits = ? WHERE dispatcher_key = ?", string(list), l.key)
	})
}
