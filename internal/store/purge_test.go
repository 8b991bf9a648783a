package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

func (r *rig) purgeAll(want int) {
	r.t.Helper()
	p := Purge{Before: r.tick()}
	counted, err := r.Purgeable(r.t.Context(), p)
	r.ok(err)
	removed, err := r.Purge(r.t.Context(), p, func(int) {})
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
		known := append([]string{"bose_process", "bose_event", "bose_grant"}, purgedTables...)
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
			Replies:  []model.Reply{{Event: receipt.Event}},
		})
		r.purgeAll(0)
		due, err := r.DueCommands(t.Context(), 0, false, 10)
		r.ok(err)
		launches, err := r.TakeCommands(t.Context(), due)
		r.ok(err)
		r.purgeAll(0)
		r.ok(r.EndLaunch(t.Context(), launches[0].Token, Ending{}))
		r.purgeAll(1)
		for _, table := range append([]string{"bose_process", "bose_event"}, purgedTables...) {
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
		for i := range 3 {
			r.sql("INSERT INTO bose_log (process_key, turn, part, entries) VALUES (?, ?, 0, x'01')", key, i*purgeTurns+10)
		}
		_, err := r.nextToPurge(t.Context(), Purge{Before: r.tick()}, model.Done, 0)
		r.ok(err)
		r.shows("SELECT turn FROM bose_log", fmt.Sprint(2*purgeTurns+10))
		r.purgeAll(1)
		r.shows("SELECT turn FROM bose_log")
	})
}

func TestAnInterruptedPurgeGoesOn(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.bloat(2 * purgeProcesses)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		removed, err := r.Purge(ctx, Purge{Before: r.tick()}, func(int) { stop() })
		if removed != purgeProcesses || err == nil {
			t.Fatalf("it removed %d, with %v", removed, err)
		}
		r.purgeAll(purgeProcesses)
		r.shows("SELECT DISTINCT status FROM bose_process", "sleeping")
	})
}
