// Package tokens keeps the tokens of the console and the API, and finds the one that a secret belongs to.
package tokens

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	tokenstore "github.com/bose-workflow/bose/internal/store/tokens"
)

// A Token is the right to use the console and the API under a name. It does not hold the secret.
type Token struct {
	Name    string    `json:"name"`
	Role    ops.Role  `json:"role"`
	Created time.Time `json:"created"`
}

// Inbox picks the tasks of a token whose role may see tasks at all.
func (t Token) Inbox() tasks.Filter {
	if t.Role == ops.RoleAdmin {
		return tasks.Filter{}
	}
	return tasks.Filter{Assignee: t.Name, Unassigned: true}
}

// ErrBadToken is the error for a secret that belongs to no token. It never repeats the secret.
var ErrBadToken = errors.New("the token is unknown, or has been removed")

// secretPrefix lets people and secret scanners tell what a leaked token is.
const secretPrefix = "bose_"

// hashOf needs no salt or stretching, since a secret is random and far too long to guess.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Add makes a token and gives its secret, of which only a hash is stored.
func Add(ctx context.Context, o *ops.Ops, name string, role ops.Role) (secret string, err error) {
	if err := ops.CheckID("token name", name); err != nil {
		return "", err
	}
	if err := role.Check(); err != nil {
		return "", err
	}
	secret = secretPrefix + rand.Text()
	switch added, err := tokenstore.Add(ctx, o.Store, name, string(role), hashOf(secret)); {
	case err != nil:
		return "", err
	case !added:
		return "", ops.Refuse(ops.Conflict, "there is a token named %q already", name).Offer("remove it first", "token", "remove", name)
	}
	return secret, nil
}

// List lists the tokens by name.
func List(ctx context.Context, o *ops.Ops) ([]Token, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := tokenstore.List(ctx, o.Store)
	return ops.Mapped(stored, func(t tokenstore.View) Token { return Token{t.Name, ops.Role(t.Role), v.Local(t.Created)} }), err
}

// Remove ends a token, and with it its sign-ins.
func Remove(ctx context.Context, o *ops.Ops, name string) error {
	if err := ops.CheckID("token name", name); err != nil {
		return err
	}
	if removed, err := tokenstore.Remove(ctx, o.Store, name); removed || err != nil {
		return err
	}
	e := ops.Refuse(ops.NotFound, "there is no token named %q", name)
	stored, _ := tokenstore.List(ctx, o.Store) // a failure to find near names must not hide the refusal
	e.Near = ops.Nearest(name, ops.Mapped(stored, func(t tokenstore.View) string { return t.Name }))
	return e.Offer("list the tokens", "token", "list")
}

// Authenticate finds the token of a secret, or gives ErrBadToken. Space around it is ignored.
func Authenticate(ctx context.Context, o *ops.Ops, secret string) (Token, error) {
	switch t, found, err := tokenstore.ByHash(ctx, o.Store, hashOf(strings.TrimSpace(secret))); {
	case err != nil:
		return Token{}, err
	case !found:
		return Token{}, ErrBadToken
	default:
		return Token{t.Name, ops.Role(t.Role), t.Created}, nil
	}
}
