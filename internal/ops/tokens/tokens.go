// Package tokens keeps the tokens of the console and the API, and finds who a secret belongs to.
package tokens

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/ops"
	tokenstore "github.com/bose-workflow/bose/internal/store/tokens"
)

// A Token is the right to use the console and the API under a name. It does not hold the secret.
type Token struct {
	Name string `json:"name"`
	ops.Right
	Created time.Time `json:"created,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	Expired bool      `json:"expired,omitempty"`
}

func describe(v *ops.View, t tokenstore.View) Token {
	return Token{Name: t.Name, Right: rightOf(t), Created: v.Local(t.Created), Expires: v.Local(t.Expires), Expired: t.Expired}
}

func rightOf(t tokenstore.View) ops.Right {
	return ops.Right{Role: ops.Role(t.Role), Scripts: t.Scripts}
}

// ErrBadToken is the error for a secret that belongs to nobody. It never repeats the secret.
var ErrBadToken = errors.New("the token is unknown, or has been removed")

// ErrExpired is the ErrBadToken of a token whose time has run out.
var ErrExpired error = expiredError{}

type expiredError struct{}

func (expiredError) Error() string { return "the token has expired" }
func (expiredError) Unwrap() error { return ErrBadToken }

// secretPrefix lets people and secret scanners tell what a leaked token is.
const secretPrefix = "bose_"

// Hash gives what is stored of a secret. It needs no salt or stretching, since a secret is random and far too long to guess.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// A Definition asks for a token.
type Definition struct {
	Name string `json:"name"`
	ops.Right
	Expires string `json:"expires"` // a length of time such as 90d, or a time as people write it; "" is never
}

// An Issued is a new token, with its secret.
type Issued struct {
	Token
	Secret string `json:"token"`
}

// Add makes a token and gives its secret, of which only a hash is stored.
func Add(ctx context.Context, o *ops.Ops, d Definition) (Issued, error) {
	if err := cmp.Or(ops.Blame("name", ops.CheckID("token name", d.Name)), d.Role.Check(), ops.Blame("scripts", ops.CheckScope(d.Role, d.Scripts))); err != nil {
		return Issued{}, err
	}
	expires, err := o.FutureTime(ctx, "the token would expire", d.Expires)
	if err != nil {
		return Issued{}, ops.Blame("expires", err)
	}
	issued := Issued{Token{Name: d.Name, Right: d.Right, Expires: expires}, secretPrefix + rand.Text()}
	added, err := tokenstore.Add(ctx, o.Store, tokenstore.View{Name: d.Name, Role: string(d.Role), Scripts: d.Scripts, Expires: expires}, Hash(issued.Secret))
	switch {
	case err != nil:
		return Issued{}, err
	case !added:
		return Issued{}, ops.Blame("name", ops.Refuse(ops.Conflict, "there is a token named %q already", d.Name).Offer("remove it first", "token", "remove", d.Name))
	}
	return issued, nil
}

// List lists the tokens by name.
func List(ctx context.Context, o *ops.Ops) ([]Token, error) {
	return ops.List(ctx, o, tokenstore.List, describe)
}

// Remove ends a token, and with it its sign-ins.
func Remove(ctx context.Context, o *ops.Ops, name string) error {
	if err := ops.CheckID("token name", name); err != nil {
		return err
	}
	if removed, err := tokenstore.Remove(ctx, o.Store, name); removed || err != nil {
		return err
	}
	stored, _ := tokenstore.List(ctx, o.Store) // a failure to find near names must not hide the refusal
	names := ops.Mapped(stored, func(t tokenstore.View) string { return t.Name })
	return ops.Refuse(ops.NotFound, "there is no token named %q", name).Suggest(name, names).Offer("list the tokens", "token", "list")
}

// Authenticate finds who a secret belongs to, or gives ErrBadToken. Space around it is ignored.
func Authenticate(ctx context.Context, o *ops.Ops, secret string) (ops.Actor, error) {
	t, found, err := o.Tokens.ByHash(ctx, Hash(strings.TrimSpace(secret)))
	switch {
	case err != nil:
		return ops.Actor{}, err
	case !found:
		return ops.Actor{}, ErrBadToken
	case t.Expired:
		return ops.Actor{}, ErrExpired
	}
	return ops.Actor{Name: t.Name, Rights: []ops.Right{rightOf(t)}}, nil
}
