// Package tokens keeps the hashes of access tokens, in bose_token.
package tokens

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
)

// A View is an access token, as it may be shown.
type View struct {
	Name, Role string
	Scripts    []string // nil is every script
	Created    time.Time
	Expires    time.Time // zero is never
	Expired    bool

	hash string
}

// facts are a token in the audit log.
type facts struct {
	Role    string    `json:"role"`
	Scripts []string  `json:"scripts,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

func (v View) facts() facts { return facts{v.Role, v.Scripts, v.Expires.UTC()} }

// Add stores the hash of a token, unless its name is taken.
func Add(ctx context.Context, s *store.Store, v View, hash string) (added bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		added = t.Count("bose_token WHERE name = ?", v.Name) == 0
		if added {
			t.Exec("INSERT INTO bose_token (name, role, scripts, hash, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?)",
				v.Name, v.Role, store.JoinNames(v.Scripts), hash, t.Now(), v.Expires)
			audit.Record(t, audit.Act{Action: "token.add", Subject: v.Name, Sent: v.facts()})
		}
	})
	return added, err
}

// Remove deletes a token, if there is one of that name.
func Remove(ctx context.Context, s *store.Store, name string) (removed bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		found := load(t.Query, " WHERE name = ?", name)
		removed = len(found) > 0 && t.Change("DELETE FROM bose_token WHERE name = ?", name) > 0
		if removed {
			audit.Record(t, audit.Act{Action: "token.remove", Subject: name, Saw: found[0].facts()})
		}
	})
	return removed, err
}

// List lists the tokens by name.
func List(ctx context.Context, s *store.Store) ([]View, error) {
	return store.Fetch(ctx, s, func(q *store.Query) []View { return load(q, " ORDER BY name") })
}

func load(q *store.Query, where string, args ...any) []View {
	rows := q.Rows("SELECT name, role, scripts, created_at, expires_at, hash FROM bose_token"+where, args...)
	tokens := store.Collect(rows, func(r store.Row, v *View) {
		var scripts string
		r.Scan(&v.Name, &v.Role, &scripts, &v.Created, &v.Expires, &v.hash)
		v.Scripts = store.SplitNames(scripts)
	})
	// On a server the time costs a round trip, which a token that never expires is spared.
	for i, v := range tokens {
		tokens[i].Expired = !v.Expires.IsZero() && !q.Now().Before(v.Expires)
	}
	return tokens
}
