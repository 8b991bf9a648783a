package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/repairs"
	"github.com/bose-workflow/bose/internal/store/turns"
	"github.com/bose-workflow/bose/internal/testkit"
)

// launching commits a turn of the process that is due, which launches one call.
func (r *rig) launching(id string) *turns.Commit {
	commit := commitOf(r.due(id)[0], model.Outcome{Commands: []model.Command{{Kind: model.HTTP, Wait: 1, Subprocess: "main"}}})
	commit.Launch = true
	r.ok(r.session.Commit(r.t.Context(), []*turns.Commit{commit}))
	return commit
}

var answered = outbox.Ending{Result: model.CallResult{Status: 200}, Note: "it was answered"}

// early starts the process p, and gives the commit of an early turn on its call, which ends it.
func (r *rig) early() (*turns.Commit, model.Token) {
	r.send(starting("p", ""))
	return r.endCall(r.launching("p"))
}

func (r *rig) endCall(launched *turns.Commit) (*turns.Commit, model.Token) {
	claim := launched.EarlyClaim()
	equal(r.t, "whether it takes the end", claim.SetResult(answered, launched.At), true)
	commit := &turns.Commit{Claim: claim, Outcome: &model.Outcome{
		Status: model.Done, Result: "7", Settled: []model.Settlement{{Fate: model.Applied}}, Withdrawn: []model.Withdraw{{Wait: 1, Has: model.HasCommand}},
	}}
	equal(r.t, "whether it may be committed", commit.FinishEarly(), true)
	return commit, launched.Launches[0].Token
}

func TestOneCommitEndsACallAndWritesItsEarlyTurn(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		commit, launch := r.early()
		later := continuing("p", "")
		later.Due = r.tick().Add(time.Hour)
		r.send(later)
		r.ok(r.session.Commit(t.Context(), []*turns.Commit{commit}))
		r.ok(outbox.EndLaunch(t.Context(), r.At("p"), launch, answered)) // as after a commit that was in doubt
		r.shows("SELECT status, turn, owner, result FROM bose_process", "done|2|0|7")
		r.shows("SELECT state, closed, tries FROM bose_command", "D|1|1")
		r.shows("SELECT kind FROM bose_event", "continue")
		r.notes(launch.Process, "it was answered")
	})
}

func TestAnEarlyTurnDoesNotLandIfAnythingHasComeFirst(t *testing.T) {
	sql := func(statement string) func(*rig) { return func(r *rig) { r.sql(statement) } }
	for name, happen := range map[string]func(*rig){
		"a trigger":        func(r *rig) { r.send(continuing("p", "")) },
		"a parked trigger": func(r *rig) { r.send(continuing("p", "")); r.sql("UPDATE bose_event SET ACTIVATE_FG = 'P'") },
		"a new row":        sql("INSERT INTO bose_event (kind, process_id) VALUES ('continue', 'p')"),
		"a turn":           func(r *rig) { r.poke("p", model.Outcome{}) },
		"a claim":          sql("UPDATE bose_process SET owner = 12345"),
		"an incident":      sql("UPDATE bose_process SET status = 'error'"),
		"an edit's gap":    sql("UPDATE bose_process SET gap_until = '2999-01-01 00:00:00'"),
		"a new launch":     sql("UPDATE bose_command SET launches = 2"),
		"a stop":           sql("UPDATE bose_command SET stopped = 1"),
		"a pause": func(r *rig) {
			r.ok(testkit.ErrorOf(repairs.SetPaused(r.t.Context(), r.Store, "p", model.Seen{}, true, "")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, r *rig) {
				commit, _ := r.early()
				happen(r)
				r.ok(r.session.Commit(t.Context(), []*turns.Commit{commit}))
				equal(t, "whether it has landed", commit.Landed, false)
				r.shows("SELECT state, closed, tries FROM bose_command", "R|0|0")
				r.shows("SELECT COUNT(*) FROM bose_process WHERE result IS NOT NULL", "0")
			})
		})
	}
}

func TestAnEarlyTurnGoesOnlyBeforeTriggersThatCameAfterItsResult(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		r := rigOnRealTime(t, db)
		g := r.takeOffers()
		// race gives the commit of an early turn, with a continue that was sent before its call ended, or after.
		race := func(id string, before bool) *turns.Commit {
			g.declines = true
			r.send(starting(id, ""))
			launched := r.launching(id)
			if before {
				r.send(continuing(id, "first"))
			}
			commit, _ := r.endCall(launched)
			commit.Outcome.Status, commit.Outcome.Snapshot = model.Sleeping, []byte("next")
			g.declines = false
			defer r.session.HoldEarly(commit.Claim)()
			if !before {
				r.send(continuing(id, "second"))
				g.tookNothing()
			}
			r.ok(r.session.Commit(t.Context(), []*turns.Commit{commit}))
			return commit
		}
		// The store takes the latest time at which the call can have ended, so a slow round trip may turn one away.
		tries := 1
		for ; !race(fmt.Sprint("p", tries), false).Landed && tries < 50; tries++ {
			r.finish(r.due(fmt.Sprint("p", tries))[0], model.Outcome{})
		}
		equal(t, "whether it needed all its tries", tries == 50, false)
		equal(t, "the trigger that its commit claims", g.took(fmt.Sprint("p", tries)).Triggers[0].Code, "second")
		equal(t, "whether it overtakes an earlier trigger", race("q", true).Landed, false)
	})
}

func TestAProcessThatHasBeenClaimedGetsNoEarlyTurn(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		early, _ := r.early()
		r.send(continuing("p", ""))
		r.due("p")
		equal(t, "whether it is held for one", r.session.HoldEarly(early.Claim) != nil, false)
	})
}

func TestAnEarlyTurnLeavesItsDispatchersRealClaimStanding(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		early, _ := r.early()
		r.send(continuing("p", ""))
		claimed := commitOf(r.due("p")[0], model.Outcome{})
		r.ok(r.session.Commit(t.Context(), []*turns.Commit{early}))
		r.ok(r.session.Commit(t.Context(), []*turns.Commit{early, claimed}))
		equal(t, "which have landed", []bool{early.Landed, claimed.Landed}, []bool{false, true})
	})
}

func TestAProcessThatHoldsALockGetsNoEarlyTurn(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.send(starting("p", "stock"))
		equal(t, "whether it gets one", r.launching("p").EarlyClaim() != nil, false)
	})
}

func TestAFollowerThatCannotBeCommittedKeepsItsLockAndItsTrigger(t *testing.T) {
	unlocking := func(c *turns.Claim) *model.Outcome {
		return &model.Outcome{Status: model.Done, Settled: fates(c, model.Applied), Unlocks: []model.Unlock{{Lock: "stock", Grant: c.Grants[0].Key}}}
	}
	for name, test := range map[string]struct {
		outcome func(*turns.Claim) *model.Outcome
		holder  string
	}{
		"it is abandoned": {func(*turns.Claim) *model.Outcome { return nil }, "c"},
		"it fails": {func(c *turns.Claim) *model.Outcome {
			return &model.Outcome{Status: model.Pending, Settled: fates(c, model.Incident)}
		}, "c"},
		"the store rejects it": {func(c *turns.Claim) *model.Outcome {
			o := unlocking(c)
			o.Commands = []model.Command{{Kind: model.Call, Wait: 1}, {Kind: model.Call, Wait: 1}}
			return o
		}, "b"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, config.New(t.TempDir(), testkit.SQLite(t)))
			for _, id := range []string{"a", "b", "c", "d"} {
				r.send(starting(id, "stock"))
			}
			first := r.due("a")[0]
			commit := commitOf(first, *unlocking(first))
			follow := func(c *turns.Claim, _ time.Time) *model.Outcome {
				if c.Process.ID == "c" {
					return test.outcome(c)
				}
				return unlocking(c)
			}
			followers, err := r.session.CommitAndFollow(t.Context(), []*turns.Commit{commit}, follow)
			r.ok(err)
			done := []string{"a"}
			for _, follower := range followers {
				done = append(done, follower.Claim.Process.ID)
			}
			r.shows("SELECT process_id FROM bose_process WHERE status = 'done' ORDER BY 1", done...)
			holder := string("abcd"[len(done)]) // a slow host may have had no time for b or c
			if holder > test.holder || strings.Join(done, "") != "abcd"[:len(done)] {
				t.Errorf("%v are done", done)
			}
			r.holders("stock|" + holder)
			r.due(holder)
		})
	}
}

// The engine puts a retried trigger before older ones, so a turn must be given both.
func TestAFollowerDoesNotOvertakeARetriedTrigger(t *testing.T) {
	t.Parallel()
	r := newRig(t, config.New(t.TempDir(), testkit.SQLite(t)))
	r.asleep("p", "")
	r.send(starting("holder", "stock"))
	holder := r.due("holder")[0]
	waiter := continuing("p", "waits")
	waiter.Lock = "stock"
	r.send(waiter)
	r.due()
	r.send(continuing("p", "fails"))
	failing := r.due("p")[0]
	r.finish(failing, model.Outcome{Settled: fates(failing, model.Incident)})
	r.ok(testkit.ErrorOf(repairs.Retry(t.Context(), r.Store, "p", model.Seen{}, nil, "")))

	commit := commitOf(holder, model.Outcome{Status: model.Done, Unlocks: []model.Unlock{{Lock: "stock", Grant: holder.Grants[0].Key}}})
	follow := func(c *turns.Claim, _ time.Time) *model.Outcome { return commitOf(c, model.Outcome{}).Outcome }
	followers, err := r.session.CommitAndFollow(t.Context(), []*turns.Commit{commit}, follow)
	r.ok(err)
	equal(t, "the followers", len(followers), 0)
	equal(t, "the triggers of the next turn", len(r.due("p")[0].Triggers), 2)
}
