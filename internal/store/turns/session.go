// Package turns is the dispatcher's side of the store: its lease, its claims, and the commits of
// its turns. It keeps bose_dispatcher, and has each other package write its part of an outcome.
package turns

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/schedules"
	"github.com/bose-workflow/bose/internal/store/snapshots"
)

// A Session is one dispatcher's membership of a store.
//
// The database decides who holds a process: its row names its owner, and only the
// owner can commit. The lease, by the database's clock, decides only when another
// may take it. The local clock decides nothing but when to renew.
type Session struct {
	store *store.Store
	key   int64
	only  model.ProcessKey
	bell  *bell.Bell
	// folder takes the snapshot files; it is "" in snapshot_mode = db.
	folder  string
	scripts scripts

	mu        sync.Mutex
	held      map[model.ProcessKey]*Claim // claimed, and neither committed nor given up
	renewedAt time.Time
}

// forgetAfter is how long the rows of dead dispatchers and idle writers stay.
const forgetAfter = 24 * time.Hour

// Join starts a session that serves every process, or only the one that is given.
func Join(ctx context.Context, s *store.Store, only model.ProcessKey) (*Session, error) {
	if err := s.CheckTables(ctx); err != nil {
		return nil, err
	}
	folder, err := snapshots.AdoptMode(ctx, s)
	if err != nil {
		return nil, err
	}
	n := &Session{store: s, only: only, folder: folder, scripts: scriptsOf(s), held: map[model.ProcessKey]*Claim{}, renewedAt: time.Now()}
	err = s.Write(ctx, func(t *store.Tx) {
		n.key = t.Insert("dispatcher_key", "INSERT INTO bose_dispatcher (host, pid, started_at, lease_until) VALUES (?, ?, ?, ?)", n.row(t)...)
		t.Exec("DELETE FROM bose_dispatcher WHERE lease_until < ?", t.RealNow().Add(-forgetAfter))
		t.ForgetWriters(t.RealNow().Add(-forgetAfter))
	})
	if err != nil {
		return nil, err
	}
	n.bell = bell.Dispatcher(s.ID)
	return n, nil
}

func (n *Session) row(t *store.Tx) []any {
	return []any{snapshots.HostName(), os.Getpid(), t.RealNow(), t.RealNow().Add(n.store.Config.Dispatcher.Lease)}
}

// Renew extends the lease. A session whose lease ran out carries on with the
// claims that nobody has taken meanwhile.
func (n *Session) Renew(ctx context.Context) error {
	err := n.store.Write(ctx, func(t *store.Tx) {
		t.Exec("INSERT INTO bose_dispatcher (host, pid, started_at, lease_until, dispatcher_key) VALUES (?, ?, ?, ?, ?)"+
			t.OrUpdate("dispatcher_key", "lease_until"), append(n.row(t), n.key)...)
	})
	if err == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		if !n.inTouch() { // whatever kept us from the database may have kept the others too
			n.store.NoteOutage()
		}
		n.renewedAt = time.Now()
	}
	return err
}

// inTouch says that the session has been able to write lately. A database that is
// locked gives no error and still answers reads, so only the renewals show it.
// They come at least every three eighths of a lease, and whoever is alive always
// has more than half of theirs left. So this turns false before a lock can make
// anybody look dead. The caller holds mu.
func (n *Session) inTouch() bool { return time.Since(n.renewedAt) < n.store.Config.Dispatcher.Lease/2 }

// MayTakeOver says whether a lease that has run out, a dispatcher's or a command's,
// can be taken for a death. It cannot until the store has taken writes for a whole lease.
func (n *Session) MayTakeOver() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.inTouch() && !n.store.Recovering()
}

// NewWork is ready when a program on this host has queued something.
func (n *Session) NewWork() <-chan struct{} { return n.bell.Heard() }

// Held counts the claims that are neither committed nor given up.
func (n *Session) Held() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.held)
}

// Lost gives those of the claims that no longer stand.
func (n *Session) Lost(ctx context.Context, claims []*Claim) (lost []*Claim, err error) {
	var standing []model.ProcessKey
	err = n.store.Read(ctx, func(q *store.Query) {
		standing = store.Column[model.ProcessKey](q, "SELECT process_key FROM bose_process /*+ BY KEY */ WHERE process_key IN (?) AND owner = ?", store.Ints(keysOf(claims)), n.key)
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(claims), func(c *Claim) bool { return slices.Contains(standing, c.Process.Key) }), nil
}

// Release gives up claims without a commit. Their triggers stay due.
func (n *Session) Release(ctx context.Context, claims ...*Claim) error {
	if err := n.store.Write(ctx, func(t *store.Tx) { n.giveBack(t, claims) }); err != nil {
		return err
	}
	n.forget(claims)
	return nil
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
	return t.Exec("UPDATE bose_process /*+ BY KEY */ SET owner = 0 WHERE process_key IN (?) AND owner = ?", store.Ints(keys), n.key)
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
	keys := slices.Collect(maps.Keys(n.held))
	n.mu.Unlock()
	return n.store.Write(ctx, func(t *store.Tx) {
		n.release(t, keys)
		t.Exec("DELETE FROM bose_dispatcher WHERE dispatcher_key = ?", n.key)
		t.Wake = len(keys) > 0
	})
}

// Idle says that nothing is due or running, in any dispatcher. Triggers that are
// kept, failed or parked do not count, nor do commands that answer by themselves, jobs, or the calls of a paused queue.
func (n *Session) Idle(ctx context.Context) (idle bool, err error) {
	closed, _, err := callqueues.Closed(ctx, n.store)
	if err != nil {
		return false, err
	}
	err = n.store.Read(ctx, func(q *store.Query) {
		// One statement sees one moment, so no work slips by on its way between the tables.
		triggers, commands := "EXISTS (SELECT 1 FROM bose_event /*+ INDEX bose_event_due */ WHERE", "EXISTS (SELECT 1 FROM bose_command /*+ INDEX bose_command_due */ WHERE"
		const mine = " AND (? OR process_key = ?))"
		all := n.only == 0
		var busy bool
		q.First("SELECT "+store.ExistsNew+
			" OR ? AND "+schedules.ExistsDue+
			" OR "+triggers+" ACTIVATE_FG = 'R' AND due_at <= ?"+mine+
			" OR "+commands+" state = 'Q' AND (due_at <= ? OR ?)"+mine+
			" OR "+commands+" state = 'R' AND (kind IN ('run', 'http') OR closed = 0 AND due_at <= ?)"+mine+
			" OR "+callqueues.ExistsCall+mine,
			all, q.Now(), q.Now(), all, n.only, q.Now(), !n.store.ClockReplaced(), all, n.only, q.RealNow(), all, n.only, store.Texts(closed), all, n.only).Scan(&busy)
		idle = !busy
	})
	return idle, err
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
