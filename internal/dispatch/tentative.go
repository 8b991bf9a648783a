package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/turns"
)

// These turns are tentative: each runs before what it is given has been committed. Package turns says when one may.

const (
	// earlyCall is the longest call that gets an early turn. The turn's time is counted on this host's clock since the launch was written.
	earlyCall = 10 * time.Second
	// earlyTime is the longest that a call's end stays unrecorded while its early turn runs.
	earlyTime = 100 * time.Millisecond
	// followerTime is the longest that a commit waits for a follower's turn.
	followerTime = 2 * time.Millisecond
)

// offerEarlyTurn has the end of a landed commit's launch offered to an early turn, if its process can have one.
func (d claimer) offerEarlyTurn(commit *turns.Commit) {
	claim := commit.EarlyClaim()
	if claim == nil {
		return
	}
	at, written := commit.At, commit.HostAt
	now := func() time.Time { return at.Add(time.Since(written)) }
	commit.Launches[0].TakeEnd = func(end outbox.Ending) bool {
		if time.Since(written) > earlyCall || !claim.SetResult(end, now()) {
			return false
		}
		release := d.session.HoldEarly(claim)
		if release == nil {
			return false
		}
		defer release()
		return d.runEarly(claim, now)
	}
}

// runEarly runs an early turn, if there is room for it as for an offer. It says whether that has landed.
func (d claimer) runEarly(claim *turns.Claim, now func() time.Time) bool {
	if !d.offers.admit(1, d.room()) {
		return false
	}
	ctx, stop := context.WithTimeout(d.turnsCtx, earlyTime)
	defer stop()
	worker := d.workers.take(ctx)
	if worker == nil {
		d.offers.done(1)
		return false
	}
	d.turns.expect(1)
	t := d.begin(ctx, claim, now)
	d.offers.done(1)
	landed := make(chan bool, 1)
	t.play(worker, func(commit *turns.Commit, err error) {
		if err != nil || ctx.Err() != nil || !commit.FinishEarly() {
			landed <- false
			return
		}
		commit.Tell = landed
		d.commits.add(commit)
	})
	return <-landed
}

// follow is a [turns.Follow].
func (d claimer) follow(claim *turns.Claim, now time.Time) (outcome *model.Outcome) {
	if d.room() < 1 {
		return nil
	}
	ctx, stop := context.WithTimeout(d.turnsCtx, followerTime)
	defer stop()
	d.turns.expect(1)
	t := d.begin(ctx, claim, func() time.Time { return now })
	t.follows = true
	t.play(nil, func(commit *turns.Commit, err error) {
		if err == nil && ctx.Err() == nil {
			outcome = commit.Outcome
		}
	})
	return outcome
}

// errFollows abandons a follower that asks about other processes, since the answer would lack what its commit has written.
var errFollows = errors.New("the turn must wait for the commit that it follows")
