package people

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store"
)

// A SignIn is somebody whom the provider has just vouched for.
type SignIn struct {
	Account string
	Name    string // for an account that is new. A known one keeps its name, by which tasks know it.
	Hash    string // of the new session's secret
	Lasts   time.Duration
	// Update writes the claims into the user. It may be called more than once.
	Update func(*User)
}

// OpenSession records a sign-in, and gives its user with the groups that they are in.
// It refuses a name that another account has.
func OpenSession(ctx context.Context, s *store.Store, in SignIn) (u User, groups []Group, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		name := in.Name
		t.First("SELECT name FROM bose_user WHERE account = ?", in.Account).Scan(&name)
		var exists bool
		u, exists = lockUser(t, name)
		if u.Account != "" && u.Account != in.Account {
			t.Fail(store.Refuse(store.IDInUse, name, "the name %q belongs to another account", name))
		}
		was := u
		u.Account, u.SignedIn = in.Account, t.Now()
		in.Update(&u)
		saveUser(t, u, exists)
		recordUser(t, name, was, u, exists)
		t.Exec("DELETE FROM bose_session WHERE user_name = ? AND expires_at <= ?", name, t.Now())
		t.Exec("INSERT INTO bose_session (hash, user_name, expires_at) VALUES (?, ?, ?)", in.Hash, name, t.Now().Add(in.Lasts))
		groups = groupsOf(t.Query, u)
	})
	return u, groups, err
}

func groupsOf(q *store.Query, u User) []Group {
	return loadGroups(q, " WHERE name IN (?)", store.Texts(u.AllGroups()))
}

// BySession finds the user of a session that has not expired, with the groups that they are in now.
func BySession(ctx context.Context, s *store.Store, hash string) (u User, groups []Group, found bool, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		users := loadUsers(q, " WHERE u.name = (SELECT user_name FROM bose_session WHERE hash = ? AND expires_at > ?)", hash, q.Now())
		found = len(users) > 0
		if found {
			u, groups = users[0], groupsOf(q, users[0])
		}
	})
	return u, groups, found, err
}

// CloseSession ends a session, if there is one with that hash.
func CloseSession(ctx context.Context, s *store.Store, hash string) error {
	return s.Write(ctx, func(t *store.Tx) { t.Exec("DELETE FROM bose_session WHERE hash = ?", hash) })
}
