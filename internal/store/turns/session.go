// Package turns is the dispatcher's side of the store: its lease, its claims, and the commits of
// its turns. It keeps bose_dispatcher, and has each other package write its part of an outcome.
package turns

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/snapshots"
)

// A Session is one dispatcher's membership of a store.
//
// The database decides who holds a process: its row names its owner, and only the
// owner can commit.
type Session struct {
	// store is the whole store, or the single shard that On has named.
	store *store.Store
	*member
}

// A member is what a session keeps for all shards.
type member struct {
	Lease *Lease
	holdings
	only   model.ProcessKey
	bell   *bell.Bell
	folder snapshotFolder
	// triggersPerHundred is how many triggers the last poll has seen for a hundred processes, if it left some.
	triggersPerHundred atomic.Int64

	scriptsMu sync.Mutex
	scripts   map[*store.Store]scripts // by shard
}

// Join starts a session that serves every process, or only the one that is given.
func Join(ctx context.Context, s *store.Store, only model.ProcessKey) (*Session, error) {
	if err := store.CheckTables(ctx, s); err != nil {
		return nil, err
	}
	folder, err := snapshots.AdoptMode(ctx, s)
	if err != nil {
		return nil, err
	}
	lease, err := takeLease(ctx, s)
	if err != nil {
		return nil, err
	}
	return &Session{s, &member{
		Lease: lease, only: only, bell: bell.Dispatcher(s.ID), folder: snapshotFolder(folder), scripts: map[*store.Store]scripts{},
		holdings: holdings{held: map[model.ProcessKey]*Claim{}, reserved: map[model.ProcessKey]bool{}},
	}}, nil
}

// On gives the same session, for its work on a single shard.
func (n *Session) On(shard *store.Store) *Session { return &Session{shard, n.member} }

// scriptsHere gives how the session runs scripts' statements on its single shard.
func (n *Session) scriptsHere() scripts {
	n.scriptsMu.Lock()
	defer n.scriptsMu.Unlock()
	if n.scripts[n.store].lanes == nil {
		n.scripts[n.store] = scriptsOf(n.store)
	}
	return n.scripts[n.store]
}

// byShard calls work for each shard of some items' claims. Those whose shard was replaced go to the new ones.
func byShard[T any](ctx context.Context, s *store.Store, items []T, claim func(T) *Claim, work func(*store.Store, []T) error) (err error) {
	if !s.Sharded() {
		return work(s, items)
	}
	groups := map[*store.Store][]T{}
	for _, item := range items {
		shard := claim(item).shard
		groups[shard] = append(groups[shard], item)
	}
	for shard, group := range groups {
		err = errors.Join(err, store.Split(ctx, shard, group, func(item T) string { return claim(item).Process.ID }, work))
	}
	return err
}

func itself(c *Claim) *Claim   { return c }
func claimOf(c *Commit) *Claim { return c.Claim }

// NewWork is ready when a program on this host has queued something.
func (n *Session) NewWork() <-chan struct{} { return n.bell.Heard() }

// Lost gives those of the claims that no longer stand.
func (n *Session) Lost(ctx context.Context, claims []*Claim) (lost []*Claim, err error) {
	err = byShard(ctx, n.store, claims, itself, func(shard *store.Store, claims []*Claim) error {
		standing, err := store.Gather(ctx, shard, func(q *store.Query) []model.ProcessKey {
			return store.Column[model.ProcessKey](q, "SELECT process_key FROM bose_process /*+ BY KEY */ WHERE process_key IN (?) AND owner = ?", store.Ints(keysOf(claims)), n.Lease.key)
		})
		if err == nil {
			lost = append(lost, slices.DeleteFunc(slices.Clone(claims), func(c *Claim) bool { return slices.Contains(standing, c.Process.Key) })...)
		}
		return err
	})
	return lost, err
}

// Release gives up claims without a commit. Their triggers stay due.
func (n *Session) Release(ctx context.Context, claims ...*Claim) error {
	return byShard(ctx, n.store, claims, itself, func(shard *store.Store, claims []*Claim) error {
		if err := shard.Write(ctx, func(t *store.Tx) { n.giveBack(t, claims) }); err != nil {
			return err
		}
		n.forget(claims)
		return nil
	})
}

// giveBack releases claims whose turns will not commit. If another dispatcher has
// taken one meanwhile, it counted a death, which was none.
func (n *Session) giveBack(t *store.Tx, claims []*Claim) {
	if n.release(t, keysOf(claims)) == len(claims) {
		return
	}
	for _, c := range claims {
		for _, trigger := range c.Triggers {
			t.Exec("UPDATE bose_event SET deaths = deaths - 1 WHERE event_id = ? AND deaths > ?", trigger.ID, trigger.Deaths)
		}
	}
}

func (n *Session) release(t *store.Tx, keys []model.ProcessKey) int {
	return t.Change("UPDATE bose_process /*+ BY KEY */ SET owner = 0 WHERE process_key IN (?) AND owner = ?", store.Ints(keys), n.Lease.key)
}

// Leave gives up every claim and ends the session, so that nobody waits for its lease.
func (n *Session) Leave(ctx context.Context) error {
	defer n.bell.Close()
	keys := n.keys()
	return n.store.Each(ctx, func(shard *store.Store) error {
		return shard.Write(store.WithoutPatience(ctx), func(t *store.Tx) {
			n.release(t, keys)
			t.Exec("DELETE FROM bose_dispatcher WHERE dispatcher_key = ?", n.Lease.key)
			t.Wake = len(keys) > 0
		})
	})
}
