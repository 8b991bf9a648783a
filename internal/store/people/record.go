package people

import (
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
)

// userFacts are a user in the audit log.
type userFacts struct {
	Contact
	Groups        []string `json:"groups,omitempty"`
	ClaimedGroups []string `json:"claimed_groups,omitempty"`
	ClaimedRoles  []string `json:"claimed_roles,omitempty"`
	Absence
}

func (u User) facts() userFacts {
	set := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	return userFacts{u.Contact, set(u.Groups), set(u.ClaimedGroups), set(u.ClaimedRoles), Absence{u.Deputy, u.AwayFrom.UTC(), u.AwayUntil.UTC()}}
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
	Role    string   `json:"role"`
	Scripts []string `json:"scripts,omitempty"`
	Contact
	Add    []string `json:"add,omitempty"`
	Remove []string `json:"remove,omitempty"`
}

func (g Group) facts(r Roster) groupFacts {
	return groupFacts{g.Role, g.Scripts, g.Contact, r.Join, r.Leave}
}
