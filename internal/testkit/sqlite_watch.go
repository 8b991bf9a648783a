package testkit

import (
	"testing"

	"github.com/bose-workflow/bose/internal/config"
)

// WatchSQLite gives a function that says whether anything was committed to a store since it was last called.
func WatchSQLite(t testing.TB, db config.DB) (changed func() bool) {
	conn, err := Connect(t, db).Conn(t.Context())
	Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	var version int64
	changed = func() bool {
		last := version
		Check(t, conn.QueryRowContext(t.Context(), "PRAGMA data_version").Scan(&version))
		return version != last
	}
	changed()
	return changed
}
