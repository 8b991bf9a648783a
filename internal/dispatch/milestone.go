package dispatch

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/turns"
)

// A Milestone is a committed turn in which a process began, ended or met an incident.
type Milestone struct {
	Script    string
	Started   bool
	Incidents int
	Ended     model.Status  // or "" if it goes on
	Age       time.Duration // since its start was queued
}

// addMilestone adds a turn, if it is one.
func (sum *Committed) addMilestone(c *turns.Commit, incidents int) {
	m := Milestone{Script: c.Claim.Process.Script, Incidents: incidents}
	m.Started = slices.ContainsFunc(c.Claim.Triggers, func(tr model.Trigger) bool {
		return tr.Kind == model.KindStart && slices.ContainsFunc(c.Outcome.Settled, func(s model.Settlement) bool { return s.Trigger == tr.ID && s.Fate == model.Applied })
	})
	if c.Outcome.Status.Ended() {
		m.Ended, m.Age = c.Outcome.Status, max(0, c.At.Sub(c.Claim.Created))
	}
	if m.Started || m.Incidents > 0 || m.Ended != "" {
		sum.Milestones = append(sum.Milestones, m)
	}
}
