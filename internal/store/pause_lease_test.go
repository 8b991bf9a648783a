package store_test

import (
	"testing"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/repairs"
)

func TestAPauseTellsOfATurnThatAFrozenDispatcherCanStillCommit(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.send(starting("p", ""))
		claim := r.due("p")[0]
		change, err := repairs.SetPaused(t.Context(), r.Store, "p", model.Seen{}, true, "")
		r.ok(err)
		expect := func(when string, want ...bool) {
			t.Helper()
			running, leased, err := repairs.TurnGoesOn(t.Context(), r.Store, change)
			r.ok(err)
			equal(t, "running and leased, "+when, []bool{running, leased}, want)
		}
		expect("at first", true, true)
		r.expire(r.session)
		expect("once the lease has run out", true, false)
		equal(t, "the late commit landed", r.finish(claim, model.Outcome{}).Landed, true)
		expect("after the commit", false, false)
	})
}
