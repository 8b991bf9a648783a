package e2e

import (
	"os"
	"testing"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

// A site is an installation with an empty store, whose zone is Asia/Tokyo.
type site struct{ *testkit.Site }

// eachSite runs test on each kind of store, beside the package's other tests.
func eachSite(t *testing.T, test func(t *testing.T, s *site)) {
	testkit.EachDBInParallel(t, func(t *testing.T, db config.DB) { test(t, newSite(t, db)) })
}

func newSite(t testing.TB, db config.DB) *site { return siteAt(t, t.TempDir(), db) }

func siteAt(t testing.TB, home string, db config.DB) *site {
	s := &site{testkit.SiteAt(t, home, db)}
	if _, err := os.Stat(s.Path("env/db.ini")); err != nil {
		s.Write("env/db.ini", "[time]\nzone = Asia/Tokyo\n")
	}
	if db.Driver != config.SQLite && !testkit.Sharded(db) { // the first use creates the one, and the other is lent with its tables
		s.OK("bose", "init")
	}
	return s
}

// client opens the Go client, for tests that make hundreds of calls.
func (s *site) client() *connectors.Client {
	s.T.Helper()
	client, err := connectors.Open(s.Context(), connectors.Options{Home: s.Home, DB: s.DB.URL()})
	s.Check(err)
	s.T.Cleanup(func() { client.Close() })
	return client
}
