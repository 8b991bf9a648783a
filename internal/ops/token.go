package ops

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/store"
)

// A Role says what the holder of a token may do.
type Role string

// The roles.
const (
	RoleViewer   Role = "viewer"   // reads everything but the data of processes; see [Ops.For]
	RoleAssignee Role = "assignee" // sees and answers its own tasks, and those of nobody
	RoleClient   Role = "client"   // starts, continues and sends, with data only; reads status and result
	RoleAdmin    Role = "admin"    // does everything, and alone may pass code
)

var roles = []string{string(RoleViewer), string(RoleAssignee), string(RoleClient), string(RoleAdmin)}

// Check refuses a role that does not exist.
func (r Role) Check() error {
	if !slices.Contains(roles, string(r)) {
		return refuse(Invalid, "there is no role %.40q%s: give one of %s", r, spell.Hint(string(r), roles), strings.Join(roles, ", "))
	}
	return nil
}

// A Token is the right to use the console and the API under a name. It does not hold the secret.
type Token struct {
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	Created time.Time `json:"created"`
}

// Inbox picks the tasks of a token whose role may see tasks at all.
func (t Token) Inbox() TaskFilter {
	if t.Role == RoleAdmin {
		return TaskFilter{}
	}
	return TaskFilter{Assignee: t.Name, Unassigned: true}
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

// AddToken makes a token and gives its secret, of which only a hash is stored.
func (o *Ops) AddToken(ctx context.Context, name string, role Role) (secret string, err error) {
	if err := checkID("token name", name); err != nil {
		return "", err
	}
	if err := role.Check(); err != nil {
		return "", err
	}
	secret = secretPrefix + rand.Text()
	switch added, err := o.store.AddToken(ctx, name, string(role), hashOf(secret)); {
	case err != nil:
		return "", err
	case !added:
		return "", refuse(Conflict, "there is a token named %q already", name).offer("remove it first", "token", "remove", name)
	}
	return secret, nil
}

// Tokens lists the tokens by name.
func (o *Ops) Tokens(ctx context.Context) ([]Token, error) {
	v, err := o.look(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := o.store.Tokens(ctx)
	return mapped(stored, func(t store.TokenView) Token { return Token{t.Name, Role(t.Role), v.local(t.Created)} }), err
}

// RemoveToken ends a token, and with it its sign-ins.
func (o *Ops) RemoveToken(ctx context.Context, name string) error {
	if err := checkID("token name", name); err != nil {
		return err
	}
	if removed, err := o.store.RemoveToken(ctx, name); removed || err != nil {
		return err
	}
	e := refuse(NotFound, "there is no token named %q", name)
	stored, _ := o.store.Tokens(ctx) // near names are a courtesy
	e.Near = nearest(name, mapped(stored, func(t store.TokenView) string { return t.Name }))
	return e.offer("list the tokens", "token", "list")
}

// Authenticate finds the token of a secret, or gives ErrBadToken. Space around it is ignored.
func (o *Ops) Authenticate(ctx context.Context, secret string) (Token, error) {
	switch t, found, err := o.store.TokenByHash(ctx, hashOf(strings.TrimSpace(secret))); {
	case err != nil:
		return Token{}, err
	case !found:
		return Token{}, ErrBadToken
	default:
		return Token{t.Name, Role(t.Role), t.Created}, nil
	}
}
