package turns

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// An early turn applies a call's result before that is stored, to the process as the commit that launched the call left it.
// One commit then ends the call and writes the turn. Nothing is claimed meanwhile, so that commit stands only if nothing else has
// happened to the process, but for triggers that came after the result. If it does not stand, the turn has had no effect, and the call ends as any other.

// earlyBytes is the most output that an early turn takes. More might not fit in the store, which a script must be told.
const earlyBytes = 64 << 10

// An earlyCall is the launch that an early turn ends, and whose note it logs.
type earlyCall struct {
	launch model.Token
	note   model.Entry
	ended  time.Time // on this host's clock
}

// EarlyClaim gives the process as a landed commit has left it, for an early turn on its one launch. It gives nil
// unless that is all which such a turn needs: one that has a lock, an incident or parts has more in the store.
func (c *Commit) EarlyClaim() *Claim {
	p, known := c.processAfter()
	if !known || len(c.Launches) != 1 || parts.IsMark(p.Snapshot) || len(c.Claim.Grants) > 0 {
		return nil
	}
	launch := &c.Launches[0]
	result := model.Trigger{Kind: model.KindResult, Wait: launch.Wait, Subprocess: launch.Subprocess}
	return &Claim{
		Turn:    model.Turn{Process: p, Triggers: []model.Trigger{result}, Tentative: true},
		Created: c.Claim.Created, shard: c.Claim.shard, early: &earlyCall{launch: launch.Token},
	}
}

// Early says that the claim is for an early turn, and so holds nothing.
func (c *Claim) Early() bool { return c.early != nil }

// SetResult gives an early claim the end of its launch, and says whether it can have a turn on that.
func (c *Claim) SetResult(end outbox.Ending, now time.Time) bool {
	if len(end.Result.Output)+len(end.Result.Stderr) > earlyBytes {
		return false
	}
	result := &c.Triggers[0]
	end.Result.Tries = 1
	data, err := json.Marshal(end.Result)
	result.Data, result.Due, c.early.ended = string(data), now, time.Now()
	c.early.note = model.Entry{At: now, Kind: model.Note, Subprocess: result.Subprocess, Text: end.Note}
	return err == nil
}

// HoldEarly keeps this session from claiming the process of an early claim, until release or the claim's fence. A trigger that
// comes meanwhile would else be run first, and undo the early turn. It gives nil if the process has been claimed already.
func (n *Session) HoldEarly(c *Claim) (release func()) {
	keys := n.reserve([]model.ProcessKey{c.Process.Key}, nil)
	if len(keys) == 0 {
		return nil
	}
	n.hold(keys, []*Claim{c})
	return func() { n.forget([]*Claim{c}) }
}

// FinishEarly readies the commit of an early turn, and says false if it needs a stored trigger, as an incident does.
func (c *Commit) FinishEarly() bool {
	o := c.Outcome
	wait := slices.IndexFunc(o.Withdrawn, func(w model.Withdraw) bool { return w.Wait == c.Claim.early.launch.Wait })
	if wait < 0 || c.HasStatements() || !slices.Equal(o.Settled, []model.Settlement{{Fate: model.Applied}}) {
		return false
	}
	o.Withdrawn[wait].Has &^= model.HasCommand // outbox.Finish closes it, and no result can be on its way
	o.Log = slices.Insert(o.Log, 0, c.Claim.early.note)
	return true
}

// earlyFence is the part of the fence that only early turns need.
type earlyFence struct {
	awaited  map[model.Token]bool
	firstDue map[model.ProcessKey]time.Time
}

// askEarly follows the statement that locks the processes' rows. The answers come with the next flush.
func askEarly(t *store.Tx, commits []*Commit) earlyFence {
	launches := earlyLaunches(commits)
	keys := make([]model.ProcessKey, len(launches))
	for i, launch := range launches {
		keys[i] = launch.Process
	}
	return earlyFence{outbox.Awaited(t, launches), queue.FirstDue(t.Query, keys)}
}

// admits says that a turn on the stored result could be claimed now, and that no other trigger would come before it.
func (f earlyFence) admits(t *store.Tx, c *Claim, row fenceRow) bool {
	first, hasTriggers := f.firstDue[c.Process.Key]
	free := row.owner == 0 && row.status == model.Sleeping && !row.paused && row.gapUntil.Before(t.Clock().Real())
	return free && f.awaited[c.early.launch] && (!hasTriggers || first.After(t.Clock().AtLatest(c.early.ended))) && !t.AnyNew()
}

// hasDue says that a trigger waits behind an early turn.
func (f earlyFence) hasDue(t *store.Tx, c *Claim) bool {
	first, hasTriggers := f.firstDue[c.Process.Key]
	return hasTriggers && !first.After(t.Now())
}

func earlyLaunches(commits []*Commit) (launches []model.Token) {
	for _, c := range commits {
		if c.Claim.Early() {
			launches = append(launches, c.Claim.early.launch)
		}
	}
	return launches
}
