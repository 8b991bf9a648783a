// Package tokens keeps the hashes of access tokens, in bose_token.
package tokens

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store"
)

// A View is an access token without its hash.
type View struct {
	Name, Role string
	Created    time.Time
}

// Add stores the hash of a token, unless its name is taken.
func Add(ctx context.Context, s *store.Store, name, role, hash string) (added bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		added = t.Count("bose_token WHERE name = ?", name) == 0
		if added {
			t.Exec("INSERT INTO bose_token (name, role, hash, created_at) VALUES (?, ?, ?, ?)", name, role, hash, t.Now())
		}
	})
	return added, err
}

// Remove deletes a token, if there is one of that name.
func Remove(ctx context.Context, s *store.Store, name string) (removed bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) { removed = t.Exec("DELETE FROM bose_token WHERE name = ?", name) > 0 })
	return removed, err
}

// List lists the tokens by name.
func List(ctx context.Context, s *store.Store) (tokens []View, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		tokens = nil
		for r := range q.Rows("SELECT name, role, created_at FROM bose_token ORDER BY name") {
			var v View
			r.Scan(&v.Name, &v.Role, &v.Created)
			tokens = append(tokens, v)
		}
	})
	return tokens, err
}

// ByHash finds the token that has a hash.
func ByHash(ctx context.Context, s *store.Store, hash string) (v View, found bool, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		found = q.First("SELECT name, role, created_at FROM bose_token WHERE hash = ?", hash).Scan(&v.Name, &v.Role, &v.Created)
	})
	return v, found, err
}
