package people

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
)

// A Group gives its members a role, for some scripts.
type Group struct {
	Name, Role string
	Scripts    []string // nil is every script
	Contact
	Created time.Time
}

func loadGroups(q *store.Query, where string, args ...any) []Group {
	rows := q.Rows("SELECT name, role, scripts, mail, language, created_at FROM bose_group"+where+" ORDER BY name", args...)
	return store.Collect(rows, func(r store.Row, g *Group) {
		var scripts string
		r.Scan(&g.Name, &g.Role, &scripts, &g.Mail, &g.Language, &g.Created)
		g.Scripts = store.SplitNames(scripts)
	})
}

// Groups lists the groups by name.
func Groups(ctx context.Context, s *store.Store) ([]Group, error) {
	return store.Fetch(ctx, s, func(q *store.Query) []Group { return loadGroups(q, "") })
}

// A Roster names those who join a group, and those who leave it. Whoever joins becomes a user.
type Roster struct{ Join, Leave []string }

// ChangeGroup adds or changes a group. change may be called more than once. It gets the group, and whether that exists.
func ChangeGroup(ctx context.Context, s *store.Store, name string, roster Roster, change func(g *Group, exists bool) *store.Refusal) error {
	return s.Write(ctx, func(t *store.Tx) {
		t.Exec("UPDATE bose_group SET created_at = created_at WHERE name = ?", name)
		found := loadGroups(t.Query, " WHERE name = ?", name)
		g := append(found, Group{Name: name})[0]
		if refusal := change(&g, len(found) > 0); refusal != nil {
			t.Fail(refusal)
		}
		act := audit.Act{Action: "group.add", Subject: name, Sent: g.facts(roster)}
		if len(found) > 0 {
			act.Action, act.Saw = "group.edit", found[0].facts(Roster{})
		}
		audit.Record(t, act)
		if len(found) == 0 {
			t.Exec("INSERT INTO bose_group (name, role, created_at) VALUES (?, ?, ?)", name, g.Role, t.Now())
		}
		t.Exec("UPDATE bose_group SET role = ?, scripts = ?, mail = ?, language = ? WHERE name = ?",
			g.Role, store.JoinNames(g.Scripts), store.OrNull(g.Mail), store.OrNull(g.Language), name)
		for _, member := range roster.Join {
			u, exists := lockUser(t, member)
			u.Groups = append(u.Groups, name)
			saveUser(t, u, exists)
		}
		for _, member := range roster.Leave {
			lockUser(t, member)
			t.Exec("DELETE FROM bose_member WHERE user_name = ? AND group_name = ? AND claimed = 0", member, name)
		}
	})
}

// RemoveGroup deletes a group. Those whom the provider puts in it stay members, but get no role by that.
func RemoveGroup(ctx context.Context, s *store.Store, name string) (removed bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		found := loadGroups(t.Query, " WHERE name = ?", name)
		removed = len(found) > 0 && t.Change("DELETE FROM bose_group WHERE name = ?", name) > 0
		if removed {
			audit.Record(t, audit.Act{Action: "group.remove", Subject: name, Saw: found[0].facts(Roster{})})
		}
		t.Exec("DELETE FROM bose_member WHERE group_name = ? AND claimed = 0", name)
	})
	return removed, err
}
