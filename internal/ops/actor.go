package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/caller"
)

// A Right is a role, for some scripts.
type Right struct {
	Role    Role        `json:"role"`
	Scripts model.Scope `json:"scripts,omitempty"` // nil is every script
}

// An Actor is the person or the program that makes a call. The zero Actor has opened
// the store itself, as a command does, and so may do everything.
type Actor struct {
	Name   string
	Rights []Right // a token has one, and a person one from each group
	// Role is the highest in which the call is made. [Ops.For] sets it.
	Role Role
}

// Has says whether the actor has a role that includes this one, for any script.
func (a Actor) Has(role Role) bool {
	_, has := a.ScopeAs(role)
	return has
}

// HasFor says whether the actor has a role that includes this one, for that script.
func (a Actor) HasFor(role Role, script string) bool {
	scope, has := a.ScopeAs(role)
	return has && scope.Allows(script)
}

// ScopeAs gives the scripts for which the actor has a role, and says whether there are any.
func (a Actor) ScopeAs(role Role) (scope model.Scope, has bool) {
	if a.Name == "" {
		return nil, true
	}
	for _, right := range a.rightsAs(role) {
		if right.Scripts == nil {
			return nil, true
		}
		scope, has = append(scope, right.Scripts...), true
	}
	return scope, has
}

func (a Actor) rightsAs(role Role) []Right {
	return slices.DeleteFunc(slices.Clone(a.Rights), func(r Right) bool { return !r.Role.includes(role) })
}

// Highest gives the highest of the actor's roles.
func (a Actor) Highest() Role { return highest(a.Rights) }

func highest(rights []Right) (role Role) {
	for _, right := range rights {
		if right.Role.rank() > role.rank() {
			role = right.Role
		}
	}
	return role
}

// For gives the installation as an actor sees it in a call that needs one of the roles, and the context
// for that call, which carries the actor's scope into the store. It says whether the actor has such a role.
// The first that the actor has decides, so that one role's scope never widens another's.
func (o *Ops) For(ctx context.Context, actor Actor, roles ...Role) (context.Context, *Ops, bool) {
	roles = append(slices.Clip(roles), RoleAdmin)
	i := slices.IndexFunc(roles, actor.Has)
	if i < 0 || actor.Name == "" {
		return ctx, o, false
	}
	rights := actor.rightsAs(roles[i])
	seen := *o
	seen.Actor = actor
	seen.Actor.Role = highest(rights)
	repaired, repairs := actor.ScopeAs(RoleOperator)
	readsAll := repairs && repaired == nil
	seen.Withholds = !readsAll && slices.ContainsFunc(rights, func(r Right) bool { return r.Role == RoleViewer })
	scope, _ := actor.ScopeAs(roles[i])
	return ActingAs(caller.Within(ctx, scope), actor.Name), &seen, true
}

// ActingAs gives a context whose actions the audit log records under a name. It gives no rights, and takes none.
func ActingAs(ctx context.Context, name string) context.Context { return caller.ActingAs(ctx, name) }

// About narrows a call to one script. A viewer who is also an operator of that script then sees its data.
func (o *Ops) About(script string) *Ops {
	if !o.Withholds || !o.Actor.HasFor(RoleOperator, script) {
		return o
	}
	seen := *o
	seen.Withholds = false
	return &seen
}

// AdminOnly refuses all but an admin. It guards whatever takes code, or data that a script may eval,
// since that can run commands on the dispatchers' hosts.
func (o *Ops) AdminOnly(what string) error {
	if o.Actor.Has(RoleAdmin) {
		return nil
	}
	return Refuse(Forbidden, "only an admin may %s", what)
}

// CheckScope refuses patterns that can match no script, and a scope for an admin.
func CheckScope(role Role, scope model.Scope) error {
	const mostPatterns = 100
	switch {
	case scope == nil:
		return nil
	case role == RoleAdmin:
		return Refuse(Invalid, "an admin can run any code, so it cannot be limited to some scripts: give the role operator, or no scripts")
	case len(scope) == 0 || len(scope) > mostPatterns:
		return Refuse(Invalid, "there are %d patterns of scripts: give 1 to %d, or leave them out for every script", len(scope), mostPatterns)
	}
	for _, pattern := range scope {
		if err := CheckID("pattern of scripts", pattern); err != nil {
			return err
		}
		if strings.ContainsAny(pattern, "/?[,") || strings.TrimSpace(pattern) != pattern {
			return Refuse(Invalid, "%q is no pattern of scripts: give one name without its folder, in which * stands for any text, as in order*", pattern)
		}
	}
	return nil
}
