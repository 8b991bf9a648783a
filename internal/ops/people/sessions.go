package people

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/store"
	peoplestore "github.com/bose-workflow/bose/internal/store/people"
)

// Claims are what the OpenID provider says of somebody who has just signed in there.
type Claims struct {
	Issuer, Subject string
	Name            string
	Contact
	Groups, Roles []string
}

// The reasons why somebody whom the provider knows is not signed in.
var (
	ErrNameTaken = errors.New("the name belongs to another account")
	ErrNoRole    = errors.New("no group and no claim gives a role")
)

// sessionPrefix tells a session's secret from a token's.
const sessionPrefix = "bose-session_"

// SignIn makes or updates the user of the claims, and gives the secret of a new session.
// Somebody with no role becomes a user too, so that an admin can put them in a group.
func SignIn(ctx context.Context, o *ops.Ops, c Claims) (secret string, actor ops.Actor, err error) {
	if err := checkName("name that the provider gave", c.Name); err != nil {
		return "", actor, err
	}
	secret = sessionPrefix + rand.Text()
	u, groups, err := peoplestore.OpenSession(ctx, o.Store, peoplestore.SignIn{
		Account: tokens.Hash(c.Issuer + "\n" + c.Subject), Name: c.Name, Hash: tokens.Hash(secret), Lasts: o.Settings.OIDC.Session, Update: c.update,
	})
	if errors.As(err, new(*store.Refusal)) {
		return "", ops.Actor{Name: c.Name}, ErrNameTaken
	}
	actor = ops.Actor{Name: u.Name, Rights: rightsOf(u, groups)}
	if err == nil && len(actor.Rights) == 0 {
		return "", actor, cmp.Or(SignOut(ctx, o, secret), ErrNoRole)
	}
	return secret, actor, err
}

// update leaves out the groups that no task could name, and the roles that are not BOSE's.
func (c Claims) update(u *peoplestore.User) {
	u.Mail, u.Language = cmp.Or(addressOf(c.Mail), u.Mail), cmp.Or(u.Language, languageOf(c.Language))
	u.ClaimedGroups = slices.DeleteFunc(slices.Clone(c.Groups), func(group string) bool { return ops.CheckID("", group) != nil })
	u.ClaimedRoles = slices.DeleteFunc(ops.Mapped(c.Roles, strings.ToLower), func(role string) bool { return !ops.Role(role).ForPeople() })
}

// rightsOf gives the rights of a user's claimed roles, and of those of the groups that they are in.
func rightsOf(u peoplestore.User, groups []peoplestore.Group) (rights []ops.Right) {
	for _, role := range u.ClaimedRoles {
		rights = append(rights, ops.Right{Role: ops.Role(role)})
	}
	for _, g := range groups {
		if slices.Contains(u.Groups, g.Name) || slices.Contains(u.ClaimedGroups, g.Name) {
			rights = append(rights, rightOf(g))
		}
	}
	return rights
}

// Authenticate finds who holds the secret of a session or a token, with the rights that they have now.
// It gives tokens.ErrBadToken if nobody does.
func Authenticate(ctx context.Context, o *ops.Ops, secret string) (ops.Actor, error) {
	if !strings.HasPrefix(secret, sessionPrefix) {
		return tokens.Authenticate(ctx, o, secret)
	}
	u, groups, found, err := peoplestore.BySession(ctx, o.Store, tokens.Hash(secret))
	actor := ops.Actor{Name: u.Name, Rights: rightsOf(u, groups)}
	if err != nil || !found || len(actor.Rights) == 0 || !o.Settings.OIDC.Enabled() {
		return ops.Actor{}, cmp.Or(err, tokens.ErrBadToken)
	}
	return actor, nil
}

// SignOut ends the session of a secret. A token stays as it is.
func SignOut(ctx context.Context, o *ops.Ops, secret string) error {
	if !strings.HasPrefix(secret, sessionPrefix) {
		return nil
	}
	return peoplestore.CloseSession(ctx, o.Store, tokens.Hash(secret))
}
