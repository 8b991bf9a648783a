package store

import (
	"context"
	"time"
)

// A TokenView is an access token without its hash.
type TokenView struct {
	Name, Role string
	Created    time.Time
}

// AddToken stores the hash of a token, unless its name is taken.
func (s *Store) AddToken(ctx context.Context, name, role, hash string) (added bool, err error) {
	err = s.write(ctx, func(t *tx) {
		if added = t.count("bose_token WHERE name = ?", name) == 0; added {
			t.exec("INSERT INTO bose_token (name, role, hash, created_at) VALUES (?, ?, ?, ?)", name, role, hash, t.now())
		}
	})
	return added, err
}

// RemoveToken deletes a token, if there is one of that name.
func (s *Store) RemoveToken(ctx context.Context, name string) (removed bool, err error) {
	err = s.write(ctx, func(t *tx) { removed = t.exec("DELETE FROM bose_token WHERE name = ?", name) > 0 })
	return removed, err
}

// Tokens lists the tokens by name.
func (s *Store) Tokens(ctx context.Context) (tokens []TokenView, err error) {
	err = s.read(ctx, func(q *query) {
		tokens = nil
		for r := range q.rows("SELECT name, role, created_at FROM bose_token ORDER BY name") {
			var v TokenView
			r.scan(&v.Name, &v.Role, &v.Created)
			tokens = append(tokens, v)
		}
	})
	return tokens, err
}

// TokenByHash finds the token that has a hash.
func (s *Store) TokenByHash(ctx context.Context, hash string) (v TokenView, found bool, err error) {
	err = s.read(ctx, func(q *query) {
		found = q.first("SELECT name, role, created_at FROM bose_token WHERE hash = ?", hash).scan(&v.Name, &v.Role, &v.Created)
	})
	return v, found, err
}
