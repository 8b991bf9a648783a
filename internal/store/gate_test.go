package store_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/testkit"
)

func sqliteRig(t *testing.T) *rig { return newRig(t, config.New(t.TempDir(), testkit.SQLite(t))) }

func TestAWriterThatFailsTakesNoOtherWithIt(t *testing.T) {
	t.Parallel()
	r := sqliteRig(t)
	r.sql("CREATE TABLE ledger (entry INT)")
	var runs atomic.Int64
	var writers sync.WaitGroup
	entries := 0
	for runs.Load() < int64(entries)+10 { // until failures have met transactions that were shared, whose writers then ran again
		for range 30 {
			entries++
			entry := entries
			writers.Go(func() {
				err := r.Write(t.Context(), func(t *store.Tx) {
					t.Exec("INSERT INTO ledger VALUES (?)", entry)
					runs.Add(1)
					if entry%10 == 0 {
						t.Fail(store.Refuse(store.Invalid, "", "no %d", entry))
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
