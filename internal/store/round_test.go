package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/turns"
)

// backlog starts 60 processes of one script and then one of another, all a while ago.
func (r *rig) backlog() {
	if r.Sharded() {
		r.t.Skip("each shard has a round of its own")
	}
	_, _, err := registry.Register(r.t.Context(), r.Store, "urgent.spl", "one", []byte("code"))
	r.ok(err)
	for i := range 60 {
		r.send(starting(fmt.Sprint("bulk", i), ""))
	}
	r.send(model.Submission{Process: "urgent", Script: "urgent", Trigger: model.Trigger{Kind: model.KindStart}})
	r.advance(time.Second)
}

func TestAStartWaitsForOneBatchOfAnotherScriptsBacklog(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.backlog()
		var order []string
		round := new(queue.Round)
		for more := true; more; {
			batch, err := r.session.Claim(t.Context(), turns.Want{Processes: 5, Triggers: 100, Round: round})
			r.ok(err)
			for _, c := range batch.Claims {
				order = append(order, c.Process.ID)
			}
			more = batch.More
			if len(order) == 31 { // it comes behind the stretch that the round has read
				r.send(model.Submission{Process: "late", Script: "urgent", Trigger: model.Trigger{Kind: model.KindStart}})
				r.advance(time.Second)
			}
		}
		equal(t, "the place of the first", slices.Index(order, "urgent"), 5)
		if at := slices.Index(order, "late"); at > 36 {
			t.Errorf("the second came as number %d", at)
		}
		bulk := slices.DeleteFunc(order, func(id string) bool { return !strings.HasPrefix(id, "bulk") })
		equal(t, "the backlog", len(bulk), 60)
		for i, id := range bulk {
			equal(t, "the order within a script", id, fmt.Sprint("bulk", i))
		}
	})
}

func TestNoScriptOvertakesAnotherForALock(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.backlog()
		r.send(starting("first", "stock"))
		r.send(model.Submission{Process: "second", Script: "urgent", Trigger: model.Trigger{Kind: model.KindStart, Lock: "stock"}})
		r.advance(time.Second)
		var claimed []string
		round := new(queue.Round)
		for more := true; more; {
			batch, err := r.session.Claim(t.Context(), turns.Want{Processes: 5, Triggers: 100, Round: round})
			r.ok(err)
			for _, c := range batch.Claims {
				claimed = append(claimed, c.Process.ID)
			}
			more = batch.More
		}
		equal(t, "the first has the lock", slices.Contains(claimed, "first"), true)
		equal(t, "the second has it", slices.Contains(claimed, "second"), false)
	})
}

func TestACallWaitsForOneBatchOfAnotherScriptsBacklog(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.backlog()
		for _, c := range r.claimWith(r.session) {
			r.finish(c, model.Outcome{Commands: []model.Command{{Kind: model.HTTP, Wait: 1, Subprocess: "main"}}})
		}
		r.advance(time.Second)
		var order []string
		round := new(queue.Round)
		for len(order) < 61 {
			due, err := outbox.Due(t.Context(), r.Store, 0, false, 5, round)
			r.ok(err)
			if len(due) == 0 {
				continue
			}
			launches, err := outbox.Take(t.Context(), r.Store, due)
			r.ok(err)
			for _, l := range launches {
				order = append(order, l.ProcessID)
			}
		}
		equal(t, "the place of the call", slices.Index(order, "urgent"), 5)
	})
}
