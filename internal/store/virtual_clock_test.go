package store_test

import (
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/backup"
	"github.com/bose-workflow/bose/internal/store/virtualclock"
	"github.com/bose-workflow/bose/internal/testkit"
)

func TestOnlyTheStoreOfATestFollowsTheClockBesideIt(t *testing.T) {
	t.Parallel()
	virtual := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	// look opens a store with a virtual clock beside it, and says whether it follows that, and whether it syncs.
	look := func(db config.DB) (facts [2]bool) {
		r := &rig{t: t}
		r.ok(virtualclock.Set(db, virtual))
		s, err := store.Open(t.Context(), config.New(t.TempDir(), db), store.Options{})
		r.ok(err)
		defer s.Close()
		r.ok(s.Write(t.Context(), func(t *store.Tx) {
			facts = [2]bool{t.Now().Equal(virtual), store.Column[int](t.Query, "PRAGMA synchronous")[0] > 0}
		}))
		return facts
	}
	ordinary := testkit.SQLite(t)
	equal(t, "a new store: virtual, synced", look(ordinary), [2]bool{false, true})
	equal(t, "an existing store: virtual, synced", look(ordinary), [2]bool{false, true})
	_, err := store.CreateForTest(t.Context(), config.New(t.TempDir(), ordinary), nil)
	failsWith(t, err, "does not exist yet")

	r, throwaway, copied := &rig{t: t}, testkit.SQLite(t), testkit.SQLite(t)
	s, err := store.CreateForTest(t.Context(), config.New(t.TempDir(), throwaway), nil)
	r.ok(err)
	defer s.Close()
	equal(t, "the store of a test: virtual, synced", look(throwaway), [2]bool{true, false})
	_, err = backup.Write(t.Context(), s, copied.Path)
	r.ok(err)
	equal(t, "its backup: virtual, synced", look(copied), [2]bool{false, true})
}
