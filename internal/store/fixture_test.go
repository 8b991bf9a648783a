package store_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/results"
	"github.com/bose-workflow/bose/internal/store/turns"
	"github.com/bose-workflow/bose/internal/testkit"
)

// A rig is a store with a script, a dispatcher's session, and a clock that the test moves.
type rig struct {
	*store.Store
	*intake.Inbox
	*results.Awaiter
	t       *testing.T
	session *turns.Session
	leases  map[*turns.Session]string // the key of each one's row
	clock   *testkit.Clock
}

// eachStore runs a test on SQLite and on MySQL.
func eachStore(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) { test(t, newRig(t, config.New(t.TempDir(), db))) })
}

func newRig(t *testing.T, cfg *config.Config) *rig {
	t.Helper()
	r := &rig{t: t, clock: testkit.NewClock(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))}
	return r.open(cfg, store.Options{Now: r.tick})
}

// rigOnRealTime is for what only the database's own clock does.
func rigOnRealTime(t *testing.T, db config.DB) *rig {
	t.Helper()
	return (&rig{t: t}).open(config.New(t.TempDir(), db), store.Options{})
}

func (r *rig) open(cfg *config.Config, options store.Options) *rig {
	t := r.t
	t.Helper()
	r.leases = map[*turns.Session]string{}
	if !testkit.Sharded(cfg.DB) { // a keyspace is lent with its tables
		r.ok(store.Init(t.Context(), cfg))
	}
	var err error
	r.Store, err = store.Open(t.Context(), cfg, options)
	r.ok(err)
	r.Inbox, r.Awaiter = intake.NewInbox(r.Store), results.NewAwaiter(r.Store)
	t.Cleanup(func() { r.ok(r.Close()) })
	_, _, err = registry.Register(t.Context(), r.Store, "order.spl", "one", []byte("code"))
	r.ok(err)
	r.session = r.join()
	r.ok(r.Each(t.Context(), func(shard *store.Store) error { shard.ForgetOutage(); return nil }))
	return r
}

func (r *rig) onServer() bool { return !r.Dialect.OneWriter }

// tick moves the clock a little at each reading, so that things happen in an order.
func (r *rig) tick() time.Time { return r.advance(time.Millisecond) }

func (r *rig) advance(by time.Duration) time.Time { return r.clock.Advance(by) }

func (r *rig) ok(err error) {
	r.t.Helper()
	testkit.Check(r.t, err)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(results.End{})); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func refused(t *testing.T, err error, reason store.Reason) {
	t.Helper()
	if refusal, is := errors.AsType[*store.Refusal](err); !is || refusal.Reason != reason {
		t.Fatalf("got %v, want a refusal with reason %d", err, reason)
	}
}

func (r *rig) join() *turns.Session {
	r.t.Helper()
	const keys = "SELECT dispatcher_key FROM bose_dispatcher"
	before := r.byEachShard(keys)[0]
	session, err := turns.Join(r.t.Context(), r.Store, 0)
	r.ok(err)
	r.t.Cleanup(func() { _ = session.Leave(context.Background()) }) // it frees the bell, also if the server is gone
	for _, key := range r.byEachShard(keys)[0] {
		if !slices.Contains(before, key) {
			r.leases[session] = key
		}
	}
	return session
}

// expire ends a session's lease.
func (r *rig) expire(n *turns.Session) {
	r.sql("UPDATE bose_dispatcher SET lease_until = '2001-01-01 00:00:00' WHERE dispatcher_key = " + r.leases[n])
}

func starting(id, lock string) model.Submission {
	return model.Submission{Process: id, Script: "order", Trigger: model.Trigger{Kind: model.KindStart, Lock: lock}}
}

func continuing(id, code string) model.Submission {
	return model.Submission{Process: id, Trigger: model.Trigger{Kind: model.KindContinue, Subprocess: "main", Code: code}}
}

func (r *rig) send(submission model.Submission) intake.Receipt {
	r.t.Helper()
	receipt, err := r.Submit(r.t.Context(), submission)
	r.ok(err)
	return receipt
}

// asleep makes a process whose start has been applied.
func (r *rig) asleep(id, lock string) intake.Receipt {
	r.t.Helper()
	receipt := r.send(starting(id, lock))
	r.turn(id, model.Outcome{})
	return receipt
}

func (r *rig) claimWith(n *turns.Session) []*turns.Claim {
	r.t.Helper()
	var claims []*turns.Claim
	for more := true; more; {
		r.deliver()
		batch, err := n.Claim(r.t.Context(), turns.Want{Processes: 100, Triggers: 1000})
		r.ok(err)
		claims, more = append(claims, batch.Claims...), batch.More && !batch.Suspect || r.deliver()
	}
	if r.Sharded() { // one that had to ask a lock's home was claimed later
		slices.SortStableFunc(claims, func(a, b *turns.Claim) int { return a.Triggers[0].Due.Compare(b.Triggers[0].Due) })
	}
	return claims
}

// due claims what is due, which must be the triggers of these processes, in this order.
func (r *rig) due(ids ...string) []*turns.Claim {
	r.t.Helper()
	claims := r.claimWith(r.session)
	var got []string
	for _, c := range claims {
		got = append(got, c.Process.ID)
	}
	equal(r.t, "the processes that are due", got, ids)
	return claims
}

// finish commits an outcome. By default the process sleeps, and its triggers are applied.
func (r *rig) finish(c *turns.Claim, o model.Outcome) *turns.Commit {
	r.t.Helper()
	commit := commitOf(c, o)
	r.ok(r.session.Commit(r.t.Context(), []*turns.Commit{commit}))
	r.deliver()
	return commit
}

func commitOf(c *turns.Claim, o model.Outcome) *turns.Commit {
	if o.Status == "" {
		o.Status, o.Snapshot = model.Sleeping, []byte("state\x00\xff")
	}
	if o.Settled == nil {
		o.Settled = fates(c, model.Applied)
	}
	return &turns.Commit{Claim: c, Outcome: &o}
}

func fates(c *turns.Claim, fate model.Fate) (settled []model.Settlement) {
	for _, trigger := range c.Triggers {
		settled = append(settled, model.Settlement{Trigger: trigger.ID, Fate: fate, Cause: "it broke", Dump: "it broke at line 3", Subprocess: trigger.Subprocess})
	}
	return settled
}

// turn claims the one process that is due, and commits an outcome for it.
func (r *rig) turn(id string, o model.Outcome) *turns.Claim {
	r.t.Helper()
	c := r.due(id)[0]
	if !r.finish(c, o).Landed {
		r.t.Fatal("the commit did not land")
	}
	return c
}

// poke gives a process a turn with this outcome.
func (r *rig) poke(id string, o model.Outcome) *turns.Claim {
	r.t.Helper()
	r.send(continuing(id, ""))
	return r.turn(id, o)
}

// sql runs a statement on every shard. An INSERT goes where Vitess sends it.
func (r *rig) sql(statement string, args ...any) {
	r.t.Helper()
	if r.Sharded() && strings.HasPrefix(statement, "INSERT") {
		r.ok(testkit.ErrorOf(testkit.Connect(r.t, r.Config.DB).Exec(statement, args...)))
		return
	}
	r.ok(r.Each(r.t.Context(), func(shard *store.Store) error {
		return shard.Write(r.t.Context(), func(t *store.Tx) { t.Exec(statement, args...) })
	}))
}

// shows checks a query's rows, each written with "|" between its columns.
func (r *rig) shows(statement string, want ...string) {
	r.t.Helper()
	r.deliver()
	equal(r.t, statement, r.rowsOf(statement, want), want)
}

func (r *rig) holders(want ...string) {
	r.t.Helper()
	r.shows("SELECT lock_id, process_id FROM bose_grant ORDER BY grant_key", want...)
}

func (r *rig) logOf(key model.ProcessKey) (entries []model.Entry) {
	r.t.Helper()
	r.deliver()
	shard, err := r.AtKey(r.t.Context(), key)
	r.ok(err)
	for cursor := (history.Cursor{}); ; {
		page, next, err := history.Read(r.t.Context(), shard, key, cursor)
		r.ok(err)
		if len(page) == 0 {
			return entries
		}
		entries, cursor = append(entries, page...), next
	}
}

func (r *rig) notes(key model.ProcessKey, want ...string) {
	r.t.Helper()
	var got []string
	for _, e := range r.logOf(key) {
		got = append(got, e.Text)
	}
	equal(r.t, "the log", got, want)
}
