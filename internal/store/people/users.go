// Package people keeps users, groups and sign-ins, in bose_user, bose_group, bose_member and bose_session.
package people

import (
	"context"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
)

// A Contact says how to write to a user or a group.
type Contact struct {
	Mail     string `json:"mail,omitempty"`
	Language string `json:"language,omitempty"`
}

// A User is a person.
type User struct {
	Name string `json:"name"`
	Contact
	Groups []string `json:"groups"` // those that an admin put them in

	// What the provider said at their last sign-in.
	Account       string   `json:"-"`
	ClaimedGroups []string `json:"claimed_groups,omitempty"`
	ClaimedRoles  []string `json:"claimed_roles,omitempty"`

	Absence
	Away     bool      `json:"away"` // the deputy acts for them now
	Created  time.Time `json:"created,omitzero"`
	SignedIn time.Time `json:"signed_in,omitzero"`
}

// AllGroups gives the groups that the user is in, either way.
func (u User) AllGroups() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.Groups, u.ClaimedGroups))))
}

// An Absence is a time in which a deputy acts for a user. A zero time sets no limit.
type Absence struct {
	Deputy    string    `json:"deputy,omitempty"`
	AwayFrom  time.Time `json:"away_from,omitzero"`
	AwayUntil time.Time `json:"away_until,omitzero"`
}

func (a Absence) covers(now time.Time) bool {
	return a.Deputy != "" && !now.Before(a.AwayFrom) && (a.AwayUntil.IsZero() || now.Before(a.AwayUntil))
}

// loadUsers reads the users u that a condition picks, by name.
func loadUsers(q *store.Query, where string, args ...any) (users []User) {
	now := q.Now()
	for r := range q.Rows("SELECT u.name, u.mail, u.language, u.account, u.claimed_roles, u.deputy, u.away_from, u.away_until, u.created_at, u.signed_in_at,"+
		" m.group_name, m.claimed FROM bose_user u LEFT JOIN bose_member m ON m.user_name = u.name"+where+" ORDER BY u.name, m.group_name", args...) {
		var u User
		var roles, group string
		var claimed int64
		r.Scan(&u.Name, &u.Mail, &u.Language, &u.Account, &roles, &u.Deputy, &u.AwayFrom, &u.AwayUntil, &u.Created, &u.SignedIn, &group, &claimed)
		if len(users) == 0 || users[len(users)-1].Name != u.Name {
			u.ClaimedRoles, u.Away = store.SplitNames(roles), u.covers(now)
			users = append(users, u)
		}
		last := &users[len(users)-1]
		if claimed != 0 {
			last.ClaimedGroups = append(last.ClaimedGroups, group)
		} else if group != "" {
			last.Groups = append(last.Groups, group)
		}
	}
	return users
}

// Users lists the users by name.
func Users(ctx context.Context, s *store.Store) ([]User, error) {
	return store.Fetch(ctx, s, func(q *store.Query) []User { return loadUsers(q, "") })
}

// WithPrincipals gives the user of a name, if there is one, and those who have named that person as their deputy.
func WithPrincipals(ctx context.Context, s *store.Store, name string) ([]User, error) {
	return store.Fetch(ctx, s, func(q *store.Query) []User { return loadUsers(q, " WHERE u.name = ? OR u.deputy = ?", name, name) })
}

// lockUser writes a user's row before reading it. One that does not exist has only its name.
func lockUser(t *store.Tx, name string) (u User, found bool) {
	t.Exec("UPDATE bose_user SET created_at = created_at WHERE name = ?", name)
	users := loadUsers(t.Query, " WHERE u.name = ?", name)
	if len(users) == 0 {
		return User{Name: name, Created: t.Now()}, false
	}
	return users[0], true
}

func saveUser(t *store.Tx, u User, exists bool) {
	if !exists {
		t.Exec("INSERT INTO bose_user (name, created_at) VALUES (?, ?)", u.Name, u.Created)
	}
	t.Exec("UPDATE bose_user SET mail = ?, language = ?, account = ?, claimed_roles = ?, deputy = ?, away_from = ?, away_until = ?, signed_in_at = ? WHERE name = ?",
		store.OrNull(u.Mail), store.OrNull(u.Language), store.OrNull(u.Account), store.JoinNames(u.ClaimedRoles), store.OrNull(u.Deputy), u.AwayFrom, u.AwayUntil, u.SignedIn, u.Name)
	t.Exec("DELETE FROM bose_member WHERE user_name = ?", u.Name)
	var rows []any
	for claimed, groups := range [][]string{u.Groups, u.ClaimedGroups} {
		for _, group := range slices.Compact(slices.Sorted(slices.Values(groups))) {
			rows = append(rows, u.Name, group, claimed)
		}
	}
	t.InsertRows("INSERT INTO bose_member (user_name, group_name, claimed)", 3, rows, "")
}

// ChangeUser adds or changes a user, and gives them as they then are. change may be called
// more than once. It gets the user, whether they exist, and the groups that there are.
func ChangeUser(ctx context.Context, s *store.Store, name string, change func(u *User, exists bool, groups []Group) *store.Refusal) (u User, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		var exists bool
		u, exists = lockUser(t, name)
		was := u
		if refusal := change(&u, exists, loadGroups(t.Query, "")); refusal != nil {
			t.Fail(refusal)
		}
		saveUser(t, u, exists)
		recordUser(t, "", was, u, exists)
		u.Away = u.covers(t.Now())
	})
	return u, err
}

// RemoveUser deletes a user with their sign-ins, and ends the absences in which they are the deputy.
func RemoveUser(ctx context.Context, s *store.Store, name string) (removed bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		var u User
		u, removed = lockUser(t, name)
		if removed {
			audit.Record(t, audit.Act{Action: "user.remove", Subject: name, Saw: u.facts()})
			t.Exec("DELETE FROM bose_user WHERE name = ?", name)
			t.Exec("DELETE FROM bose_member WHERE user_name = ?", name)
			t.Exec("DELETE FROM bose_session WHERE user_name = ?", name)
			t.Exec("UPDATE bose_user SET deputy = NULL, away_from = NULL, away_until = NULL WHERE deputy = ?", name)
		}
	})
	return removed, err
}
