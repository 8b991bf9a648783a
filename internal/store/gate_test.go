package store_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/turns"
	"github.com/bose-workflow/bose/internal/testkit"
)

func sqliteRig(t *testing.T) *rig { return newRig(t, config.New(t.TempDir(), testkit.SQLite(t))) }

func TestAWriterThatFailsTakesNoOtherWithIt(t *testing.T) {
	t.Parallel()
	r := sqliteRig(t)
	r.sql("CREATE TABLE ledger (entry INT)")
	var mu sync.Mutex
	var writers sync.WaitGroup
	mostShared, entries := 0, 0
	for mostShared < 3 { // until failures have met transactions that were shared
		for range 30 {
			entries++
			entry := entries
			writers.Go(func() {
				err := r.Write(t.Context(), func(t *store.Tx) {
					t.Exec("INSERT INTO ledger VALUES (?)", entry)
					if entry%10 == 0 {
						t.Fail(store.Refuse(store.Invalid, "", "no %d", entry))
						mu.Lock()
						defer mu.Unlock()
						mostShared = max(mostShared, t.Shared.Writers())
					}
				})
				if (entry%10 == 0) != errors.As(err, new(*store.Refusal)) || err != nil && err.Error() != fmt.Sprint("no ", entry) {
					t.Errorf("entry %d got %v", entry, err)
				}
			})
		}
		writers.Wait()
	}
	r.shows("SELECT COUNT(*), COUNT(DISTINCT entry), SUM(entry % 10 = 0) FROM ledger", fmt.Sprintf("%d|%[1]d|0", entries/10*9))
}

func TestAPanicLeavesTheGateOpen(t *testing.T) {
	t.Parallel()
	r := sqliteRig(t)
	r.sql("CREATE TABLE ledger (entry INT)")
	func() {
		defer func() { equal(t, "the panic", recover(), any("boom")) }()
		_ = r.Write(t.Context(), func(t *store.Tx) { t.Exec("INSERT INTO ledger VALUES (1)"); panic("boom") })
	}()
	r.sql("INSERT INTO ledger VALUES (2)")
	r.shows("SELECT entry FROM ledger", "2")
}

// offered runs write, and claims in its transaction.
func (r *rig) offered(write func()) []*turns.Claim {
	r.BufferOffers()
	var writer sync.WaitGroup
	writer.Go(write)
	batch, err := r.session.ClaimIn(r.t.Context(), <-r.Offers(), turns.Want{Processes: 10, Triggers: 10})
	writer.Wait()
	r.ok(err)
	return batch.Claims
}

func TestAClaimSharesTheCommitThatQueuedItsTrigger(t *testing.T) {
	t.Parallel()
	r := sqliteRig(t)
	first := r.offered(func() { r.send(starting("p", "")) })
	equal(t, "claims", len(first), 1)
	again := model.Outcome{Queued: []model.Trigger{{Kind: model.KindResume, Subprocess: "main"}}}
	second := r.offered(func() { r.finish(first[0], again) })
	equal(t, "claims", len(second), 1)
	equal(t, "the turn", second[0].Process.Turn, 1)
	equal(t, "claims held", r.session.Held(), 1)
	equal(t, "landed", r.finish(second[0], model.Outcome{}).Landed, true)
	equal(t, "claims held", r.session.Held(), 0)
}
