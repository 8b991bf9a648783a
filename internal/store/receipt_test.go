package store_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/testkit"
)

// proxiedRig reaches the first host through a proxy, and any others directly.
func proxiedRig(t *testing.T, db config.DB) (*rig, *testkit.Proxy) {
	proxy := testkit.NewProxy(t, db.Driver, db.Hosts[0])
	db.Hosts[0] = proxy.Addr()
	return newRig(t, config.New(t.TempDir(), db)), proxy
}

// cutCommit loses the next commit's connection. A late COMMIT arrives while the store is asking about it.
func cutCommit(t *testing.T, proxy *testkit.Proxy, moment testkit.Moment) {
	cut := proxy.CutAtCommit(moment)
	t.Cleanup(func() {
		if proxy.Spare() > 0 {
			t.Error("a cut was never made")
		}
	})
	if moment == testkit.LateCommit {
		go func() {
			<-cut.Made
			time.AfterFunc(50*time.Millisecond, cut.Deliver)
		}()
	}
}

var moments = map[string]testkit.Moment{"before": testkit.BeforeCommit, "after": testkit.AfterCommit, "late": testkit.LateCommit}

// eachCut runs a test on each server, for each moment at which a commit can be cut.
func eachCut(t *testing.T, test func(*testing.T, *rig, *testkit.Proxy, testkit.Moment)) {
	t.Parallel()
	for name, moment := range moments {
		t.Run(name, func(t *testing.T) {
			testkit.EachServer(t, func(t *testing.T, db config.DB) {
				r, proxy := proxiedRig(t, db)
				test(t, r, proxy, moment)
			})
		})
	}
}

func TestEachStepOfAProcessHappensOnceThoughItsCommitIsCut(t *testing.T) {
	eachCut(t, func(t *testing.T, r *rig, proxy *testkit.Proxy, moment testkit.Moment) {
		r.sql("CREATE TABLE ledger (entry SERIAL PRIMARY KEY, process VARCHAR(20), amount INT)")
		testkit.PlaceTable(t, r.Config.DB, "ledger", "process")

		cutCommit(t, proxy, moment)
		if receipt := r.send(starting("p", "door")); receipt.Repeat || receipt.Process != "p" {
			t.Fatalf("the start's receipt is %+v", receipt)
		}
		cutCommit(t, proxy, moment)
		claim := r.due("p")[0]
		r.holders("door|p")

		cutCommit(t, proxy, moment)
		ask := &model.Ask{
			Statements: []model.Statement{{SQL: "INSERT INTO ledger (process, amount) VALUES ('p', 42)"}},
			Resume:     model.Trigger{Kind: model.KindResume, Subprocess: "main"},
		}
		if !r.finish(claim, model.Outcome{Ask: ask}).Landed {
			t.Fatal("the turn was reported as dropped")
		}
		cutCommit(t, proxy, moment)
		r.send(continuing("p", "once"))

		r.shows("SELECT amount FROM ledger", "42")
		r.shows("SELECT kind FROM bose_event ORDER BY event_id", "resume", "continue")
		r.shows("SELECT turn FROM bose_process", "1")
	})
}

func TestACommitIsFoundThoughTheQuestionAboutItIsCutToo(t *testing.T) {
	eachCut(t, func(t *testing.T, r *rig, proxy *testkit.Proxy, second testkit.Moment) {
		r.asleep("p", "")
		cutCommit(t, proxy, testkit.BeforeCommit)
		cutCommit(t, proxy, second)
		cutCommit(t, proxy, testkit.AfterCommit)
		r.send(continuing("p", "one"))
		r.send(continuing("p", "two"))
		r.shows("SELECT code FROM bose_event ORDER BY event_id", "one", "two")
	})
}

func TestAWriterThatCannotAskSaysThatItIsInDoubt(t *testing.T) {
	testkit.EachServer(t, func(t *testing.T, db config.DB) {
		proxy := testkit.NewProxy(t, db.Driver, db.Hosts[0])
		db.Hosts = []string{proxy.Addr()}
		r := newRig(t, config.New(t.TempDir(), db))
		cut := proxy.CutAtCommit(testkit.AfterCommit)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		err := r.Write(ctx, func(*store.Tx) {
			proxy.Refuse()
			go func() {
				<-cut.Made
				cancel()
			}()
		})
		if !errors.Is(err, store.ErrInDoubt) {
			t.Fatalf("got %v, want it to be in doubt", err)
		}
	})
}

// Galera's nodes do not share row locks, so asking another node does not wait for a commit that is under way.
func TestACommitThatReachesItsNodeDuringTheRetryOnAnotherIsAppliedOnce(t *testing.T) {
	if testkit.ServerKind() != testkit.Galera {
		t.Skip("it needs a cluster: make test-galera")
	}
	r, proxy := proxiedRig(t, testkit.MySQL(t))
	r.sql("CREATE TABLE ledger (entry SERIAL PRIMARY KEY, amount INT)")
	r.Pools().Write.SetMaxIdleConns(0)
	cut, runs := proxy.CutAtCommit(testkit.LateCommit), 0
	r.ok(r.Write(t.Context(), func(t *store.Tx) {
		t.Exec("INSERT INTO ledger (amount) VALUES (42)")
		switch runs++; runs {
		case 1:
			proxy.Refuse()
		case 2:
			cut.Deliver()
		}
	}))
	r.shows("SELECT amount FROM ledger", "42")
}

// Galera may undo a transaction between two statements of one call, and then commit each of the rest by itself.
func TestATransactionThatLosesToAnotherNodeLeavesNothing(t *testing.T) {
	if testkit.ServerKind() != testkit.Galera {
		t.Skip("it needs a cluster: make test-galera")
	}
	const writes, entries = 150, 20
	db := testkit.MySQL(t)
	var rigs []*rig
	for _, host := range db.Hosts {
		node := db
		node.Hosts = []string{host}
		rigs = append(rigs, newRig(t, config.New(t.TempDir(), node)))
	}
	rigs[0].sql("CREATE TABLE ledger (entry SERIAL PRIMARY KEY, amount INT)")
	rigs[0].sql("CREATE TABLE total (account INT PRIMARY KEY, amount INT) SELECT 1 AS account, 0 AS amount")
	var writers errgroup.Group
	for _, r := range rigs {
		writers.Go(func() (err error) {
			for i := 0; i < writes && err == nil; i++ {
				err = r.Write(t.Context(), func(t *store.Tx) {
					t.Exists("SELECT 1 FROM total WHERE account = 1 FOR UPDATE")
					t.Exec("UPDATE total SET amount = amount + ? WHERE account = 1", entries)
					for range entries {
						t.Exec("INSERT INTO ledger (amount) VALUES (1)")
					}
				})
			}
			return err
		})
	}
	rigs[0].ok(writers.Wait())
	want := strconv.Itoa(len(rigs) * writes * entries)
	rigs[0].shows("SELECT amount FROM total UNION ALL SELECT COUNT(*) FROM ledger", want, want)
}
