package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/repairs"
	"github.com/bose-workflow/bose/internal/store/results"
	"github.com/bose-workflow/bose/internal/store/turns"
	"github.com/bose-workflow/bose/internal/testkit"
)

func TestAStaleTurnCommitsNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "L")
		r.send(starting("waiter", "L"))
		r.send(continuing("p", ""))
		stale, other := r.due("p")[0], r.join()
		equal(t, "claims under a live lease", len(r.claimWith(other)), 0)

		r.expire(r.session)
		redone := commitOf(r.claimWith(other)[0], unlocking("L", 0))
		r.ok(other.Commit(t.Context(), []*turns.Commit{redone}))
		outcome := unlocking("L", 0)
		outcome.Commands = []model.Command{{Kind: model.Call, Wait: 1}}
		outcome.Log = []model.Entry{{Kind: model.Output, Text: "twice"}}
		equal(t, "landed", [2]bool{redone.Landed, r.finish(stale, outcome).Landed}, [2]bool{true, false})
		r.holders("L|waiter")
		r.shows("SELECT COUNT(*) FROM bose_command", "0")
		r.notes(stale.Process.Key)
	})
}

func TestDeathsAreCountedAndALostLeaseIsNone(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.send(starting("p", ""))
		slow := r.due("p")[0]
		r.expire(r.session)
		second := r.join()
		equal(t, "deaths", r.claimWith(second)[0].Triggers[0].Deaths, 1)
		r.finish(slow, model.Outcome{})
		r.shows("SELECT deaths FROM bose_event", "0")

		r.send(continuing("p", ""))
		r.expire(second)
		third := r.join()
		equal(t, "triggers", len(r.claimWith(third)[0].Triggers), 2)
		for deaths := turns.SuspectDeaths; deaths < 4; deaths++ {
			r.expire(third)
			third = r.join()
			batch, err := third.Claim(t.Context(), turns.Want{Processes: 9, Triggers: 9})
			r.ok(err)
			equal(t, "suspect, with claims", fmt.Sprint(batch.Suspect, len(batch.Claims)), "true 0")
			batch, err = third.Claim(t.Context(), turns.Want{Processes: 9, Triggers: 9, Suspect: true})
			r.ok(err)
			equal(t, "triggers, with deaths", fmt.Sprint(len(batch.Claims[0].Triggers), batch.Claims[0].Triggers[0].Deaths), fmt.Sprint(1, deaths))
		}
		r.shows("SELECT deaths FROM bose_event ORDER BY event_id", "3", "2")
	})
}

func TestLeavingFreesClaimsAtOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.send(starting("p", ""))
		leaver := r.join()
		r.claimWith(leaver)
		idle, err := r.session.Idle(t.Context())
		r.ok(err)
		equal(t, "idle while another runs a turn", idle, false)
		r.ok(leaver.Leave(t.Context()))
		equal(t, "deaths", r.turn("p", model.Outcome{}).Triggers[0].Deaths, 0)
		idle, err = r.session.Idle(t.Context())
		r.ok(err)
		equal(t, "idle", idle, true)
	})
}

func (r *rig) breakNext(id string) *turns.Claim {
	r.t.Helper()
	c := r.due(id)[0]
	status := model.Sleeping
	if len(c.Process.Snapshot) == 0 {
		status = model.Pending
	}
	r.finish(c, model.Outcome{Status: status, Settled: fates(c, model.Incident)})
	return c
}

func TestAnIncidentKeepsSnapshotAndLockUntilItIsRetried(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "")
		bad := continuing("p", "bad")
		bad.Lock = "L"
		r.send(bad)
		r.breakNext("p")
		r.shows("SELECT status, ERROR_DUMP, snapshot_size FROM bose_process", "error|it broke at line 3|7")
		r.shows("SELECT ACTIVATE_FG FROM bose_event", "E")
		r.holders("L|p")
		end, err := r.Await(t.Context(), "p")
		r.ok(err)
		equal(t, "the end", end, results.End{Status: model.Errored, Dump: "it broke at line 3"})

		// The retry comes while a turn, which takes the incident for open, holds a trigger behind it.
		r.send(continuing("p", "behind"))
		c := r.due("p")[0]
		equal(t, "the frozen subprocess", c.Incidents[0].Subprocess, "main")
		good := "good"
		_, err = repairs.Retry(t.Context(), r.Store, "p", model.Seen{}, &good, "ann")
		r.ok(err)
		r.shows("SELECT status, ERROR_DUMP FROM bose_process", "sleeping|")
		r.finish(c, model.Outcome{Settled: fates(c, model.Held)})
		c = r.turn("p", model.Outcome{})
		equal(t, "the triggers", c.Triggers[0].Code+" "+c.Triggers[1].Code, "good behind")
		r.notes(c.Process.Key, `the continue for "main" was retried by ann, with new code`)
		_, err = repairs.Retry(t.Context(), r.Store, "p", model.Seen{}, nil, "")
		refused(t, err, store.NotApplicable)
	})
}

func TestADiscardFreesTheLockAndCancelsAStart(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.send(starting("unstarted", "L"))
		r.breakNext("unstarted")
		_, err := repairs.Discard(t.Context(), r.Store, "unstarted", model.Seen{}, "")
		r.ok(err)
		r.shows("SELECT status FROM bose_process", "cancelled")

		r.asleep("p", "")
		r.poke("p", model.Outcome{Queued: []model.Trigger{{Kind: model.KindTimer, Lock: "L", Wait: 1, Subprocess: "main"}}})
		r.breakNext("p")
		_, err = repairs.Discard(t.Context(), r.Store, "p", model.Seen{}, "")
		r.ok(err)
		r.holders()
		equal(t, "the mark", r.turn("p", model.Outcome{}).Triggers[0].Mark, model.MarkDiscard)
	})
}

func TestTriggersHeldBeforeTheStartFollowIt(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		late := starting("p", "")
		late.Due = r.tick().Add(time.Hour)
		r.send(late)
		r.send(continuing("p", "early"))
		c := r.due("p")[0]
		r.finish(c, model.Outcome{Status: model.Pending, Settled: fates(c, model.Held)})
		r.advance(2 * time.Hour)
		equal(t, "first", r.turn("p", model.Outcome{}).Triggers[0].Kind, model.KindStart)
		equal(t, "then", r.turn("p", model.Outcome{}).Triggers[0].Code, "early")
	})
}

func TestTheEndFailsWhatIsLeftAndTellsThoseWhoWait(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("parent", "")
		r.poke("parent", model.Outcome{
			Submitted: []model.Submission{starting("child", ""), starting("parent", "")},
			Watches:   []model.Watch{{Wait: 1, Process: "child"}},
		})
		c := r.due("child")[0]
		r.send(continuing("child", "too late"))
		ended := make(chan results.End)
		go func() {
			end, _ := r.Await(t.Context(), "child")
			ended <- end
		}()
		r.finish(c, model.Outcome{Status: model.Done, Result: `[1]`, Queued: []model.Trigger{{Kind: model.KindTimer, Wait: 1}}})
		equal(t, "the end", <-ended, results.End{Status: model.Done, Result: "[1]"})
		equal(t, "the result", r.turn("parent", model.Outcome{}).Triggers[0].Data, `{"status":"done","result":[1]}`)
		r.shows("SELECT process_id, kind, ACTIVATE_FG, incident FROM bose_event ORDER BY event_id", "parent|start|E|0", "child|continue|E|0")
	})
}

func TestAForcedCancelFencesTheTurnAndFreesEverything(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		p := r.asleep("p", "L")
		r.poke("p", model.Outcome{Tasks: []model.Task{{ID: "t", Wait: 1}}, Commands: []model.Command{{Kind: model.Run, Wait: 2}}})
		r.send(starting("next", "L"))
		r.send(continuing("p", ""))
		c := r.due("p")[0]
		r.ok(repairs.ForceCancel(t.Context(), r.Store, "p", model.Seen{}, "ann"))
		lost, err := r.session.Lost(t.Context(), []*turns.Claim{c})
		r.ok(err)
		equal(t, "lost claims", len(lost), 1)
		equal(t, "landed", r.finish(c, model.Outcome{}).Landed, false)
		r.holders("L|next")
		r.shows("SELECT state FROM bose_task UNION ALL SELECT state FROM bose_command", "withdrawn", "D")
		r.notes(p.Key, "the process was cancelled: it was forced by ann", `the continue for "main" was dropped: the process was cancelled`)
		refused(t, repairs.ForceCancel(t.Context(), r.Store, "p", model.Seen{}, ""), store.Ended)
	})
}

func TestOnlyTheLaunchThatAnsweredIsRefusedAfterTheEnd(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		p := r.asleep("p", "")
		first := model.Token{Process: p.Key, Wait: 1, Launch: 1}
		r.poke("p", model.Outcome{Commands: []model.Command{{Kind: model.Callback, Wait: 1}}, Answered: []model.Token{first}})
		again := continuing("p", "")
		again.Token = first
		r.send(again)
		equal(t, "answered by", r.turn("p", model.Outcome{Status: model.Done}).Triggers[0].AnsweredBy, 1)
		_, err := r.Submit(t.Context(), again)
		refused(t, err, store.Ended)
		again.Token.Launch = 2
		equal(t, "dropped", r.send(again).Repeat, true)
	})
}

func TestAScriptsStatementsApplyAllOrNone(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.ok(testkit.ErrorOf(testkit.Connect(t, r.Config.DB).Exec("CREATE TABLE ledger (id INT PRIMARY KEY, memo VARCHAR(20), process VARCHAR(20))")))
		testkit.PlaceTable(t, r.Config.DB, "ledger", "process")
		r.asleep("p", "")
		insert := func(id int64) model.Statement {
			return model.Statement{SQL: "/* note */ insert into ledger (id, memo, process) values (?, ?, 'p');", Args: []model.Cell{{Int: &id}, {Text: new([]byte("it's; ?"))}}}
		}
		got := r.answer("p", model.Ask{Statements: []model.Statement{insert(1), {SQL: "SELECT id, memo, NULL, ';' FROM ledger WHERE process = 'p'"}}})
		row := got.Results[1].Rows[0]
		equal(t, "the results", fmt.Sprint(got.Results[0].Changes, got.Results[1].Changes, *row[0].Int, string(*row[1].Text), row[2] == model.Cell{}), "1 0 1it's; ?true")

		for _, bad := range []model.Statement{
			insert(1), {SQL: "COMMIT"}, {SQL: "DROP TABLE ledger"}, {SQL: "/*! COMMIT */ SELECT 1"}, {SQL: "SELECT 1; COMMIT"}, {SQL: ""},
			{SQL: "SELECT * FROM nowhere"}, {SQL: "SELECT ?"}, {SQL: "INSERT OR ROLLBACK INTO ledger VALUES (1, '', 'p')"}, {SQL: "SELECT abs(-9223372036854775807 - 1)"},
		} {
			got := r.answer("p", model.Ask{Statements: []model.Statement{insert(2), bad}})
			if !strings.HasPrefix(got.Error, "statement 2 failed: ") {
				t.Errorf("%q gave %+v", bad.SQL, got)
			}
		}
		r.shows("SELECT id FROM ledger", "1")
	})
}

func TestARequestsReplyIsAwaited(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "")
		request := model.Submission{Process: "p", Trigger: model.Trigger{Kind: model.KindRequest}}
		answered := r.send(request)
		short, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := r.AwaitReply(short, answered); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v before the turn", err)
		}
		r.turn("p", model.Outcome{Replies: []model.Reply{{Trigger: answered.Trigger, Result: "7"}}})
		failed := r.send(request)
		r.breakNext("p")
		for receipt, want := range map[intake.Receipt]model.Reply{answered: {Result: "7"}, failed: {Error: "it broke"}} {
			got, err := r.AwaitReply(t.Context(), receipt)
			r.ok(err)
			want.Trigger = receipt.Trigger
			equal(t, "the reply", got, want)
		}
	})
}

func TestTurnsThatFitThePacketOnlyOneByOneAllCommit(t *testing.T) {
	t.Parallel()
	server := testkit.PrivateServer(t, testkit.ServerOptions{Flags: []string{"--max-allowed-packet=1M"}})
	r := newRig(t, config.New(t.TempDir(), server.Database(t)))
	for i := range 5 {
		r.send(starting(fmt.Sprint(i), ""))
	}
	var commits []*turns.Commit
	for _, c := range r.claimWith(r.session) {
		commits = append(commits, commitOf(c, model.Outcome{Status: model.Sleeping, Snapshot: make([]byte, r.MaxSnapshot()),
			Log: []model.Entry{{Kind: model.Output, Text: strings.Repeat("'", 2<<20)}}}))
	}
	r.ok(r.session.Commit(t.Context(), commits))
	r.shows("SELECT COUNT(*), MIN(LENGTH(snapshot)) FROM bose_process WHERE turn = 1", fmt.Sprint("5|", r.MaxSnapshot()))

	r.send(continuing("0", ""))
	err := r.session.Commit(t.Context(), []*turns.Commit{commitOf(r.due("0")[0], model.Outcome{Status: model.Done, Result: strings.Repeat("1", 2<<20)})})
	if !errors.Is(err, store.ErrRejected) {
		t.Fatalf("a result past the packet's size gave %v", err)
	}
}
