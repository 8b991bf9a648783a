package people

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
)

// userFacts are a user in the audit log.
type userFacts struct {
	Mail          string    `json:"mail,omitempty"`
	Language      string    `json:"language,omitempty"`
	Groups        []string  `json:"groups,omitempty"`
	ClaimedGroups []string  `json:"claimed_groups,omitempty"`
	ClaimedRoles  []string  `json:"claimed_roles,omitempty"`
	Deputy        string    `json:"deputy,omitempty"`
	AwayFrom      time.Time `json:"away_from,omitzero"`
	AwayUntil     time.Time `json:"away_until,omitzero"`
}

func (u User) facts() userFacts {
	set := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	return userFacts{u.Mail, u.Language, set(u.Groups), set(u.ClaimedGroups), set(u.ClaimedRoles), u.Absence.Deputy, u.Absence.From.UTC(), u.Absence.Until.UTC()}
}

// recordUser records that a user was added or changed, unless they are as they were.
func recordUser(t *store.Tx, by string, was, is User, existed bool) {
	act := audit.Act{Action: "user.add", Who: model.Signer{By: by}, Subject: is.Name, Sent: is.facts()}
	if existed {
		act.Action, act.Saw = "user.edit", was.facts()
	}
	if !existed || t.Json(act.Saw) != t.Json(act.Sent) {
		audit.Record(t, act)
	}
}

// groupFacts are a group in the audit log.
type groupFacts struct {
	Role     string   `json:"role"`
	Scripts  []string `json:"scripts,omitempty"`
	Mail     string   `json:"mail,omitempty"`
	Language string   `json:"language,omitempty"`
	Add      []string `json:"add,omitempty"`
	Remove   []string `json:"remove,omitempty"`
}

func (g Group) facts(r Roster) groupFacts {
	return groupFacts{g.Role, g.Scripts, g.Mail, g.Language, r.Join, r.Leave}
}
