package store_test

import (
	"math"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/turns"
	"github.com/bose-workflow/bose/internal/testkit"
)

// A guest claims all that is offered to it, as a dispatcher with room would.
type guest struct {
	*rig
	ended    chan turns.Batch
	declines bool // although it has said that it has room
}

func (r *rig) takeOffers() *guest {
	if r.Sharded() {
		r.t.Skip("a shard's transactions make no offers")
	}
	g := &guest{rig: r, ended: make(chan turns.Batch, 10)}
	r.t.Cleanup(r.TakeOffers(g))
	return g
}

func (g *guest) Owner(int) int64 { return g.session.Lease.Key() }

func (g *guest) Claim(t *store.Tx, keys []model.ProcessKey) (bool, func(bool)) {
	if g.declines {
		return false, nil
	}
	all, ended := g.session.ClaimOffered(t, keys, 100)
	return all, func(landed bool) { g.ended <- ended(landed) }
}

// took gives the one claim of the last offer.
func (g *guest) took(id string) *turns.Claim {
	g.t.Helper()
	claims := (<-g.ended).Claims
	if len(claims) != 1 || claims[0].Process.ID != id {
		g.t.Fatalf("%d processes were claimed, want only %s", len(claims), id)
	}
	return claims[0]
}

// tookAsStored checks that the last offer's claim is just what a poll then reads.
func (g *guest) tookAsStored(id string) {
	g.t.Helper()
	offered := g.took(id)
	g.ok(g.session.Release(g.t.Context(), offered))
	read := g.due(id)[0]
	equal(g.t, "the turn", offered.Turn, read.Turn)
	equal(g.t, "when it was made", offered.Created, read.Created)
}

func (g *guest) tookNothing() {
	g.t.Helper()
	equal(g.t, "the claims", len((<-g.ended).Claims), 0)
}

func TestAClaimSharesTheCommitThatQueuedItsTrigger(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		g := r.takeOffers()
		r.send(starting("p", ""))
		first := g.took("p")
		r.due()
		r.finish(first, model.Outcome{Queued: []model.Trigger{{Kind: model.KindResume, Subprocess: "main"}}})
		second := g.took("p")
		equal(t, "the turn", second.Process.Turn, 1)
		equal(t, "claims held", r.session.Held(), 1)
		equal(t, "landed", r.finish(second, model.Outcome{}).Landed, true)
		equal(t, "claims held", r.session.Held(), 0)
	})
}

func TestANewProcessIsClaimedAsItsRowStands(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		g := r.takeOffers()
		start := starting("p", "")
		start.Code, start.Data, start.Version = "n = \"\x00\xff\";", `{"item": "茶"}`, 1
		r.send(start)
		g.tookAsStored("p")
	})
}

func TestAProcessThatGoesOnIsClaimedAsItsRowStands(t *testing.T) {
	resume := []model.Trigger{{Kind: model.KindResume, Subprocess: "main"}}
	for name, outcome := range map[string]model.Outcome{
		"a checkpoint": {Queued: resume},
		"an upgrade":   {Queued: resume, Version: 2},
		"a lock":       {Ask: &model.Ask{Lock: "stock", Resume: resume[0]}},
		"an incident":  {Queued: resume, Status: model.Sleeping, Settled: []model.Settlement{{Trigger: 1, Fate: model.Incident, Cause: "no"}}},
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, r *rig) {
				g := r.takeOffers()
				r.send(starting("p", ""))
				r.finish(g.took("p"), outcome)
				g.tookAsStored("p")
			})
		})
	}
}

func TestAProcessThatGoesOnIsFreeIfItsDispatcherDoesNotTakeIt(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		g := r.takeOffers()
		r.send(starting("p", ""))
		first := g.took("p")
		g.declines = true
		r.finish(first, model.Outcome{Queued: []model.Trigger{{Kind: model.KindResume, Subprocess: "main"}}})
		r.due("p")
	})
}

func TestAMessageThatStartsItsProcessIsClaimedBehindTheStart(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		g := r.takeOffers()
		r.send(model.Submission{Process: "p", Script: "order.spl", Key: "once", Trigger: model.Trigger{Kind: model.KindMessage, Name: "paid"}})
		triggers := g.took("p").Triggers
		equal(t, "the triggers", len(triggers), 2)
		equal(t, "their kinds", []model.Kind{triggers[0].Kind, triggers[1].Kind}, []model.Kind{model.KindStart, model.KindMessage})
	})
}

func TestAStartTakesTwoRoundTripsOnPostgres(t *testing.T) {
	r, proxy := proxiedRig(t, testkit.Postgres(t))
	g := r.takeOffers()
	fewest := math.MaxInt // the first also prepares the statements
	for _, id := range []string{"a", "b", "c"} {
		proxy.RoundTrips()
		r.send(starting(id, ""))
		g.took(id)
		fewest = min(fewest, proxy.RoundTrips())
	}
	equal(t, "the round trips", fewest, 2)
}

func TestANewProcessThatItsFirstOwnerDoesNotTakeIsFree(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		g := r.takeOffers()
		g.declines = true
		r.send(starting("p", ""))
		r.due("p")
	})
}

func TestAProcessWhoseTurnRunsIsClaimedAgainOnlyByThatTurnsCommit(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		g := r.takeOffers()
		r.send(starting("p", ""))
		running := g.took("p")
		r.send(continuing("p", "later"))
		g.tookNothing()
		r.finish(running, model.Outcome{})
		equal(t, "the trigger that its commit claims", g.took("p").Triggers[0].Code, "later")
	})
}

func TestAnOfferDoesNotOvertakeARowThatAnApplicationInserted(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		g := r.takeOffers()
		r.send(starting("p", ""))
		running := g.took("p")
		r.sql("INSERT INTO bose_event (kind, process_id, subprocess_id, code) VALUES ('continue', 'p', 'main', 'first')")
		r.finish(running, model.Outcome{Queued: []model.Trigger{{Kind: model.KindResume, Subprocess: "main"}}})
		g.tookNothing()
		equal(t, "the next trigger", r.due("p")[0].Triggers[0].Code, "first")
	})
}

func TestAnOfferIsTakenOnceThoughItsCommitIsCut(t *testing.T) {
	eachCut(t, func(t *testing.T, r *rig, proxy *testkit.Proxy, moment testkit.Moment) {
		g := r.takeOffers()
		cutCommit(t, proxy, moment)
		r.send(starting("p", ""))
		claims := append((<-g.ended).Claims, r.claimWith(r.session)...)
		equal(t, "the claims", len(claims), 1)
		equal(t, "landed", r.finish(claims[0], model.Outcome{}).Landed, true)
		r.shows("SELECT turn, owner FROM bose_process", "1|0")
	})
}

func TestAWakeUpTakesEightRoundTripsOrFewer(t *testing.T) {
	if testkit.ServerKind() == testkit.Galera {
		t.Skip("there each statement goes by itself")
	}
	testkit.EachServer(t, func(t *testing.T, db config.DB) {
		r, proxy := proxiedRig(t, db)
		g := r.takeOffers()
		fewest := math.MaxInt // the first rounds also prepare the statements
		for _, id := range []string{"a", "b", "c", "d"} {
			r.send(starting(id, ""))
			r.finish(g.took(id), model.Outcome{})
			proxy.RoundTrips()
			r.send(model.Submission{Process: id, Trigger: model.Trigger{Kind: model.KindMessage, Name: "paid"}})
			r.finish(g.took(id), model.Outcome{Status: model.Done, Withdrawn: []model.Withdraw{{Wait: 1, Has: model.HasTrigger}}})
			end, err := r.Await(t.Context(), id)
			r.ok(err)
			equal(t, "the status", end.Status, model.Done)
			fewest = min(fewest, proxy.RoundTrips())
		}
		if fewest > 8 {
			t.Errorf("a message, its turn and the read of the result took %d round trips", fewest)
		}
	})
}

func TestACallIsLaunchedByTheCommitThatWroteIt(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.send(starting("p", ""))
		call := model.Command{Kind: model.HTTP, Wait: 1, Subprocess: "main", Key: "k", Spec: model.CommandSpec{URL: "http://shop.test/pay"}}
		commit := commitOf(r.due("p")[0], model.Outcome{Commands: []model.Command{call}})
		commit.Launch = outbox.Launchable(commit.Outcome) == 1
		r.ok(r.session.Commit(t.Context(), []*turns.Commit{commit}))
		equal(t, "the launches", len(commit.Launches), 1)
		l := commit.Launches[0]
		equal(t, "the call", l.Command, call)
		due, err := outbox.Due(t.Context(), r.At("p"), 0, true, 10, nil)
		r.ok(err)
		equal(t, "the commands that another runner could take", len(due), 0)
		r.ok(outbox.EndLaunch(t.Context(), r.At("p"), l.Token, outbox.Ending{}))
		equal(t, "the trigger", r.due("p")[0].Triggers[0].Kind, model.KindResult)
	})
}

func TestACallOfAProcessThatWasPausedDuringItsTurnIsNotLaunched(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.send(starting("p", ""))
		commit := commitOf(r.due("p")[0], model.Outcome{Commands: []model.Command{{Kind: model.HTTP, Wait: 1, Subprocess: "main"}}})
		commit.Launch = true
		r.sql("UPDATE bose_process SET paused = 1")
		r.ok(r.session.Commit(t.Context(), []*turns.Commit{commit}))
		equal(t, "the launches", len(commit.Launches), 0)
		r.shows("SELECT launches FROM bose_command", "0")
	})
}
