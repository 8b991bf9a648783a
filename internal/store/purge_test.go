package store_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/purge"
)

// One commit of a purge removes this many processes, and the logs of this many turns.
const purgeProcesses, purgeTurns = 250, 2000

func (r *rig) purgeAll(want int) {
	r.t.Helper()
	p := purge.Filter{Before: r.tick()}
	counted, err := purge.Count(r.t.Context(), r.Store, p)
	r.ok(err)
	removed, err := purge.Run(r.t.Context(), r.Store, p, func(int) {})
	r.ok(err)
	equal(r.t, "the processes counted and removed", []int{counted, removed}, []int{want, want})
}

func TestPurgeKnowsEveryTableOfAProcess(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		var tables []string
		for _, line := range r.shape() {
			if words := strings.Fields(line); words[1] == "process_key" {
				tables = append(tables, words[0])
			}
		}
		known := append([]string{"bose_process", "bose_event", "bose_grant"}, purge.Tables...)
		if r.Sharded() {
			known = append(known, "bose_lock_request") // each goes with its grant or its trigger
		}
		equal(t, "the tables with a process_key", slices.Sorted(slices.Values(tables)), slices.Sorted(slices.Values(known)))
	})
}

func TestPurgeWaitsForCommandsAndLeavesOnlyTheLock(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("other", "")
		start := starting("p", "gate")
		start.Key = "once"
		receipt := r.send(start)
		r.turn("p", model.Outcome{
			Status: model.Done, Log: []model.Entry{{At: r.tick(), Kind: model.Output, Text: "bye"}}, Unused: []string{"main"},
			Commands: []model.Command{{Kind: model.Call, Wait: 1, Subprocess: "main", Key: "k"}},
			Tasks:    []model.Task{{ID: "t", Wait: 2, Subprocess: "main", Title: "Approve"}},
			Watches:  []model.Watch{{Wait: 3, Process: "other"}},
			Replies:  []model.Reply{{Trigger: receipt.Trigger}},
		})
		r.purgeAll(0)
		due, err := outbox.Due(t.Context(), r.At("p"), 0, false, 10, nil)
		r.ok(err)
		launches, err := outbox.Take(t.Context(), r.At("p"), due)
		r.ok(err)
		r.purgeAll(0)
		r.ok(outbox.EndLaunch(t.Context(), r.At("p"), launches[0].Token, outbox.Ending{}))
		r.purgeAll(1)
		for _, table := range append([]string{"bose_process", "bose_event"}, purge.Tables...) {
			r.shows(fmt.Sprint("SELECT COUNT(*) FROM ", table, " WHERE process_key = ", receipt.Key), "0")
		}
		r.holders("gate|p")
	})
}

func TestPurgeDropsNoTriggerUnseen(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		key := r.asleep("p", "").Key
		r.poke("p", model.Outcome{Status: model.Done})
		r.sql("INSERT INTO bose_event (ACTIVATE_FG, process_key, kind, process_id, subprocess_id) VALUES ('R', ?, 'continue', 'p', 'main')", key)
		r.purgeAll(1)
		r.shows("SELECT process_id, ACTIVATE_FG FROM bose_event", "p|E")
		r.advance(time.Hour)
		r.purgeAll(0)
		r.shows("SELECT process_id FROM bose_event")
	})
}

func TestPurgeCutsALongLogDownInSeveralCommits(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		key := r.asleep("p", "").Key
		r.poke("p", model.Outcome{Status: model.Done})
		r.sql("UPDATE bose_process SET turn = ?", 3*purgeTurns)
		r.ok(r.At("p").Write(t.Context(), func(tx *store.Tx) {
			for i := range 3 {
				tx.InsertRows("INSERT INTO bose_log (process_key, turn, part, entries)", 4, []any{key, i*purgeTurns + 10, 0, []byte{1}}, "")
			}
		}))
		cut := r.record(func() { r.purgeAll(1) })[r.Dialect.Rewrite("DELETE FROM bose_log WHERE process_key = ? AND turn < ?")]
		equal(t, "the last cut before the process goes", cut, []any{int64(key), int64(2 * purgeTurns)})
		r.shows("SELECT turn FROM bose_log")
	})
}

func TestAnInterruptedPurgeGoesOn(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.bloat(3 * purgeProcesses)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		removed, err := purge.Run(ctx, r.Store, purge.Filter{Before: r.tick()}, func(int) { stop() })
		if removed != purgeProcesses || err == nil {
			t.Fatalf("it removed %d, with %v", removed, err)
		}
		r.purgeAll(2 * purgeProcesses)
		r.shows("SELECT DISTINCT status FROM bose_process", "sleeping")
	})
}
