package store_test

import (
	"encoding/json"
	"testing"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/locks"
)

func unlocking(lock string, grant model.GrantKey) model.Outcome {
	return model.Outcome{Unlocks: []model.Unlock{{Lock: lock, Grant: grant}}}
}

func TestALockIsServedFirstComeFirstAndOutlivesItsHolder(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for _, id := range []string{"c", "a", "b"} {
			r.send(starting(id, "L"))
		}
		r.turn("c", model.Outcome{Status: model.Done})
		r.due()
		r.holders("L|c")
		holders, err := locks.Unlock(t.Context(), r.Store, "L", model.Holding{}, "ann")
		r.ok(err)
		equal(t, "the holders", holders, []string{"c"})
		r.turn("a", unlocking("L", 0))
		r.turn("b", unlocking("L", 0))
		r.holders()
		_, err = locks.Unlock(t.Context(), r.Store, "L", model.Holding{}, "ann")
		refused(t, err, store.NotApplicable)
	})
}

func TestAParkedTriggerHoldsBackNoOther(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("holder", "L")
		r.asleep("p", "")
		locked := continuing("p", "locked")
		locked.Lock = "L"
		r.send(locked)
		r.send(continuing("p", "free"))
		equal(t, "the trigger", r.turn("p", model.Outcome{}).Triggers[0].Code, "free")
		r.poke("holder", unlocking("L", 0))
		equal(t, "the trigger", r.turn("p", model.Outcome{}).Triggers[0].Code, "locked")
	})
}

func TestAnUnlockWithAGrantLeavesALaterHolderAlone(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("a", "L")
		r.send(starting("b", "L"))
		r.send(continuing("a", ""))
		c := r.due("a")[0]
		_, err := locks.Unlock(t.Context(), r.Store, "L", model.Holding{}, "")
		r.ok(err)
		r.finish(c, unlocking("L", c.Grants[0].Key))
		r.holders("L|b")
	})
}

func TestATriggerThatIsNotAppliedPassesItsLockOn(t *testing.T) {
	for name, fate := range map[string]model.Fate{"dropped": model.Dropped, "kept": model.Kept, "held": model.Held, "failed": model.Failed} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(_ *testing.T, r *rig) {
				r.asleep("p", "")
				locked := continuing("p", "")
				locked.Lock = "L"
				r.send(locked)
				r.send(starting("next", "L"))
				c := r.due("p")[0]
				r.finish(c, model.Outcome{Settled: fates(c, fate)})
				r.holders("L|next")
				r.due("next")
			})
		})
	}
}

func TestARevivedTriggerQueuesBehindThoseAlreadyParked(t *testing.T) {
	eachStore(t, func(_ *testing.T, r *rig) {
		r.asleep("p", "")
		locked := continuing("p", "")
		locked.Lock = "L"
		r.send(locked)
		kept := r.due("p")[0]
		r.finish(kept, model.Outcome{Settled: fates(kept, model.Kept)})
		r.asleep("holder", "L")
		r.send(starting("next", "L"))
		r.due()
		r.poke("p", model.Outcome{Revived: []model.TriggerID{kept.Triggers[0].ID}})
		r.poke("holder", unlocking("L", 0))
		r.turn("next", unlocking("L", 0))
		r.holders("L|p")
	})
}

func TestAWithdrawnWaitPassesOnAGrantThatCameDuringItsTurn(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("holder", "L")
		r.asleep("p", "")
		r.poke("p", model.Outcome{Queued: []model.Trigger{{Kind: model.KindLock, Lock: "L", Wait: 7, Subprocess: "main"}}})
		r.send(starting("next", "L"))
		r.send(continuing("p", ""))
		c := r.due("p")[0]
		_, err := locks.Unlock(t.Context(), r.Store, "L", model.Holding{}, "")
		r.ok(err)
		r.holders("L|p")
		r.finish(c, model.Outcome{Withdrawn: []model.Withdraw{{Wait: 7, Has: model.HasTrigger}}})
		r.holders("L|next")
	})
}

func TestALockWithSlotsHasThatManyHolders(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "")
		var asks []model.Trigger
		for wait := range model.WaitID(3) {
			asks = append(asks, model.Trigger{Kind: model.KindLock, Lock: "L", Slots: 2, Wait: wait + 1, Subprocess: "main"})
		}
		r.poke("p", model.Outcome{Queued: asks})
		c := r.turn("p", unlocking("L", 0)) // without a grant, no slot is freed
		equal(t, "the slots taken", len(c.Triggers), 2)
		r.poke("p", unlocking("L", c.Triggers[0].Grant))
		equal(t, "the next waiter", r.turn("p", model.Outcome{}).Triggers[0].Wait, 3)
		r.holders("L|p", "L|p")
	})
}

func (r *rig) answer(id string, ask model.Ask) (answer model.Answer) {
	r.t.Helper()
	ask.Resume = model.Trigger{Kind: model.KindResume, Subprocess: "main", Wait: 1, Due: model.First}
	r.poke(id, model.Outcome{Ask: &ask})
	r.ok(json.Unmarshal([]byte(r.turn(id, model.Outcome{}).Triggers[0].Data), &answer))
	return answer
}

func TestTheCommitTakesALockOnlyIfItIsFree(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "")
		equal(t, "taken", r.answer("p", model.Ask{Lock: "L"}).Grant != 0, true)
		equal(t, "taken again", r.answer("p", model.Ask{Lock: "L"}).Grant != 0, false)
		r.holders("L|p")
	})
}
