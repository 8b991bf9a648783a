package repairs

import (
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
)

// An UpgradeSummary groups the results of upgrades by where the processes stand, and by what happened to them.
// It stays small however many there are. Its zero value is empty.
type UpgradeSummary struct {
	Count    int             `json:"count"`
	Refused  int             `json:"refused"`
	Queued   int             `json:"queued"`
	TimedOut int             `json:"timed_out"` // of those that are queued
	Retried  int             `json:"retried"`
	Groups   []*UpgradeGroup `json:"groups"`

	byFate map[string]*UpgradeGroup
}

// An UpgradeGroup is the processes whose results are like that of its first.
type UpgradeGroup struct {
	Count int      `json:"count"`
	IDs   []string `json:"ids"` // the first few
	First Upgraded `json:"first"`
}

// maxGroups is how many groups have their details. Results that fit none of those are grouped by their outcomes alone.
const maxGroups = 200

// Add counts one result.
func (s *UpgradeSummary) Add(u Upgraded) {
	s.Count++
	s.Refused += count(u.Outcome == UpgradeRefused)
	s.Queued += count(u.Outcome == UpgradeQueued)
	s.TimedOut += count(u.TimedOut)
	s.Retried += count(u.Triggers > 0)
	fate := u.fate()
	if s.byFate[fate] == nil && len(s.Groups) >= maxGroups {
		u.UpgradeReport, u.Error = model.EmptyUpgradeReport(), ""
		fate = u.fate()
	}
	g := s.byFate[fate]
	if g == nil {
		if s.byFate == nil {
			s.byFate = map[string]*UpgradeGroup{}
		}
		g = &UpgradeGroup{First: u}
		s.byFate[fate], s.Groups = g, append(s.Groups, g)
	}
	g.Count++
	if g.Count <= talliedIDs {
		g.IDs = append(g.IDs, u.ID)
	}
}

func (u Upgraded) fate() string {
	return fmt.Sprintln(u.Script, u.From, u.To, u.Outcome, u.Error, u.UpgradeReport)
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
