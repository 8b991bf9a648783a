package tokens

import (
	"context"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/sharing"
)

// A Finder finds the tokens of one program's requests. Those that arrive while it reads share the next read,
// so each is answered by a read that began after it came, and a removed token opens nothing.
type Finder struct {
	store *store.Store
	line  sharing.Line[*search]
}

type search struct {
	hash  string
	found View // has no name if there is none
	done  chan error
}

// NewFinder makes a finder for a store.
func NewFinder(s *store.Store) *Finder {
	f := &Finder{store: s}
	f.line.Commit = f.read
	return f
}

// ByHash finds the token that has a hash.
func (f *Finder) ByHash(ctx context.Context, hash string) (v View, found bool, err error) {
	s := &search{hash: hash, done: make(chan error, 1)}
	f.line.Add(s)
	select {
	case err := <-s.done:
		return s.found, s.found.Name != "", err
	case <-ctx.Done():
		f.line.Withdraw(s)
		return View{}, false, ctx.Err()
	}
}

func (f *Finder) read(group []*search) {
	byHash := map[string]View{}
	for _, s := range group {
		byHash[s.hash] = View{}
	}
	found, err := store.Fetch(f.store.Life, f.store, func(q *store.Query) []View {
		return load(q, " WHERE hash IN (?)", store.Texts(slices.Collect(maps.Keys(byHash))))
	})
	for _, v := range found {
		byHash[v.hash] = v
	}
	for _, s := range group {
		s.found = byHash[s.hash]
		s.done <- err
	}
}
