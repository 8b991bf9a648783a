package turns

import (
	"cmp"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// promise keeps the processes that go on at once, as after a checkpoint, for the dispatcher of this program. See [store.Promised].
func promise(t *store.Tx, commits []*Commit) {
	var goingOn []*Commit
	for _, c := range commits {
		c.nextOwner = 0
		if c.goesOn(t) {
			goingOn = append(goingOn, c)
		}
	}
	if len(goingOn) == 0 {
		return
	}
	owner := t.NextOwner(len(goingOn))
	for _, c := range goingOn {
		if p, known := c.processAfter(); known && owner != 0 {
			c.nextOwner = owner
			t.Promise(p, c.Claim.Created)
		}
	}
}

// goesOn says that the turn has queued a trigger that is due, and that nothing else in its commit changes its process's row.
func (c *Commit) goesOn(t *store.Tx) bool {
	o := c.Outcome
	isDue := func(tr model.Trigger) bool { return !tr.Due.After(t.Now()) }
	if o.Ask == nil && !slices.ContainsFunc(o.Queued, isDue) {
		return false
	}
	fails := slices.ContainsFunc(o.Settled, func(s model.Settlement) bool { return s.Fate == model.Incident })
	return !fails && !o.Pause && !c.paused && c.gapUntil.Before(t.Clock().Real())
}

// processAfter gives the process as the turn leaves it, if it has had no incident and sleeps with a new snapshot in its row.
func (c *Commit) processAfter() (p model.Process, known bool) {
	o, p := c.Outcome, c.Claim.Process
	if o.Status != model.Sleeping || o.Snapshot == nil || c.file != "" || p.Status == model.Errored {
		return p, false
	}
	p.Status, p.Paused, p.Turn, p.Version, p.Snapshot = model.Sleeping, false, p.Turn+1, cmp.Or(o.Version, p.Version), o.Snapshot
	return p, true
}
