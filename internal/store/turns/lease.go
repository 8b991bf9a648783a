package turns

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/snapshots"
)

// On Vitess a session has one key, and a lease on every shard, which that shard's clock times.
// So its claims outlast a Reshard, and a shard that is down costs it nothing on the others.

// forgetAfter is how long the rows of dead dispatchers and idle writers stay.
const forgetAfter = 24 * time.Hour

// takeLease gives the session its key and its first leases.
func (n *Session) takeLease(ctx context.Context) error {
	if n.store.Sharded() {
		n.key = 1 + rand.Int64N(1<<53-1)
		_ = n.Renew(store.WithoutPatience(ctx)) // a shard that is down gets its lease before the first claim there
		return ctx.Err()
	}
	n.renewedAt[n.store] = time.Now()
	return n.store.Write(ctx, func(t *store.Tx) {
		n.key = t.Insert("dispatcher_key", "INSERT INTO bose_dispatcher (host, pid, started_at, lease_until) VALUES (?, ?, ?, ?)", n.row(t)...)
		forgetTheDead(t)
	})
}

func forgetTheDead(t *store.Tx) {
	t.Exec("DELETE FROM bose_dispatcher WHERE lease_until < ?", t.RealNow().Add(-forgetAfter))
	t.ForgetWriters(t.RealNow().Add(-forgetAfter))
}

func (n *Session) row(t *store.Tx) []any {
	return []any{snapshots.HostName(), os.Getpid(), t.RealNow(), t.RealNow().Add(n.store.Config.Dispatcher.Lease)}
}

// Renew extends the lease. A session whose lease ran out carries on with the
// claims that nobody has taken meanwhile.
func (n *Session) Renew(ctx context.Context) error {
	return n.store.Each(ctx, func(shard *store.Store) error {
		first := !n.hasLease(shard)
		err := shard.Write(ctx, func(t *store.Tx) {
			t.Exec("INSERT INTO bose_dispatcher (host, pid, started_at, lease_until, dispatcher_key) VALUES (?, ?, ?, ?, ?)"+
				t.OrUpdate("dispatcher_key", "lease_until"), append(n.row(t), n.key)...)
			if first {
				forgetTheDead(t)
			}
		})
		if err != nil {
			return err
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		if !first && !n.inTouch(shard) { // whatever kept us from the database may have kept the others too
			shard.NoteOutage()
		}
		n.renewedAt[shard] = time.Now()
		return nil
	})
}

func (n *Session) hasLease(shard *store.Store) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !n.renewedAt[shard].IsZero()
}

// inTouch says that the session has been able to write lately. A database that is
// locked gives no error and still answers reads, so only the renewals show it.
// They come at least every three eighths of a lease, and whoever is alive always
// has more than half of theirs left. So this turns false before a lock can make
// anybody look dead. The caller holds mu.
func (n *Session) inTouch(shard *store.Store) bool {
	return time.Since(n.renewedAt[shard]) < shard.Config.Dispatcher.Lease/2
}

// MayTakeOver says whether a lease on a single shard that has run out, a dispatcher's or a command's,
// can be taken for a death. It cannot until the shard has taken writes for a whole lease.
func (n *Session) MayTakeOver(shard *store.Store) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.inTouch(shard) && !shard.Recovering()
}

// Share joins the dispatchers that share the shards out, and says whether the session's single shard falls to it.
// They need not agree, since the claims decide who runs a process. It only keeps them out of each other's way.
func (n *Session) Share(ctx context.Context) (mine bool, err error) {
	var sharers []int64
	err = n.store.WriteEach(ctx, func(q *store.Query) {
		// One that has missed two renewals loses its share, long before it loses its claims.
		recent := q.RealNow().Add(n.store.Config.Dispatcher.Lease / 2)
		sharers = store.Column[int64](q, "SELECT dispatcher_key FROM bose_dispatcher WHERE shares = 1 AND lease_until > ?", recent)
		if !slices.Contains(sharers, n.key) {
			q.Exec("UPDATE bose_dispatcher SET shares = 1 WHERE dispatcher_key = ?", n.key)
			sharers = append(sharers, n.key)
		}
	})
	if err != nil {
		return false, err
	}
	shards, err := n.store.Whole().Shards(ctx)
	if err != nil {
		return false, err
	}
	slices.Sort(sharers)
	fewer := min(len(shards), len(sharers))
	return slices.Index(shards, n.store)%fewer == slices.Index(sharers, n.key)%fewer, nil
}
