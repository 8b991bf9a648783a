// Package turns is the dispatcher's side of the store: its lease, its claims, and the commits of
// its turns. It keeps bose_dispatcher, and has each other package write its part of an outcome.
package turns

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/snapshots"
)

// A Session is one dispatcher's membership of a store.
//
// The database decides who holds a process: its row names its owner, and only the
// owner can commit. The lease, by the database's clock, decides only when another
// may take it. The local clock decides nothing but when to renew.
type Session struct {
	// store is the whole store, or the single shard that On has named.
	store *store.Store
	*member
}

// A member is what a session keeps for all shards.
type member struct {
	key  int64
	only model.ProcessKey
	bell *bell.Bell
	// folder takes the snapshot files; it is "" in snapshot_mode = db.
	folder string

	mu        sync.Mutex
	held      map[model.ProcessKey]*Claim // claimed, and neither committed nor given up
	reserved  map[model.ProcessKey]bool   // being claimed
	renewedAt map[*store.Store]time.Time  // by shard
	scripts   map[*store.Store]scripts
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
	n := &Session{s, &member{only: only, folder: folder, held: map[model.ProcessKey]*Claim{}, reserved: map[model.ProcessKey]bool{},
		renewedAt: map[*store.Store]time.Time{}, scripts: map[*store.Store]scripts{}}}
	if err := n.takeLease(ctx); err != nil {
		return nil, err
	}
	n.bell = bell.Dispatcher(s.ID)
	return n, nil
}

// On gives the same session, for its work on a single shard.
func (n *Session) On(shard *store.Store) *Session { return &Session{shard, n.member} }

// scriptsHere gives how the session runs scripts' statements on its single shard.
func (n *Session) scriptsHere() scripts {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.scripts[n.store].lanes == nil {
		n.scripts[n.store] = scriptsOf(n.store)
	}
	return n.scripts[n.store]
}

// byShard calls work for each shard of some items' claims. Those whose shard was replaced go to the new ones.
func byShard[T any](ctx context.Context, n *Session, items []T, claim func(T) *Claim, work func(*Session, []T) error) (err error) {
	if !n.store.Sharded() {
		return work(n, items)
	}
	groups := map[*store.Store][]T{}
	for _, item := range items {
		shard := claim(item).shard
		groups[shard] = append(groups[shard], item)
	}
	for shard, group := range groups {
		err = errors.Join(err, store.Split(ctx, shard, group, func(item T) string { return claim(item).Process.ID },
			func(shard *store.Store, some []T) error { return work(n.On(shard), some) }))
	}
	return err
}

func itself(c *Claim) *Claim   { return c }
func claimOf(c *Commit) *Claim { return c.Claim }

// NewWork is ready when a program on this host has queued something.
func (n *Session) NewWork() <-chan struct{} { return n.bell.Heard() }

// Held counts the claims that are being made, or are neither committed nor given up.
func (n *Session) Held() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.held) + len(n.reserved)
}

// Lost gives those of the claims that no longer stand.
func (n *Session) Lost(ctx context.Context, claims []*Claim) (lost []*Claim, err error) {
	err = byShard(ctx, n, claims, itself, func(n *Session, claims []*Claim) error {
		standing, err := store.Gather(ctx, n.store, func(q *store.Query) []model.ProcessKey {
			return store.Column[model.ProcessKey](q, "SELECT process_key FROM bose_process /*+ BY KEY */ WHERE process_key IN (?) AND owner = ?", store.Ints(keysOf(claims)), n.key)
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
	return byShard(ctx, n, claims, itself, func(n *Session, claims []*Claim) error {
		if err := n.store.Write(ctx, func(t *store.Tx) { n.giveBack(t, claims) }); err != nil {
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
	return t.Change("UPDATE bose_process /*+ BY KEY */ SET owner = 0 WHERE process_key IN (?) AND owner = ?", store.Ints(keys), n.key)
}

func (n *Session) forget(claims []*Claim) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range claims {
		if n.held[c.Process.Key] == c { // the transaction that ended it may also have made the next claim
			delete(n.held, c.Process.Key)
		}
	}
}

// Leave gives up every claim and ends the session, so that nobody waits for its lease.
func (n *Session) Leave(ctx context.Context) error {
	defer n.bell.Close()
	n.mu.Lock()
	keys := slices.AppendSeq(slices.Collect(maps.Keys(n.held)), maps.Keys(n.reserved))
	n.mu.Unlock()
	return n.store.Each(ctx, func(shard *store.Store) error {
		return shard.Write(store.WithoutPatience(ctx), func(t *store.Tx) {
			n.release(t, keys)
			t.Exec("DELETE FROM bose_dispatcher WHERE dispatcher_key = ?", n.key)
			t.Wake = len(keys) > 0
		})
	})
}

// SetMemoryWaits tells those who look at the store which of the session's turns wait for
// memory. The list is kept with the lease, so that it ends with the dispatcher.
func (n *Session) SetMemoryWaits(ctx context.Context, waiting []model.ProcessKey) error {
	list, err := json.Marshal(waiting)
	if err != nil {
		return err
	}
	return n.store.Write(ctx, func(t *store.Tx) {
		t.Exec("UPDATE bose_dispatcher SET memory_waits = ? WHERE dispatcher_key = ?", string(list), n.key)
	})
}
