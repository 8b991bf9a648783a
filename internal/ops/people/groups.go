package people

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store"
	peoplestore "github.com/bose-workflow/bose/internal/store/people"
)

// A Group is people who share tasks, and a right.
type Group struct {
	Name string `json:"name"`
	ops.Right
	Contact
	Members []string  `json:"members"` // those too whom the provider put in it
	Created time.Time `json:"created"`
	// Revision differs after an edit of anything but its members. An edit that gives one needs it to match.
	Revision string `json:"revision"`
}

func rightOf(g peoplestore.Group) ops.Right {
	return ops.Right{Role: ops.Role(g.Role), Scripts: g.Scripts}
}

func groupRevision(g peoplestore.Group) string {
	return store.Digest(g.Role, g.Scripts, g.Mail, g.Language)
}

// Groups lists the groups by name.
func Groups(ctx context.Context, o *ops.Ops) ([]Group, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	users, err := peoplestore.Users(ctx, o.Store)
	if err != nil {
		return nil, err
	}
	members := map[string][]string{}
	for _, u := range users {
		for _, group := range u.AllGroups() {
			members[group] = append(members[group], u.Name)
		}
	}
	groups, err := peoplestore.Groups(ctx, o.Store)
	return ops.Mapped(groups, func(g peoplestore.Group) Group {
		return Group{
			Name: g.Name, Right: rightOf(g), Contact: g.Contact, Members: append([]string{}, members[g.Name]...),
			Created: v.Local(g.Created), Revision: groupRevision(g),
		}
	}), err
}

// GroupChanges gives the parts of a group that are to change. A zero one stays as it is.
type GroupChanges struct {
	ContactChanges
	Role       ops.Role    `json:"role"` // a new group's is assignee by default
	Scripts    model.Scope `json:"scripts"`
	AllScripts bool        `json:"all_scripts"` // lifts its limit
	Add        []string    `json:"add"`         // users, or the names of tokens
	Remove     []string    `json:"remove"`
}

// AddGroup adds a group.
func AddGroup(ctx context.Context, o *ops.Ops, name string, c GroupChanges) (Group, error) {
	c.Role = cmp.Or(c.Role, ops.RoleAssignee)
	return changeGroup(ctx, o, name, expected{}, c)
}

// EditGroup changes a group that has that revision, or any if it is "".
func EditGroup(ctx context.Context, o *ops.Ops, name, revision string, c GroupChanges) (Group, error) {
	if c.ContactChanges == (ContactChanges{}) && c.Role == "" && c.Scripts == nil && !c.AllScripts && len(c.Add)+len(c.Remove) == 0 {
		return Group{}, ops.Refuse(ops.Invalid, "there is nothing to change: give a role, scripts, mail, language, or members to add or remove")
	}
	return changeGroup(ctx, o, name, expected{exists: true, revision: revision}, c)
}

func changeGroup(ctx context.Context, o *ops.Ops, name string, want expected, c GroupChanges) (Group, error) {
	if err := cmp.Or(checkName("group name", name), c.normalize(), c.checkRight(), c.checkRoster(ctx, o, name)); err != nil {
		return Group{}, err
	}
	err := peoplestore.ChangeGroup(ctx, o.Store, name, peoplestore.Roster{Join: c.Add, Leave: c.Remove}, func(g *peoplestore.Group, exists bool) *store.Refusal {
		switch {
		case exists && !want.exists:
			return store.Refuse(store.IDInUse, name, "there is a group %q already", name)
		case !exists && want.exists:
			return store.Refuse(store.NotApplicable, name, "there is no group %q", name)
		case want.revision != "" && want.revision != groupRevision(*g):
			return store.RefuseChanged(model.PeopleChanged, name, "the group %q was edited since you saw it", name)
		}
		c.apply(&g.Contact)
		g.Role = cmp.Or(string(c.Role), g.Role)
		if c.Scripts != nil || c.AllScripts {
			g.Scripts = c.Scripts
		}
		if err := ops.CheckScope(ops.Role(g.Role), g.Scripts); err != nil {
			return store.Refuse(store.Invalid, "scripts", "%v", err)
		}
		return nil
	})
	if err != nil {
		return Group{}, explain(ctx, o, "group", err)
	}
	return FindGroup(ctx, o, name)
}

func (c GroupChanges) checkRight() error {
	switch {
	case c.AllScripts && c.Scripts != nil:
		return ops.Refuse(ops.Invalid, "give either some scripts, or all")
	case c.Role == "" || c.Role.ForPeople():
		return nil
	}
	return cmp.Or[error](c.Role.Check(), ops.Refuse(ops.Invalid, "the role %s is for a program's token: give a group viewer, assignee, operator or admin", c.Role))
}

// checkRoster refuses a name that is mistyped, and a removal that would leave somebody in the group.
func (c GroupChanges) checkRoster(ctx context.Context, o *ops.Ops, group string) error {
	if len(c.Add)+len(c.Remove) == 0 {
		return nil
	}
	d, err := Load(ctx, o)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(c.Add, c.Remove) {
		if !d.Knows(name) {
			return notFound(ctx, o, "user", name)
		}
	}
	for _, name := range c.Remove {
		if u := d.people[name].user; slices.Contains(u.ClaimedGroups, group) && !slices.Contains(u.Groups, group) {
			return ops.Refuse(ops.Conflict, "the provider puts %q in the group %q: take them out there", name, group)
		}
	}
	return nil
}

// FindGroup finds one group.
func FindGroup(ctx context.Context, o *ops.Ops, name string) (Group, error) {
	groups, err := Groups(ctx, o)
	i := slices.IndexFunc(groups, func(g Group) bool { return g.Name == name })
	if i < 0 {
		return Group{}, cmp.Or(err, notFound(ctx, o, "group", name))
	}
	return groups[i], nil
}

// RemoveGroup removes a group, and with it the right that it gave.
func RemoveGroup(ctx context.Context, o *ops.Ops, name string) error {
	if err := ops.CheckID("group name", name); err != nil {
		return err
	}
	removed, err := peoplestore.RemoveGroup(ctx, o.Store, name)
	if err == nil && !removed {
		return notFound(ctx, o, "group", name)
	}
	return err
}
