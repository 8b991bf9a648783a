package people

import (
	"context"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	peoplestore "github.com/bose-workflow/bose/internal/store/people"
	tokenstore "github.com/bose-workflow/bose/internal/store/tokens"
)

// A Principal is somebody in whose name a task may be answered.
type Principal struct {
	Name, Mail string
	Groups     []string
}

func principalOf(u peoplestore.User) Principal { return Principal{u.Name, u.Mail, u.AllGroups()} }

// Aliases gives the texts by which a task's not_by: can name the principal.
func (p Principal) Aliases() []string {
	if p.Mail == "" {
		return []string{model.FoldName(p.Name)}
	}
	return []string{model.FoldName(p.Name), model.FoldName(p.Mail)}
}

// A Standing is a person, followed by those whose deputy they are now. A deputy's deputy is none.
type Standing []Principal

// Has says whether a name is the person's, or that of one of their principals.
func (s Standing) Has(name string) bool {
	return slices.ContainsFunc(s, func(p Principal) bool { return p.Name == name })
}

// StandingOf gives the standing of a name, which need not be a user's.
func StandingOf(ctx context.Context, o *ops.Ops, name string) (Standing, error) {
	standing := Standing{{Name: name}}
	users, err := peoplestore.WithPrincipals(ctx, o.Store, name)
	for _, u := range users {
		if u.Name == name {
			standing[0] = principalOf(u)
		} else if u.Away {
			standing = append(standing, principalOf(u))
		}
	}
	return standing, err
}

// A Directory is everybody who has a name, as a user or by a token, at one moment.
type Directory struct {
	people  map[string]*person
	groups  []string // by name, with those that only the provider knows
	defined []peoplestore.Group
}

type person struct {
	user       peoplestore.User // has only the name, for a token's holder who is no user
	principals []Principal
	rights     []ops.Right // those that they can sign in with
}

// Load reads the directory.
func Load(ctx context.Context, o *ops.Ops) (Directory, error) {
	users, err := peoplestore.Users(ctx, o.Store)
	if err != nil {
		return Directory{}, err
	}
	groups, err := peoplestore.Groups(ctx, o.Store)
	if err != nil {
		return Directory{}, err
	}
	tokens, err := tokenstore.List(ctx, o.Store)
	d := Directory{people: map[string]*person{}, defined: groups}
	named := map[string]bool{}
	for _, g := range groups {
		named[g.Name] = true
	}
	for _, u := range users {
		d.people[u.Name] = &person{user: u}
		if o.Settings.OIDC.Enabled() {
			d.people[u.Name].rights = rightsOf(u, groups)
		}
		for _, group := range u.ClaimedGroups {
			named[group] = true
		}
	}
	for _, t := range tokens {
		if !d.Knows(t.Name) {
			d.people[t.Name] = &person{user: peoplestore.User{Name: t.Name}}
		}
		if p := d.people[t.Name]; !t.Expired {
			p.rights = append(p.rights, ops.Right{Role: ops.Role(t.Role), Scripts: t.Scripts})
		}
	}
	for _, u := range users {
		if deputy := d.people[u.Deputy]; deputy != nil && u.Away {
			deputy.principals = append(deputy.principals, principalOf(u))
		}
	}
	d.groups = slices.Sorted(maps.Keys(named))
	return d, err
}

func (d Directory) names() []string { return slices.Sorted(maps.Keys(d.people)) }

// Knows says whether a user or a token has the name.
func (d Directory) Knows(name string) bool { return d.people[name] != nil }

// Groups lists the names of the groups, with those that only the provider knows.
func (d Directory) Groups() []string { return slices.Clone(d.groups) }

func (p *person) standing() Standing { return append(Standing{principalOf(p.user)}, p.principals...) }

func (p *person) actor() ops.Actor { return ops.Actor{Name: p.user.Name, Rights: p.rights} }

// awaitsRights says that the person is a user with no way to sign in yet, for whom others enter the answers.
func (p *person) awaitsRights() bool { return len(p.rights) == 0 && !p.user.Created.IsZero() }

// Answerers gives the standings of those who can sign in and answer the tasks of a script.
func (d Directory) Answerers(script string) (standings []Standing) {
	for _, p := range d.people {
		if p.actor().HasFor(ops.RoleAssignee, script) {
			standings = append(standings, p.standing())
		}
	}
	return standings
}

// Assignees lists, by name, those who may be given a task of a script.
func (d Directory) Assignees(script string) (assignees []Principal) {
	for _, name := range d.names() {
		if p := d.people[name]; p.awaitsRights() || p.actor().HasFor(ops.RoleAssignee, script) {
			assignees = append(assignees, principalOf(p.user))
		}
	}
	return assignees
}

// Deputies lists the names of those who may be a person's deputy.
func (d Directory) Deputies(of string) []string {
	return slices.DeleteFunc(d.names(), func(name string) bool {
		p := d.people[name]
		return name == of || !p.awaitsRights() && !p.actor().Has(ops.RoleAssignee)
	})
}
